//! The traits that a driver implements, one for each concern. A recipe is handed only those that give no input.

use std::io::Write;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::base::error::{Code, Result};
use crate::base::geometry::Rect;
use crate::driver::capability::DriverKind;
use crate::driver::events::{Chooser, Frame};
use crate::driver::keys::{Modifiers, Stroke};
use crate::driver::pointer::Pointer;
use crate::driver::requests::{Cookie, Head, OwnRequest, Parts};
use crate::driver::state::TabState;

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

/// One attached tab: its state, its speed and its end. In all these traits, a method has a default where not every
/// browser or link can do it, or needs to.
#[async_trait]
pub trait Driver: Scripts + Devices + Navigation + Capture + Requests + Emulator {
    fn kind(&self) -> DriverKind;
    /// Reflects every event that came before the latest reply.
    fn state(&self) -> &watch::Sender<TabState>;
    /// Before a call, learns what no event tells.
    async fn catch_up(&self) -> Result<()> {
        Ok(())
    }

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
    /// Undoes the mocks and the emulation that the tab's memory no longer holds.
    fn follow_memory(&self) {}

    async fn detach(&self);
}

/// Runs code in a frame.
#[async_trait]
pub trait Scripts: Send + Sync {
    /// Runs a function of `js/api.js` and gives its JSON. Fails with `page_changed` once that document is gone.
    async fn call(&self, frame: &Frame, function: &str, args: Value) -> Result<String>;

    /// [`Driver::call`] for tidying up: it is sent at once, and nothing waits for it.
    /// False where the document does not have the page scripts yet.
    fn post(&self, frame: &Frame, function: &str, args: Value) -> bool;

    /// Has the frame's page scripts report to this process, though another has installed them.
    fn claim_reports(&self, _frame: &Frame) {}

    /// Runs the caller's code once and gives what `js/standalone/serialize.js` makes of its result.
    /// A page that hangs must not run it when it wakes.
    async fn evaluate(&self, frame: &Frame, code: &str, world: World) -> Result<Value>;

    /// Tells the parent's page script which element holds the child.
    async fn link_frame(&self, parent: &Frame, child: &Frame) -> Result<()>;

    /// Tells the page script what it cannot see by itself. True if a call that was sent beside this may lack some of it.
    async fn reveal(&self, frame: &Frame, what: Hidden) -> Result<bool>;

    /// Tells the page script which input opened the chooser, unless that caught it itself.
    async fn reveal_chooser(&self, _frame: &Frame, _chooser: &Chooser) -> Result<()> {
        Ok(())
    }
}

/// The mouse, the keyboard and dialogs. Only the gate for input may use these.
#[async_trait]
pub trait Devices: Scripts {
    /// Prepares for input. For a few seconds the frame's `window.open` calls become [`TabState::popups`], and a
    /// file chooser becomes [`TabState::chooser`].
    fn catch_popups(&self, frame: &Frame);

    /// The part of that which is done in the page's own world. It holds nothing back from the person.
    fn patch_page(&self, frame: &Frame) {
        self.catch_popups(frame);
    }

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

    async fn answer_dialog(&self, _accept: bool, _text: Option<&str>) -> Result<()> {
        cannot("answer dialogs")
    }
}

/// Moves the tab between pages.
#[async_trait]
pub trait Navigation: Send + Sync {
    /// Returns once the browser has taken up the navigation; a new address has also been committed.
    async fn navigate(&self, to: Destination<'_>) -> Result<()>;

    /// None where the browser does not list it.
    async fn history(&self) -> Result<Option<History>> {
        Ok(None)
    }

    async fn forget_history(&self) -> Result<()> {
        Ok(())
    }
}

/// Takes pictures, prints and traces.
#[async_trait]
pub trait Capture: Send + Sync {
    /// The viewport, or an area of the document in CSS pixels, as base64. With a quality it is a JPEG.
    async fn capture(&self, _area: Option<Rect>, _jpeg_quality: Option<u8>) -> Result<String> {
        cannot("take pictures")
    }

    async fn print(&self, _layout: &Layout, _out: &mut (dyn Write + Send)) -> Result<()> {
        cannot("print")
    }

    async fn start_trace(&self) -> Result<()> {
        cannot("take a trace")
    }

    async fn end_trace(&self) -> Result<Trace> {
        cannot("take a trace")
    }

    /// Ends one that is still under way.
    fn discard_trace(&self) {}
}

#[async_trait]
pub trait Emulator: Send + Sync {
    /// Brings the browser in line with the emulation that the tab's memory holds.
    async fn apply_emulation(&self) -> Result<()> {
        cannot("emulate")
    }
}

/// Records and steers the tab's requests.
#[async_trait]
pub trait Requests: Send + Sync {
    fn is_recording(&self) -> bool {
        false
    }

    /// Brings the browser in line with the recording and the mocks that the tab's memory holds.
    async fn apply_recording(&self) -> Result<()> {
        cannot("see requests")
    }

    /// Holds the tab's writes by the levels as they are now. `next` is an address that it is about to load.
    async fn hold_writes(&self, _next: Option<&str>) -> Result<()> {
        cannot("hold writes")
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

    /// Ends where the driver has taken that answer's body, to read it faster than the page could. The script then gets none.
    async fn own_body(&self) -> Result<Parts> {
        std::future::pending().await
    }

    fn forget_own(&self) {}

    async fn cookies(&self, url: &str) -> Result<Vec<Cookie>>;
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

/// With whatever else ran in the traced processes.
pub struct Trace {
    pub json: Vec<u8>,
    pub is_truncated: bool,
}

pub struct Layout {
    /// Width and height of the upright paper.
    pub inches: (f64, f64),
    pub landscape: bool,
    pub scale: f64,
    pub background: bool,
}

/// Ends once the page has answered the ping. It comes before what must not be left in the queue of a page that
/// hangs, to happen whenever that wakes.
pub async fn answered(driver: &dyn Driver) {
    let _ = driver.state().subscribe().wait_for(|state| state.pinged.is_none() || state.leaving()).await;
}
