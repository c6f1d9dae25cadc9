//! Shows the person which tab is being worked in.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use crate::base::error::Result;
use crate::page::context::Call;
use crate::page::marks::{Mark, Posted};

/// Two seconds, by timers that may be slow.
const CURSOR_LASTS_AT_MOST: Duration = Duration::from_secs(5);

impl Call {
    /// Nothing waits for it. Where this call has sent input, the cursor shows where that went.
    pub fn post_mark(&self, mark: &Mark) {
        let (main, mut args) = (self.main_frame(), mark.for_page());
        let mut posted = self.page.posted_mark.lock().unwrap();
        match self.input_point() {
            Some(point) => {
                args["point"] = json!(point);
                *self.page.cursor_since.lock().unwrap() = Some(Instant::now());
            }
            None if posted.as_ref().is_some_and(|posted| posted.stands_for(mark, &main)) => return,
            None => {}
        }
        let is_sent = self.check(&main).is_ok() && self.driver().post(&main, "mark", args);
        *posted = is_sent.then(|| Posted { mark: mark.clone(), document: main.document, at: Instant::now() });
    }

    pub(crate) fn cursor_may_show(&self) -> bool {
        self.page.cursor_since.lock().unwrap().is_some_and(|since| since.elapsed() < CURSOR_LASTS_AT_MOST)
    }

    /// Returns once it shows, or without one, once the marks are gone.
    pub async fn mark(&self, mark: Option<&Mark>) -> Result<()> {
        *self.page.posted_mark.lock().unwrap() = None;
        let mut args = mark.map(Mark::for_page);
        args.iter_mut().for_each(|args| args["atOnce"] = true.into());
        self.across_navigation(|| async { self.js_do(&self.main_frame(), "mark", json!(args)).await }).await
    }
}
