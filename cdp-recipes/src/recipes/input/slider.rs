//! Moves a slider that the page draws: by its arrow keys, or where it has none, by the pointer.

use serde_json::json;

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::geometry::Point;
use crate::driver::capability::Capability;
use crate::driver::keys::Stroke;
use crate::element::aim::{Needs, aim, aim_in_frame};
use crate::element::field::{Field, ReadBack, read_field};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::settle::Content;
use crate::recipes::input::drag::{Way, drag_along};
use crate::recipes::input::press::press_keys;

const MAX_KEYS: usize = 1000;
/// A thumb has a width, so the first drag may miss by a few steps.
const MAX_DRAGS: usize = 4;

fn position(content: &Content) -> f64 {
    content.value.parse().unwrap_or(f64::NAN)
}

pub async fn slide(cx: &Context, field: &Field, value: &str) -> Result<ReadBack> {
    let wanted: f64 =
        value.trim().parse().map_err(|_| Code::InvalidRequest.error(format!("{} takes a number.", field.label)))?;
    let before = read_field(cx, field).await?;
    let mut content = match by_keys(cx, field, wanted).await {
        Err(error) if error.code == Code::NotEditable => before.clone(),
        content => content?,
    };
    if content.value == before.value && position(&content) != wanted && cx.can(Capability::TrustedInput) {
        content = by_pointer(cx, field, content, wanted).await?;
    }
    Ok(ReadBack::of(&content, Evidence::by("the slider's value", position(&content) == wanted)))
}

/// Until it reaches the value or passes it.
async fn by_keys(cx: &Context, field: &Field, wanted: f64) -> Result<Content> {
    let frame = &field.element.frame;
    let mut content: Content = cx.js(frame, PageFn::FocusField, field.element.arg()).await?;
    let rising = position(&content) < wanted;
    let stroke = Stroke::parse(if rising { "ArrowRight" } else { "ArrowLeft" }, false)?;
    let mut step = f64::INFINITY;
    while position(&content) != wanted && (position(&content) < wanted) == rising {
        let from = position(&content);
        let keys = (((wanted - from).abs() / step).floor() as usize).clamp(1, MAX_KEYS);
        press_keys(cx, frame, &vec![stroke.clone(); keys]).await?;
        content = read_field(cx, field).await?;
        let moved = (position(&content) - from).abs();
        if moved.is_nan() || moved == 0.0 {
            break;
        }
        step = step.min(moved);
    }
    Ok(content)
}

async fn by_pointer(cx: &Context, field: &Field, mut content: Content, wanted: f64) -> Result<Content> {
    let (frame, mut aimed_at) = (&field.element.frame, wanted);
    for _ in 0..MAX_DRAGS {
        // It may have to be scrolled to, and its track moves with it.
        aim(cx, &field.element, Needs::HOVER).await?;
        let args = json!({ "handle": field.element.handle, "value": aimed_at });
        let end =
            aim_in_frame(cx, frame, cx.js::<Point>(frame, PageFn::PointOnTrack, args).await?, Needs::HOVER).await?;
        let start = aim(cx, &field.element, Needs::CLICK).await?;
        drag_along(cx, &start, &end, Way::default()).await?;
        let former = std::mem::replace(&mut content, read_field(cx, field).await?);
        if position(&content) == wanted || content.value == former.value {
            break;
        }
        aimed_at += wanted - position(&content);
    }
    Ok(content)
}
