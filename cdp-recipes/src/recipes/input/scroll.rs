//! Scrolls the page or the area that stands in for it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::element::locate::{Target, locate};
use crate::element::refs::refs_for;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Scroll {
    /// Which way (down). With an element and no direction, the element is brought into view
    dir: Option<Direction>,
    /// Pixels (most of a screen)
    pub amount: Option<u32>,
    /// Go on until this text is there
    pub until_text: Option<String>,
    #[serde(flatten)]
    pub target: Target,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Direction {
    #[default]
    Down,
    Up,
    Left,
    Right,
    Top,
    Bottom,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scrolled {
    moved: bool,
    /// More content was added.
    grew: bool,
    at_bottom: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    found: Option<bool>,
    /// The element that holds `untilText`.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    reference: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position {
    top: f64,
    left: f64,
    extent: f64,
    at_bottom: bool,
}

#[derive(Deserialize)]
struct Scroller {
    handle: Handle,
    area: f64,
    /// It is the named element, or inside it.
    own: bool,
}

pub async fn scroll(cx: &Context, scroll: Scroll) -> Result<Scrolled> {
    if scroll.until_text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return Err(Code::InvalidRequest.error("`untilText` is empty."));
    }
    cx.await_drawn(&cx.main_frame()).await?;
    let dir = scroll.dir.unwrap_or_default();
    let sideways = matches!(dir, Direction::Left | Direction::Right);
    let named = if scroll.target.is_given() { Some(locate(cx, &scroll.target).await?) } else { None };
    let frames = match &named {
        Some(element) => vec![element.frame.clone()],
        None => cx.frames_in_reach(scroll.target.frame_id)?,
    };
    let args = json!({ "handle": named.as_ref().map(|element| element.handle), "sideways": sideways });
    let found = cx.in_frames(&frames, |frame| cx.js::<Scroller>(frame, PageFn::FindScroller, args.clone())).await?;
    let largest = found.into_iter().rev().max_by(|(_, one), (_, other)| one.area.total_cmp(&other.area));
    let (frame, scroller) = largest.ok_or_else(|| Code::PageChanged.error("The frame went away."))?;
    let area = Element { frame: frame.clone(), handle: scroller.handle };

    cx.before_acting(frame, None).await?;
    let before = scroll_position(cx, &area).await?;
    let mut hit = None;
    match (&scroll.until_text, named) {
        (Some(text), _) => hit = scroll_to_text(cx, &area, dir, text, scroll.target.wait_ms).await?,
        (None, Some(element)) if !scroller.own && scroll.dir.is_none() && scroll.amount.is_none() => {
            cx.js_do(frame, PageFn::BringIntoView, element.arg()).await?;
        }
        _ => {
            cx.js_do(frame, PageFn::ScrollStep, json!({ "handle": area.handle, "dir": dir, "amount": scroll.amount }))
                .await?
        }
    }
    cx.settle(frame).await?;
    // An observer hears of the scroll a frame later, and only then asks for more.
    cx.settle(frame).await?;
    let after = scroll_position(cx, &area).await?;
    let reference = match hit {
        Some(handle) => refs_for(cx, frame, &[handle]).await?.pop().flatten(),
        None => None,
    };
    Ok(Scrolled {
        moved: (before.top, before.left) != (after.top, after.left),
        grew: after.extent > before.extent,
        at_bottom: after.at_bottom,
        found: scroll.until_text.map(|_| hit.is_some()),
        reference,
    })
}

async fn scroll_position(cx: &Context, area: &Element) -> Result<Position> {
    cx.js(&area.frame, PageFn::ScrollState, area.arg()).await
}

/// At the end of the list, waits a while for more to be added before giving up.
async fn scroll_to_text(
    cx: &Context,
    area: &Element,
    dir: Direction,
    text: &str,
    wait_ms: Option<u64>,
) -> Result<Option<Handle>> {
    #[derive(Deserialize)]
    struct Progress {
        found: Option<Handle>,
        stuck: bool,
    }
    let patience = Duration::from_millis(wait_ms.unwrap_or(2000));
    let mut last_progress = Instant::now();
    let late = Code::Timeout.error(format!("{text:?} has not come up yet, and the list goes on."));
    cx.if_late(Some(late.with_hint("Repeat the call to go on from here.")));
    let found = loop {
        let args = json!({ "handle": area.handle, "dir": dir, "text": text });
        let progress: Progress = cx.js(&area.frame, PageFn::ScrollToText, args).await?;
        if progress.found.is_some() || (progress.stuck && last_progress.elapsed() > patience) {
            break progress.found;
        } else if progress.stuck {
            cx.next_change().await;
        } else {
            last_progress = Instant::now();
        }
    };
    cx.if_late(None);
    Ok(found)
}
