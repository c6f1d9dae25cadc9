//! A walk of the page that was asked for before it was due, so that it costs no round trip of its own.

use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::driver::events::Frame;
use crate::driver::state::TabState;
use crate::driver::traits::Hidden;
use crate::page::context::Context;
use crate::page::functions::PageFn;

/// Past this the call has waited for something else, and the page may have gone on.
const FRESH: Duration = Duration::from_millis(5);

impl Context {
    /// Goes beside a wait for the page's answer, which has been sent already. What the walk needs is found out meanwhile.
    pub async fn walk_ahead(&self, frame: &Frame, args: Value) {
        let walking = async {
            let walk = self.js::<Option<Box<RawValue>>>(frame, PageFn::WalkAhead, args);
            tokio::try_join!(biased; self.reveal(frame, Hidden::RootsAndListeners), walk, async { Ok(self.ahead.lock().unwrap().sent) })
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
