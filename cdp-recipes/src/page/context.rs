//! One call on a page: its deadline, its guard, and the only way from a recipe into a frame.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout, timeout_at};

use crate::base::error::{Code, Error, Result};
use crate::base::geometry::Point;
use crate::base::json::{decode, mend_surrogates};
use crate::driver::events::Frame;
use crate::driver::failures::document_gone;
use crate::driver::state::TabState;
use crate::driver::traits::{Driver, Hidden};
use crate::page::attached::Page;
use crate::page::memory::Resume;
use crate::page::terms::{Approval, Pressable, Terms};

/// A frame that takes longer than this, such as a hung advertisement, is left out of a search of all frames.
const CHILD_FRAME_PATIENCE: Duration = Duration::from_secs(3);

/// The tab as the call found it.
pub(crate) struct Start {
    pub at: Instant,
    pub url: String,
    pub navigations: u64,
    pub windows_opened: u64,
    pub presses: u64,
}

pub struct Call {
    pub(crate) page: Arc<Page>,
    pub(crate) terms: Terms,
    pub(crate) start: Start,
    pub(crate) unsettled: AtomicBool,
    /// None until input is sent; then whether it is known to have arrived.
    delivered: Mutex<Option<bool>>,
    if_late: Mutex<Option<Error>>,
    /// In the main frame's viewport.
    pub(crate) aimed_at: Mutex<Option<Point>>,
    pub(crate) resumed: Option<Resume>,
    refused: Mutex<Option<Approval>>,
}

impl Page {
    /// Starts a call. Calls on one page must not overlap, except to answer a dialog.
    pub fn begin(self: &Arc<Self>, terms: Terms) -> Call {
        self.driver.wake();
        let start = self.look(|state| Start {
            at: Instant::now(),
            url: self.show(state, state.main()),
            navigations: state.navigations,
            windows_opened: state.windows_opened,
            presses: state.presses,
        });
        let (unsettled, delivered, if_late, aimed_at) = Default::default();
        let resumed = self.memory.resume.lock().unwrap().take().filter(|_| terms.resumes);
        Call {
            page: self.clone(),
            terms,
            resumed,
            start,
            unsettled,
            delivered,
            if_late,
            aimed_at,
            refused: None.into(),
        }
    }
}

impl Call {
    /// Runs recipes until the deadline. A failure then says what was being waited for, and whether input went out.
    pub async fn bounded<T>(&self, recipes: impl Future<Output = Result<T>>) -> Result<T> {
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
        outcome.map_err(|error| match *self.delivered.lock().unwrap() {
            _ if error.details().contains_key("delivered") => error,
            Some(true) => error.with("delivered", true),
            Some(false) => error.with("delivered", "unknown"),
            None => error,
        })
    }

    /// Passes where the guard allows the press, or that very element has been approved.
    pub(crate) async fn permit(&self, frame: &Frame, target: Option<&Pressable>) -> Result<()> {
        let Some((target, Err(refusal))) = target.map(|target| (target, self.terms.guard.permit(target))) else {
            return Ok(());
        };
        let element = Approval(self.js(frame, "identity", serde_json::json!({ "handle": target.handle })).await?);
        if self.terms.approved.contains(&element) {
            return Ok(());
        }
        self.js_do(frame, "stopWatchingInput", Value::Null).await?;
        *self.refused.lock().unwrap() = Some(element);
        Err(refusal)
    }

    /// What the guard last refused. Once the person has agreed, pass it in [`Terms::approved`] and run the recipe again.
    pub fn refused(&self) -> Option<Approval> {
        self.refused.lock().unwrap().clone()
    }

