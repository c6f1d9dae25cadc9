//! What the Firefox driver knows of its session, and of each tab in it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::base::error::{Code, Result};
use crate::driver::requests::{Head, OwnRequest};
use crate::driver::retained::Retained;
use crate::driver::settings::{Settings, Sites};
use crate::driver::state::TabState;
use crate::driver::traffic::exchange::Answer;
use crate::driver::writes::Level;
use crate::drivers::cdp::connection::multiplexer::Connection;

pub struct Tracker {
    pub this: Weak<Tracker>,
    pub bidi: Bidi,
    pub context: String,
    pub memory: Arc<Retained>,
    pub sites: Arc<dyn Sites>,
    pub settings: Settings,
    pub state: watch::Sender<TabState>,
    pub known: Mutex<Known>,
    pub recording: Mutex<Recording>,
    pub own: Mutex<Option<Own>>,
}

#[derive(Default)]
pub struct Known {
    /// The documents that have the page scripts, each with its `location.origin`.
    pub installed: HashMap<String, Arc<tokio::sync::OnceCell<String>>>,
    /// Each child frame, with the document that knows which element holds it.
    pub linked: HashMap<String, String>,
    /// Each frame's latest navigation.
    pub(crate) latest: HashMap<String, String>,
    /// The main frame's latest navigation that has sent a request.
    pub requested: String,
    /// A page that comes back from the history's cache does not tell of its frames.
    pub has_unread_frames: bool,
    pub user_context: String,
    /// The commands that undo what was set for this tab.
    pub(crate) undo: Vec<(&'static str, Value)>,
    /// The levels by which writes are held, and the commands that end that.
    pub(crate) levels: Vec<(String, Level)>,
    pub(crate) undo_holding: Vec<(&'static str, Value)>,
    /// What the page script that holds writes knows the tab by.
    pub(crate) name: String,
}

pub struct Own {
    pub(crate) request: OwnRequest,
    pub(crate) intercept: Value,
    /// The Origin that the browser will check the answer against.
    pub(crate) origin: Option<String>,
    pub(crate) head: Option<Result<Head, String>>,
}

#[derive(Default)]
pub struct Recording {
    /// Set while the browser keeps bodies for this tab.
    pub(crate) collector: Option<Value>,
    /// The answers that the next hop of their request will tell of.
    pub(crate) redirects: HashMap<String, Answer>,
    pub(crate) bodies_asked: watch::Sender<usize>,
}

/// A session with a browser. End it with [`Bidi::end`]: Firefox keeps one whose socket has only closed, and
/// refuses any other until it restarts.
#[derive(Clone)]
pub struct Bidi {
    pub(crate) connection: Connection,
    pub(crate) tabs: Arc<Attached>,
}

#[derive(Default)]
pub struct Attached(pub Mutex<HashMap<String, Weak<Tracker>>>);

/// A browsing context.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BidiTab {
    pub context: String,
    pub url: String,
    pub original_opener: Option<String>,
    #[serde(default)]
    pub client_window: String,
    #[serde(default)]
    pub(crate) user_context: String,
    pub(crate) parent: Option<String>,
    pub(crate) children: Option<Vec<BidiTab>>,
}

pub(crate) fn contexts_of(mut tree: Value) -> Result<Vec<BidiTab>> {
    serde_json::from_value(tree["contexts"].take()).map_err(|cause| Code::Internal.error(cause.to_string()))
}
