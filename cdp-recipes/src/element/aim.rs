//! Turns an element into a point of the tab that really hits it, through every frame on the way.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::geometry::{Point, Rect};
use crate::driver::events::Frame;
use crate::driver::pointer::Pointer;
use crate::driver::traits::Route;
use crate::page::context::Call;
use crate::page::frames::{ContentBox, FrameBox};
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

/// The element's frame now watches for the input.
pub struct Aimed {
    pub element: Element,
    /// In the main frame's viewport.
    pub point: Point,
    /// The same, in the viewport of the element's own frame.
    pub point_in_frame: Point,
    pub target: Pressable,
}

#[derive(Deserialize)]
struct Spot {
    point: Point,
    handle: Handle,
    target: Pressable,
    /// The child frame that lies at the point.
    frame: Option<String>,
}

impl Call {
    pub(crate) async fn await_drawn(&self, frame: &Frame) -> Result<()> {
        self.check(frame)?;
        self.unless_blocked(self.driver().await_drawn(frame)).await
    }

    pub(crate) async fn aim(&self, element: &Element, needs: Needs) -> Result<Aimed> {
        self.await_drawn(&self.main_frame()).await?;
        let args = json!({ "handle": element.handle, "still": needs.pointer, "enabled": needs.enabled, "keepOpener": needs.keep_opener });
        let function = if needs.pointer { "aim" } else { "aimAtField" };
        let mut spot = self.spot(&element.frame, function, args.clone(), needs).await?;
        let mut point = self.point_in_tab(&element.frame, spot.point, needs).await;
        if point.as_ref().is_err_and(|error| matches!(error.code, Code::ElementCovered | Code::ElementNotVisible)) {
            // In view within its frame, but the frame is not. Scrolling the element reaches every ancestor.
            self.js_do(&element.frame, "bringIntoView", element.arg()).await?;
            self.js_do(&self.main_frame(), "nextFrame", Value::Null).await?;
            spot = self.spot(&element.frame, function, args, needs).await?;
            point = self.point_in_tab(&element.frame, spot.point, needs).await;
        }
        if spot.frame.is_some() && needs.pointer {
            return self.aim_at_point(point?, needs).await;
        }
        self.confirm_route(element.frame.clone(), spot, point?, needs).await
    }

    /// Follows a point down to the frame that owns it. One that is out of reach refuses.
    pub(crate) async fn aim_at_point(&self, point: Point, needs: Needs) -> Result<Aimed> {
        let (mut frame, mut local) = (self.main_frame(), point);
        self.await_drawn(&frame).await?;
        loop {
            let args = json!({ "point": local, "keepOpener": needs.keep_opener });
            let spot = self.spot(&frame, "aimAtPoint", args, needs).await?;
            let Some(key) = &spot.frame else { return self.confirm_route(frame, spot, point, needs).await };
            self.js_do(&frame, "stopWatchingInput", Value::Null).await?;
            let FrameBox { content, .. } = self.js(&frame, "frameBox", json!({ "key": key })).await?;
            local = content.inside(local);
            frame = self.frame(key)?;
        }
    }

    async fn spot(&self, frame: &Frame, function: &str, args: Value, needs: Needs) -> Result<Spot> {
        self.link_children(frame).await?;
        if needs.enabled {
            self.prepare_for_input(frame).await?;
        }
        self.js(frame, function, args).await
    }

    /// Each frame on the way out, with the key of the child that was left.
    pub(crate) fn ancestors(&self, frame: &Frame) -> Result<Vec<(Frame, String)>> {
        let mut chain: Vec<(Frame, String)> = Vec::new();
        loop {
            let child = chain.last().map_or(frame, |(parent, _)| parent);
            let Some(parent) = &child.parent else { return Ok(chain) };
            chain.push((self.frame(parent)?, child.key.clone()));
        }
    }

    async fn point_in_tab(&self, frame: &Frame, mut point: Point, needs: Needs) -> Result<Point> {
        for (parent, key) in self.ancestors(frame)? {
            self.link_children(&parent).await?;
            point =
                self.js(&parent, "outOfFrame", json!({ "key": key, "point": point, "still": needs.pointer })).await?;
        }
        Ok(point)
    }

    /// A rectangle of a frame's viewport, in the main frame's.
    pub(crate) async fn rect_in_tab(&self, frame: &Frame, mut rect: Rect) -> Result<Rect> {
        for (parent, key) in self.ancestors(frame)? {
            self.link_children(&parent).await?;
            let FrameBox { content: ContentBox { x, y, scale }, .. } =
                self.js(&parent, "frameBox", json!({ "key": key })).await?;
            rect = Rect {
                x: x + rect.x * scale,
                y: y + rect.y * scale,
                width: rect.width * scale,
                height: rect.height * scale,
            };
        }
        Ok(rect)
    }

    /// The browser routes input between frames by the last picture that it drew, which lags behind a scroll.
    /// A move can be repeated without harm, so one is sent ahead of any press where there are frames.
    async fn confirm_route(&self, frame: Frame, spot: Spot, point: Point, needs: Needs) -> Result<Aimed> {
        const MAX_MOVES: usize = 10;
        *self.aimed_at.lock().unwrap() = Some(point);
        let element = Element { frame, handle: spot.handle };
        let aimed = Aimed { element, point, point_in_frame: spot.point, target: spot.target };
        if !needs.pointer || self.driver().route() != Route::ToTab || self.page.look(|state| state.frames.len() == 1) {
            return Ok(aimed);
        }
        self.await_drawn(&aimed.element.frame).await?;
        for _ in 0..MAX_MOVES {
            self.unless_blocked(self.pointer_at(point, Pointer::Move)).await?;
            if self.js::<Value>(&aimed.element.frame, "inputSoFar", Value::Null).await?["moved"] == true {
                return Ok(aimed);
            }
        }
        Err(Code::ElementNotStill.error("The pointer does not reach the element.").with_hint(MAY_BE_PROMPTING))
    }
}
