//! What a recipe sees of its call: the page, the deadline, and those concerns of the driver that give no input.
//!
//! The modules beside this one add frames, page scripts, input and settling to it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::value::RawValue;
use tokio::time::{Instant, timeout, timeout_at};

use crate::base::error::{Code, Error, Result};
use crate::base::geometry::Point;
use crate::driver::capability::Capability;
use crate::driver::events::Frame;
use crate::driver::state::TabState;
use crate::driver::traits::{Capture, Driver, Emulator, Navigation, Requests, answered};
use crate::page::attached::Page;
use crate::page::memory::Resume;
use crate::page::terms::{Approval, Terms};

/// The tab as the call found it.
pub(crate) struct Start {
    pub at: Instant,
    pub url: String,
    pub document: String,
    pub navigations: u64,
    pub windows_opened: u64,
    pub presses: u64,
    pub dropped_popups: u64,
}

/// Text that no person could see.
#[derive(Default)]
pub(super) struct Unseen {
    pub is_wanted: bool,
    /// By document.
    pub chars: HashMap<String, u64>,
}

/// A walk of the page that was taken before it was due.
#[derive(Default)]
pub(super) struct Ahead {
    /// Counts what has been sent to the page. Anything that follows the walk outdates it.
    pub sent: u64,
    /// With that count, its time and its document.
    pub walked: Option<(u64, Instant, String, Box<RawValue>)>,
}

pub struct Context {
    pub(super) page: Arc<Page>,
    pub(super) terms: Terms,
    pub(super) start: Start,
    pub(super) unsettled: AtomicBool,
    /// The frame that was last given input, whose handlers may be what keeps the page busy.
    pub(super) input_frame: Mutex<Option<Frame>>,
    /// The page has put off a part of its answer to that.
    pub(super) has_timers: AtomicBool,
    pub(super) has_pressed: AtomicBool,
    /// It has seen to it that the tab's writes are held.
    pub(super) has_acted: AtomicBool,
    pub(super) unseen: Mutex<Unseen>,
    pub(super) ahead: Mutex<Ahead>,
    /// The document that was last made ready for input, and when.
    pub(super) prepared: Mutex<Option<(String, Instant)>>,
    pub(super) refused: Mutex<Option<Approval>>,
    if_late: Mutex<Option<Error>>,
    /// In the main frame's viewport.
    aimed_at: Mutex<Option<Point>>,
    resumed: Option<Resume>,
}

impl Context {
    pub fn new(page: Arc<Page>, terms: Terms) -> Self {
        page.driver.wake();
        let start = page.look(|state| Start {
            at: Instant::now(),
            url: page.show(state, state.main()),
            document: state.main().document.clone(),
            navigations: state.navigations,
            windows_opened: state.windows_opened,
            presses: state.presses,
            dropped_popups: state.dropped_popups,
        });
        let (unsettled, input_frame, has_timers, has_pressed, prepared, refused, if_late, aimed_at) =
            Default::default();
        let resumed = page.memory.resume.lock().unwrap().take_if(|_| !terms.is_beside).filter(|_| terms.resumes);
        Self {
            page,
            terms,
            start,
            unsettled,
            input_frame,
            has_timers,
            has_pressed,
            has_acted: false.into(),
            unseen: Mutex::default(),
            ahead: Mutex::default(),
            prepared,
            refused,
            if_late,
            aimed_at,
            resumed,
        }
    }

    pub async fn bounded<T>(&self, recipes: impl Future<Output = Result<T>>) -> Result<T> {
        self.step("reading the page");
        self.driver().ping();
        let recipes = async {
            self.take_over().await?;
            recipes.await
        };
        let outcome = tokio::select! {
            biased;
            outcome = timeout_at(self.terms.deadline, recipes) => outcome.unwrap_or_else(|_| Err(self.late())),
            error = self.hang() => Err(error),
        };
        outcome.map_err(|error| self.terms.progress.explain(error))
    }

    pub fn page(&self) -> &Page {
        &self.page
    }

    pub fn began(&self) -> Instant {
        self.start.at
    }

    pub fn deadline(&self) -> Instant {
        self.terms.deadline
    }

    pub fn is_beside(&self) -> bool {
        self.terms.is_beside
    }

    pub fn reader(&self) -> &str {
        &self.terms.reader
    }

