//! What `extract` takes and gives, and which of a page's lists it reads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::{Instant, timeout_at};

use crate::base::error::{Code, Result};
use crate::base::json::{clip, is_zero};
use crate::driver::events::Frame;
use crate::driver::traits::Hidden;
use crate::element::locate::{Target, locate, patiently};
use crate::element::refs::refs_for;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::Handle;
use crate::recipes::seeing::extract::paging::{Options, Pager, RowSink, Stop};

const DEFAULT_LIMIT: usize = 10_000;
const MAX_OTHERS: usize = 4;
/// A list that has less than this share of the best one's score is not worth naming.
const MIN_SHARE: f64 = 0.05;
/// Naming another list takes a walk of the whole page.
const MAX_ITEMS_FOR_OTHERS: usize = 5000;
/// Of the call's time, this is kept for writing what has been read.
const MAX_RESERVE: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Extract {
    #[serde(flatten)]
    pub target: Target,
    /// Page or scroll to the end
    pub all: bool,
    /// CSS of one record, where they are not found without
    pub item: Option<String>,
    /// Each column's name, with its "CSS" or "CSS@attribute" in a record
    pub fields: Option<Map<String, Value>>,
    /// The text, CSS or ref of the control for the next page, where it is not found without
    pub next: Option<String>,
    /// The column by which a row counts as a repeat (all of them)
    pub key: Option<String>,
    /// The most rows (10000)
    #[schemars(range(min = 1, max = 1_000_000))]
    pub limit: Option<usize>,
    /// Wait this long before each further page
    #[schemars(range(max = 600_000))]
    pub delay_ms: u64,
    /// Keep the text that no person could see
    pub include_hidden: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Extracted {
    pub columns: Vec<String>,
    pub count: usize,
    /// The first, and one for each press of the control for more.
    pages: usize,
    /// True only if the list's end was seen.
    complete: bool,
    /// Why it was not: page, limit, timeout, stalled, captcha, login and others, or an error's code.
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped_by: Option<String>,
    /// What to do about that.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// How many rows of a later page were dropped, since they had come before.
    #[serde(skip_serializing_if = "is_zero")]
    repeats: u64,
    /// The page's other lists. Pass a ref to read one.
    others: Vec<Other>,
    /// Of the text that no person could see, which was left out.
    #[serde(skip_serializing_if = "is_zero")]
    hidden_chars: u64,
}

#[derive(Serialize, JsonSchema)]
struct Other {
    #[serde(rename = "ref")]
    reference: String,
    count: usize,
    /// Its headers, or its first item's text.
    sample: String,
}

#[derive(Deserialize)]
struct List {
    handle: Handle,
    shape: Value,
    count: usize,
    score: f64,
    sample: String,
}

/// Gives each row to `sink`, with the columns that it has a value in.
pub async fn extract(cx: &Context, request: &Extract, sink: &mut RowSink<'_>) -> Result<Extracted> {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let mut lists = patiently(cx, request.target.wait_ms, || lists_of(cx, request)).await?;
    let (frame, best) = lists.remove(0);
    lists.retain(|(_, list)| {
        (list.score >= MIN_SHARE * best.score || list.shape["kind"] == "table")
            && list.count > 0
            && best.count <= MAX_ITEMS_FOR_OTHERS
    });
    let mut others = Vec::new();
    for (frame, List { handle, count, sample, .. }) in lists.into_iter().take(MAX_OTHERS) {
        let sample = clip(&sample.split_whitespace().collect::<Vec<_>>().join(" "), 80);
        let reference = refs_for(cx, &frame, &[handle]).await?.pop().flatten();
        others.extend(reference.map(|reference| Other { reference, count, sample }));
    }

    // A page outlasts the gateway, so a counter alone could repeat.
    let run = format!("{}-{}", std::process::id(), RUNS.fetch_add(1, Ordering::Relaxed));
    let options = Options {
        all: request.all,
        fields: request.fields.as_ref().filter(|fields| !fields.is_empty()),
        next: request.next.as_deref(),
        key: request.key.as_deref(),
        limit: request.limit.unwrap_or(DEFAULT_LIMIT),
        delay: Duration::from_millis(request.delay_ms),
        wait_ms: request.target.wait_ms,
    };
    cx.include_hidden(request.include_hidden);
    let mut pager =
        Pager::new(cx, options, frame, json!({ "run": run, "shape": best.shape, "handle": best.handle }), sink);
    let until = cx.deadline() - (cx.deadline().saturating_duration_since(Instant::now()) / 10).min(MAX_RESERVE);
    let stop = match timeout_at(until, pager.run()).await {
        Ok(Ok(stop)) => stop,
        Ok(Err(error)) if pager.count == 0 || matches!(error.code, Code::WriteFailed | Code::InvalidRequest) => {
            return Err(error);
        }
        Ok(Err(error)) => Some(Stop { by: error.name(), note: format!("{} {}", error.message, error.hint()) }),
        Err(_) => Some(Stop::new("timeout", "Raise timeoutMs, or repeat the call to go on from this page.")),
    };
    let (complete, (stopped_by, note)) = (stop.is_none(), stop.map(|Stop { by, note }| (by, note)).unzip());
    let Pager { columns, count, pages, repeats, .. } = pager;
    if count == 0 && request.fields.is_some() && best.count > 0 {
        return Err(Code::SelectorNotFound.error("None of `fields` has a value in any record."));
    }
    let headers = || serde_json::from_value(best.shape["parts"].clone()).ok().filter(|_| best.shape["kind"] == "table");
    let columns = if count == 0 { headers().unwrap_or_default() } else { columns.names() };
    Ok(Extracted {
        columns,
        count,
        pages,
        complete,
        stopped_by,
        note,
        repeats,
        others,
        hidden_chars: cx.hidden_chars(),
    })
}

/// Those of every frame within reach, the best first. There is at least one.
async fn lists_of(cx: &Context, request: &Extract) -> Result<Vec<(Frame, List)>> {
    let scope = if request.target.is_given() { Some(locate(cx, &request.target).await?) } else { None };
    let frames = match &scope {
        Some(element) => vec![element.frame.clone()],
        None => cx.frames_in_reach(request.target.frame_id)?,
    };
    let mut args = json!({ "handle": scope.map(|element| element.handle) });
    request.item.iter().for_each(|item| args["item"] = item.as_str().into());
    cx.step("looking for a list");
    let found = cx.in_frames(&frames, async |frame| {
        cx.reveal(frame, Hidden::ShadowRoots).await?;
        cx.js::<Vec<List>>(frame, PageFn::FindLists, args.clone()).await
    });
    let mut lists = Vec::new();
    for (frame, found) in found.await? {
        lists.extend(found.into_iter().map(|list| (frame.clone(), list)));
    }
    lists.sort_by(|(_, one), (_, other)| other.score.total_cmp(&one.score));
    match (lists.is_empty(), &request.item) {
        (false, _) => Ok(lists),
        (true, Some(item)) => Err(Code::NoElementMatched.error(format!("Nothing visible matches the item {item:?}."))),
        (true, None) => Err(Code::NoElementMatched
            .error("There is no table, grid or list of repeated items.")
            .with_hint("Pass `item`, the CSS of one record; or use `read`.")),
    }
}
