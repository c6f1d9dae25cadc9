//! A trace for Chrome's Performance panel, cut down to the tab's own granted frames.
//!
//! The browser traces whole processes. Its own process serves every tab, and a page's process may hold other pages.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::driver::events::Frame;
use crate::driver::settings::Sites;
use crate::driver::traits::Trace as Written;
use crate::page::context::Context;
use crate::page::functions::PageFn;

/// Dropping it ends the trace.
pub struct Tracing<'c> {
    cx: &'c Context,
    frames_before: Vec<Frame>,
}

/// As the browser wrote it.
pub struct Raw {
    written: Written,
    /// Those that were within reach as it began or ended. The main one comes first.
    frames: Vec<Frame>,
    sites: Arc<dyn Sites>,
}

pub struct Trace {
    pub json: Vec<u8>,
    pub is_truncated: bool,
}

pub async fn start(cx: &Context) -> Result<Tracing<'_>> {
    cx.step("starting the trace");
    let tracing = Tracing { cx, frames_before: cx.frames_in_reach(None).unwrap_or_default() };
    cx.unless_blocked(cx.capture().start_trace()).await?;
    // A page that did not load has no scripts, and is about to be loaded again.
    let _ = cx.js_do(&cx.main_frame(), PageFn::StampTrace, Value::Null).await;
    Ok(tracing)
}

impl Tracing<'_> {
    pub async fn end(mut self) -> Result<Raw> {
        let cx = self.cx;
        cx.step("reading the trace");
        let frames = [cx.frames_in_reach(None)?, std::mem::take(&mut self.frames_before)].concat();
        let written = cx.unless_blocked(cx.capture().end_trace()).await?;
        Ok(Raw { written, frames, sites: cx.page().sites.clone() })
    }
}

impl Drop for Tracing<'_> {
    fn drop(&mut self) {
        self.cx.capture().discard_trace();
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    #[serde(borrow)]
    trace_events: Vec<&'a RawValue>,
}

fn frame_of(event: &Value) -> Option<&str> {
    let args = &event["args"];
    [args, &args["data"], &args["beginData"]]
        .into_iter()
        .find_map(|part| part["frame"].as_str().filter(|key| !key.is_empty()))
}

fn number(event: &Value, key: &str) -> u64 {
    event[key].as_u64().unwrap_or_default()
}

/// Whose each frame, process and thread of a trace is.
#[derive(Default)]
struct Owners {
    frames: HashSet<String>,
    /// Each with the frames that it told of, and whether they ran scripts.
    processes: HashMap<u64, HashMap<String, bool>>,
    /// A worker may serve another tab. By process and thread.
    workers: HashSet<(u64, u64)>,
    /// The thread of each CPU profile, by process and id.
    profiles: HashMap<(u64, String), u64>,
}

