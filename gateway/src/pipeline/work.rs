//! TODO

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cdp_recipes::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use crate::access::choose::Choice;
use crate::access::grant::Reach;
use crate::base::secret::PERSON;
use crate::pipeline::declaration::Action;
use crate::policy::address;
use crate::state::agents::Caller;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::link::Listing;
use crate::state::gateway::Gateway;
use crate::state::playbooks::recorder::Draft;
use crate::state::tabs::chosen::Chosen;

/// The fields that the pipeline reads, beside an action's own.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Common {
    #[serde(flatten)]
    pub choice: Choice,
    /// Bounds the whole call (30000)
    #[schemars(range(min = 1, max = 3_600_000))]
    pub timeout_ms: Option<u64>,
    /// Hold the tab for this call
    pub lease: bool,
    /// Show the tab for a moment if it cannot be woken otherwise
    pub auto_activate: bool,
    /// false: no `changes` in the reply. On open and navigate, true adds a snapshot
    pub snapshot: Option<bool>,
    /// Press it even if it sends, saves, pays or deletes
    pub force: bool,
    /// Another spelling of `force`
    pub allow_non_link: bool,
}

/// What an action gets. Only the pipeline makes one, and each way from it to a tab applies the rules.
pub struct Work {
    pub gateway: Arc<Gateway>,
    pub caller: Caller,
    pub common: Common,
    pub deadline: Instant,
    pub action: &'static Action,
    /// Tabs with a higher id were first seen during this call.
    pub last_tab_id: u64,
    pub touched: Mutex<Touched>,
    /// Where the agent is recording.
    pub draft: Mutex<Option<Draft>>,
}

/// Where a call worked, for the reply and the audit log.
#[derive(Clone, Default)]
pub struct Touched {
    pub tab: Option<Chosen>,
    pub site: Option<String>,
}

impl Work {
    pub fn agent(&self) -> &str {
        self.caller.agent()
    }

    pub fn forced(&self) -> bool {
        self.common.force || self.common.allow_non_link
    }

    pub async fn choose(&self) -> Result<Chosen> {
        self.gateway.choose(&self.common.choice, self.agent(), self.action.facts.writes).await
    }

    /// For a new tab, with the address that it is to have.
    pub async fn own_browser(&self, url: Option<&str>) -> Result<Arc<Browser>> {
        self.gateway.own_browser(&self.common.choice, self.agent(), url).await
    }

    pub fn claim(&self, chosen: &Chosen) -> Result<()> {
        chosen.tab.claim(self.agent(), self.gateway.config.claim_time())
    }

    /// The deadline for work in the page, which leaves out any wait for the person.
    pub fn own_deadline(&self) -> Instant {
        self.deadline
            .min(Instant::now() + Duration::from_millis(self.common.timeout_ms.unwrap_or(self.action.timeout_ms)))
    }

    /// For the audit log, where the site is not that of the call's tab.
    pub fn note_site(&self, url: &str) {
        self.touched.lock().unwrap().site = Some(address::outline(url));
    }

    /// The chosen tab, for what is done to it from outside its page.
    pub async fn tab(&self) -> Result<(Chosen, Listing)> {
        let chosen = self.choose().await?;
        let listing = self.enter(&chosen).await?;
        Ok((chosen, listing))
    }

    /// Applies grant and claim to a tab as its browser lists it.
    pub async fn enter(&self, chosen: &Chosen) -> Result<Listing> {
        let listing = chosen.listing(&self.gateway).await?;
        self.permit(chosen, &listing.url, chosen.check(&listing.url))?;
        Ok(chosen.shown(listing).0)
    }

    /// An agent may steer its own tab while that passes through a site that is not granted.
    pub fn permit(&self, chosen: &Chosen, url: &str, grant: Result<()>) -> Result<()> {
        let site = Some(address::outline(url)).filter(|site| !site.is_empty());
        *self.touched.lock().unwrap() =
            Touched { tab: Some(chosen.clone()), site: site.or_else(|| Some(url.to_owned())) };
        let steers = self.action.facts.reach == Reach::OwnTab && chosen.tab.belongs_to(self.agent());
        if !steers && self.action.facts.reach != Reach::AnyTab {
            grant.map_err(|refusal| offered(&chosen.browser, refusal))?;
        }
        chosen.tab.visit(self.agent(), self.action.facts.writes)?;
        if self.agent() != PERSON {
            chosen.browser.last_work.send_replace(Some(Instant::now()));
            // Reading another's tab does not move an agent to that browser.
            if chosen.tab.belongs_to(self.agent()) || self.gateway.agents.last_browser(self.agent()).is_none() {
                self.gateway.agents.note(self.agent(), &chosen.browser.id);
            }
        }
        Ok(())
    }

    /// Refuses an address that is not granted, and offers its site to the person.
    pub fn permit_address(&self, browser: &Browser, url: &str) -> Result<()> {
        self.note_site(url);
        if url == "about:blank" { Ok(()) } else { browser.check(url).map_err(|refusal| offered(browser, refusal)) }
    }
}

fn offered(browser: &Browser, refusal: Error) -> Error {
    if let Some(origin) =
        refusal.details().get("origin").and_then(Value::as_str).filter(|origin| origin.starts_with("http"))
    {
        browser.asked.note(address::outline(origin));
    }
    refusal
}
