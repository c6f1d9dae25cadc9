//! Shows the person which tab is being worked in.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::driver::Frame;
use crate::{Call, Result};

/// Stands on each side of a title's prefix.
const EDGE: char = '\u{2063}';
/// Two seconds, by timers that may be slow.
const CURSOR_LASTS_AT_MOST: Duration = Duration::from_secs(5);
const RENEW_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mark {
    /// The title's prefix.
    pub text: Option<String>,
    /// Of the dot on the favicon, and of the cursor.
    pub rgb: u32,
    pub lasts: Duration,
}

impl Mark {
    pub fn new(text: Option<String>, rgb: u32, lasts: Duration) -> Self {
        Self { text, rgb, lasts }
    }

    /// A title as the browser lists it, less any prefix.
    pub fn removed_from(title: &str) -> String {
        match title.split_once(EDGE).and_then(|(before, rest)| Some((before, rest.split_once(EDGE)?.1))) {
            Some((before, after)) => format!("{before}{}", after.strip_prefix(' ').unwrap_or(after)),
            None => title.to_owned(),
        }
    }

    fn for_page(&self) -> Value {
        let text =
            self.text.as_ref().map(|text| text.replace(EDGE, "").split_whitespace().collect::<Vec<_>>().join(" "));
        json!({ "text": text, "color": format!("#{:06x}", self.rgb), "ttlMs": self.lasts.as_millis() as u64 })
    }
}

/// The last call's mark. Sent after each of a quick run of calls, it would hold up the next.
pub struct Posted {
    mark: Mark,
    document: String,
    at: Instant,
}

impl Posted {
    fn stands_for(&self, mark: &Mark, main: &Frame) -> bool {
        (&self.document, &self.mark.text, self.mark.rgb) == (&main.document, &mark.text, mark.rgb)
            && self.at.elapsed() < RENEW_AFTER.min(self.mark.lasts / 10)
    }
}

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
