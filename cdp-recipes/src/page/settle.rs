//! Waits for what input set off, by what the page does, and reports it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::base::error::{Code, Result};
use crate::base::json::{is_false, is_zero};
use crate::driver::events::{Dialog, Download, Frame};
use crate::driver::outcome::Request;
use crate::driver::state::TabState;
use crate::driver::writes::{BlockedWrite, Fate};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::Handle;

/// Answers may set off more requests. A page that polls would never end that.
const MAX_ROUNDS: usize = 3;
/// Left of the deadline, so that a slow page gives `unsettled` and not `timeout`.
pub(super) const REPLY_MARGIN: Duration = Duration::from_millis(250);

/// Which trusted events the frame saw.
#[derive(Deserialize)]
pub struct Arrival {
    pub moved: bool,
    pub pressed: bool,
    /// The press came down on something else, and was kept from the page.
    pub missed: bool,
    pub keyed: bool,
    pub changed: bool,
    /// What the field that was asked about holds, unless it has gone or the page went on working.
    pub field: Option<Content>,
    quiet: bool,
    /// It has set a timer in answer to the input.
    pending: bool,
}

/// Something that the page told a person.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Message {
    /// alert, status or invalid.
    pub(crate) kind: String,
    pub(crate) text: String,
    /// Of an alert or an invalid field that is still there.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub(crate) reference: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct FailedRequest {
    pub(crate) method: String,
    pub(crate) url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<u16>,
    /// Where there was no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
}

/// What followed from a call.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Followed {
    pub navigated: bool,
    pub url_before: String,
    pub url_after: String,
    /// A dialog that now waits for `dialog`.
    #[serde(skip_serializing_if = "Option::is_none")]
    dialog: Option<Dialog>,
    /// One that could not be held open, and was answered with Cancel.
    #[serde(skip_serializing_if = "Option::is_none")]
    dismissed_dialog: Option<Dialog>,
    /// False where input here is made by script, which the page can tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    trusted: Option<bool>,
    /// Why that is so.
    #[serde(skip_serializing_if = "Option::is_none")]
    untrusted_reason: Option<String>,
    /// Without their paths, which a tab does not know.
    #[serde(skip)]
    pub downloads: Vec<Download>,
    /// The page asked for a file. No chooser was shown; `upload` gives it one.
    #[serde(skip_serializing_if = "is_false")]
    pub file_chooser: bool,
    /// The page was still loading or changing when the reply was made.
    #[serde(skip_serializing_if = "is_false")]
    pub unsettled: bool,
    /// The tab closed itself.
    #[serde(skip_serializing_if = "is_false")]
    pub tab_closed: bool,
    /// How many more tabs the page asked for than the ten that are opened at a time.
    #[serde(skip_serializing_if = "is_zero")]
    pub dropped_tabs: u64,
    /// Alerts, status lines and invalid fields that appeared during the call, however briefly.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) messages: Vec<Message>,
    /// Of the documents and the scripts' requests that began during the call.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) failed_requests: Vec<FailedRequest>,
    /// How many of those were other than GET, HEAD and OPTIONS.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) sent_requests: u64,
    /// Writes that the site's level has kept from leaving: during the call, or late for an earlier one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) blocked_writes: Vec<BlockedWrite>,
    /// The page asked to print. No dialog was shown; `pdf` saves the page.
    #[serde(skip_serializing_if = "is_false")]
    pub print_requested: bool,
    /// An incremental snapshot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<String>,
    /// Whether the page opened a real window, or a prompt, that brings a tab to the front.
    #[serde(skip)]
    pub took_focus: bool,
    #[serde(skip)]
    pub windows_opened: u64,
    #[serde(skip)]
    has_asked_for_tabs: bool,
    /// Whether a mouse button went down.
    #[serde(skip)]
    pub pressed: bool,
}

impl Followed {
    /// Whether anything happened that a snapshot does not show.
    pub(crate) fn tells_of_more(&self) -> bool {
        self.messages.len() + self.failed_requests.len() + self.downloads.len() + self.blocked_writes.len() > 0
            || self.print_requested
            || self.navigated
            || self.has_asked_for_tabs
            || self.file_chooser
            || self.dismissed_dialog.is_some()
    }
}

/// The longest timer that counts as a page's answer. `js/page/settle.js` has the same.
pub const ANSWER_TIMER_MS: u64 = 600;

impl Context {
    /// Gives no arrival where the document left or a dialog opened, either of which is an answer too.
    pub(crate) async fn settle(&self, frame: &Frame) -> Result<Option<Arrival>> {
        self.settle_and_read(frame, None, 0).await
    }

    /// Lets the page have its say, where it has put that off by a timer. Gives whether it had.
    pub(crate) async fn await_timers(&self, frame: &Frame) -> Result<bool> {
        let waits = self.has_timers.load(Ordering::Relaxed) && self.check(frame).is_ok();
        if waits {
            self.settle_and_read(frame, None, ANSWER_TIMER_MS).await?;
        }
        Ok(waits)
    }

    /// Whether the latest input has set a timer, or was a press, which may change only how its element looks.
    pub(crate) fn may_answer_late(&self) -> bool {
        self.has_timers.load(Ordering::Relaxed) || self.has_pressed.load(Ordering::Relaxed)
    }

    /// Whether a load or a request has begun or ended since then.
    pub(crate) fn has_worked_since(&self, time: Instant) -> bool {
        self.page.look(|state| state.last_work.is_some_and(|last| last > time))
    }

