//! Turns log entries into the console's messages.

use serde_json::Value;

use crate::base::json::clip;
use crate::driver::traffic::messages::{Level, MAX_TEXT, Message};
use crate::driver::traffic::recording::Choice;
use crate::drivers::bidi::tracker::{Tracker, text};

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
        let caller = &entry["stackTrace"]["callFrames"][0];
        let (url, line) =
            (caller["url"].as_str().map(|url| clip(url, MAX_TEXT)), caller["lineNumber"].as_u64().map(|line| line + 1));
        let message = Message { id: 0, level, source: source.into(), text: clip(&words, MAX_TEXT), url, line, site };
        let mut traffic = self.memory.traffic();
        if traffic.console_choice != Choice::Stopped {
            traffic.console.add(entry["timestamp"].as_f64().unwrap_or_default(), message);
        }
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
