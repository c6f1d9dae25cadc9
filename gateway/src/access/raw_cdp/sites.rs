//! The sites that one raw client may reach. Its commands cannot be judged one by one, so below `full` a site counts
//! as not granted, unless it is at `ask` and the person has let this client have it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use cdp_recipes::{Code, Level, Result};
use serde_json::Value;
use tokio::time::Instant;

use crate::access::ask::PERSON_WAIT;
use crate::access::grant::{Access, Reach};
use crate::policy::address::outline;
use crate::policy::grants::Grants;
use crate::state::browsers::browser::Browser;
use crate::state::questions::Question;
use crate::state::tabs::chosen::Chosen;

pub const WHOLE_CONTROL: &str = "raw CDP, with which it can read your login and send anything";

/// Copies share their approvals.
#[derive(Clone)]
pub struct ClientSites {
    browser: Arc<Browser>,
    grants: Arc<Grants>,
    approved: Arc<Mutex<HashSet<String>>>,
}

impl ClientSites {
    pub fn new(access: &Access, browser: &Arc<Browser>) -> Self {
        Self { browser: browser.clone(), grants: access.gateway.grants.clone(), approved: Arc::default() }
    }

    pub fn check(&self, url: &str) -> Result<()> {
        self.browser.check(url).and_then(|()| self.check_level(url))
    }

    pub fn check_level(&self, url: &str) -> Result<()> {
        let hint = match self.grants.level(url) {
            Level::Full => return Ok(()),
            Level::Ask if self.approved.lock().unwrap().contains(&outline(url)) => return Ok(()),
            Level::Ask => "Name its tab in the address, or navigate to it. The person is then asked.",
            Level::Read => "Use abb's own actions there. Only the person can change the level.",
        };
        let error =
            Code::PermissionDenied.error(format!("{} is below level full, so raw CDP is not let in.", outline(url)));
        Err(error.with("level", self.grants.level(url)).with_hint(hint))
    }

    pub fn needs_approval(&self, url: &str) -> bool {
        self.grants.level(url) == Level::Ask && self.check_level(url).is_err()
    }

    /// Passes once the client may have the site. `description` tells the person what for.
    pub async fn admit(&self, access: &Access, chosen: &Chosen, url: &str, description: &str) -> Result<()> {
        let Err(refusal) = self.check_level(url) else { return Ok(()) };
        if !self.needs_approval(url) {
            return Err(refusal);
        }
        let patient = Access::with(&access.gateway, &access.caller, |access| {
            (access.deadline, access.reach) = (Instant::now() + PERSON_WAIT, Reach::OwnTab)
        });
        let question = Question { site: outline(url), ..patient.question(chosen, "access", description) };
        patient.get_approval(chosen, question, refusal).await?;
        self.approved.lock().unwrap().insert(outline(url));
        Ok(())
    }

    /// For a page script that must judge by itself.
    pub fn rules(&self) -> Value {
        let mut rules = self.browser.site_rules();
        let approved = self.approved.lock().unwrap().iter().map(|host| (host.clone(), true)).collect::<Vec<_>>();
        let approved =
            approved.into_iter().filter(|(host, _)| self.grants.level(&format!("https://{host}/")) == Level::Ask);
        let levels = self.grants.levels().into_iter().map(|(hosts, level)| (hosts, level == Level::Full));
        rules["levels"] = serde_json::json!(approved.chain(levels).collect::<Vec<_>>());
        rules
    }
}
