//! Turns log entries into the console's messages.

use serde::Deserialize;
use serde_json::Value;

use crate::base::json::{clip, text};
use crate::driver::traffic::messages::{CallFrame, Level, MAX_TEXT, Message};
use crate::drivers::bidi::tracker::Tracker;

impl Tracker {
    pub fn on_console(&self, entry: &Value) {
        let Some(site) = self.site_of(text(&entry["source"]["context"])) else { return };
        let (source, words) = match entry["args"].as_array() {
            Some(args) => ("console", args.iter().map(|arg| described(arg, false)).collect::<Vec<_>>().join(" ")),
            None => ("exception", format!("Uncaught {}", text(&entry["text"]))),
        };
        let level = match text(&entry["level"]) {
            "error" => Level::Error,
            "warn" => Level::Warning,
            "debug" => Level::Debug,
            _ if entry["method"] == "info" => Level::Info,
            _ => Level::Log,
        };
        let calls = Vec::<CallFrame>::deserialize(&entry["stackTrace"]["callFrames"]).unwrap_or_default();
        let (text, time) = (clip(&words, MAX_TEXT), entry["timestamp"].as_f64().unwrap_or_default() / 1000.0);
        let message = Message { level, source: source.into(), text, site, time, ..Message::default() };
        self.memory.log(message.placed(None, &calls, entry["method"] == "trace"), false);
    }
}

fn described(remote: &Value, is_inside: bool) -> String {
    let list = |items: &[Value], item: fn(&Value) -> String| items.iter().map(item).collect::<Vec<_>>().join(", ");
    match (text(&remote["type"]), &remote["value"]) {
        ("string", quoted) if is_inside => quoted.to_string(),
        (_, Value::String(words)) => words.clone(),
        ("array" | "set", Value::Array(items)) => format!("[{}]", list(items, |item| described(item, true))),
        ("object", Value::Array(pairs)) => {
            format!("{{{}}}", list(pairs, |pair| format!("{}: {}", pair[0], described(&pair[1], true))))
        }
        (_, plain @ (Value::Number(_) | Value::Bool(_))) => plain.to_string(),
        (kind, _) => kind.to_owned(),
    }
}
