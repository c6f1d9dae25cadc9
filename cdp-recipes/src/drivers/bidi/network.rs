//! Turns network events into what settling waits for, and into the recording's neutral events.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::base::clock::now;
use crate::base::error::Result;
use crate::base::headers::Headers;
use crate::base::json::{clip, text};
use crate::driver::state::{REPLY_BODY, REQUEST, TabState};
use crate::driver::traffic::exchange::{Answer, End, Request, Timing};
use crate::driver::traffic::log::Event;
use crate::driver::traffic::spool::{Kept, MAX_BODY_BYTES};
use crate::drivers::bidi::tracker::Tracker;

const MAX_URL: usize = 16 << 10;
const MAX_HEADERS: usize = 300;
const MAX_REDIRECTING: usize = 200;

pub fn bytes_of(value: &Value) -> Vec<u8> {
    let written = text(&value["value"]);
    if value["type"] == "base64" { BASE64_STANDARD.decode(written).unwrap_or_default() } else { written.into() }
}

pub fn headers_of(wire: &Value) -> Headers {
    let pair = |header: &Value| {
        (text(&header["name"]).to_owned(), String::from_utf8_lossy(&bytes_of(&header["value"])).into_owned())
    };
    wire.as_array().into_iter().flatten().take(MAX_HEADERS).map(pair).collect()
}

fn seconds(ms: &Value) -> f64 {
    ms.as_f64().unwrap_or_default() / 1000.0
}

/// In Chrome's words, which the filters take.
fn kind_of(event: &Value) -> &str {
    let request = &event["request"];
    match (text(&request["destination"]), text(&request["initiatorType"])) {
        _ if !event["navigation"].is_null() => "document",
        ("document" | "iframe" | "frame", _) => "document",
        ("style", _) => "stylesheet",
        ("worker", _) => "script",
        ("audio" | "video" | "track", _) => "media",
        (kind @ ("script" | "image" | "font" | "manifest"), _) => kind,
        (_, "xmlhttprequest") => "xhr",
        (_, "fetch") => "fetch",
        (_, "beacon" | "ping") => "ping",
        _ if event["initiator"]["type"] == "preflight" => "preflight",
        _ => "other",
    }
}

fn answer_of(event: &Value) -> Answer {
    let (response, times) = (&event["response"], &event["request"]["timings"]);
    let start = times["requestTime"].as_f64().unwrap_or_default();
    let after = |step: &str| times[step].as_f64().filter(|at| *at >= start).map_or(-1.0, |at| at - start);
    let timing = Timing {
        request_time: start / 1000.0,
        dns_start: after("dnsStart"),
        dns_end: after("dnsEnd"),
        connect_start: after("connectStart"),
        connect_end: after("connectEnd"),
        ssl_start: after("tlsStart"),
        ssl_end: after("tlsEnd"),
        send_start: after("requestStart"),
        send_end: after("requestStart"),
        receive_headers_end: after("responseStart"),
    };
    Answer {
        status: response["status"].as_u64().unwrap_or_default() as u16,
        status_text: text(&response["statusText"]).into(),
        headers: headers_of(&response["headers"]),
        mime: text(&response["mimeType"]).into(),
        protocol: text(&response["protocol"]).into(),
        address: None,
        timing: (timing.send_start >= 0.0).then_some(timing),
        cached: response["fromCache"] == true,
        went_over_wire: true,
        bytes: response["bytesReceived"].as_u64().unwrap_or_default(),
        at: seconds(&event["timestamp"]),
    }
}

impl Tracker {
    pub fn is_recording(&self) -> bool {
        self.memory.traffic().is_wanted(self.settings.record)
    }

    pub fn site_of(&self, frame: &str) -> Option<String> {
        let state = self.state.borrow();
        state.site_of(&*self.sites, state.frame(frame)?)
    }

    pub async fn apply_recording(&self) -> Result<()> {
        let is_collecting = self.recording.lock().unwrap().collector.is_some();
        if self.is_recording() && !is_collecting {
            let wanted = json!({ "dataTypes": ["request", "response"], "maxEncodedDataSize": MAX_BODY_BYTES, "contexts": [self.context] });
            let added = self.bidi.send("network.addDataCollector", wanted).await?;
            self.recording.lock().unwrap().collector = Some(added);
            self.memory.traffic().log.resume(now());
        } else if !self.is_recording() && is_collecting {
            self.stop_collecting();
            self.memory.traffic().log.pause(now());
        }
        Ok(())
    }

    pub fn stop_collecting(&self) {
        let collector = self.recording.lock().unwrap().collector.take();
        drop(collector.map(|collector| self.bidi.send("network.removeDataCollector", collector)));
    }

    pub async fn collect_bodies(&self) {
        let mut asked = self.recording.lock().unwrap().bodies_asked.subscribe();
        let _ = asked.wait_for(|count| *count == 0).await;
    }

    pub fn note_load(&self, name: &str, event: &Value) {
        if let Some(page) = self.memory.traffic().log.current_page() {
            let time = if name == "load" { &mut page.loaded_at } else { &mut page.content_loaded_at };
            time.get_or_insert(seconds(&event["timestamp"]));
        }
    }