    /// [`settle`], also for the timers up to this length that the input set, reading a field in the same round trip.
    pub(crate) async fn settle_and_read(
        &self,
        frame: &Frame,
        field: Option<Handle>,
        timers_ms: u64,
    ) -> Result<Option<Arrival>> {
        self.step("waiting for the page to settle");
        let mut round = self.start.at;
        let mut arrival = self
            .quiet_frame(frame, json!({ "afterInput": self.has_sent_input(), "field": field, "timersMs": timers_ms }))
            .await?;
        let mut quiet = arrival.as_ref().is_none_or(|arrival| arrival.quiet);
        for _ in 0..MAX_ROUNDS {
            self.finish_work().await;
            if !self.has_worked_since(round) {
                break;
            }
            round = Instant::now();
            arrival.iter_mut().for_each(|arrival| arrival.field = None);
            let frame = if self.check(frame).is_ok() { frame.clone() } else { self.main_frame() };
            quiet = self.quiet_frame(&frame, json!({ "afterInput": false })).await?.is_none_or(|arrival| arrival.quiet);
        }
        if !quiet {
            self.mark_unsettled();
        }
        Ok(arrival)
    }

    async fn quiet_frame(&self, frame: &Frame, mut args: Value) -> Result<Option<Arrival>> {
        if frame.parent.is_none() && frame.document != self.start.document {
            args["isNew"] = true.into();
        }
        let leaving =
            |state: &TabState| state.leaving() || state.work.get(&frame.key).is_some_and(|load| !load.answered);
        tokio::select! {
            biased;
            () = self.page.until(leaving) => Ok(None),
            outcome = self.js::<Arrival>(frame, PageFn::Settle, args) => match outcome {
                Err(error) if matches!(error.code, Code::BrowserNotConnected | Code::TabCrashed | Code::AgentStopped) => Err(error),
                outcome => Ok(outcome.ok().inspect(|arrival| self.has_timers.store(arrival.pending, Ordering::Relaxed))),
            },
        }
    }

    /// Whether a write that this call has caused waits for the person.
    pub(super) fn awaits_person(&self, state: &TabState) -> bool {
        state.holds.unsent_since(self.start.at).any(|hold| hold.shown.state == Fate::Waiting)
    }

    /// Waits for the loads and requests that began during this call, each for as long as it deserves.
    pub(crate) async fn finish_work(&self) {
        let mut changes = self.driver().state().subscribe();
        loop {
            let _ =
                timeout_at(self.deadline() - REPLY_MARGIN, self.page.until(|state| !self.awaits_person(state))).await;
            let until = {
                let state = changes.borrow_and_update();
                let ours = state.work.values().filter(|work| work.began >= self.start.at);
                ours.map(|work| work.until).max().filter(|_| state.dialog.is_none() && state.ended.is_none())
            };
            let Some(until) = until.map(|until| until.min(self.terms.deadline - REPLY_MARGIN)) else { return };
            if until <= Instant::now() {
                return self.mark_unsettled();
            }
            let _ = timeout_at(until, changes.changed()).await;
        }
    }

    /// Returns once it is worth looking at the page again.
    pub(crate) async fn next_change(&self) {
        const UNLESS_THE_PAGE_WAITS: Duration = Duration::from_millis(25);
        let mut changes = self.driver().state().subscribe();
        if self.js(&self.main_frame(), PageFn::NextChange, Value::Null).await.unwrap_or(true) {
            tokio::select! { _ = changes.changed() => {}, () = sleep(UNLESS_THE_PAGE_WAITS) => {} }
        }
    }

    /// Without what takes a look at the page.
    pub fn followed(&self) -> Followed {
        self.page.look(|state| {
            let is_held =
                |request: &Request| state.holds.unsent_since(self.start.at).any(|hold| hold.shown.url == request.url);
            let has_left = |request: &&Request| request.writes() && !is_held(request);
            let dialog = self.page.dialog(state);
            let windows_opened = state.windows_opened - self.start.windows_opened;
            Followed {
                navigated: state.navigations != self.start.navigations,
                url_before: self.start.url.clone(),
                url_after: self.page.show(state, state.main()),
                unsettled: self.unsettled.load(Ordering::Relaxed),
                tab_closed: state.ended.as_ref().is_some_and(|end| end.code == Code::TabGone),
                took_focus: windows_opened > 0 || dialog.as_ref().is_some_and(|dialog| dialog.kind == "beforeunload"),
                pressed: state.presses != self.start.presses,
                downloads: state.downloads.iter().filter(|download| download.began >= self.start.at).cloned().collect(),
                file_chooser: state.chooser.as_ref().is_some_and(|chooser| chooser.opened >= self.start.at),
                dismissed_dialog: state.dismissed.clone().filter(|dialog| dialog.opened >= self.start.at),
                trusted: self.untrusted_because().map(|_| false),
                untrusted_reason: self.untrusted_because().map(str::to_owned),
                messages: Vec::new(),
                failed_requests: Vec::new(),
                blocked_writes: Vec::new(),
                sent_requests: state.outcome.requests_since(self.start.at).filter(has_left).count() as u64,
                print_requested: state.outcome.printed.is_some_and(|asked| asked >= self.start.at),
                has_asked_for_tabs: windows_opened > 0 || state.outcome.asked_for_tab >= Some(self.start.at),
                changes: None,
                dropped_tabs: state.dropped_popups - self.start.dropped_popups,
                windows_opened,
                dialog,
            }
        })
    }
}

#[derive(Clone, Deserialize)]
pub struct Content {
    pub value: String,
    pub secret: bool,
}
