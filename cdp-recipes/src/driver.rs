//! What a browser must offer for the recipes to work. Nothing here or above names a protocol.

use std::collections::HashMap;
use std::io::Write;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::headers::Headers;
use crate::keyboard::{Modifiers, Stroke};
use crate::{Code, Error, Popup, Result};

/// How a page is driven.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DriverKind {
    Cdp,
    /// An extension's `chrome.scripting`, with no debugger.
    Scripting,
    /// WebDriver BiDi.
    Bidi,
}

/// How input gets to a page.
#[derive(Clone, Copy, PartialEq)]
pub enum Route<'a> {
    /// The browser finds the frame.
    ToTab,
    ToFrame,
    /// The page scripts play it, for this reason.
    ByScript(&'a str),
}

fn cannot<T>(what: &str) -> Result<T> {
    Err(Code::Unsupported.error(format!("The way to this tab cannot {what}.")))
}

/// What has a default is what not every browser or link can do, or needs to.
#[async_trait]
pub trait Driver: Send + Sync {
    fn kind(&self) -> DriverKind;
    /// Reflects every event that came before the latest reply.
    fn state(&self) -> &watch::Sender<TabState>;
    /// Before a call, learns what no event tells.
    async fn catch_up(&self) -> Result<()> {
        Ok(())
    }
    /// Runs a function of `js/api.js` and gives its JSON. Fails with `page_changed` once that document is gone.
    async fn call(&self, frame: &Frame, function: &str, args: Value) -> Result<String>;
    /// [`Driver::call`] for tidying up: it is sent at once, and nothing waits for it.
    /// False where the document does not have the page scripts yet.
    fn post(&self, frame: &Frame, function: &str, args: Value) -> bool;
    /// Runs the caller's code once and gives what `js/standalone/serialize.js` makes of its result.
    /// A page that hangs must not run it when it wakes.
    async fn evaluate(&self, frame: &Frame, code: &str, world: World) -> Result<Value>;
    /// Tells the parent's page script which element holds the child.
    async fn link_frame(&self, parent: &Frame, child: &Frame) -> Result<()>;
    /// Tells the page script what it cannot see by itself. True if a call that was sent beside this may lack some of it.
    async fn reveal(&self, frame: &Frame, what: Hidden) -> Result<bool>;
    /// Makes a hidden tab run as if it were shown.
    fn wake(&self) {}
    /// Waits until the frame's document is drawn; input is dropped before that.
    async fn await_drawn(&self, _frame: &Frame) -> Result<()> {
        Ok(())
    }
    /// Sets [`TabState::pinged`] until the page's main thread has answered. One is under way at a time.
    fn ping(&self);
    fn interrupt(&self) {}
    /// Stops the costly part of being awake.
    fn rest(&self) {}
    /// Prepares for input. For a few seconds the frame's `window.open` calls become [`TabState::popups`], and a
    /// file chooser becomes [`TabState::chooser`].
    fn catch_popups(&self, frame: &Frame);

    fn route(&self) -> Route<'_>;
    /// Sends the whole sequence before the first await, so a dropped call leaves nothing held.
    async fn pointer(&self, _frame: &Frame, _steps: &[Pointer], _modifiers: Modifiers) -> Result<()> {
        cannot("move the pointer")
    }
    /// While on, a native drag follows [`Driver::pointer`]. Turning it off lets go of whatever is held.
    fn dragging(&self, _on: bool) {}
    /// Presses and releases each key, on the same terms as [`Driver::pointer`].
    async fn keys(&self, _frame: &Frame, _strokes: &[Stroke]) -> Result<()> {
        cannot("press keys")
    }
    async fn insert_text(&self, frame: &Frame, text: &str) -> Result<()> {
        self.call(frame, "insertText", serde_json::json!({ "text": text })).await.map(drop)
    }

