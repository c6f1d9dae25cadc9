//! Finds the one element that a request names, in whichever frame it is.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::driver::traits::Hidden;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};

const DEFAULT_WAIT_MS: u64 = 2000;

/// Names an element.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Target {
    /// From a snapshot, such as e3
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// CSS
    pub selector: Option<String>,
    /// Visible text, label or placeholder
    pub text: Option<String>,
    /// A link's address, or part of it
    pub href: Option<String>,
    /// ARIA role, with `name`
    pub role: Option<String>,
    /// Accessible name
    pub name: Option<String>,
    /// Which of the visible matches, from 0
    #[schemars(range(max = 100_000))]
    pub index: Option<usize>,
    /// Search only this frame (0: the main one)
    pub frame_id: Option<u32>,
    /// How long to wait for the element to be usable (2000)
    pub wait_ms: Option<u64>,
}

/// What an element is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Any,
    /// A field beats other elements with the same text.
    Field,
    /// A file input counts though it is hidden.
    Files,
}

impl Target {
    pub(crate) fn is_given(&self) -> bool {
        self.reference.is_some() || self.criteria().any(|(_, value)| value.is_some())
    }

    fn criteria(&self) -> impl Iterator<Item = (&str, &Option<String>)> {
        let Self { selector, text, href, role, name, .. } = self;
        [("selector", selector), ("text", text), ("href", href), ("role", role), ("name", name)].into_iter()
    }

    pub(crate) fn query(&self, purpose: Purpose) -> Result<Value> {
        let mut query = json!({ "field": purpose == Purpose::Field, "files": purpose == Purpose::Files });
        for (key, value) in self.criteria().filter_map(|(key, value)| Some((key, value.as_ref()?))) {
            if value.trim().is_empty() && key != "name" {
                return Err(Code::InvalidRequest.error(format!("`{key}` is empty.")));
            }
            query[key] = value.as_str().into();
        }
        Ok(query)
    }

    pub(crate) fn describe(&self) -> String {
        let given = self.criteria().filter_map(|(key, value)| Some(format!("{key} {:?}", value.as_ref()?)));
        given.collect::<Vec<_>>().join(" and ")
    }

    pub(crate) fn require(&self) -> Result<()> {
        if self.is_given() { Ok(()) } else { Err(Code::MissingClickTarget.error("No element was named.")) }
    }
}

#[derive(Deserialize)]
struct Found {
    count: usize,
    hidden: usize,
    hits: Vec<Hit>,
}

#[derive(Deserialize)]
struct Hit {
    rank: f64,
    handle: Handle,
}

pub struct Matches {
    /// In the order that `index` counts.
    pub best: Vec<Element>,
    count: usize,
    hidden: usize,
}

/// With as many elements as `index` needs, where there are that many.
pub async fn find_matches(cx: &Context, target: &Target, purpose: Purpose, index: usize) -> Result<Matches> {
    let frames = cx.frames_in_reach(target.frame_id)?;
    let args = json!({ "query": target.query(purpose)?, "index": index });
    let found = cx.in_frames(&frames, async |frame| {
        // Selectors stop at closed roots, as a page's own do.
        if target.selector.is_none() {
            cx.reveal(frame, Hidden::ShadowRoots).await?;
        }
        cx.js::<Found>(frame, PageFn::Locate, args.clone()).await
    });
    let found = found.await?;
    let mut hits: Vec<_> =
        found.iter().flat_map(|(frame, found)| found.hits.iter().map(move |hit| (*frame, hit))).collect();
    hits.sort_by(|(_, one), (_, other)| one.rank.total_cmp(&other.rank));
    let best = hits.iter().take(index + 1).map(|(frame, hit)| Element { frame: (*frame).clone(), handle: hit.handle });
    let (count, hidden) = found.iter().fold((0, 0), |sum, (_, found)| (sum.0 + found.count, sum.1 + found.hidden));
    Ok(Matches { best: best.collect(), count, hidden })
}

/// One look, without waiting.
pub async fn locate_now(cx: &Context, target: &Target, purpose: Purpose) -> Result<Element> {
    cx.step("looking for the element");
    if let Some(name) = &target.reference {
        return cx.page().look(|state| cx.page().memory.refs.lock().unwrap().element(name, state));
    }
    let index = target.index.unwrap_or(0);
    let Matches { best, count, hidden } = find_matches(cx, target, purpose, index).await?;
    if let Some(element) = best.into_iter().nth(index) {
        return Ok(element);
    }
    let named = target.describe();
    Err(match (count, hidden) {
        (0, 0) => Code::NoElementMatched.error(format!("Nothing matches {named}.")),
        (0, _) => Code::NoElementMatched.error(format!("Nothing visible matches {named}; {hidden} hidden do.")),
        _ => Code::IndexOutOfRange.error(format!("Only {count} match {named}.")).with("count", count),
    })
}

pub async fn locate(cx: &Context, target: &Target) -> Result<Element> {
    patiently(cx, target.wait_ms, || locate_now(cx, target, Purpose::Any)).await
}

/// Tries again, as the page changes, for as long as the refusal is one that time can cure.
pub async fn patiently<T, Attempt>(cx: &Context, wait_ms: Option<u64>, attempt: impl Fn() -> Attempt) -> Result<T>
where
    Attempt: Future<Output = Result<T>>,
{
    use Code::*;
    let began = Instant::now();
    let patience = Duration::from_millis(wait_ms.unwrap_or(DEFAULT_WAIT_MS));
    let outcome = loop {
        let refusal = match attempt().await {
            Err(error) => error,
            done => break done,
        };
        let curable = matches!(
            refusal.code,
            NoElementMatched
                | IndexOutOfRange
                | ElementCovered
                | ElementDisabled
                | ElementNotVisible
                | ElementNotStill
                | PageChanged
        );
        if !curable || began.elapsed() >= patience {
            break Err(refusal);
        }
        cx.if_late(Some(refusal));
        cx.next_change().await;
    };
    cx.if_late(None);
    outcome
}
