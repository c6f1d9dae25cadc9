//! Drag and drop, whether the page uses the browser's own or follows the pointer itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::geometry::Point;
use crate::base::progress::Delivery;
use crate::driver::events::Frame;
use crate::driver::traits::Route;
use crate::element::aim::{Needs, aim, aim_at_point, rect_in_tab};
use crate::element::locate::{Purpose, Target, locate_now, patiently};
use crate::page::aimed::Aimed;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::terms::Pressable;

/// Libraries begin a drag only after some distance, and follow it a frame at a time.
const STEPS: u8 = 8;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Drag {
    /// What to drag
    pub from_ref: Option<String>,
    /// Where to drop it
    pub to_ref: Option<String>,
    /// What to drag, by CSS
    pub from_selector: Option<String>,
    /// Where to drop it, by CSS
    pub to_selector: Option<String>,
    /// What to drag, by visible text
    pub from_text: Option<String>,
    /// Where to drop it, by visible text
    pub to_text: Option<String>,
    /// What to drag, by the fields for an element, such as role and name
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub from: Option<Target>,
    /// Where to drop it, likewise
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub to: Option<Target>,
    /// Where to press, with `fromY`
    pub from_x: Option<f64>,
    /// Goes with `fromX`
    pub from_y: Option<f64>,
    /// Where to let go, with `toY`
    pub to_x: Option<f64>,
    /// Goes with `toX`
    pub to_y: Option<f64>,
    /// How long to hold still after pressing, for lists that want a long press
    #[schemars(range(max = 5000))]
    pub hold_ms: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Dragged {
    from: Pressable,
    to: Pressable,
    /// False where nothing in the page took the drop or changed.
    verified: Evidence,
    /// False where it was played by script.
    #[serde(skip_serializing_if = "Option::is_none")]
    trusted: Option<bool>,
}

struct End {
    target: Target,
    point: Option<Point>,
}

impl End {
    fn new(
        whole: Option<Target>,
        reference: Option<String>,
        selector: Option<String>,
        text: Option<String>,
        point: Option<(f64, f64)>,
    ) -> Result<Self> {
        let target = whole.unwrap_or(Target { reference, selector, text, ..Target::default() });
        if point.is_none() && !target.is_given() {
            return Err(Code::MissingClickTarget
                .error("A drag needs both ends.")
                .with_hint("Pass fromRef and toRef, selectors or points."));
        }
        Ok(Self { target, point: point.map(|(x, y)| Point { x, y }) })
    }
}

pub async fn drag(cx: &Context, drag: Drag) -> Result<Dragged> {
    let from = End::new(drag.from, drag.from_ref, drag.from_selector, drag.from_text, drag.from_x.zip(drag.from_y))?;
    let to = End::new(drag.to, drag.to_ref, drag.to_selector, drag.to_text, drag.to_x.zip(drag.to_y))?;
    // The far end is checked before anything is pressed.
    let mut end = aim_at_end(cx, &to, Needs::HOVER).await?;
    let place = async |end: &Aimed| {
        let rect = cx.js(&end.element.frame, PageFn::Box, end.element.arg()).await?;
        rect_in_tab(cx, &end.element.frame, rect).await
    };
    let place_before = place(&end).await?;
    let start = aim_at_end(cx, &from, Needs::CLICK).await?;
    let place_now = place(&end).await?;
    // Aiming at the start may have scrolled it away.
    let end_moved = place_now != place_before;
    (end.point.x, end.point.y) =
        (end.point.x + place_now.x - place_before.x, end.point.y + place_now.y - place_before.y);
    let (frame, is_in_one_frame) = (&start.element.frame, end.element.frame == start.element.frame);
    cx.js_do(frame, PageFn::NoteArrangement, start.element.arg()).await?;
    if !is_in_one_frame {
        cx.js_do(&end.element.frame, PageFn::NoteArrangement, end.element.arg()).await?;
    }
    let is_scripted = cx.route() != Route::ToTab
        && is_in_one_frame
        && !end_moved
        && cx.give(frame, Input::ScriptedDrag { from: &start, to: &end }).await? != false;
    if !is_scripted {
        let _held = cx.follow_drags();
        cx.give(frame, Input::DragStart { from: &start, to: &end }).await?;
        tokio::time::sleep(std::time::Duration::from_millis(drag.hold_ms)).await;
        if end_moved {
            for distance in [6.0, 12.0] {
                glide(cx, frame, Point { x: start.point.x + distance, y: start.point.y + distance }).await?;
            }
            cx.js_do(&end.element.frame, PageFn::BringIntoView, end.element.arg()).await?;
            let rect = place(&end).await?;
            end.point = Point { x: rect.x + rect.width / 2.0, y: rect.y + rect.height / 2.0 };
        }
        for step in 1..=STEPS + 1 {
            let share = (f64::from(step) / f64::from(STEPS)).min(1.0);
            let between = |from: f64, to: f64| from + (to - from) * share;
            glide(cx, frame, Point { x: between(start.point.x, end.point.x), y: between(start.point.y, end.point.y) })
                .await?;
        }
        cx.give(frame, Input::DragEnd(end.point)).await?;
    }
    if cx.settle(frame).await?.is_some_and(|arrival| !arrival.pressed) && !is_scripted {
        return Err(Code::InputNotDelivered.error("The element saw no press."));
    }
    cx.learn(Delivery::Arrived);
    let rearranged =
        async |frame| Evidence::by_look("the page's arrangement", cx.js(frame, PageFn::Rearranged, Value::Null).await);
    let mut verified = rearranged(frame).await;
    if !verified.is_confirmed() && !is_in_one_frame {
        verified = rearranged(&end.element.frame).await;
    }
    Ok(Dragged { from: start.target, to: end.target, verified, trusted: is_scripted.then_some(false) })
}

async fn glide(cx: &Context, frame: &Frame, to: Point) -> Result<()> {
    cx.give(frame, Input::DragMove(to)).await?;
    cx.js_do(&cx.main_frame(), PageFn::NextFrame, Value::Null).await
}

async fn aim_at_end(cx: &Context, end: &End, needs: Needs) -> Result<Aimed> {
    let attempt = async || match end.point {
        Some(point) => aim_at_point(cx, point, needs).await,
        None => aim(cx, &locate_now(cx, &end.target, Purpose::Any).await?, needs).await,
    };
    let aimed = patiently(cx, None, attempt).await?;
    if !needs.enabled {
        cx.js_do(&aimed.element.frame, PageFn::StopWatchingInput, Value::Null).await?;
    }
    Ok(aimed)
}
