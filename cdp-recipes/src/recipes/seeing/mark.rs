//! Shows the person which tab is being worked in.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use crate::base::error::Result;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::marks::{Mark, Posted};

/// Two seconds, by timers that may be slow.
const CURSOR_LASTS_AT_MOST: Duration = Duration::from_secs(5);

/// Nothing waits for it. Where this call has sent input, the cursor shows where that went.
pub fn post_mark(cx: &Context, mark: &Mark) {
    let (main, mut args) = (cx.main_frame(), mark.for_page());
    let mut posted = cx.page().posted_mark.lock().unwrap();
    match cx.input_point() {
        Some(point) => {
            args["point"] = json!(point);
            *cx.page().cursor_since.lock().unwrap() = Some(Instant::now());
        }
        None if posted.as_ref().is_some_and(|posted| posted.stands_for(mark, &main)) => return,
        None => {}
    }
    let is_sent = cx.check(&main).is_ok() && cx.post(&main, PageFn::Mark, args);
    *posted = is_sent.then(|| Posted { mark: mark.clone(), document: main.document, at: Instant::now() });
}

pub fn cursor_may_show(cx: &Context) -> bool {
    cx.page().cursor_since.lock().unwrap().is_some_and(|since| since.elapsed() < CURSOR_LASTS_AT_MOST)
}

/// Returns once it shows, or without one, once the marks are gone.
pub async fn mark(cx: &Context, mark: Option<&Mark>) -> Result<()> {
    *cx.page().posted_mark.lock().unwrap() = None;
    let mut args = mark.map(Mark::for_page);
    args.iter_mut().for_each(|args| args["atOnce"] = true.into());
    cx.across_navigation(|| async { cx.js_do(&cx.main_frame(), PageFn::Mark, json!(args)).await }).await
}
