//! Watches what the person does in a tab. `js/recipes/seeing/observe.js` turns it into steps.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use crate::base::error::Error;
use crate::driver::state::TabState;
use crate::page::context::Context;
use crate::page::functions::PageFn;

const LEASE: Duration = Duration::from_secs(6);
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// A frame that is busy must not hold up the others.
const FRAME_WAIT: Duration = Duration::from_secs(1);

/// What changes where the page scripts must be told anew. An open dialog keeps them from being told.
fn documents(state: &TabState) -> (Vec<String>, bool) {
    (state.frames.iter().map(|frame| frame.document.clone()).collect(), state.dialog.is_some())
}

/// Gives `sink` each event, in every frame that is within reach, until the tab can no longer be driven or this is dropped.
pub async fn observe(cx: &Context, sink: &mut (dyn FnMut(Value) + Send)) -> Error {
    cx.update_state(|state| state.observed = Some(Vec::new()));
    let mut sink = scopeguard::guard(sink, |sink| {
        take_events(cx, None).into_iter().for_each(sink);
        for frame in cx.all_frames() {
            cx.post(&frame, PageFn::Observe, json!({ "ttlMs": 0 }));
        }
    });
    loop {
        let _ = timeout(FRAME_WAIT, cx.take_over()).await;
        let (told, due) = (cx.page().look(documents), Instant::now() + RENEW_EVERY);
        match cx.frames_in_reach(None) {
            Ok(frames) => drop(join_all(frames.iter().map(|frame| timeout(FRAME_WAIT, renew(cx, frame)))).await),
            Err(_) => sink(json!({ "kind": "away", "site": cx.page().shown_url() })),
        }
        loop {
            let has_news = |state: &TabState| state.observed.as_ref().is_some_and(|events| !events.is_empty());
            let has_changed = |state: &TabState| state.ended.is_some() || documents(state) != told;
            let is_due = timeout_at(due, cx.page().until(|state| has_news(state) || has_changed(state))).await.is_err();
            take_events(cx, Some(Vec::new())).into_iter().for_each(&mut **sink);
            if is_due || cx.page().look(has_changed) {
                break;
            }
        }
        if let Some(end) = cx.page().ended() {
            return end;
        }
    }
}

async fn renew(cx: &Context, frame: &crate::driver::events::Frame) {
    cx.claim_reports(frame);
    let _ = cx.js_do(frame, PageFn::Observe, json!({ "ttlMs": LEASE.as_millis() as u64 })).await;
}

/// Those of a frame whose grant has been taken back are dropped.
fn take_events(cx: &Context, next: Option<Vec<(String, Value)>>) -> Vec<Value> {
    let mut events = None;
    cx.update_state(|state| events = std::mem::replace(&mut state.observed, next));
    let is_granted = |(site, _): &(String, Value)| cx.page().sites.check(site).is_ok();
    events.into_iter().flatten().filter(is_granted).map(|(_, event)| event).collect()
}
