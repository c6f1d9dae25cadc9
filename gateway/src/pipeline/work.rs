//! What a running action is given: the fields that all requests share, and its access to tabs.

use crate::access::choose::{choose, own_browser};

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cdp_recipes::{Approval, Code, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;

use crate::access::choose::Choice;
use crate::access::grant::Access;
use crate::base::json::plain;
use crate::pipeline::facts::Facts;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::link::Listing;
use crate::state::playbooks::recorder::Draft;
use crate::state::tabs::chosen::Chosen;

/// The fields that the pipeline reads, beside an action's own.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Common {
    #[serde(flatten)]
    pub choice: Choice,
    /// Bounds the whole call (30000). With it, a page that is silent for four seconds is waited for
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

/// What an action gets: the request's common fields, and the caller's [`Access`] to tabs.
pub struct Work {
    pub access: Arc<Access>,
    pub common: Common,
    pub name: &'static str,
    pub facts: Facts,
    /// The time for work in the page, which leaves out any wait for the person.
    pub(super) page_time: Duration,
    /// How many calls this one is a step of.
    pub(super) depth: usize,
    /// Where the agent is recording.
    pub(super) draft: Mutex<Option<Draft>>,
    /// The action's own fields, where the person may be asked about them.
    pub(super) request: serde_json::Value,
    /// What they have approved for this call.
    pub(super) approved: Mutex<Vec<Approval>>,
    /// It belongs in its tab's timeline, and in a video.
    pub(super) has_changed_tab: AtomicBool,
}

impl std::ops::Deref for Work {
    type Target = Arc<Access>;

    fn deref(&self) -> &Arc<Access> {
        &self.access
    }
}

impl Work {
    pub(super) fn forced(&self) -> bool {
        self.common.force || self.common.allow_non_link
    }

    /// An action that acts only in order to read, as `extract` does, tells its changes only if asked.
    pub(super) fn wants_changes(&self) -> bool {
        self.common.snapshot.unwrap_or(!(self.facts.quotes && self.facts.repeatable))
    }

    /// The action and its fields, as the person is shown them. They are never cut, since the rest could be anything.
    pub fn description(&self) -> Result<String> {
        const MAX_DESCRIPTION: usize = 20_000;
        let fields =
            self.request.as_object().into_iter().flatten().map(|(name, value)| format!("\n{name}: {}", plain(value)));
        let description = self.name.to_owned() + &fields.collect::<String>();
        let too_long =
            || Code::TooLarge.error(format!("The person is asked about at most {MAX_DESCRIPTION} characters."));
        (description.len() <= MAX_DESCRIPTION).then_some(description).ok_or_else(too_long)
    }

    pub async fn choose(&self) -> Result<Chosen> {
        choose(&self.gateway, &self.common.choice, &self.caller, self.writes).await
    }

    /// For a new tab, with the address that it is to have.
    pub async fn own_browser(&self, url: Option<&str>) -> Result<Arc<Browser>> {
        own_browser(&self.gateway, &self.common.choice, self.agent(), url).await
    }

    pub(super) fn own_deadline(&self) -> Instant {
        self.deadline.min(Instant::now() + self.page_time)
    }

    /// The chosen tab, for what is done to it from outside its page.
    pub async fn tab(&self) -> Result<(Chosen, Listing)> {
        let chosen = self.choose().await?;
        let listing = self.enter(&chosen).await?;
        Ok((chosen, listing))
    }
}
