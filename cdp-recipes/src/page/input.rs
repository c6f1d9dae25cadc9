//! Takes input to the page by whichever route the driver has.

use serde_json::json;

use crate::base::error::Result;
use crate::base::geometry::Point;
use crate::driver::events::Frame;
use crate::driver::keys::{Modifiers, Stroke};
use crate::driver::pointer::Pointer;
use crate::driver::traits::Route;
use crate::element::aim::Aimed;
use crate::page::context::Call;
use crate::page::frames::FrameBox;

impl Call {
    /// Why input is not the browser's own here, if it is not.
    pub(crate) fn untrusted_because(&self) -> Option<&str> {
        if let Route::ByScript(why) = self.driver().route() { Some(why) } else { None }
    }

    /// The frame that lies at a point of the tab, and that point in it. One that is out of reach refuses.
    pub(crate) async fn frame_at(&self, mut point: Point) -> Result<(Frame, Point)> {
        let mut frame = self.main_frame();
        while self.page.look(|state| state.frames.len() > 1) {
            self.link_children(&frame).await?;
            let Some(key) = self.js::<Option<String>>(&frame, "frameAt", json!(point)).await? else { break };
            let FrameBox { content, .. } = self.js(&frame, "frameBox", json!({ "key": key })).await?;
            point = content.inside(point);
            frame = self.frame(&key)?;
        }
        Ok((frame, point))
    }

    /// Takes one step at a point of the tab, in whatever frame lies there.
    pub(crate) async fn pointer_at(&self, point: Point, step: fn(Point) -> Pointer) -> Result<()> {
        let (frame, point) = if self.driver().route() == Route::ToTab {
            (self.main_frame(), point)
        } else {
            self.frame_at(point).await?
        };
        self.pointer(&frame, &[step(point)], Modifiers::default()).await
    }

    /// Where input is addressed to a frame, it goes to the one that watches for it, even if a parent has scrolled since.
    pub(crate) async fn pointer_on(
        &self,
        aimed: &Aimed,
        steps: impl FnOnce(Point) -> Vec<Pointer>,
        modifiers: Modifiers,
    ) -> Result<()> {
        match self.driver().route() {
            Route::ToTab => self.pointer(&self.main_frame(), &steps(aimed.point), modifiers).await,
            _ => self.pointer(&aimed.element.frame, &steps(aimed.point_in_frame), modifiers).await,
        }
    }

    async fn pointer(&self, frame: &Frame, steps: &[Pointer], modifiers: Modifiers) -> Result<()> {
        if self.untrusted_because().is_none() {
            return self.driver().pointer(frame, steps, modifiers).await;
        }
        let steps: Vec<_> = steps.iter().map(Pointer::for_page).collect();
        self.js_do(frame, "playPointer", json!({ "steps": steps, "keys": modifiers })).await
    }

    /// To the frame that has the focus.
    pub(crate) async fn keys(&self, frame: &Frame, strokes: &[Stroke]) -> Result<()> {
        // The browser would use the system's clipboard for these, so they never reach it.
        if self.untrusted_because().is_none() && strokes.iter().all(|stroke| stroke.clipboard_command().is_none()) {
            return self.driver().keys(frame, strokes).await;
        }
        let for_page = |(key, down): (Stroke, bool)| {
            let mut step = json!(if down { key.modifiers } else { key.modifiers_after() });
            step["clipboard"] = key.clipboard_command().into();
            (step["key"], step["code"], step["keyCode"]) = (key.key.into(), key.code.into(), key.key_code.into());
            (step["text"], step["down"]) = (key.text.into(), down.into());
            step
        };
        let steps: Vec<_> = strokes.iter().flat_map(Stroke::downs_and_ups).map(for_page).collect();
        self.js_do(frame, "playKeys", json!({ "steps": steps })).await
    }

    pub(crate) async fn insert_text(&self, frame: &Frame, text: &str) -> Result<()> {
        match self.untrusted_because() {
            Some(_) => self.js_do(frame, "insertText", json!({ "text": text })).await,
            None => self.driver().insert_text(frame, text).await,
        }
    }
}
