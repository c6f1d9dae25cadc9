//! Turns an element into a point of the tab that really hits it, through every frame on the way.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::geometry::Point;
use crate::driver::events::Frame;
use crate::driver::traits::Route;
use crate::page::aimed::Aimed;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};
use crate::page::terms::Pressable;

pub const MAY_BE_PROMPTING: &str =
    "Take a snapshot. If the browser shows a prompt of its own in this tab, it holds input back: click with synthetic.";

#[derive(Clone, Copy)]
pub struct Needs {
    /// The pointer will go there, so the element must rest and the browser must route input to its frame.
    /// Without it, the aim is at the field that the element stands for.
    pub pointer: bool,
    pub enabled: bool,
    pub keep_opener: bool,
}

impl Needs {
    pub const CLICK: Self = Self { pointer: true, enabled: true, keep_opener: false };
    pub const HOVER: Self = Self { enabled: false, ..Self::CLICK };
    pub const FIELD: Self = Self { pointer: false, ..Self::CLICK };
}

#[derive(Deserialize)]
struct Spot {
    point: Point,
    handle: Handle,
    target: Pressable,
    /// The child frame that lies at the point.
    frame: Option<String>,
}

pub async fn aim(cx: &Context, element: &Element, needs: Needs) -> Result<Aimed> {
    cx.await_drawn(&cx.main_frame()).await?;
    let args = json!({ "handle": element.handle, "still": needs.pointer, "enabled": needs.enabled, "keepOpener": needs.keep_opener });
    let function = if needs.pointer { PageFn::Aim } else { PageFn::AimAtField };
    let mut spot = find_spot(cx, &element.frame, function, args.clone(), needs).await?;
    let mut point = point_in_tab(cx, &element.frame, spot.point, needs).await;
    if point.as_ref().is_err_and(|error| matches!(error.code, Code::ElementCovered | Code::ElementNotVisible)) {
        // In view within its frame, but the frame is not. Scrolling the element reaches every ancestor.
        cx.js_do(&element.frame, PageFn::BringIntoView, element.arg()).await?;
        cx.js_do(&cx.main_frame(), PageFn::NextFrame, Value::Null).await?;
        spot = find_spot(cx, &element.frame, function, args, needs).await?;
        point = point_in_tab(cx, &element.frame, spot.point, needs).await;
    }
    if spot.frame.is_some() && needs.pointer {
        return aim_at_point(cx, point?, needs).await;
    }
    confirm_route(cx, element.frame.clone(), spot, point?, needs).await
}

/// Follows a point down to the frame that owns it. One that is out of reach refuses.
pub async fn aim_at_point(cx: &Context, point: Point, needs: Needs) -> Result<Aimed> {
    let (mut frame, mut local) = (cx.main_frame(), point);
    cx.await_drawn(&frame).await?;
    loop {
        let args = json!({ "point": local, "keepOpener": needs.keep_opener });
        let spot = find_spot(cx, &frame, PageFn::AimAtPoint, args, needs).await?;
        let Some(key) = &spot.frame else { return confirm_route(cx, frame, spot, point, needs).await };
        cx.js_do(&frame, PageFn::StopWatchingInput, Value::Null).await?;
        local = cx.js(&frame, PageFn::IntoFrame, json!({ "key": key, "point": local })).await?;
        frame = cx.frame(key)?;
    }
}

/// [`aim_at_point`] for a point of a frame's own viewport.
pub async fn aim_in_frame(cx: &Context, frame: &Frame, point: Point, needs: Needs) -> Result<Aimed> {
    aim_at_point(cx, point_in_tab(cx, frame, point, needs).await?, needs).await
}

async fn find_spot(cx: &Context, frame: &Frame, function: PageFn, args: Value, needs: Needs) -> Result<Spot> {
    cx.step("aiming at the element");
    cx.link_children(frame).await?;
    if needs.enabled {
        cx.prepare_for_input(frame).await?;
    }
    cx.js(frame, function, args).await
}

pub async fn point_in_tab(cx: &Context, frame: &Frame, mut point: Point, needs: Needs) -> Result<Point> {
    for (parent, key) in cx.ancestors(frame)? {
        cx.link_children(&parent).await?;
        point =
            cx.js(&parent, PageFn::OutOfFrame, json!({ "key": key, "point": point, "still": needs.pointer })).await?;
    }
    Ok(point)
}

/// The browser routes input between frames by the last picture that it drew, which lags behind a scroll.
/// A move can be repeated without harm, so one is sent ahead of any press where there are frames.
async fn confirm_route(cx: &Context, frame: Frame, spot: Spot, point: Point, needs: Needs) -> Result<Aimed> {
    const MAX_MOVES: usize = 10;
    cx.note_aim(point);
    let element = Element { frame, handle: spot.handle };
    let aimed = Aimed { element, point, point_in_frame: spot.point, target: spot.target };
    if !needs.pointer || cx.route() != Route::ToTab || cx.page().look(|state| state.frames.len() == 1) {
        return Ok(aimed);
    }
    cx.await_drawn(&aimed.element.frame).await?;
    for _ in 0..MAX_MOVES {
        cx.probe_route(point).await?;
        if cx.js::<Value>(&aimed.element.frame, PageFn::InputSoFar, Value::Null).await?["moved"] == true {
            return Ok(aimed);
        }
    }
    Err(Code::ElementNotStill.error("The pointer does not reach the element.").with_hint(MAY_BE_PROMPTING))
}