    fn late(&self) -> Error {
        self.if_late.lock().unwrap().take().unwrap_or_else(|| {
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

    pub(crate) fn driver(&self) -> &dyn Driver {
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

    /// Sends input. A dialog that opens, or a tab that closes in answer, shows that it arrived.
    pub(crate) async fn send_input(&self, frame: &Frame, input: impl Future<Output = Result<()>>) -> Result<()> {
        self.check_not_blocked()?;
        self.check(frame)?;
        self.input_sent();
        let seen = || self.page.look(|state| state.inputs_seen);
        let before = seen();
        match self.unless_blocked(input).await {
            Err(error) if error.code == Code::TabGone && seen() == before => Err(error),
            Err(error) if !matches!(error.code, Code::DialogOpen | Code::TabGone | Code::PageChanged) => Err(error),
            _ => Ok(()),
        }
    }

    pub(crate) fn input_sent(&self) {
        *self.delivered.lock().unwrap() = Some(false);
    }

    pub(crate) fn has_sent_input(&self) -> bool {
        self.delivered.lock().unwrap().is_some()
    }

    pub(crate) fn input_point(&self) -> Option<Point> {
        self.aimed_at.lock().unwrap().filter(|_| self.has_sent_input())
    }

    pub(crate) fn input_arrived(&self, arrived: bool) {
        *self.delivered.lock().unwrap() = arrived.then_some(true);
    }

    pub(crate) fn mark_unsettled(&self) {
        self.unsettled.store(true, Ordering::Relaxed);
    }

    /// Whether the frame still holds that document, and it is within reach.
    pub(crate) fn check(&self, frame: &Frame) -> Result<()> {
        self.page.look(|state| {
            let now = state.frame(&frame.key).filter(|now| now.document == frame.document);
            let now = now.ok_or_else(document_gone)?;
            self.page.check_frame(state, now)?;
            if now.failed {
                return Err(Code::NavigationFailed.error(format!("The browser shows its error page for {}.", now.url)));
            }
            Ok(())
        })
    }

    /// Runs a page function.
    pub(crate) async fn js<T: DeserializeOwned>(&self, frame: &Frame, function: &str, args: Value) -> Result<T> {
        decode(&self.js_as_json(frame, function, args).await?)
    }

    async fn js_as_json(&self, frame: &Frame, function: &str, args: Value) -> Result<String> {
        #[derive(Deserialize)]
        struct Refusal {
            code: String,
            message: String,
            details: Map<String, Value>,
        }
        self.check(frame)?;
        let json = self.unless_blocked(self.driver().call(frame, function, args)).await?;
        let json = if let Cow::Owned(mended) = mend_surrogates(&json) { mended } else { json };
        let Some(refusal) = json.strip_prefix('!') else { return Ok(json) };
        let Refusal { code, message, details } = decode(refusal)?;
        let error = Code::from_name(&code).unwrap_or(Code::Internal).error(message);
        Err(details.into_iter().fold(error, |error, (key, value)| error.with(&key, value)))
    }

    /// Runs a page function for its effect.
    pub(crate) async fn js_do(&self, frame: &Frame, function: &str, args: Value) -> Result<()> {
        self.js_as_json(frame, function, args).await.map(drop)
    }

    pub(crate) fn main_frame(&self) -> Frame {
        self.page.look(|state| state.main().clone())
    }

    pub(crate) fn all_frames(&self) -> Vec<Frame> {
        self.page.look(|state| state.frames.clone())
    }

    pub(crate) fn frame(&self, key: &str) -> Result<Frame> {
        self.page.look(|state| state.frame(key).cloned()).ok_or_else(|| Code::PageChanged.error("The frame went away."))
    }

    /// The frames within reach, the main one first; or only the one with this number.
    pub(crate) fn frames_in_reach(&self, only: Option<u32>) -> Result<Vec<Frame>> {
        let mut frames = self.all_frames();
        if let Some(number) = only {
            frames.retain(|frame| self.page.frame_number(frame) == number);
        }
        let missing = || Code::InvalidRequest.error("No frame has that frameId.").with_hint("List them with `frames`.");
        self.check(frames.first().ok_or_else(missing)?)?;
        frames.retain(|frame| self.check(frame).is_ok());
        Ok(frames)
    }

    /// Works on the frames at once. The first one's failure fails all; another's only leaves that frame out.
    pub(crate) async fn in_frames<'f, T, Work>(
        &self,
        frames: &'f [Frame],
        work: impl Fn(&'f Frame) -> Work,
    ) -> Result<Vec<(&'f Frame, T)>>
    where
        Work: Future<Output = Result<T>>,
    {
        let Some((first, others)) = frames.split_first() else { return Ok(Vec::new()) };
        let patient: Vec<_> = others.iter().map(|frame| timeout(CHILD_FRAME_PATIENCE, work(frame))).collect();
        let (outcome, outcomes) = tokio::join!(work(first), join_all(patient));
        let answered = others.iter().zip(outcomes).filter_map(|(frame, outcome)| Some((frame, outcome.ok()?.ok()?)));
        Ok([(first, outcome?)].into_iter().chain(answered).collect())
    }

    /// Lets the frame's page script know which elements hold its child frames.
    pub(crate) async fn link_children(&self, parent: &Frame) -> Result<()> {
        self.check(parent)?;
        let frames = self.all_frames();
        let children = frames.iter().filter(|frame| frame.parent.as_ref() == Some(&parent.key));
        let links: Vec<_> = children.map(|child| self.driver().link_frame(parent, child)).collect();
        // A child that has just gone needs no link.
        self.unless_blocked(async { Ok(join_all(links).await) }).await.map(drop)
    }

    pub(crate) async fn reveal(&self, frame: &Frame, what: Hidden) -> Result<bool> {
        self.check(frame)?;
        self.unless_blocked(self.driver().reveal(frame, what)).await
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
