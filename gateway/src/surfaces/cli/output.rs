//! What a command gives back, and how text is made safe to print.

use cdp_recipes::Result;
use serde_json::{Value, json};

/// A reply's body, and its text for a terminal.
pub type Outcome = (Value, String);

pub fn done(data: Value, text: impl Into<String>) -> Result<Outcome> {
    Ok((json!({ "ok": true, "data": data }), text.into()))
}

/// A page's text must not work the terminal.
pub fn harmless(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|ch: char| ch.is_control() && !"\n\t".contains(ch), "\u{fffd}")
}
