//! The one way in for every surface: validate, stop switch, paths, tab, grant, claim, queue, risk, run, report, audit.

mod aftermath;
mod asking;
mod attach;
mod files;
mod on_page;
mod popups;
mod raw;
mod signs;
mod tab_life;
pub mod validate;

pub use aftermath::Around;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cdp_recipes::{Code, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::actions::{Action, Reach};
use crate::browsers::{Browser, Listing};
use crate::gateway::Gateway;
use crate::playbooks::recorder::Draft;
use crate::policy::address;
use crate::policy::risk::Risk;
use crate::reply;
use crate::tabs::{Choice, Chosen};

/// Lets the part that ran out of time say what it was waiting for.
const GRACE: Duration = Duration::from_millis(100);
pub const PERSON_WAIT_MS: u64 = 300_000;
/// No agent can have this name, since it is not printable.
const PERSON: &str = "\0person";

/// Someone who has shown the token.
#[derive(Clone)]
pub struct Caller {
    /// None for an HTTP request that names no agent.
    pub named: Option<String>,
    pub surface: &'static str,
    pub working_folder: Option<PathBuf>,
    /// The CLI, with the person's key: no roots hold for what is typed there.
    pub any_path: bool,
    /// The name under which `GET /progress` tells of its transfer.
    pub transfer: Option<String>,
}

impl Caller {
    /// For what the gateway does on the person's behalf.
    pub fn person() -> Self {
        Self { named: Some(PERSON.into()), surface: "gateway", working_folder: None, any_path: false, transfer: None }
    }

    pub fn agent(&self) -> &str {
        self.named.as_deref().unwrap_or("default")
    }
}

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
    action: &'static Action,
    /// Tabs with a higher id were first seen during this call.
    last_tab_id: u64,
    touched: Mutex<Touched>,
    /// Where the agent is recording.
    draft: Mutex<Option<Draft>>,
}

/// Where a call worked, for the reply and the audit log.
#[derive(Clone, Default)]
struct Touched {
    tab: Option<Chosen>,
    site: Option<String>,
}

/// Runs an action and gives the body of its reply.
pub async fn run(gateway: &Arc<Gateway>, caller: &Caller, action: &'static Action, request: Value) -> Value {
    let mut entry = gateway.audit.begin(caller.agent(), caller.surface, action.name);
    if action.name == "cdp" {
        entry.line["method"] = request["method"].as_str().map(crate::audit::method_name).into();
    }
    let mut about = json!({});
    let outcome = async {
        let (work, own) = admit(gateway, caller, action, request)?;
        let late = |_| Code::Timeout.error("The browser did not answer in time.");
        let stoppable = action.facts.reach != Reach::Gateway;
        stoppable.then(|| gateway.switch.check()).transpose()?;
        let outcome = tokio::select! {
            biased;
            refusal = gateway.switch.thrown(), if stoppable => Err(refusal.with("delivered", action.facts.writes.then_some("unknown"))),
            outcome = timeout_at(work.deadline + GRACE, (action.run)(work.clone(), own)) => outcome.map_err(late).flatten(),
        };
        entry.line["forced"] = json!(work.forced().then_some(true));
        let Touched { tab, site } = std::mem::take(&mut *work.touched.lock().unwrap());
        entry.line["site"] = site.into();
        if let Some(chosen) = tab {
            about = json!({ "tabId": chosen.tab.id, "browser": chosen.browser.name });
            if let Some(matches) = chosen.matches {
                about["matchCount"] = matches.into();
            }
            entry.line["tabId"] = chosen.tab.id.into();
        }
        if let (Some(draft), Ok(data)) = (work.draft.lock().unwrap().take(), &outcome) {
            gateway.recorder.add(caller.agent(), action, draft, &about["tabId"], data);
        }
        outcome
    }
    .await;
    entry.end(&outcome);
    let joined = |mut first: Value, second| {
        reply::merge(&mut first, second);
        first
    };
    match outcome {
        Ok(data) if action.flat => joined(json!({ "ok": true }), data),
        Ok(data) => Value::from_iter([("ok", true.into()), ("data", joined(about, data))]),
        Err(error) => joined(reply::failure(&error), about),
    }
}

/// A press that may have to be approved has the person's time on top of its own.
pub fn default_timeout_ms(gateway: &Gateway, action: &Action) -> u64 {
    action.timeout_ms + if action.facts.presses && gateway.config.risk == Risk::Ask { PERSON_WAIT_MS } else { 0 }
}

fn admit(
    gateway: &Arc<Gateway>,
    caller: &Caller,
    action: &'static Action,
    request: Value,
) -> Result<(Arc<Work>, Value)> {
    let (common, mut own) = validate::split(action, request)?;
    files::resolve_fields(gateway, caller, action.facts.paths, &mut own)?;
    let draft = gateway.recorder.draft(caller.agent(), action, [&own, &common]);
    let common: Common = validate::typed(common)?;
    let deadline = Instant::now()
        + Duration::from_millis(common.timeout_ms.unwrap_or_else(|| default_timeout_ms(gateway, action)));
    Ok((
        Arc::new(Work {
            gateway: gateway.clone(),
            caller: caller.clone(),
            common,
            deadline,
            action,
            last_tab_id: gateway.tabs.last_id(),
            touched: Mutex::default(),
            draft: Mutex::new(draft),
        }),
        own,
    ))
}

impl Work {
    pub fn agent(&self) -> &str {
        self.caller.agent()
    }

    fn forced(&self) -> bool {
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
    fn own_deadline(&self) -> Instant {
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
    fn permit(&self, chosen: &Chosen, url: &str, grant: Result<()>) -> Result<()> {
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