    /// Returns once the browser has taken up the navigation; a new address has also been committed.
    async fn navigate(&self, to: Destination<'_>) -> Result<()>;
    /// None where the browser does not list it.
    async fn history(&self) -> Result<Option<History>> {
        Ok(None)
    }
    async fn forget_history(&self) -> Result<()> {
        Ok(())
    }
    /// The viewport, or an area of the document in CSS pixels, as base64. With a quality it is a JPEG.
    async fn capture(&self, _area: Option<Rect>, _jpeg_quality: Option<u8>) -> Result<String> {
        cannot("take pictures")
    }
    async fn answer_dialog(&self, _accept: bool, _text: Option<&str>) -> Result<()> {
        cannot("answer dialogs")
    }

    fn is_recording(&self) -> bool {
        false
    }
    /// Brings the browser in line with the recording and the mocks that the tab's memory holds.
    async fn follow_wishes(&self) -> Result<()> {
        cannot("see requests")
    }
    /// Returns once the recording has every body that is finished.
    async fn collect_bodies(&self) {}
    /// The page script's next fetch with this mark goes out as described, and its answer is readable.
    async fn expect_own(&self, _request: OwnRequest) -> Result<()> {
        cannot("steer requests")
    }
    /// Its answer or its network error, once the script has either. None if it never left the page.
    fn own_head(&self) -> Option<Result<Head, String>> {
        None
    }
    fn forget_own(&self) {}
    async fn cookies(&self, url: &str) -> Result<Vec<Cookie>>;

    /// Tells the page script which input opened the chooser, unless that caught it itself.
    async fn reveal_chooser(&self, _frame: &Frame, _chooser: &Chooser) -> Result<()> {
        Ok(())
    }
    async fn print(&self, _layout: &Layout, _out: &mut (dyn Write + Send)) -> Result<()> {
        cannot("print")
    }
    async fn detach(&self);
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub key: String,
    pub parent: Option<String>,
    pub url: String,
    /// Set where the origin is not opaque. A blank document has its creator's.
    pub origin: Option<String>,
    /// Differs for each document that the frame loads.
    pub document: String,
    /// The browser shows its own error page in place of `url`.
    pub failed: bool,
}

#[derive(Default)]
pub struct TabState {
    /// The main frame first; parents before their children.
    pub frames: Vec<Frame>,
    pub dialog: Option<Dialog>,
    /// Why the tab can no longer be driven.
    pub ended: Option<Error>,
    /// Navigations of the main frame, within a document too.
    pub navigations: u64,
    /// The HTTP status of the document with this id.
    pub status: Option<(String, u16)>,
    /// Loads by frame key, and requests by their id.
    pub work: HashMap<String, Work>,
    pub last_work: Option<Instant>,
    /// Since when a ping has gone unanswered.
    pub pinged: Option<Instant>,
    /// Windows that the page asked for and did not get.
    pub popups: Vec<Popup>,
    /// Windows that the page did open.
    pub windows_opened: u64,
    /// Mouse buttons that were sent down.
    pub presses: u64,
    /// Clicks and keys that the page has seen.
    pub inputs_seen: u64,
    /// The latest file chooser that the page asked for and did not get.
    pub chooser: Option<Chooser>,
    pub downloads: Vec<Download>,
    /// The latest dialog that could not be held open.
    pub dismissed: Option<Dialog>,
    /// That of the agent who last gave input.
    pub clipboard: crate::Clipboard,
    /// What the page last put there, and when.
    pub copied: Option<(std::sync::Arc<crate::clipboard::Clip>, Instant)>,
}

/// Something that the page has begun and not finished.
#[derive(Clone, Copy)]
pub struct Work {
    pub began: Instant,
    /// Settling gives up on it after this.
    pub until: Instant,
    /// A request whose reply has begun, or a document that has been committed.
    pub answered: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Dialog {
    /// alert, confirm, prompt or beforeunload.
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    #[serde(skip)]
    pub frame: String,
    /// What a prompt proposes.
    #[serde(skip)]
    pub default: String,
    /// Tells it from the next one, which may read the same.
    #[serde(skip)]
    pub opened: Instant,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum World {
    #[default]
    Main,
    Isolated,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hidden {
    ShadowRoots,
    /// Closed shadow roots, and the elements that listen to the pointer.
    RootsAndListeners,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq)]
pub struct Rect {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Button {
    #[default]
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy, Debug)]
pub enum Pointer {
    Move(Point),
    /// With the number of this click in a row.
    Down(Point, Button, u8),
    Up(Point, Button, u8),
}

pub enum Destination<'a> {
    Url {
        url: &'a str,
        referrer: Option<&'a str>,
    },
    Entry(i64),
    /// Back or forward, where the history is not listed.
    Steps(isize),
    Reload,
}

pub struct History {
    pub current: usize,
    pub entries: Vec<HistoryEntry>,
}

#[derive(Deserialize)]
pub struct HistoryEntry {
    pub id: i64,
    pub url: String,
    pub title: String,
}

/// One hop of a fetch that a recipe makes.
pub struct OwnRequest {
    pub url: String,
    /// The fragment of its address, which no server sees.
    pub mark: String,
    pub method: String,
    pub headers: Headers,
    pub body: Option<Vec<u8>>,
    /// Whether to send the Origin that a page's script would.
    pub with_origin: bool,
}

impl OwnRequest {
    /// Its headers, on top of those with which it left the page.
    pub fn headers_over(&self, sent: &Headers) -> Headers {
        let is_replaced = |name: &str| {
            self.headers.get(name).is_some()
                || ["referer", "content-length"].contains(&name)
                || (name == "origin" && !self.with_origin)
        };
        sent.without(is_replaced).iter().chain(self.headers.iter()).collect()
    }
}

pub struct Head {
    pub status: u16,
    pub headers: Headers,
}

impl Head {
    pub fn redirect(&self) -> Option<&str> {
        self.headers.get("location").filter(|_| matches!(self.status, 301..=303 | 307 | 308))
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    domain: String,
    path: String,
    secure: bool,
    http_only: bool,
    same_site: Option<String>,
    pub session: bool,
    /// Seconds since 1970.
    #[serde(alias = "expires", skip_serializing_if = "Option::is_none")]
    pub expiration_date: Option<f64>,
}

#[derive(Clone)]
pub struct Chooser {
    pub frame: String,
    /// The driver's own name for the input. None for a picker that has no input.
    pub node: Option<i64>,
    pub opened: Instant,
}

/// A file that the browser saves, as it does the person's own.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Download {
    /// The absolute path, where the browser has told it.
    pub filename: Option<String>,
    /// The name that the page proposed.
    pub suggested_name: String,
    pub bytes: u64,
    pub state: DownloadState,
    /// The debugger's id for it.
    #[serde(skip)]
    pub key: String,
    /// At most its first 2,000 characters.
    #[serde(skip)]
    pub url: String,
    #[serde(skip)]
    pub began: Instant,
    /// See [`crate::Session::messages_received`].
    #[serde(skip)]
    pub ended_at_message: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DownloadState {
    InProgress,
    Complete,
    Interrupted,
}

impl Download {
    pub(crate) fn begun(key: String, url: String, suggested_name: String) -> Self {
        let (state, began) = (DownloadState::InProgress, Instant::now());
        Self { filename: None, suggested_name, bytes: 0, state, key, url, began, ended_at_message: 0 }
    }
}

pub struct Layout {
    /// Width and height of the upright paper.
    pub inches: (f64, f64),
    pub landscape: bool,
    pub scale: f64,
    pub background: bool,
}
