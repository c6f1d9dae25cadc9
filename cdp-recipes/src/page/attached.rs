//! An attached tab, and what is remembered of it while it is not.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tokio::time::Instant;

use crate::base::error::{Code, Error, Result};
use crate::base::geometry::Point;
use crate::base::secrets::masked_url;
use crate::driver::capability::DriverKind;
use crate::driver::clipboard::Clip;
use crate::driver::events::{Dialog, Frame, Popup};
use crate::driver::settings::{Settings, Sites};
use crate::driver::state::{TabState, check_frame};
use crate::driver::timeline::{Event, Kind};
use crate::driver::traits::Driver;
use crate::page::marks::Posted;
use crate::page::memory::{Memory, TrafficView};

/// A tab with a driver attached.
pub struct Page {
    pub(super) driver: Box<dyn Driver>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) sites: Arc<dyn Sites>,
    pub(super) is_agents: bool,
    /// No call has taken the memory over yet.
    pub(crate) is_new: AtomicBool,
    pub(crate) clips: Mutex<Vec<crate::page::attached::Shared>>,
    pub(crate) posted_mark: Mutex<Option<Posted>>,
    /// When the cursor may last have been drawn, unless it has been taken away since.
    pub(crate) cursor_since: Mutex<Option<Instant>>,
    pub(super) pointer: Mutex<Option<Point>>,
}

impl Page {
    /// An address as a reply may show it.
    pub(crate) fn without_secrets(&self, url: &str) -> String {
        self.without_typed_secrets(&masked_url(url))
    }

    /// A page may repeat a password or a card's number in its complaint about it.
    pub(crate) fn without_typed_secrets(&self, text: &str) -> String {
        self.memory.traffic().secrets().mask(text)
    }

    pub(crate) fn driven_by(
        driver: impl Driver + 'static,
        memory: Arc<Memory>,
        sites: Arc<dyn Sites>,
        settings: Settings,
    ) -> Self {
        driver.state().send_modify(|state| state.timeline = memory.retained.timeline.clone());
        Self {
            pointer: Mutex::default(),
            driver: Box::new(driver),
            memory,
            sites,
            is_agents: settings.is_agents,
            is_new: true.into(),
            posted_mark: Mutex::default(),
            clips: Mutex::default(),
            cursor_since: Some(Instant::now()).into(),
        }
    }

    pub fn driver_kind(&self) -> DriverKind {
        self.driver.kind()
    }

    /// Stops spending the browser's time on the tab. The next call wakes it again.
    pub fn rest(&self) {
        self.driver.rest();
    }

    /// Undoes the mocks and the emulation that its memory has dropped.
    pub fn follow_memory(&self) {
        self.driver.follow_memory();
    }

    /// Where the mouse was last sent, as a point of a screenshot.
    pub fn pointer(&self) -> Option<(f64, f64)> {
        self.pointer.lock().unwrap().map(|Point { x, y }| (x, y))
    }

    pub async fn detach(&self) {
        self.memory.retained.timeline.add(Event::now(Kind::Gap, "", "not watched from here until the next call", ""));
        self.driver.detach().await;
    }

    /// Why the tab can no longer be driven, once that is so.
    pub fn ended(&self) -> Option<Error> {
        self.look(|state| state.ended.clone())
    }

    /// Whether a dialog is open, or a question, a started recording, a mock or an emulation would end with the debugger.
    pub fn needs_debugger(&self) -> bool {
        self.look(|state| state.dialog.is_some() || state.holds.is_asking())
            || self.memory.retained.emulation().is_on()
            || self.memory.traffic().needs_debugger()
    }

    /// Whether the top document may be read.
    pub fn check_site(&self) -> Result<()> {
        self.look(|state| self.check_frame(state, state.main()))
    }

    /// The top document's address, or as much of it as may be told.
    pub fn shown_url(&self) -> String {
        self.look(|state| self.show(state, state.main()))
    }

    /// The windows that the page asked for in answer to input. The caller opens them in the background.
    pub fn take_popups(&self) -> Vec<Popup> {
        let mut popups = Vec::new();
        self.driver.state().send_if_modified(|state| {
            popups = std::mem::take(&mut state.popups);
            false
        });
        popups
    }

    /// Ends when there are popups to take, or the page has ended.
    pub async fn needs_attention(&self) {
        self.until(|state| !state.popups.is_empty() || state.ended.is_some()).await;
    }

    pub(crate) fn look<T>(&self, at: impl FnOnce(&TabState) -> T) -> T {
        at(&self.driver.state().borrow())
    }

    pub(crate) async fn until(&self, holds: impl FnMut(&TabState) -> bool) {
        let _ = self.driver.state().subscribe().wait_for(holds).await;
    }

    pub(crate) fn check_frame(&self, state: &TabState, frame: &Frame) -> Result<()> {
        check_frame(&*self.sites, state, frame)
    }

    pub(crate) fn show(&self, state: &TabState, frame: &Frame) -> String {
        match self.check_frame(state, frame) {
            Ok(()) => frame.url.clone(),
            Err(_) => self.sites.outline(&frame.url),
        }
    }

    /// The open dialog, without its text where its frame is out of reach.
    pub(crate) fn dialog(&self, state: &TabState) -> Option<Dialog> {
        let mut dialog = state.dialog.clone()?;
        if self.check_dialog(state, &dialog).is_err() {
            dialog.message.clear();
        }
        Some(dialog)
    }

    pub(crate) fn check_dialog(&self, state: &TabState, dialog: &Dialog) -> Result<()> {
        let unknown = || Code::PermissionDenied.error("The dialog comes from a frame that is out of reach.");
        self.check_frame(state, state.frame(&dialog.frame).ok_or_else(unknown)?)
    }

    /// 0 for the main frame. The others keep their number for as long as they live.
    pub(crate) fn frame_number(&self, frame: &Frame) -> u32 {
        const MAX_REMEMBERED: usize = 2000;
        if frame.parent.is_none() {
            return 0;
        }
        let (last, numbers) = &mut *self.memory.frame_numbers.lock().unwrap();
        if numbers.len() > MAX_REMEMBERED {
            self.look(|state| numbers.retain(|key, _| state.frame(key).is_some()));
        }
        *numbers.entry(frame.key.clone()).or_insert_with(|| {
            *last += 1;
            *last
        })
    }

    pub(crate) fn traffic(&self) -> TrafficView<'_> {
        TrafficView { retained: &self.memory.retained, sites: &self.sites }
    }
}

/// What a document was last given, and when.
pub struct Shared {
    pub(crate) document: String,
    pub(crate) clip: Arc<Clip>,
    pub(crate) at: Instant,
}

impl Page {
    /// Makes a hidden tab run at full speed, until [`Page::rest`].
    pub fn wake(&self) {
        self.driver.wake();
    }

    /// Whether the top document and every frame in it may be read.
    pub fn check_every_frame(&self) -> Result<()> {
        self.look(|state| state.frames.iter().try_for_each(|frame| self.check_frame(state, frame)))
    }
}
