//! Words an action for its tab's timeline. Like the audit log, that never holds what was typed.

use cdp_recipes::Result;
use serde_json::Value;

/// The fields that say what it was aimed at.
const TARGET: &[&str] = &["ref", "role", "name", "text", "selector", "device"];

/// Its name and its target.
pub fn intent(name: &str, request: &Value) -> String {
    let named = TARGET.iter().filter_map(|field| request.get(field));
    named.fold(name.to_owned(), |words, value| format!("{words} {value}"))
}

pub fn with_outcome(intent: &str, outcome: &Result<Value>) -> String {
    match outcome.as_ref().map(|data| &data["clicked"]["text"]) {
        Ok(label) if label.as_str().is_some_and(|text| !intent.contains(text)) => format!("{intent} ({label})"),
        Ok(_) => intent.into(),
        Err(error) => format!("{intent} failed: {}", error.name()),
    }
}
