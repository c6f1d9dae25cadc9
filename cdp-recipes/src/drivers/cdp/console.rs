//! Turns console calls, uncaught errors and the browser's own log into messages.

use serde::Deserialize;
use serde_json::Value;

use crate::base::json::{clip, decode};
use crate::driver::traffic::messages::{CallFrame, Level, MAX_TEXT, Message};
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::tracker::Tracker;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    #[serde(alias = "exceptionDetails")]
    entry: Option<Box<Params>>,
    #[serde(rename = "type", alias = "level")]
    kind: String,
    source: Option<String>,
    args: Vec<Value>,
    text: String,
    exception: Option<Value>,
    execution_context_id: Option<i64>,
    network_request_id: Option<String>,
    timestamp: f64,
    url: Option<String>,
    line_number: Option<u64>,
    column_number: Option<u64>,
    stack_trace: Stack,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stack {
    call_frames: Vec<CallFrame>,
}

impl Tracker {
    pub fn on_console(&self, session: &Session, method: &str, params: &str) {
        let Ok(mut event) = decode::<Params>(params) else { return };
        let told_at = event.timestamp;
        let mut event = event.entry.take().map_or(event, |entry| *entry);
        let Some(site) = self.site_of_message(session, &event) else { return };
        let (source, text) = match method {
            "Runtime.consoleAPICalled" if ["endGroup", "clear"].contains(&&*event.kind) => return,
            "Runtime.consoleAPICalled" => ("console".into(), formatted(&event.args)),
            "Runtime.exceptionThrown" => {
                event.kind = "error".into();
                let thrown = event.exception.as_ref().map(described).filter(|_| !event.text.contains(':'));
                ("exception".into(), format!("{} {}", event.text, thrown.unwrap_or_default()))
            }
            _ => (event.source.unwrap_or_default(), event.text),
        };
        let level = match &*event.kind {
            "error" | "assert" => Level::Error,
            "warning" => Level::Warning,
            "info" => Level::Info,
            "debug" | "verbose" => Level::Debug,
            _ => Level::Log,
        };
        let (text, time) = (clip(text.trim_end(), MAX_TEXT), told_at.max(event.timestamp) / 1000.0);
        let message = Message { level, source, text, site, time, ..Message::default() };
        let (line_number, column_number, calls) =
            (event.line_number, event.column_number, event.stack_trace.call_frames);
        let named = event.url.map(|url| CallFrame { url, line_number, column_number, ..CallFrame::default() });
        let is_in_timeline = event.network_request_id.is_some_and(|key| self.state.borrow().outcome.knows(&key));
        self.memory.log(message.placed(named.as_ref(), &calls, event.kind == "trace"), is_in_timeline);
    }

    /// A context that is no frame's own belongs to an extension, or to the page scripts.
    fn site_of_message(&self, session: &Session, event: &Params) -> Option<String> {
        if let Some(id) = event.execution_context_id {
            let is_there = |world: &Option<crate::drivers::cdp::tracker::ExecutionContext>| {
                world.as_ref().is_some_and(|world| world.id == id && world.session == *session)
            };
            let frame = self.slots().iter().find(|(_, slot)| is_there(&slot.main_world))?.0.clone();
            return self.site_of(session, &frame);
        }
        if let Some(key) = &event.network_request_id {
            let traffic = self.memory.traffic();
            if traffic.log.knows(key) {
                return traffic.log.current(key).map(|(request, _)| request.site.clone());
            }
        }
        self.site_of(session, "")
    }
}

/// As a console would print the arguments, with `%s` and its kin filled in.
fn formatted(args: &[Value]) -> String {
    let mut rest = args.iter().map(described);
    let mut text = String::new();
    if let Some(template) = args.first().and_then(|first| first["value"].as_str()) {
        rest.next();
        let mut parts = template.split('%');
        text.extend(parts.next());
        for part in parts {
            match part.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']).then(|| rest.next()).flatten() {
                Some(_) if part.starts_with('c') => text += &part[1..],
                Some(value) => text += &(value + &part[1..]),
                None => text += &format!("%{part}"),
            }
        }
    }
    Some(text).filter(|text| !text.is_empty()).into_iter().chain(rest).collect::<Vec<_>>().join(" ")
}

/// From the preview that comes with an object, so that nothing runs in the page.
fn described(object: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let properties = object["preview"]["properties"]
        .as_array()
        .filter(|_| object["subtype"].is_null() || object["subtype"] == "array");
    let Some(properties) = properties else {
        return plain(["value", "description", "type"].iter().find_map(|key| object.get(key)).unwrap_or(object));
    };
    let is_array = object["subtype"] == "array";
    let shown = properties.iter().map(|property| {
        let value =
            if property["type"] == "string" { property["value"].to_string() } else { plain(&property["value"]) };
        if is_array { value } else { format!("{}: {value}", property["name"]) }
    });
    let shown = shown.chain((object["preview"]["overflow"] == true).then(|| "…".into())).collect::<Vec<_>>().join(", ");
    if is_array { format!("[{shown}]") } else { format!("{{{shown}}}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn placeholders_take_arguments_and_styles_vanish() {
        let args = ["%c%s is 5% of %d%é", "color: red", "tea", "9", "more"].map(|text| json!({ "value": text }));
        assert_eq!(formatted(&args), "tea is 5% of 9%é more");
    }
}
