//! Turns the Network domain's events into the recording's neutral ones.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::headers::Headers;
use crate::base::json::{clip, decode};
use crate::driver::traffic::exchange::{Answer, End, Message, Request, Timing};
use crate::driver::traffic::log::Event;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::tracker::Tracker;

const MAX_URL: usize = 16 << 10;
const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_SOCKETS_OPENING: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    request_id: String,
    frame_id: String,
    #[serde(rename = "type")]
    kind: String,
    url: String,
    request: WireRequest,
    response: WireResponse,
    redirect_response: Option<WireResponse>,
    redirect_has_extra_info: bool,
    has_extra_info: bool,
    headers: Map<String, Value>,
    status_code: u16,
    timestamp: f64,
    wall_time: f64,
    encoded_data_length: f64,
    error_text: String,
    error_message: String,
    blocked_reason: Option<String>,
    cors_error_status: Value,
    event_name: String,
    data: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireRequest {
    pub url: String,
    pub url_fragment: String,
    pub method: String,
    pub headers: Map<String, Value>,
    has_post_data: bool,
    pub post_data_entries: Vec<PostEntry>,
}

#[derive(Deserialize)]
pub struct PostEntry {
    pub bytes: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireResponse {
    status: u16,
    status_text: String,
    headers: Map<String, Value>,
    request_headers: Map<String, Value>,
    mime_type: String,
    protocol: String,
    #[serde(rename = "remoteIPAddress")]
    remote_ip_address: String,
    timing: Option<Timing>,
    from_disk_cache: bool,
    from_prefetch_cache: bool,
    from_service_worker: bool,
    encoded_data_length: f64,
    opcode: f64,
    payload_data: String,
}

/// The browser joins a repeated header's values with line breaks.
pub fn headers_of(wire: &Map<String, Value>) -> Headers {
    let pairs = wire
        .iter()
        .flat_map(|(name, values)| values.as_str().unwrap_or_default().split('\n').map(move |value| (&**name, value)));
    let mut bytes = 0;
    pairs
        .take_while(|(name, value)| {
            bytes += name.len() + value.len();
            bytes <= MAX_HEADER_BYTES
        })
        .collect()
}

impl WireResponse {
    fn answer(self, at: f64, claims_wire: bool) -> Answer {
        Answer {
            status: self.status,
            status_text: self.status_text,
            headers: headers_of(&self.headers),
            mime: self.mime_type,
            protocol: self.protocol,
            address: Some(self.remote_ip_address).filter(|address| !address.is_empty()),
            timing: self.timing,
            cached: self.from_disk_cache || self.from_prefetch_cache,
            went_over_wire: claims_wire && !self.from_service_worker,
            bytes: self.encoded_data_length as u64,
            at,
        }
    }
}

impl Tracker {
    pub fn log(&self, key: &str, event: Event) {
        self.memory.traffic().log.apply(key, event);
    }

