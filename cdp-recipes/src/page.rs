//! An attached tab, and what is remembered of it while it is not.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use futures::future::BoxFuture;
use url::Url;

use crate::driver::{Dialog, Driver, DriverKind, Frame, TabState};
use crate::mark::Posted;
use crate::refs::Refs;
use crate::snapshot::Views;
use crate::switch::Resume;
use crate::traffic::Traffic;
use crate::{Code, Error, Popup, Result};

/// Decides which documents may be read and acted on.
pub trait Sites: Send + Sync {
    /// `url` is an `http`, `https` or `file` address, or `about:blank` for a blank tab that has no creator.
    fn check(&self, url: &str) -> Result<()>;
    /// What may be told of an address that failed the check.
    fn outline(&self, url: &str) -> String;
    /// Whether the cookies of the sites that pass may be shown.
    fn check_cookies(&self) -> Result<()>;
    /// Whether the address is on this machine or a private network. If it also fails the check, it is not fetched.
    fn is_private<'a>(&'a self, url: &'a Url) -> BoxFuture<'a, bool>;
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Whether the page may leave without its `beforeunload` prompt, which would take the person's focus.
    pub quiet_exit: bool,
    /// Whether to keep a hidden tab at full speed. Without it everything works, at about a frame a second.
    pub screencast: bool,
    /// Whether to record requests without being asked.
    pub record: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { quiet_exit: false, screencast: true, record: false }
    }
}

/// A tab's refs, frame numbers, earlier snapshots, recordings and mocks. Keep one for the tab's life.
#[derive(Default)]
pub struct Memory {
    pub(crate) refs: Mutex<Refs>,
    pub(crate) views: Mutex<Views>,
    /// Held while frames are hidden for a picture, so that the end of one does not show them to the next.
    pub(crate) veil: tokio::sync::Mutex<()>,
    traffic: Mutex<Traffic>,
    /// The tab draws no frames, whatever the driver does.
    pub(crate) undrawn: AtomicBool,
    /// The one whose names for frames the refs have.
    pub(crate) driver: Mutex<Option<DriverKind>>,
    /// Where the history begins, for a driver that cannot take the blank page out of it.
    pub(crate) first_entry: Mutex<Option<String>>,
    pub(crate) resume: Mutex<Option<Resume>>,
    pub(crate) frame_numbers: Mutex<(u32, HashMap<String, u32>)>,
}

impl Memory {
    /// Drops the snapshots and mocks that this reader holds.
    pub fn forget(&self, reader: &str) {
        self.views.lock().unwrap().forget(reader);
        self.traffic().mocks.retain(|owner| owner != reader);
    }

    /// Drops every mock but this reader's.
    pub fn keep_mocks_of(&self, reader: Option<&str>) {
        self.traffic().mocks.retain(|owner| Some(owner) == reader);
    }

    /// Never held while a command is sent, whose reply may be handled at once.
    pub(crate) fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap()
    }
}

/// A tab with a driver attached.
pub struct Page {
    pub(crate) driver: Box<dyn Driver>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) sites: Arc<dyn Sites>,
    /// No call has taken the memory over yet.
    pub(crate) is_new: AtomicBool,
    pub(crate) clips: Mutex<Vec<crate::clipboard::Shared>>,
    pub(crate) posted_mark: Mutex<Option<Posted>>,
    /// When the cursor may last have been drawn, unless it has been taken away since.
    pub(crate) cursor_since: Mutex<Option<Instant>>,
}

impl Page {
    pub(crate) fn driven_by(driver: impl Driver + 'static, memory: Arc<Memory>, sites: Arc<dyn Sites>) -> Self {
        Self {
            driver: Box::new(driver),
            memory,
            sites,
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

    pub async fn detach(&self) {
        self.driver.detach().await;
    }

    /// Why the tab can no longer be driven, once that is so.
    pub fn ended(&self) -> Option<Error> {
        self.look(|state| state.ended.clone())
    }

    /// Whether a dialog is open, or a started recording or a mock would end with the debugger.
    pub fn needs_debugger(&self) -> bool {
        self.look(|state| state.dialog.is_some()) || self.memory.traffic().needs_debugger()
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
}

/// A frame is within reach when it and every frame around it are.
pub(crate) fn check_frame(sites: &dyn Sites, state: &TabState, frame: &Frame) -> Result<()> {
    let parent = frame.parent.as_ref().and_then(|key| state.frame(key));
    if let Some(parent) = parent {
        check_frame(sites, state, parent)?;
    }
    if let Some(origin) = &frame.origin {
        sites.check(origin)?;
    }
    match Url::parse(&frame.url) {
        Ok(url) if url.scheme() == "blob" => sites.check(url.path()),
        Ok(url) if url.scheme() != "about" => sites.check(&frame.url),
        _ if frame.origin.is_some() || parent.is_some() => Ok(()),
        _ => sites.check("about:blank"),
    }
}