    /// How far the call had come under the tab's last driver, where this one goes on with it.
    pub fn resumed(&self) -> Option<&Resume> {
        self.resumed.as_ref()
    }

    /// See [`Progress::step`](crate::Progress::step).
    pub fn step(&self, step: &'static str) {
        self.terms.progress.step(step);
    }

    pub fn can(&self, capability: Capability) -> bool {
        self.driver().kind().has(capability)
    }

    pub fn navigation(&self) -> &dyn Navigation {
        self.driver()
    }

    pub fn capture(&self) -> &dyn Capture {
        self.driver()
    }

    pub fn requests(&self) -> &dyn Requests {
        self.driver()
    }

    pub fn emulator(&self) -> &dyn Emulator {
        self.driver()
    }

    /// Whether the tab emulates a phone, whose screen may show only a part of its viewport, and at another size.
    pub fn is_mobile(&self) -> bool {
        self.page.memory.retained.emulation().is_mobile()
    }

    pub fn update_state(&self, change: impl FnOnce(&mut TabState)) {
        self.driver().state().send_modify(change);
    }

    /// Ends once the page has answered the call's ping.
    pub async fn answered(&self) {
        answered(self.driver()).await;
    }

    pub fn note_aim(&self, point: Point) {
        *self.aimed_at.lock().unwrap() = Some(point);
    }

    fn late(&self) -> Error {
        self.if_hung().or_else(|| self.if_late.lock().unwrap().take()).unwrap_or_else(|| {
            let leaving = self.page.look(TabState::leaving);
            Code::Timeout.error(if leaving {
                "The tab is still waiting for its next page."
            } else {
                "The page did not answer in time."
            })
        })
    }

    /// What to report if the deadline passes now.
    pub(crate) fn if_late(&self, error: Option<Error>) {
        *self.if_late.lock().unwrap() = error;
    }

    pub(super) fn driver(&self) -> &dyn Driver {
        &*self.page.driver
    }

    /// A dialog or the end of the tab means that the page will not answer.
    pub(crate) fn check_not_blocked(&self) -> Result<()> {
        self.page.look(|state| {
            state.ended.clone().map_or(Ok(()), Err)?;
            let Some(dialog) = self.page.dialog(state) else { return Ok(()) };
            let message = format!("A dialog is open: {} {:?}.", dialog.kind, dialog.message);
            Err(Code::DialogOpen.error(message).with("dialog", dialog))
        })
    }

    pub(crate) async fn unless_blocked<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            self.check_not_blocked()?;
            tokio::select! {
                biased;
                outcome = &mut work => return match outcome {
                    Err(error) => Err(self.cause_of(error).await),
                    done => done,
                },
                () = self.page.until(|state| state.ended.is_some() || state.dialog.is_some()) => {}
            }
        }
    }

    /// The browser fails a tab's open commands just before it says that the debugger has left, and why.
    async fn cause_of(&self, error: Error) -> Error {
        const WORD_OF_THE_END: Duration = Duration::from_millis(500);
        if error.code == Code::TabGone {
            let _ = timeout(WORD_OF_THE_END, self.page.until(|state| state.ended.is_some())).await;
        }
        self.page.ended().unwrap_or(error)
    }

    pub(crate) fn has_sent_input(&self) -> bool {
        self.input_frame.lock().unwrap().is_some()
    }

    pub(crate) fn input_frame(&self) -> Option<Frame> {
        self.input_frame.lock().unwrap().clone()
    }

    pub(crate) fn input_point(&self) -> Option<Point> {
        self.aimed_at.lock().unwrap().filter(|_| self.has_sent_input())
    }

    pub(crate) fn mark_unsettled(&self) {
        self.unsettled.store(true, Ordering::Relaxed);
    }

    /// Repeats a read that a navigation cut short, on the document that followed.
    pub(crate) async fn across_navigation<T, Read>(&self, read: impl Fn() -> Read) -> Result<T>
    where
        Read: Future<Output = Result<T>>,
    {
        const MAX_NAVIGATIONS: usize = 5;
        for _ in 0..MAX_NAVIGATIONS {
            match read().await {
                Err(error) if error.code == Code::PageChanged => self.next_change().await,
                outcome => return outcome,
            }
        }
        read().await
    }
}