    pub fn record(&self, session: &Session, method: &str, params: &str) {
        if (method == "Network.dataReceived" && !params.contains(r#""data":"#)) || !self.is_recording() {
            return;
        }
        let Ok(mut event) = decode::<Params>(params) else { return };
        let (key, at) = (&*std::mem::take(&mut event.request_id), event.timestamp);
        let ended =
            |error: Option<String>| Event::Ended(End { at: Some(at), bytes: event.encoded_data_length as u64, error });
        match method.strip_prefix("Network.").unwrap_or(method) {
            "requestWillBeSent" => self.on_sent(session, key, event),
            "requestWillBeSentExtraInfo" => self.log(key, Event::WireRequest(headers_of(&event.headers))),
            "responseReceivedExtraInfo" => {
                self.log(key, Event::WireAnswer(event.status_code, headers_of(&event.headers)))
            }
            "requestServedFromCache" => self.log(key, Event::FromCache),
            "responseReceived" => {
                if event.kind != "EventSource"
                    && ["event-stream", "ndjson", "stream+json"]
                        .iter()
                        .any(|kind| event.response.mime_type.contains(kind))
                {
                    self.stream_body(session, key);
                }
                self.log(key, Event::Answered(event.response.answer(at, event.has_extra_info)));
            }
            "dataReceived" => self.keep_part(key, BASE64_STANDARD.decode(event.data.unwrap_or_default()).ok()),
            "loadingFinished" => {
                self.log(key, ended(None));
                self.body_is_ready(session, key);
            }
            "loadingFailed" => {
                let cause = event.cors_error_status["corsError"].as_str().or(event.blocked_reason.as_deref());
                let error =
                    format!("{} {}", event.error_text, cause.map(|cause| format!("({cause})")).unwrap_or_default());
                self.log(key, ended(Some(error.trim().to_owned())));
            }
            "eventSourceMessageReceived" => {
                let name = Some(clip(&event.event_name, 100)).filter(|name| name != "message");
                self.on_message(key, event.data.unwrap_or_default().as_bytes(), |data| Message {
                    sent: false,
                    binary: false,
                    event: name,
                    data,
                    at,
                });
            }
            "webSocketFrameSent" | "webSocketFrameReceived" => {
                let (sent, binary) = (method.ends_with("Sent"), event.response.opcode != 1.0);
                let payload = event.response.payload_data;
                let bytes =
                    if binary { BASE64_STANDARD.decode(payload).unwrap_or_default() } else { payload.into_bytes() };
                self.on_message(key, &bytes, |data| Message { sent, binary, event: None, data, at });
            }
            "webSocketCreated" => {
                let mut opening = self.opening_sockets.lock().unwrap();
                opening.truncate(MAX_SOCKETS_OPENING);
                opening.push_front((key.to_owned(), clip(&event.url, MAX_URL)));
            }
            "webSocketWillSendHandshakeRequest" => self.on_socket(session, key, &event),
            "webSocketHandshakeResponseReceived" => {
                self.log(key, Event::WireRequest(headers_of(&event.response.request_headers)));
                let answer = Answer { protocol: "http/1.1".into(), ..event.response.answer(at, true) };
                self.log(key, Event::Answered(answer));
            }
            "webSocketFrameError" => {
                self.on_socket(session, key, &event);
                self.log(key, ended(Some(clip(&event.error_message, 300))));
            }
            "webSocketClosed" => self.log(key, ended(None)),
            "Page.domContentEventFired" | "Page.loadEventFired"
                if *session == self.top && self.site_of_main().is_some() =>
            {
                if let Some(page) = self.memory.traffic().log.current_page() {
                    let time =
                        if method == "Page.loadEventFired" { &mut page.loaded_at } else { &mut page.content_loaded_at };
                    time.get_or_insert(at);
                }
            }
            _ => {}
        }
    }

    fn site_of_main(&self) -> Option<String> {
        let main = self.state.borrow().main().key.clone();
        self.site_of(&self.top, &main)
    }

    fn on_sent(&self, session: &Session, key: &str, event: Params) {
        let Params { request: wire, frame_id: frame, kind, timestamp: at, .. } = event;
        if wire.url.starts_with("data:") {
            return;
        }
        let is_document = kind == "Document";
        let site = if is_document { self.site_of_document(&frame, &wire.url) } else { self.site_of(session, &frame) };
        // A document may come back by a redirect, as after a sign-in, so its place is kept.
        if site.is_none() && !is_document && !self.memory.traffic().log.knows(key) {
            return;
        }
        let starts_page = is_document && self.state.borrow().main().key == frame;
        let request = site.map(|site| Request {
            method: wire.method,
            url: clip(&wire.url, MAX_URL),
            headers: headers_of(&wire.headers),
            kind: if kind.is_empty() { "other".into() } else { kind.to_lowercase() },
            wall_time: event.wall_time,
            site,
            frame,
            starts_page,
            by_service_worker: self.service_worker_site(session).is_some(),
            at,
        });
        let has_body = wire.has_post_data && request.is_some();
        let redirected_by = event.redirect_response.map(|response| response.answer(at, event.redirect_has_extra_info));
        self.log(key, Event::Sent { request, redirected_by });
        if has_body {
            let parts = wire.post_data_entries.iter().map(|entry| BASE64_STANDARD.decode(entry.bytes.as_ref()?).ok());
            let inline = parts.collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty());
            self.keep_request_body(session, key, inline.map(|parts| parts.concat()));
        }
    }

    /// The browser names no frame for a WebSocket, but its handshake has the frame's origin.
    fn on_socket(&self, session: &Session, key: &str, event: &Params) {
        let url = {
            let mut opening = self.opening_sockets.lock().unwrap();
            opening.iter().position(|(of, _)| of == key).and_then(|at| opening.remove(at))
        };
        let headers = headers_of(&event.request.headers);
        let by_origin = || {
            let origin = headers.get("origin")?;
            let frame =
                self.state.borrow().frames.iter().find(|frame| frame.origin.as_deref() == Some(origin))?.key.clone();
            self.site_of(session, &frame)
        };
        let Some(((_, url), site)) = url.zip(by_origin().or_else(|| self.site_of(session, ""))) else { return };
        let wall_time = if event.wall_time > 0.0 { event.wall_time } else { crate::base::clock::now() };
        let request = Request {
            method: "GET".into(),
            kind: "websocket".into(),
            url,
            headers,
            site,
            at: event.timestamp,
            wall_time,
            ..Request::default()
        };
        self.log(key, Event::Sent { request: Some(request), redirected_by: None });
    }

    fn on_message(
        &self,
        key: &str,
        bytes: &[u8],
        message: impl FnOnce(crate::driver::traffic::spool::Kept) -> Message,
    ) {
        let mut traffic = self.memory.traffic();
        if traffic.log.current(key).is_some() {
            let message = message(traffic.spool.keep(bytes));
            traffic.log.apply(key, Event::Message(message));
        }
    }
}
