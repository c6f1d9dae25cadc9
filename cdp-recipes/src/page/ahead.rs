//! A walk of the page that was asked for before it was due, so that it costs no round trip of its own.

use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::driver::events::Frame;
use crate::driver::state::TabState;
use crate::driver::traits::{Hidden, Route};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::views::Base;

/// Past this the call has waited for something else, and the page may have gone on.
const FRESH: Duration = Duration::from_millis(5);
/// The walk may be in vain, so it has to be cheap.
const MAX_LINES: usize = 200;

impl Context {
    /// Runs a wait for the page's answer that is likely the call's last, and has the walk for its `changes` follow at once.
    pub async fn before_changes<T>(&self, wait: impl Future<Output = T>) -> T {
        let is_worth_it = |base: &&Base| !base.is_behind && base.lines.len() <= MAX_LINES;
        let boxes = self
            .page
            .memory
            .views
            .lock()
            .unwrap()
            .of(self.reader())
            .base
            .as_ref()
            .filter(is_worth_it)
            .map(|base| base.style.boxes);
        let (Some(boxes), [main], Route::ToTab) = (boxes, &self.all_frames()[..], self.route()) else {
            return wait.await;
        };
        tokio::join!(biased; wait, self.walk_ahead(main, json!({ "marked": [], "boxes": boxes }))).0
    }

    /// What the walk needs is found out while the page waits for its frame.
    async fn walk_ahead(&self, frame: &Frame, args: Value) {
        let walking = async {
            let walk = self.js::<Option<Box<RawValue>>>(frame, PageFn::WalkAhead, args);
            let sent = async { Ok(self.ahead.lock().unwrap().sent) };
            tokio::try_join!(biased; self.reveal(frame, Hidden::RootsAndListeners), walk, sent)
        };
        let outcome =
            tokio::select! { biased; () = self.page.until(TabState::leaving) => return, outcome = walking => outcome };
        if let Ok((false, Some(walked), sent)) = outcome {
            self.ahead.lock().unwrap().walked = Some((sent, Instant::now(), frame.document.clone(), walked));
        }
    }

    /// That walk's JSON, if it still shows the page as one that is sent now would.
    pub fn walked_ahead(&self, frame: &Frame) -> Option<Box<RawValue>> {
        let ahead = &mut *self.ahead.lock().unwrap();
        let (sent, at, document, walked) = ahead.walked.take()?;
        (sent == ahead.sent && at.elapsed() < FRESH && document == frame.document && self.check(frame).is_ok())
            .then_some(walked)
    }
}
