//! Key presses, to a named element or to whatever has the focus.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::driver::events::Frame;
use crate::driver::keys::Stroke;
use crate::element::locate::Target;
use crate::page::context::Call;
use crate::page::refs::{Element, Handle};
use crate::page::terms::Pressable;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Press {
    /// Such as Enter or Control+a. ControlOrMeta is the modifier of the browser's system
    pub key: String,
    /// Hold Control
    #[serde(default)]
    pub ctrl: bool,
    /// Hold Shift
    #[serde(default)]
    pub shift: bool,
    /// Hold Alt
    #[serde(default)]
    pub alt: bool,
    /// Hold Meta
    #[serde(default)]
    pub meta: bool,
    #[serde(flatten)]
    pub target: Target,
}

#[derive(Serialize, JsonSchema)]
pub struct Pressed {
    key: String,
    /// What had the focus.
    target: String,
}

/// Those of the keys that can press something, in the form of `pressedByKeys`. None where there are none.
fn pressing(strokes: &[Stroke]) -> Option<Value> {
    let [enter, space] = ["Enter", " "].map(|key| strokes.iter().any(|stroke| stroke.key == key));
    let access_key = strokes.iter().find(|stroke| stroke.modifiers.alt && stroke.key.trim().chars().count() == 1);
    let access_key = access_key.map(|stroke| stroke.key.to_lowercase());
    (enter || space || access_key.is_some()).then(|| json!({ "enter": enter, "space": space, "accessKey": access_key }))
}

impl Call {
    /// Passes where the guard allows what these keys would press.
    pub(crate) async fn permit_keys(&self, frame: &Frame, strokes: &[Stroke]) -> Result<()> {
        let Some(keys) = pressing(strokes) else { return Ok(()) };
        self.permit(frame, self.js::<Option<Pressable>>(frame, "pressedByKeys", keys).await?.as_ref()).await
    }

    pub async fn press(&self, press: Press) -> Result<Pressed> {
        let flags = [("Control+", press.ctrl), ("Shift+", press.shift), ("Alt+", press.alt), ("Meta+", press.meta)];
        let key = flags.iter().filter(|(_, on)| *on).map(|(name, _)| *name).collect::<String>() + &press.key;
        let stroke = Stroke::parse(&key, self.is_mac(&key).await?)?;
        self.await_drawn(&self.main_frame()).await?;
        if press.target.is_given() {
            let element = self.locate(&press.target).await?;
            self.js_do(&element.frame, "focusFor", element.arg()).await?;
        }
        let target = self.strike(&self.focused().await?.frame, &[stroke]).await?;
        Ok(Pressed { key, target })
    }

    /// Asks only where the keys could depend on it.
    pub(crate) async fn is_mac(&self, keys: &str) -> Result<bool> {
        let keys = keys.to_lowercase();
        if !["meta", "mod", "cmd", "command", "alt", "option"].iter().any(|name| keys.contains(name)) {
            return Ok(false);
        }
        self.js(&self.main_frame(), "isMac", Value::Null).await
    }

    /// Follows the focus down through frames. Where it lies in one that is out of reach, this refuses.
    pub(crate) async fn focused(&self) -> Result<Element> {
        #[derive(Deserialize)]
        struct Focus {
            handle: Handle,
            frame: Option<String>,
        }
        let mut frame = self.main_frame();
        loop {
            self.link_children(&frame).await?;
            match self.js::<Focus>(&frame, "focused", Value::Null).await? {
                Focus { frame: Some(key), .. } => frame = self.frame(&key)?,
                Focus { handle, .. } => return Ok(Element { frame, handle }),
            }
        }
    }

    /// Sends keys to the frame that has the focus, once the guard has seen what they would press, and settles.
    /// Gives a description of what had the focus.
    pub(crate) async fn strike(&self, frame: &Frame, strokes: &[Stroke]) -> Result<String> {
        #[derive(Deserialize)]
        struct Focus {
            label: String,
            presses: Option<Pressable>,
        }

        self.prepare_for_input(frame).await?;
        let focus: Focus = self.js(frame, "aimKeys", pressing(strokes).unwrap_or(json!({}))).await?;
        self.permit(frame, focus.presses.as_ref()).await?;
        self.send_input(frame, self.keys(frame, strokes)).await?;
        if self.settle(frame).await?.is_some_and(|arrival| !arrival.keyed) {
            return Err(Code::InputNotDelivered.error("The page saw no key."));
        }
        self.input_arrived(true);
        Ok(focus.label)
    }

    /// [`Call::strike`] for one chord.
    pub(crate) async fn strike_chord(&self, frame: &Frame, chord: &str) -> Result<()> {
        self.strike(frame, &[Stroke::parse(chord, self.is_mac(chord).await?)?]).await.map(drop)
    }
}
