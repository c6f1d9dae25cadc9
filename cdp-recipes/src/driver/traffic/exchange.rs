//! One request and its answer, in terms that name no protocol.

use std::sync::Arc;

use serde::Deserialize;

use crate::base::headers::Headers;
use crate::driver::traffic::spool::{Kept, MAX_BODY_BYTES, Stored, TOO_LARGE};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    pub url: String,
    /// As the page gave them, without those that the browser adds.
    pub headers: Headers,
    /// In lower case: document, fetch, xhr, image, websocket and so on.
    pub kind: String,
    /// The address whose grant it takes.
    pub site: String,
    pub frame: String,
    pub starts_page: bool,
    pub by_service_worker: bool,
    /// Seconds on the browser's steady clock, like every `at` here.
    pub at: f64,
    /// Seconds since 1970.
    pub wall_time: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub status: u16,
    pub status_text: String,
    pub headers: Headers,
    pub mime: String,
    pub protocol: String,
    pub address: Option<String>,
    pub timing: Option<Timing>,
    pub cached: bool,
    /// The headers as they really went and came are told apart from it.
    pub went_over_wire: bool,
    pub bytes: u64,
    pub at: f64,
}

/// Milliseconds after `request_time`; negative where a step did not happen.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Timing {
    pub request_time: f64,
    pub dns_start: f64,
    pub dns_end: f64,
    pub connect_start: f64,
    pub connect_end: f64,
    pub ssl_start: f64,
    pub ssl_end: f64,
    pub send_start: f64,
    pub send_end: f64,
    pub receive_headers_end: f64,
}

#[derive(Clone, Debug, Default)]
pub struct End {
    pub at: Option<f64>,
    /// As transferred, headers included.
    pub bytes: u64,
    pub error: Option<String>,
}

/// Of a WebSocket or an event stream.
#[derive(Clone, Debug)]
pub struct Message {
    pub sent: bool,
    pub binary: bool,
    pub event: Option<String>,
    pub data: Kept,
    pub at: f64,
}

/// In parts where it was taken while it streamed.
#[derive(Clone, Debug, Default)]
pub struct Body {
    parts: Vec<Stored>,
    len: usize,
    missing: Option<&'static str>,
}

/// A body as far as there is one, and why there is no more.
#[derive(Default)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub missing: Option<&'static str>,
}

impl Body {
    const MAX_PARTS: usize = 50_000;

    pub fn add(&mut self, part: Kept) {
        match part {
            _ if self.missing.is_some() => {}
            Ok(part) if self.len + part.len > MAX_BODY_BYTES => self.missing = Some(TOO_LARGE),
            Ok(_) if self.parts.len() == Self::MAX_PARTS => self.missing = Some("it came in over 50,000 parts"),
            Ok(part) => {
                self.len += part.len;
                self.parts.push(part);
            }
            Err(why) => self.missing = Some(why),
        }
    }

    pub fn is_untouched(&self) -> bool {
        self.parts.is_empty() && self.missing.is_none()
    }

    pub fn is_closed(&self) -> bool {
        self.missing.is_some()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn read(&self) -> Content {
        match self.parts.iter().map(Stored::read).collect::<Result<Vec<_>, _>>() {
            Ok(parts) => Content { bytes: parts.concat(), missing: self.missing },
            Err(why) => Content { bytes: Vec::new(), missing: Some(why) },
        }
    }
}

/// One hop of a request, put together. It shares its parts with the log, and is read without holding that.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub id: u64,
    pub page: Option<u64>,
    pub request: Arc<Request>,
    pub request_headers: Headers,
    pub request_body: Body,
    pub answer: Option<Arc<Answer>>,
    pub status: Option<u16>,
    pub answer_headers: Headers,
    pub cached: bool,
    pub redirects: bool,
    pub end: Option<End>,
    pub body: Body,
    pub messages: Vec<Message>,
    pub dropped_messages: u64,
}

impl Exchange {
    pub fn mime(&self) -> &str {
        self.answer_headers.get("content-type").or(self.answer.as_ref().map(|answer| &*answer.mime)).unwrap_or_default()
    }

    pub fn request_mime(&self) -> &str {
        self.request_headers.get("content-type").unwrap_or_default()
    }

    pub fn error(&self) -> Option<&str> {
        self.end.as_ref()?.error.as_deref()
    }

    pub fn ms(&self) -> Option<f64> {
        Some(((self.end.as_ref()?.at? - self.request.at) * 1000.0).max(0.0))
    }

    pub fn has_body(&self) -> bool {
        let is_bare = matches!(self.status, Some(101 | 204 | 205)) || self.request.method == "HEAD";
        !(self.redirects || is_bare || self.request.kind == "preflight")
    }

    /// The answer's body. A missing one is explained, and never fetched again.
    pub fn content(&self) -> Content {
        let missing = |why| Content { bytes: Vec::new(), missing: Some(why) };
        match &self.end {
            _ if !self.has_body() => Content::default(),
            _ if !self.body.is_untouched() => self.body.read(),
            _ if self.request.kind == "eventsource" => self.event_stream(),
            None => missing("it has not finished"),
            Some(End { at: None, .. }) => missing("it had not finished when its page left or the recording paused"),
            Some(End { error: Some(_), .. }) => missing("the request failed or was cancelled"),
            Some(_) => missing("the browser has not handed it over"),
        }
    }

    fn event_stream(&self) -> Content {
        let mut content = Content::default();
        for message in &self.messages {
            match message.data.clone().and_then(|data| data.read()) {
                Ok(_) if content.bytes.len() > MAX_BODY_BYTES => content.missing = Some(TOO_LARGE),
                Ok(data) => {
                    let name = message.event.as_ref().map(|name| format!("event: {name}\n")).unwrap_or_default();
                    let data = String::from_utf8_lossy(&data).replace('\n', "\ndata: ");
                    content.bytes.extend(format!("{name}data: {data}\n\n").bytes());
                }
                Err(why) => content.missing = Some(why),
            }
        }
        content
    }
}
