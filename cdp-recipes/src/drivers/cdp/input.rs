//! Trusted pointer and key events.

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchKeyEventParams, DispatchKeyEventType, DispatchMouseEventParams, DispatchMouseEventType, MouseButton,
    SetInterceptDragsParams,
};
use futures::future::{BoxFuture, FutureExt, TryFutureExt, try_join_all};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::geometry::Point;
use crate::driver::keys::{Modifiers, Stroke};
use crate::driver::pointer::{Button, Pointer};
use crate::drivers::cdp::tab::{CdpDriver, Mouse};

impl CdpDriver {
    /// Nothing is awaited between the events: a move alone is held until the next frame, but a press flushes it.
    pub(super) async fn send_pointer(&self, steps: &[Pointer], modifiers: Modifiers) -> Result<()> {
        let replies: Vec<_> = steps.iter().flat_map(|step| self.pointer_step(*step, modifiers)).collect();
        try_join_all(replies).await.map(drop)
    }

    fn pointer_step(&self, step: Pointer, modifiers: Modifiers) -> Vec<BoxFuture<'static, Result<()>>> {
        let mut mouse = self.mouse.lock().unwrap();
        let (kind, at, button, count) = match step {
            Pointer::Move(at) => (DispatchMouseEventType::MouseMoved, at, mouse.held, 0),
            Pointer::Down(at, button, count) => (DispatchMouseEventType::MousePressed, at, Some(button), count),
            Pointer::Up(at, button, count) => (DispatchMouseEventType::MouseReleased, at, Some(button), count),
        };
        let releases = matches!(step, Pointer::Up(..));
        mouse.at = at;
        mouse.held = button.filter(|_| !releases);

        let mut drag_data = self.tracker.drag_data.lock().unwrap();
        if let Some(data) = drag_data.clone() {
            let enter = (!std::mem::replace(&mut mouse.drag_entered, !releases)).then_some("dragEnter");
            drag_data.take_if(|_| releases);
            let kinds = [enter, Some("dragOver"), releases.then_some("drop")];
            return kinds.into_iter().flatten().map(|kind| self.drag_event(kind, at, &data)).collect();
        }

        let mut event = DispatchMouseEventParams::new(kind, at.x, at.y);
        event.modifiers = Some(modifiers.bits());
        event.click_count = Some(count.into());
        event.button = Some(button.map_or(MouseButton::None, |button| describe(button).0));
        event.buttons = Some(mouse.held.map_or(0, |button| describe(button).1));
        event.force = mouse.held.map(|_| 0.5);
        vec![self.top().run(event).boxed()]
    }

    /// The data goes back as it came, so no generated type stands in between.
    fn drag_event(&self, kind: &str, at: Point, data: &Value) -> BoxFuture<'static, Result<()>> {
        let event = json!({ "type": kind, "x": at.x, "y": at.y, "data": data });
        self.top().call::<IgnoredAny, _>("Input.dispatchDragEvent", event).map_ok(drop).boxed()
    }

    /// Without interception, the system's own drag would take over the person's pointer.
    pub(super) fn intercept_drags(&self, on: bool) {
        let Mouse { at, held, .. } = std::mem::take(&mut *self.mouse.lock().unwrap());
        let unfinished = self.tracker.drag_data.lock().unwrap().take();
        match (unfinished, held) {
            (Some(data), _) => drop(self.drag_event("dragCancel", at, &data)),
            (None, Some(button)) => drop(self.pointer_step(Pointer::Up(at, button, 1), Modifiers::default())),
            (None, None) => {}
        }
        self.top().post(SetInterceptDragsParams::new(on));
    }

    pub(super) async fn send_keys(&self, strokes: &[Stroke]) -> Result<()> {
        let steps = strokes.iter().flat_map(Stroke::downs_and_ups);
        let replies: Vec<_> = steps.map(|(key, down)| self.top().run(key_event(&key, down))).collect();
        try_join_all(replies).await.map(drop)
    }
}

fn describe(button: Button) -> (MouseButton, i64) {
    match button {
        Button::Left => (MouseButton::Left, 1),
        Button::Right => (MouseButton::Right, 2),
        Button::Middle => (MouseButton::Middle, 4),
    }
}

fn key_event(stroke: &Stroke, down: bool) -> DispatchKeyEventParams {
    let mut event = DispatchKeyEventParams::new(match (down, &stroke.text) {
        (false, _) => DispatchKeyEventType::KeyUp,
        (true, Some(_)) => DispatchKeyEventType::KeyDown,
        (true, None) => DispatchKeyEventType::RawKeyDown,
    });
    event.key = Some(stroke.key.clone());
    event.code = Some(stroke.code.to_owned());
    event.windows_virtual_key_code = Some(stroke.key_code);
    event.modifiers = Some(if down { stroke.modifiers } else { stroke.modifiers_after() }.bits());
    if down {
        event.text.clone_from(&stroke.text);
        event.unmodified_text.clone_from(&stroke.text);
        event.commands = stroke.command.map(|command| vec![command.to_owned()]);
    }
    event
}
