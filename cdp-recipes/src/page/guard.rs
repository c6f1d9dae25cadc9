//! Puts each input before the caller's guard, which keeps an agent from pressing what sends, pays or deletes by a slip.
//!
//! A recipe does not say what its input would press: that is worked out here from the input itself, so no recipe can
//! forget a way to press. The gate takes only the [`Permit`] that comes of it.

use serde_json::{Value, json};

use crate::base::error::Result;
use crate::driver::events::Frame;
use crate::driver::keys::Stroke;
use crate::page::aimed::Aimed;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::terms::{Approval, Guard, Pressable};

/// Those of the keys that can press something, in the form of `pressedByKeys`. None where there are none.
fn pressing(strokes: &[Stroke]) -> Option<Value> {
    let [enter, space] = ["Enter", " "].map(|key| strokes.iter().any(|stroke| stroke.key == key));
    let access_key = strokes.iter().find(|stroke| stroke.modifiers.alt && stroke.key.trim().chars().count() == 1);
    let access_key = access_key.map(|stroke| stroke.key.to_lowercase());
    (enter || space || access_key.is_some()).then(|| json!({ "enter": enter, "space": space, "accessKey": access_key }))
}

/// Shows that the guard has seen this input for this document. Only [`Context::permit`] makes one.
pub struct Permit<'a> {
    frame: &'a Frame,
    input: Input<'a>,
}

impl<'a> Permit<'a> {
    pub(super) fn into_parts(self) -> (&'a Frame, Input<'a>) {
        (self.frame, self.input)
    }
}

/// A drag that is shorter than this many pixels is a click.
const SHORTEST_DRAG: f64 = 10.0;

impl Context {
    /// Works out what the input would press, and asks the caller's guard about that.
    pub async fn permit<'a>(&self, frame: &'a Frame, input: Input<'a>) -> Result<Permit<'a>> {
        match input {
            Input::Click { at, .. } => self.check_press(&at.element.frame, Some(&at.target)).await?,
            Input::Keys(strokes) => self.check_keys(frame, strokes).await?,
            Input::DragStart { from, to } | Input::ScriptedDrag { from, to } => self.check_drag(from, to).await?,
            Input::Tool { .. } | Input::Code(..) => self.permit_code(frame).await?,
            // Named one by one, so that a new kind of input does not compile until it has been judged here.
            Input::Hover(_)
            | Input::DragMove(_)
            | Input::DragEnd(_)
            | Input::Text(_)
            | Input::Typed(_)
            | Input::Paste { .. }
            | Input::Choose(..)
            | Input::SetValue(..)
            | Input::Files { .. }
            | Input::Form(_)
            | Input::DialogAnswer { .. } => {}
            // It is no input to the page, and `Fetcher` has asked about it if it is a write.
            Input::Request { .. } => return Ok(Permit { frame, input }),
        }
        self.note_target(frame, input).await;
        self.before_acting(frame, None).await?;
        Ok(Permit { frame, input })
    }

    /// A dialog's answer, and the rest of a drag or of a text, belong to the input before.
    async fn note_target(&self, frame: &Frame, input: Input<'_>) {
        match input {
            Input::Click { at, .. }
            | Input::Hover(at)
            | Input::DragStart { from: at, .. }
            | Input::ScriptedDrag { from: at, .. } => {
                self.note_scene(&at.element.frame, at.target.handle.or(Some(at.element.handle))).await
            }
            Input::Choose(handle, _) | Input::SetValue(handle, _) => self.note_scene(frame, Some(handle)).await,
            Input::Files { to, .. } => self.note_scene(frame, to).await,
            Input::Keys(strokes) if pressing(strokes).is_some_and(|keys| keys["enter"] == true) => {
                self.note_scene(frame, None).await
            }
            Input::Keys(_) | Input::Text(_) | Input::Typed(_) | Input::Paste { .. } if !self.has_sent_input() => {
                self.note_scene(frame, None).await
            }
            Input::Code(..) | Input::Tool { .. } => self.update_state(|state| state.holds.scene = None),
            _ => {}
        }
    }

    /// Passes where the guard allows the press, or the person has approved that very element. A recipe asks this
    /// ahead of time where a later refusal would leave its work half done.
    pub async fn check_press(&self, frame: &Frame, target: Option<&Pressable>) -> Result<()> {
        let Some((target, Err(refusal))) = target.map(|target| (target, self.terms.guard.permit(target))) else {
            return Ok(());
        };
        let element = Approval(self.js(frame, PageFn::Identity, json!({ "handle": target.handle })).await?);
        if self.terms.approved.contains(&element) {
            return Ok(());
        }
        self.js_do(frame, PageFn::StopWatchingInput, Value::Null).await?;
        *self.refused.lock().unwrap() = Some(element);
        if self.terms.guard.asks() {
            self.keep_scene(frame, target.handle).await;
        }
        Err(refusal)
    }

    /// [`Context::check_press`] for what these keys would press.
    pub async fn check_keys(&self, frame: &Frame, strokes: &[Stroke]) -> Result<()> {
        let Some(keys) = pressing(strokes) else { return Ok(()) };
        self.check_press(frame, self.js::<Option<Pressable>>(frame, PageFn::PressedByKeys, keys).await?.as_ref()).await
    }

    /// A drag that goes nowhere, or ends on what it began on, is a click.
    async fn check_drag(&self, from: &Aimed, to: &Aimed) -> Result<()> {
        let (frame, pair) = (&from.element.frame, json!({ "one": from.target.handle, "other": to.target.handle }));
        let is_short = (from.point.x - to.point.x).hypot(from.point.y - to.point.y) < SHORTEST_DRAG;
        let is_click = is_short || (to.element.frame == *frame && self.js(frame, PageFn::AreOneElement, pair).await?);
        self.check_press(frame, is_click.then_some(&from.target)).await
    }

    pub fn guard(&self) -> &dyn Guard {
        &*self.terms.guard
    }

    pub fn refused(&self) -> Option<Approval> {
        self.refused.lock().unwrap().clone()
    }
}
