//! `Access`: who is calling, until when, and which tabs they may touch. Grants and claims are applied here.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cdp_recipes::{Error, Progress, Result};
use serde_json::Value;
use tokio::time::Instant;

use crate::access::revoke::Reached;
use crate::policy::address;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::link::Listing;
use crate::state::caller::Caller;
use crate::state::calls::Course;
use crate::state::client_files::Staged;
use crate::state::gateway::Gateway;
use crate::state::tabs::chosen::Chosen;

/// Which tabs an action may touch.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It tells only of the gateway, so it works while the person has stopped the agents.
    Gateway,
    NoTab,
    /// Any, since it tells no more than `tabs` does.
    AnyTab,
    /// A granted one, or the agent's own wherever that has gone.
    OwnTab,
    Granted,
}

impl Reach {
    pub fn takes_a_tab(self) -> bool {
        !matches!(self, Self::Gateway | Self::NoTab)
    }
}

/// For work that has no deadline of its own.
const DEFAULT_TIME: Duration = Duration::from_secs(30);

/// One caller's right to reach tabs, for one call.
pub struct Access {
    pub gateway: Arc<Gateway>,
    pub caller: Caller,
    pub deadline: Instant,
    pub progress: Progress,
    /// What the person is shown of it, with a copy of `progress`.
    pub course: Arc<Course>,
    pub reach: Reach,
    /// Another agent's claim refuses it.
    pub writes: bool,
    /// The caller has named a timeout, and a silent page gets all of it.
    pub waits_out_hangs: bool,
    /// Tabs with a higher id were first seen during this call.
    pub(super) last_tab_id: u64,
    pub(super) touched: Mutex<Touched>,
    /// The granted sites that it has been on, with those of the calls that it is a step of.
    pub sites: Reached,
    /// The number of the call that the agent made, of which this may be a step.
    pub call: u64,
    pub(super) staged: Mutex<Vec<Staged>>,
}

/// Where a call worked, for the reply and the audit log.
#[derive(Clone, Default)]
pub struct Touched {
    pub tab: Option<Chosen>,
    pub site: Option<String>,
    /// The tab's address as the call came, if that was granted. Without one the call has seen nothing there.
    pub granted_url: String,
}

impl Access {
    /// It reads granted tabs, and the caller's own wherever they have gone.
    pub fn new(gateway: &Arc<Gateway>, caller: &Caller) -> Arc<Self> {
        Self::with(gateway, caller, |_| {})
    }

    /// [`Access::new`] on other terms.
    pub fn with(gateway: &Arc<Gateway>, caller: &Caller, change: impl FnOnce(&mut Self)) -> Arc<Self> {
        let course = Arc::<Course>::default();
        let mut access = Self {
            gateway: gateway.clone(),
            caller: caller.clone(),
            deadline: Instant::now() + DEFAULT_TIME,
            progress: course.progress.clone(),
            course,
            reach: Reach::OwnTab,
            writes: false,
            waits_out_hangs: false,
            last_tab_id: gateway.tabs.last_id(),
            touched: Mutex::default(),
            sites: Reached::default(),
            call: 0,
            staged: Mutex::default(),
        };
        change(&mut access);
        Arc::new(access)
    }

    /// [`Access::new`] for the same caller, with a deadline that starts now.
    pub fn again(&self) -> Arc<Self> {
        Self::new(&self.gateway, &self.caller)
    }

    pub fn agent(&self) -> &str {
        self.caller.agent()
    }

    /// The agent as the person knows it.
    pub fn name(&self) -> String {
        self.gateway.agents.name_of(self.agent())
    }

    pub fn touched(&self) -> Touched {
        self.touched.lock().unwrap().clone()
    }

    pub fn claim(&self, chosen: &Chosen) -> Result<()> {
        chosen.tab.claim(self.agent(), self.gateway.config.claim_time())
    }

    /// For the audit log, where the site is not that of the call's tab.
    pub fn note_site(&self, url: &str) {
        self.touched.lock().unwrap().site = Some(address::outline(url));
    }

    /// Whether the person's grants and the caller's pairing both allow the address in this tab.
    pub fn check(&self, chosen: &Chosen, url: &str) -> Result<()> {
        self.caller.check(url).and_then(|()| chosen.check(url))
    }

    /// Applies grant and claim to a tab as its browser lists it.
    pub async fn enter(&self, chosen: &Chosen) -> Result<Listing> {
        let listing = self.gateway.listing(chosen).await?;
        self.permit(chosen, &listing.url, chosen.check(&listing.url))?;
        Ok(self.caller.shown(chosen, listing).0)
    }

    /// An agent may steer its own tab while that passes through a site that is not granted.
    pub(super) fn permit(&self, chosen: &Chosen, url: &str, grant: Result<()>) -> Result<()> {
        self.caller.check_sees(&chosen.tab, url)?;
        let grant = self.caller.check(url).and(grant);
        let site = Some(address::outline(url)).filter(|site| !site.is_empty());
        let granted_url = if grant.is_ok() { url.into() } else { String::new() };
        *self.touched.lock().unwrap() =
            Touched { tab: Some(chosen.clone()), site: site.or_else(|| Some(url.to_owned())), granted_url };
        if grant.is_ok() && self.reach != Reach::AnyTab {
            self.sites.note(&chosen.browser, url);
        }
        let steers = self.reach == Reach::OwnTab && chosen.tab.belongs_to(self.agent());
        if !steers && self.reach != Reach::AnyTab {
            grant.map_err(|refusal| self.offered(&chosen.browser, refusal))?;
        }
        chosen.tab.visit(self.agent(), self.writes)?;
        if !self.caller.is_person() {
            self.course.tab_id.store(chosen.tab.id, Ordering::Relaxed);
            if let Some(own) = self.caller.tab_of_request.as_ref().filter(|_| chosen.tab.belongs_to(self.agent())) {
                own.store(chosen.tab.id, Ordering::Relaxed);
            }
            // Reading another's tab does not move an agent to that browser.
            if chosen.tab.belongs_to(self.agent()) || self.gateway.agents.last_browser(self.agent()).is_none() {
                self.gateway.agents.note(self.agent(), &chosen.browser.id);
            }
        }
        Ok(())
    }

    /// Refuses an address that is not granted, and offers its site to the person.
    pub fn permit_address(&self, browser: &Arc<Browser>, url: &str) -> Result<()> {
        self.note_site(url);
        self.caller.check(url)?;
        self.sites.note(browser, url);
        if url == "about:blank" { Ok(()) } else { browser.check(url).map_err(|refusal| self.offered(browser, refusal)) }
    }

    fn offered(&self, browser: &Browser, refusal: Error) -> Error {
        let origin = refusal.details().get("origin").and_then(Value::as_str);
        if let Some(origin) = origin.filter(|origin| origin.starts_with("http") && !self.caller.is_person()) {
            browser.asked.note(address::outline(origin), self.name());
        }
        refusal
    }
}