impl Owners {
    fn of(events: impl Iterator<Item = Value>, frames: &[Frame], is_granted: impl Fn(&str) -> bool) -> Self {
        let mut owners = Self { frames: frames.iter().map(|frame| frame.key.clone()).collect(), ..Self::default() };
        let mut strayed = HashSet::new();
        for event in events {
            let (name, data) = (event["name"].as_str().unwrap_or_default(), &event["args"]["data"]);
            let (process, thread) = (number(&event, "pid"), number(&event, "tid"));
            match (name, frame_of(&event)) {
                ("thread_name", _)
                    if event["args"]["name"].as_str().is_some_and(|name| name.ends_with("Worker thread")) =>
                {
                    owners.workers.insert((process, thread));
                }
                ("Profile", _) => owners.profiles.extend([((process, event["id"].to_string()), thread)]),
                (_, Some(frame)) if !name.ends_with("InBrowser") => {
                    let runs = matches!(name, "FunctionCall" | "EvaluateScript" | "v8.evaluateModule");
                    *owners.processes.entry(process).or_default().entry(frame.into()).or_default() |= runs;
                    match data["url"].as_str().filter(|_| name == "CommitLoad") {
                        Some(url) if !url.starts_with("about:") && !is_granted(url) => {
                            strayed.extend([frame.to_owned()])
                        }
                        Some(_) if data["parent"].as_str().is_some_and(|parent| owners.frames.contains(parent)) => {
                            owners.frames.extend(
                                (!strayed.contains(data["parent"].as_str().unwrap_or_default())).then(|| frame.into()),
                            );
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        owners.frames.retain(|frame| !strayed.contains(frame));
        owners.processes.retain(|_, told| told.keys().any(|frame| owners.frames.contains(frame)));
        owners
    }

    fn may_show(&self, event: &Value) -> bool {
        let process = number(event, "pid");
        let Some(told) = self.processes.get(&process) else { return false };
        let profiled =
            self.profiles.get(&(process, event["id"].to_string())).filter(|_| event["name"] == "ProfileChunk");
        if self.workers.contains(&(process, profiled.copied().unwrap_or(number(event, "tid")))) {
            return false;
        }
        match frame_of(event) {
            Some(frame) => self.frames.contains(frame),
            // Nothing tells whose it is, so it may say nothing where a stranger has run.
            None if told.iter().any(|(frame, runs)| *runs && !self.frames.contains(frame)) => {
                event["ph"] == "M" || event["args"].as_object().is_none_or(|args| args.is_empty())
            }
            None => true,
        }
    }
}

fn mask_addresses(value: &mut Value, mask: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) if text.contains("://") => *text = mask(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_addresses(item, mask)),
        Value::Object(fields) => {
            // A response's headers may hold anything.
            fields.shift_remove("headers");
            fields.values_mut().for_each(|field| mask_addresses(field, mask));
        }
        _ => {}
    }
}

impl Raw {
    /// It takes long, and is for a thread that may block.
    pub fn own_part(self, mask: impl Fn(&str) -> String) -> Result<Trace> {
        let broken = |cause| Code::CaptureFailed.error(format!("The browser's trace cannot be read: {cause}."));
        let text = String::from_utf8_lossy(&self.written.json);
        let File { trace_events } = serde_json::from_str(&text).map_err(broken)?;
        let events = || trace_events.iter().filter_map(|event| serde_json::from_str::<Value>(event.get()).ok());
        let owners = Owners::of(events(), &self.frames, |url| self.sites.check(url).is_ok());
        let mut masked = HashMap::new();
        let mut mask = |url: &str| masked.entry(url.to_owned()).or_insert_with(|| mask(url)).clone();
        let (mut json, mut first) = (String::new(), None);
        for mut event in events().filter(|event| owners.may_show(event)) {
            if frame_of(&event) == Some(&self.frames[0].key)
                && first.as_ref().is_none_or(|first| number(&event, "ts") < number(first, "ts"))
            {
                first = Some(event.clone());
            }
            mask_addresses(&mut event, &mut mask);
            json += &format!(",\n{event}");
        }
        let strayed = || Code::CaptureFailed.error("The tab was on a site that is not granted during the trace.");
        let first = first.ok_or_else(strayed)?;
        // The panel finds the page by this event, which must come first. An extension is not given the browser's own.
        let main = json!({
            "frame": self.frames[0].key, "url": mask(&self.frames[0].url), "name": "", "processId": first["pid"],
            "isOutermostMainFrame": true, "isInPrimaryMainFrame": true,
        });
        let started = json!({
            "name": "TracingStartedInBrowser", "cat": "disabled-by-default-devtools.timeline", "ph": "I", "s": "t",
            "pid": 0, "tid": 0, "ts": first["ts"], "args": { "data": { "persistentIds": true, "frames": [main] } },
        });
        json.insert_str(0, &format!("{{\"traceEvents\":[\n{started}"));
        json += "]}\n";
        let json = self.sites.known_secrets(None).mask_bytes(json.as_bytes()).into_owned();
        Ok(Trace { json, is_truncated: self.written.is_truncated })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(events: &[Value]) -> Vec<&str> {
        let main = Frame { key: "main".into(), ..Frame::default() };
        let owners = Owners::of(events.iter().cloned(), &[main], |url| url.contains("granted"));
        events.iter().filter(|event| owners.may_show(event)).map(|event| event["name"].as_str().unwrap()).collect()
    }

    fn event(pid: u64, name: &str, data: Value) -> Value {
        json!({ "pid": pid, "tid": 1, "name": name, "args": if data.is_null() { json!({}) } else { json!({ "data": data }) } })
    }

    #[test]
    fn what_names_no_frame_goes_once_a_stranger_has_run_in_the_process() {
        let mut events = vec![
            event(1, "FrameCommittedInBrowser", json!({ "frame": "main" })),
            event(1, "Navigation", json!({ "url": "https://other.example" })),
            event(2, "Layout", json!({ "frame": "main" })),
            event(2, "CommitLoad", json!({ "frame": "child", "parent": "main", "url": "https://granted.example" })),
            event(2, "Paint", json!({ "frame": "an image's own" })),
            event(2, "ProfileChunk", json!({ "nodes": [] })),
            event(2, "RunTask", Value::Null),
        ];
        assert_eq!(shown(&events), ["Layout", "CommitLoad", "ProfileChunk", "RunTask"]);
        events.push(event(
            2,
            "CommitLoad",
            json!({ "frame": "child", "parent": "main", "url": "https://other.example" }),
        ));
        events.push(event(2, "EvaluateScript", json!({ "frame": "child" })));
        assert_eq!(shown(&events), ["Layout", "RunTask"]);
    }
}
