//! Drag and drop, whether the page uses the browser's own or follows the pointer itself.

use std::time::Duration;

use futures::future::OptionFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::geometry::{Point, Rect};
use crate::base::progress::Delivery;
use crate::driver::events::Frame;
use crate::driver::traits::Route;
use crate::element::aim::{Needs, aim, aim_at_point, point_in_tab};
use crate::element::locate::{Purpose, Target, locate_now, patiently};
use crate::page::aimed::Aimed;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::settle::ANSWER_TIMER_MS;
use crate::page::terms::Pressable;

/// Libraries begin a drag only after some distance, and follow it a frame at a time.
const STEPS: usize = 8;
/// Some look only now and then at what lies under the pointer.
const REST_BEFORE_DROP: Duration = Duration::from_millis(120);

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
    /// Points to pass through on the way, each with x and y
    #[schemars(length(max = 200))]
    path: Vec<Point>,
    /// How long to hold still after pressing, for lists that want a long press
    #[schemars(range(max = 5000))]
    pub hold_ms: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct Dragged {
    from: Pressable,
    to: Pressable,
    /// False unless the dragged thing went where it was sent, or the target took it.
    verified: Evidence,
    #[serde(skip_serializing_if = "Option::is_none")]
    landed: Option<Landed>,
    /// False where it was played by script.
    #[serde(skip_serializing_if = "Option::is_none")]
    trusted: Option<bool>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Landed {
    /// The list, by its label or heading, or the element that took it.
    r#in: String,
    /// In a list, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    position: Option<u32>,
}

#[derive(Default, Deserialize)]
struct Verdict {
    verified: bool,
    landed: Option<Landed>,
}

/// How to get from one end to the other.
#[derive(Default)]
pub struct Way<'a> {
    hold: Duration,
    path: &'a [Point],
    /// The end is an element, and not a point.
    is_named: bool,
    /// Aiming at the start has scrolled the end away.
    end_moved: bool,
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

pub async fn drag(cx: &Context, mut drag: Drag) -> Result<Dragged> {
    let from = End::new(drag.from, drag.from_ref, drag.from_selector, drag.from_text, drag.from_x.zip(drag.from_y))?;
    let to = End::new(drag.to, drag.to_ref, drag.to_selector, drag.to_text, drag.to_x.zip(drag.to_y))?;
    // The far end and the way there are checked before anything is pressed.
    for point in &mut drag.path {
        *point = cx.in_viewport(*point).await?;
        cx.check(&cx.frame_at(*point).await?.0)?;
    }
    let end = aim_at_end(cx, &to, Needs::HOVER).await?;
    let place_before = place_of(cx, &end).await?;
    let start = aim_at_end(cx, &from, Needs::CLICK).await?;
    let (is_named, end_moved) = (to.point.is_none(), place_of(cx, &end).await? != place_before);
    let way = Way { hold: Duration::from_millis(drag.hold_ms), path: &drag.path, is_named, end_moved };

    let frames = [&start.element.frame, &end.element.frame];
    let frames = &frames[..if frames[0] == frames[1] { 1 } else { 2 }];
    for frame in frames {
        let handle = |aimed: &Aimed| (aimed.element.frame == **frame).then_some(aimed.element.handle);
        let (from, to) = (handle(&start), handle(&end));
        let ends = json!({ "from": from, "start": start.point_in_frame, "to": to, "end": end.point_in_frame, "isNamed": is_named });
        cx.js_do(frame, PageFn::NoteDrag, ends).await?;
    }
    let is_scripted = drag_along(cx, &start, &end, way).await?;
    let mut verdict = Verdict::default();
    for frame in frames {
        if !verdict.verified {
            verdict = cx.js(frame, PageFn::JudgeDrag, Value::Null).await.unwrap_or_default();
        }
    }
    let verified = Evidence::by("the dragged thing and its target", verdict.verified);
    let (landed, trusted) = (verdict.landed, is_scripted.then_some(false));
    Ok(Dragged { from: start.target, to: end.target, verified, landed, trusted })
}

async fn place_of(cx: &Context, end: &Aimed) -> Result<Rect> {
    let rect = cx.js(&end.element.frame, PageFn::Box, end.element.arg()).await?;
    cx.rect_in_tab(&end.element.frame, rect).await
}

/// Where a person would let go of an item of a list: past the middle of its neighbour, or under a column's last card.
async fn drop_point(cx: &Context, start: &Aimed, end: &Aimed) -> Result<Option<Point>> {
    let (frame, ends) = (&end.element.frame, json!({ "from": start.element.handle, "to": end.element.handle }));
    let point = match *frame == start.element.frame {
        true => cx.js(frame, PageFn::DropPoint, ends).await.ok().flatten(),
        false => None,
    };
    OptionFuture::from(point.map(|point| point_in_tab(cx, frame, point, Needs::FIELD))).await.transpose()
}

/// Presses, moves, lets go, and lets the page have its say. Gives whether that had to be played by script.
pub async fn drag_along(cx: &Context, start: &Aimed, end: &Aimed, way: Way<'_>) -> Result<bool> {
    let frame = &start.element.frame;
    let mut end = end.clone();
    if way.is_named && !way.end_moved {
        end.point = drop_point(cx, start, &end).await?.unwrap_or(end.point);
    }
    let is_scripted = cx.route() != Route::ToTab
        && end.element.frame == *frame
        && !way.end_moved
        && way.path.is_empty()
        && cx.give(frame, Input::ScriptedDrag { from: start, to: &end }).await? != false;
    if !is_scripted {
        let _held = cx.follow_drags();
        cx.give(frame, Input::DragStart { from: start, to: &end }).await?;
        tokio::time::sleep(way.hold).await;
        if way.end_moved {
            for distance in [6.0, 12.0] {
                glide(cx, frame, Point { x: start.point.x + distance, y: start.point.y + distance }).await?;
            }
            cx.js_do(&end.element.frame, PageFn::BringIntoView, end.element.arg()).await?;
            let rect = place_of(cx, &end).await?;
            let middle = Point { x: rect.x + rect.width / 2.0, y: rect.y + rect.height / 2.0 };
            end.point = drop_point(cx, start, &end).await?.unwrap_or(middle);
        }
        let steps = (STEPS / (way.path.len() + 1)).max(1);
        let mut from = start.point;
        for to in way.path.iter().chain([&end.point]) {
            for share in (1..=steps).map(|step| step as f64 / steps as f64) {
                let between = |from: f64, to: f64| from + (to - from) * share;
                glide(cx, frame, Point { x: between(from.x, to.x), y: between(from.y, to.y) }).await?;
            }
            from = *to;
        }
        tokio::time::sleep(REST_BEFORE_DROP).await;
        glide(cx, frame, end.point).await?;
        cx.give(frame, Input::DragEnd(end.point)).await?;
    }
    if cx.settle_and_read(frame, None, ANSWER_TIMER_MS).await?.is_some_and(|arrival| !arrival.pressed) && !is_scripted {
        return Err(Code::InputNotDelivered.error("The element saw no press."));
    }
    cx.learn(Delivery::Arrived);
    // What was let go may still be gliding to its place.
    let _ = cx.js_do(frame, PageFn::AwaitLateAnswer, Value::Null).await;
    Ok(is_scripted)
}

async fn glide(cx: &Context, frame: &Frame, to: Point) -> Result<()> {
    cx.give(frame, Input::DragMove(to)).await?;
    cx.js_do(&cx.main_frame(), PageFn::NextFrame, Value::Null).await
}

async fn aim_at_end(cx: &Context, end: &End, needs: Needs) -> Result<Aimed> {
    let attempt = async || match end.point {
        Some(point) => aim_at_point(cx, cx.in_viewport(point).await?, needs).await,
        None => aim(cx, &locate_now(cx, &end.target, Purpose::Any).await?, needs).await,
    };
    let aimed = patiently(cx, None, attempt).await?;
    if !needs.enabled {
        cx.js_do(&aimed.element.frame, PageFn::StopWatchingInput, Value::Null).await?;
    }
    Ok(aimed)
}
