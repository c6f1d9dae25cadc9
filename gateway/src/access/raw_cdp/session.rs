//! The state of one of a client's sessions, which leads to a page, a frame or a worker in the browser.

use std::collections::VecDeque;

use cdp_recipes::{Result, Session};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::access::raw_cdp::documents::Documents;
use crate::access::raw_cdp::requests::{PausedRequests, Requests};
use crate::access::raw_cdp::watch::Filter;
use crate::access::raw_cdp::wire::{Command, Fields};
use crate::state::tabs::chosen::Chosen;

/// A debugging session of the client's own. When it is dropped, the browser undoes whatever was set through it.
pub struct OwnSession {
    pub session: Session,
    /// For a frame or worker: the session that has it, and its id there.
    pub within: Option<(Session, Value)>,
}

impl OwnSession {
    pub async fn to(chosen: &Chosen) -> Result<Self> {
        Ok(Self { session: chosen.browser.link.attach(&chosen.tab.key()).await?, within: None })
    }
}

impl std::ops::Deref for OwnSession {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl Drop for OwnSession {
    fn drop(&mut self) {
        self.session.forget();
        match self.within.clone() {
            // One that is detached while it waits would wait for ever.
            Some((parent, id)) => self.session.forward("Runtime.runIfWaitingForDebugger", json!({}), move |_| {
                parent.forward("Target.detachFromTarget", json!({ "sessionId": id }), |_| {});
            }),
            None => drop(self.session.detach()),
        }
    }
}

pub struct ClientSession {
    pub session: OwnSession,
    pub parent: Option<String>,
    /// The target id of its page, and that page's session.
    pub tab: String,
    pub top: String,
    pub child: Option<Child>,
    pub documents: Documents,
    /// The gateway needs these two domains itself, so they are on in the browser whatever the client says.
    pub hears_page: bool,
    pub hears_runtime: bool,
    pub attaches: Option<Filter>,
    pub has_hidden_dialog: bool,
    pub holds_input: bool,
    pub scripts: Scripts,
    /// Kept by the page's session, since a request may end in another session than it began in.
    pub requests: Requests,
    pub paused: PausedRequests,
    pub waiting: Vec<(Instant, Command)>,
    pub behind_gate: Option<VecDeque<Command>>,
}

/// A frame in another process, or a worker.
pub struct Child {
    /// Its `TargetInfo`, less what may not be told.
    pub info: Value,
    /// The address whose grant a worker takes.
    pub worker_site: Option<String>,
}

#[derive(Default)]
pub struct Scripts(pub Vec<Script>);

pub struct Script {
    /// As the client knows it, and as the browser now does.
    pub id: Value,
    pub current_id: Value,
    pub source: String,
    pub params: Fields,
    pub rules: Value,
}
