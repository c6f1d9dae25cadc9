//! Trusted pointer and key events, as WebDriver's actions.

use serde_json::{Value, json};

use crate::base::error::Result;
use crate::driver::events::Frame;
use crate::driver::keys::{Modifiers, Stroke};
use crate::driver::pointer::Pointer;
use crate::drivers::bidi::tracker::Tracker;

/// WebDriver names these by the characters from U+E003 on. A gap is a key that is not used here.
const NAMED_KEYS: &str = "Backspace Tab Clear Enter - Shift Control Alt Pause Escape - PageUp PageDown End Home \
    ArrowLeft ArrowUp ArrowRight ArrowDown Insert Delete";
const MAX_TYPED: usize = 200;

fn key_value(key: &str) -> String {
    let function_key = || key.strip_prefix('F')?.parse::<u32>().ok().filter(|nth| (1..=12).contains(nth));
    let code = match NAMED_KEYS.split(' ').position(|name| name == key && key != "-") {
        Some(at) => Some(0xE003 + at as u32),
        None if key == "Meta" => Some(0xE03D),
        None => function_key().map(|nth| 0xE030 + nth),
    };
    code.and_then(char::from_u32).map_or_else(|| key.to_owned(), String::from)
}

fn key_action(key: &str, down: bool) -> Value {
    json!({ "type": if down { "keyDown" } else { "keyUp" }, "value": key_value(key) })
}

/// Text that gives the same as keys as it would at once. The protocol cannot insert text in any other way.
pub fn is_typable(text: &str) -> bool {
    text.chars().count() <= MAX_TYPED
        && text.chars().all(|ch| !ch.is_control() && !('\u{e000}'..='\u{e05d}').contains(&ch))
}

impl Tracker {
    fn perform(&self, frame: &Frame, sources: Value) -> impl Future<Output = Result<()>> + use<> {
        let reply = self.bidi.send("input.performActions", json!({ "context": frame.key, "actions": sources }));
        async { reply.await.map(drop) }
    }

    pub fn let_go(&self) {
        drop(self.send("input.releaseActions", json!({})));
    }

    pub async fn pointer(&self, frame: &Frame, steps: &[Pointer], modifiers: Modifiers) -> Result<()> {
        let action = |step: &Pointer| match *step {
            Pointer::Move(at) => json!({ "type": "pointerMove", "x": at.x, "y": at.y }),
            Pointer::Down(_, button, _) => json!({ "type": "pointerDown", "button": button as u8 }),
            Pointer::Up(_, button, _) => json!({ "type": "pointerUp", "button": button as u8 }),
        };
        // The sources go on side by side, a tick at a time.
        let pauses = |count| vec![json!({ "type": "pause" }); count];
        let held = Stroke { modifiers, ..Stroke::default() }.modifier_keys();
        let keys = |down| held.iter().map(|key| key_action(&key.key, down)).collect::<Vec<_>>();
        let mouse = [pauses(held.len()), steps.iter().map(action).collect()].concat();
        let mut sources = vec![json!({ "type": "pointer", "id": "mouse", "actions": mouse })];
        if !held.is_empty() {
            sources.push(json!({ "type": "key", "id": "keys", "actions": ([keys(true), pauses(steps.len()), keys(false)].concat()) }));
        }
        self.perform(frame, sources.into()).await?;
        if matches!(steps.last(), Some(Pointer::Up(..))) {
            // Or else the next click at this point would count as the second of two.
            self.let_go();
        }
        Ok(())
    }

    pub async fn keys(&self, frame: &Frame, strokes: &[Stroke]) -> Result<()> {
        let actions: Vec<_> =
            strokes.iter().flat_map(Stroke::downs_and_ups).map(|(key, down)| key_action(&key.key, down)).collect();
        self.perform(frame, json!([{ "type": "key", "id": "keys", "actions": actions }])).await
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn named_keys_have_webdrivers_characters() {
        let values =
            ["Enter", "Control", "ArrowDown", "Delete", "F12", "-", "F"].map(crate::drivers::bidi::input::key_value);
        assert_eq!(values, ["\u{e006}", "\u{e009}", "\u{e015}", "\u{e017}", "\u{e03c}", "-", "F"]);
    }
}