    pub fn on_network(&self, step: &str, event: &Value) {
        let (key, url) = (text(&event["request"]["request"]), text(&event["request"]["url"]));
        // `js/page/marks.js` reads the page's icon. That is no part of what the page did.
        if self.steer_own(step, event) || url.ends_with("#abb-mark") || url.starts_with("data:") {
            return;
        }
        if let Some(navigation) = event["navigation"].as_str().filter(|_| event["context"] == self.context) {
            self.known.lock().unwrap().requested = navigation.into();
        }
        self.state.send_modify(|state| self.note_outcome(state, step, event));
        self.state.send_modify(|state| match step {
            "beforeRequestSent" if matches!(kind_of(event), "fetch" | "xhr" | "script" | "stylesheet") => {
                state.begin_work(key.into(), REQUEST)
            }
            "responseStarted" if event["context"] == self.context && event["navigation"].is_string() => {
                state.status = Some((text(&event["navigation"]).into(), answer_of(event).status));
            }
            "responseStarted" => state.answer_work(key, REPLY_BODY),
            "responseCompleted" | "fetchError" => state.end_work(key),
            _ => {}
        });
        if self.is_recording() {
            self.record(key, step, event);
        }
    }

    fn note_outcome(&self, state: &mut TabState, step: &str, event: &Value) {
        let [key, method, url] = ["request", "method", "url"].map(|name| text(&event["request"][name]));
        match (step, kind_of(event), text(&event["errorText"])) {
            ("beforeRequestSent", kind @ ("fetch" | "xhr" | "document"), _) => {
                state.note_request(&*self.sites, text(&event["context"]), kind == "document", [key, method, url]);
            }
            ("responseStarted" | "authRequired", ..) => state.end_request(key, Ok(answer_of(event).status)),
            ("fetchError", _, error) if !error.contains("ABORT") => state.end_request(key, Err(error)),
            _ => {}
        }
    }

    fn record(&self, key: &str, step: &str, event: &Value) {
        let log = |event| self.memory.traffic().log.apply(key, event);
        let answer = answer_of(event);
        let redirects = matches!(answer.status, 301..=303 | 307 | 308) && answer.headers.get("location").is_some();
        let end =
            End { at: Some(answer.at), bytes: answer.bytes, error: event["errorText"].as_str().map(str::to_owned) };
        match step {
            "beforeRequestSent" => self.on_sent(key, event),
            "responseStarted" => {
                if !answer.cached {
                    log(Event::WireRequest(headers_of(&event["request"]["headers"])));
                }
                if !redirects {
                    return log(Event::Answered(answer));
                }
                let redirects = &mut self.recording.lock().unwrap().redirects;
                if redirects.len() >= MAX_REDIRECTING {
                    redirects.clear();
                }
                redirects.insert(key.into(), answer);
            }
            "responseCompleted" if !redirects => {
                log(Event::Ended(end));
                self.ask_for_body(key, "response", Event::BodyPart);
            }
            "fetchError" => log(Event::Ended(end)),
            _ => {}
        }
    }

    fn on_sent(&self, key: &str, event: &Value) {
        let (wire, frame, kind) = (&event["request"], text(&event["context"]), kind_of(event));
        let url = text(&wire["url"]).split('#').next().unwrap_or_default();
        let site = if kind == "document" {
            let state = self.state.borrow();
            state.site_of_document(
                &*self.sites,
                frame,
                state.frame(frame).and_then(|frame| frame.parent.as_deref()),
                url,
            )
        } else {
            self.site_of(frame)
        };
        // A document may come back by a redirect, as after a sign-in, so its place is kept.
        if site.is_none() && kind != "document" && !self.memory.traffic().log.knows(key) {
            return;
        }
        let at = seconds(&wire["timings"]["requestTime"]).max(seconds(&event["timestamp"]) - 1.0);
        let request = site.map(|site| Request {
            method: text(&wire["method"]).into(),
            url: clip(url, MAX_URL),
            headers: headers_of(&wire["headers"]),
            kind: kind.into(),
            by_service_worker: false,
            starts_page: kind == "document" && frame == self.context,
            frame: frame.into(),
            wall_time: at,
            site,
            at,
        });
        let redirected_by = self.recording.lock().unwrap().redirects.remove(key);
        self.memory.traffic().log.apply(key, Event::Sent { request, redirected_by });
        if wire["bodySize"].as_u64() > Some(0) {
            self.ask_for_body(key, "request", Event::RequestBody);
        }
    }

    fn ask_for_body(&self, key: &str, which: &str, event: fn(Kept) -> Event) {
        let (collector, asked) = {
            let recording = self.recording.lock().unwrap();
            (recording.collector.clone(), recording.bodies_asked.clone())
        };
        let Some(mut wanted) = collector else { return };
        (wanted["request"], wanted["dataType"], wanted["disown"]) = (key.into(), which.into(), true.into());
        if self.memory.traffic().log.current(key).is_none() {
            return drop(self.bidi.send("network.disownData", wanted));
        }
        asked.send_modify(|count| *count += 1);
        let (memory, key) = (self.memory.clone(), key.to_owned());
        self.bidi.send_then("network.getData", wanted, move |reply| {
            let bytes = reply
                .map(|data| bytes_of(&data["bytes"]))
                .map_err(|_| "Firefox did not keep it, as for one from its cache or over 10 MiB");
            memory.traffic().keep(&key, bytes, event);
            asked.send_modify(|count| *count -= 1);
        });
    }
}
