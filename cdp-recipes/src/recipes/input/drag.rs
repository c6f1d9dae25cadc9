//! Drag and drop, whether the page uses the browser's own or follows the pointer itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::geometry::Point;
use crate::driver::pointer::{Button, Pointer};
use crate::driver::traits::{Driver, Route};
use crate::element::aim::{Aimed, Needs};
use crate::element::locate::{Purpose, Target};
use crate::page::context::Call;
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
    verified: bool,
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

/// Lets go however the call ends.
struct Held<'a>(&'a dyn Driver);

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.dragging(false);
    }
}

impl Call {
    pub async fn drag(&self, drag: Drag) -> Result<Dragged> {
        let from =
            End::new(drag.from, drag.from_ref, drag.from_selector, drag.from_text, drag.from_x.zip(drag.from_y))?;
        let to = End::new(drag.to, drag.to_ref, drag.to_selector, drag.to_text, drag.to_x.zip(drag.to_y))?;
        // The far end is checked before anything is pressed.
        let mut end = self.aim_at_end(&to, Needs::HOVER).await?;
        let place = async |end: &Aimed| {
            let rect = self.js(&end.element.frame, "box", end.element.arg()).await?;
            self.rect_in_tab(&end.element.frame, rect).await
        };
        let place_before = place(&end).await?;
        let start = self.aim_at_end(&from, Needs::CLICK).await?;
        let end_moved = place(&end).await? != place_before;
        let frame = &start.element.frame;
        // A drag that goes nowhere, or ends on what it began on, is a click.
        let pair = json!({ "one": start.target.handle, "other": end.target.handle });
        let is_short = (start.point.x - end.point.x).hypot(start.point.y - end.point.y) < 10.0 && !end_moved;
        if is_short || (end.element.frame == *frame && self.js(frame, "areOneElement", pair).await?) {
            self.permit(frame, Some(&start.target)).await?;
        }

        self.js_do(frame, "noteArrangement", start.element.arg()).await?;
        if self.driver().route() != Route::ToTab && end.element.frame == *frame && !end_moved {
            let way = json!({ "from": self.frame_at(start.point).await?.1, "to": self.frame_at(end.point).await?.1 });
            self.input_sent();
            if self.js(frame, "playNativeDrag", way).await? {
                self.settle(frame).await?;
                let verified = self.js(frame, "rearranged", Value::Null).await.unwrap_or(true);
                return Ok(Dragged { from: start.target, to: end.target, verified, trusted: Some(false) });
            }
        }
        self.driver().dragging(true);
        let held = Held(self.driver());
        let send = async |point, step| self.send_input(frame, self.pointer_at(point, step)).await;
        let glide = async |point| {
            send(point, Pointer::Move).await?;
            self.js_do(&self.main_frame(), "nextFrame", Value::Null).await
        };
        send(start.point, Pointer::Move).await?;
        send(start.point, |at| Pointer::Down(at, Button::Left, 1)).await?;
        tokio::time::sleep(std::time::Duration::from_millis(drag.hold_ms)).await;
        if end_moved {
            glide(Point { x: start.point.x + 6.0, y: start.point.y + 6.0 }).await?;
            glide(Point { x: start.point.x + 12.0, y: start.point.y + 12.0 }).await?;
            self.js_do(&end.element.frame, "bringIntoView", end.element.arg()).await?;
            let rect = place(&end).await?;
            end.point = Point { x: rect.x + rect.width / 2.0, y: rect.y + rect.height / 2.0 };
        }
        for step in 1..=STEPS + 1 {
            let share = (f64::from(step) / f64::from(STEPS)).min(1.0);
            let between = |from: f64, to: f64| from + (to - from) * share;
            glide(Point { x: between(start.point.x, end.point.x), y: between(start.point.y, end.point.y) }).await?;
        }
        send(end.point, |at| Pointer::Up(at, Button::Left, 1)).await?;
        drop(held);
        if self.settle(frame).await?.is_some_and(|arrival| !arrival.pressed) {
            return Err(Code::InputNotDelivered.error("The element saw no press."));
        }
        let verified =
            end.element.frame.key != frame.key || self.js(frame, "rearranged", json!(null)).await.unwrap_or(true);
        Ok(Dragged { from: start.target, to: end.target, verified, trusted: None })
    }

    async fn aim_at_end(&self, end: &End, needs: Needs) -> Result<Aimed> {
        let attempt = async || match end.point {
            Some(point) => self.aim_at_point(point, needs).await,
            None => self.aim(&self.locate_now(&end.target, Purpose::Any).await?, needs).await,
        };
        let aimed = self.patiently(None, attempt).await?;
        if !needs.enabled {
            self.js_do(&aimed.element.frame, "stopWatchingInput", Value::Null).await?;
        }
        Ok(aimed)
    }
}
