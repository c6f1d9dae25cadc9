//! The recording as HAR 1.2.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::base::clock::iso_time;
use crate::base::error::{Code, Result};
use crate::base::headers::Headers;
use crate::driver::traffic::exchange::{Content, Exchange};
use crate::driver::traffic::log::PageLoad;
use crate::page::context::Context;
use crate::page::memory::TrafficView;
use crate::recipes::traffic::network::{Filter, Gap, collect_bodies, gaps_since};
use crate::recipes::traffic::redact::{Redactor, header_redactor};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Har {
    #[serde(flatten)]
    filter: Filter,
    /// false shows secrets, and needs the cookie permission
    pub redact: Option<bool>,
}

/// A recording that is ready to be written, without the tab.
pub struct Archive {
    exchanges: Vec<Exchange>,
    pages: BTreeMap<u64, PageLoad>,
    redactor: Redactor,
    gaps: Vec<Gap>,
    dropped: u64,
}

pub async fn har(cx: &Context, request: Har) -> Result<Archive> {
    collect_bodies(cx).await;
    if !cx.requests().is_recording() && cx.page().traffic().granted_exchanges().is_empty() {
        return Err(Code::RequestNotFound
            .error("This tab is not being recorded.")
            .with_hint("Start with `network` op:start, then load the page again."));
    }
    archive(cx.page().traffic(), &request)
}

pub fn archive(view: TrafficView, request: &Har) -> Result<Archive> {
    let all = view.granted_exchanges();
    let redactor = header_redactor(view, request.redact != Some(false), &all)?;
    let exchanges = request.filter.apply(&all, &redactor)?;
    let (mut pages, dropped) = {
        let traffic = view.retained.traffic();
        (traffic.log.pages.clone(), traffic.log.dropped)
    };
    let used: BTreeSet<_> = exchanges.iter().filter_map(|exchange| exchange.page).collect();
    pages.retain(|id, page| used.contains(id) && view.sites.check(&page.request.site).is_ok());
    Ok(Archive { exchanges, pages, redactor, gaps: gaps_since(view, 0), dropped })
}

impl Archive {
    pub fn entries(&self) -> usize {
        self.exchanges.len()
    }

    /// Holds one entry in memory at a time. It blocks, as it reads the bodies from disk.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let pages: Vec<_> = self.pages.iter().map(|(id, page)| self.page(*id, page)).collect();
        let creator = json!({ "name": "agent-browser-bridge", "version": env!("CARGO_PKG_VERSION") });
        let (pages, gaps, dropped) = (json!(pages), json!(self.gaps), self.dropped);
        write!(
            out,
            r#"{{"log":{{"version":"1.2","creator":{creator},"_gaps":{gaps},"_dropped":{dropped},"pages":{pages},"entries":["#
        )?;
        for (nth, exchange) in self.exchanges.iter().enumerate() {
            out.write_all(if nth == 0 { b"\n" } else { b",\n" })?;
            serde_json::to_writer(&mut *out, &self.entry(exchange))?;
        }
        out.write_all(b"\n]}}\n")
    }

    fn page(&self, id: u64, page: &PageLoad) -> Value {
        let after = |at: Option<f64>| at.map_or(-1.0, |at| rounded((at - page.request.at).max(0.0) * 1000.0));
        json!({
            "id": format!("page_{id}"),
            "title": self.redactor.url(&page.request.url),
            "startedDateTime": iso_time(page.request.wall_time),
            "pageTimings": { "onContentLoad": after(page.content_loaded_at), "onLoad": after(page.loaded_at) },
        })
    }

    fn entry(&self, exchange: &Exchange) -> Value {
        let timings = Timings::of(exchange);
        let mut entry = json!({
            "pageref": exchange.page.filter(|id| self.pages.contains_key(id)).map(|id| format!("page_{id}")),
            "startedDateTime": iso_time(exchange.request.wall_time),
            "time": timings.total(),
            "request": self.request(exchange),
            "response": self.response(exchange),
            "cache": {},
            "timings": timings,
            "serverIPAddress": exchange.answer.as_ref().and_then(|answer| Some(answer.address.as_ref()?.trim_matches(['[', ']']))),
            "_id": exchange.id,
            "_resourceType": exchange.request.kind,
            "_fromCache": exchange.cached.then_some("disk"),
            "_byServiceWorker": exchange.request.by_service_worker.then_some(true),
        });
        if exchange.request.kind == "websocket" {
            entry["_webSocketMessages"] = self.socket_messages(exchange);
        }
        without_nulls(entry)
    }

    fn request(&self, exchange: &Exchange) -> Value {
        let url = self.redactor.url(&exchange.request.url);
        let headers = self.redactor.headers(&exchange.request.url, &exchange.request_headers);
        let query: Vec<_> =
            Url::parse(&url).iter().flat_map(Url::query_pairs).map(|(name, value)| pair(&name, &value)).collect();
        let cookies = headers.all("cookie").flat_map(|list| list.split(';')).map(|cookie| {
            let (name, value) = cookie.trim().split_once('=').unwrap_or(("", cookie));
            pair(name, value)
        });
        let posted = (!exchange.request_body.is_untouched()).then(|| {
            let mut posted = self.content(exchange.request_mime(), exchange.request_body.read(), "_encoding");
            posted["size"].take();
            posted["text"] = posted["text"].as_str().unwrap_or_default().into();
            without_nulls(posted)
        });
        without_nulls(json!({
            "method": exchange.request.method,
            "url": strict_url(&url),
            "httpVersion": http_version(exchange),
            "cookies": cookies.collect::<Vec<_>>(),
            "headers": pairs(&headers),
            "queryString": query,
            "postData": posted,
            "headersSize": -1,
            "bodySize": exchange.request_body.len(),
        }))
    }

    fn response(&self, exchange: &Exchange) -> Value {
        let headers = self.redactor.headers(&exchange.request.url, &exchange.answer_headers);
        let status = exchange.status.unwrap_or(0);
        let told = exchange.answer.as_ref().filter(|answer| answer.status == status && !answer.status_text.is_empty());
        let usual = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let location = headers.get("location").filter(|_| (300..400).contains(&status));
        let redirect =
            location.and_then(|to| Url::parse(&self.redactor.url(&exchange.request.url)).ok()?.join(to).ok());
        let length = headers.get("content-length").and_then(|length| length.parse::<i64>().ok());
        let mime = Some(exchange.mime()).filter(|mime| !mime.is_empty()).unwrap_or("x-unknown");
        without_nulls(json!({
            "status": status,
            "statusText": told.map(|answer| &*answer.status_text).or(usual).unwrap_or_default(),
            "httpVersion": http_version(exchange),
            "cookies": headers.all("set-cookie").filter_map(set_cookie).collect::<Vec<_>>(),
            "headers": pairs(&headers),
            "content": self.content(mime, exchange.content(), "encoding"),
            "redirectURL": redirect.map(String::from).unwrap_or_default(),
            "headersSize": -1,
            "bodySize": if exchange.cached || status == 304 { 0 } else { length.unwrap_or(-1) },
            "_transferSize": exchange.end.as_ref().map(|end| end.bytes),
            "_error": exchange.error(),
        }))
    }

    fn content(&self, mime: &str, Content { bytes, missing }: Content, encoding_field: &str) -> Value {
        let (text, is_binary) = text_or_base64(self.redactor.body(mime, &bytes));
        without_nulls(json!({
            "size": bytes.len(),
            "mimeType": mime,
            "text": (missing.is_none() || !bytes.is_empty()).then_some(text),
            encoding_field: is_binary.then_some("base64"),
            "comment": missing.map(|why| format!("The body is missing or cut: {why}.")),
        }))
    }

    /// In the form of Chrome's own export.
    fn socket_messages(&self, exchange: &Exchange) -> Value {
        let messages = exchange.messages.iter().map(|message| {
            let Content { bytes, missing } = self.redactor.message(message);
            without_nulls(json!({
                "type": if message.sent { "send" } else { "receive" },
                "time": exchange.request.wall_time + message.at - exchange.request.at,
                "opcode": if message.binary { 2 } else { 1 },
                "data": if message.binary { BASE64_STANDARD.encode(bytes) } else { text_or_base64(bytes).0 },
                "comment": missing,
            }))
        });
        messages.collect()
    }
}

/// Milliseconds; -1 for a step that did not happen. `connect` includes `ssl`.
#[derive(serde::Serialize)]
struct Timings {
    blocked: f64,
    dns: f64,
    connect: f64,
    ssl: f64,
    send: f64,
    wait: f64,
    receive: f64,
}

impl Timings {
    fn of(exchange: &Exchange) -> Self {
        let began = exchange.request.at;
        let since = |at: f64| ((at - began) * 1000.0).max(0.0);
        let answered = exchange.answer.as_ref().map(|answer| since(answer.at));
        let whole = exchange.ms().or(answered).unwrap_or(0.0);
        let Some(timing) = exchange
            .answer
            .as_ref()
            .and_then(|answer| answer.timing)
            .filter(|timing| timing.request_time >= began - 1.0 && !exchange.cached)
        else {
            let wait = answered.unwrap_or(whole).min(whole);
            return Self {
                blocked: -1.0,
                dns: -1.0,
                connect: -1.0,
                ssl: -1.0,
                send: 0.0,
                wait: rounded(wait),
                receive: rounded(whole - wait),
            };
        };
        let span = |start: f64, end: f64| if start < 0.0 { -1.0 } else { rounded((end - start).max(0.0)) };
        let queued = since(timing.request_time);
        let first_step =
            [timing.dns_start, timing.connect_start, timing.send_start].into_iter().find(|start| *start >= 0.0);
        Self {
            blocked: rounded(queued + first_step.unwrap_or(0.0)),
            dns: span(timing.dns_start, timing.dns_end),
            connect: span(timing.connect_start, timing.connect_end),
            ssl: span(timing.ssl_start, timing.ssl_end),
            send: span(timing.send_start, timing.send_end).max(0.0),
            wait: span(timing.send_end.max(0.0), timing.receive_headers_end),
            receive: span(queued + timing.receive_headers_end.max(0.0), whole),
        }
    }

    fn total(&self) -> f64 {
        rounded(
            [self.blocked, self.dns, self.connect, self.send, self.wait, self.receive]
                .iter()
                .map(|step| step.max(0.0))
                .sum(),
        )
    }
}

fn rounded(ms: f64) -> f64 {
    (ms * 1000.0).round() / 1000.0
}

fn http_version(exchange: &Exchange) -> String {
    match exchange.answer.as_ref().map_or("", |answer| &answer.protocol) {
        "h2" => "HTTP/2.0".into(),
        "h3" => "HTTP/3.0".into(),
        other => other.to_uppercase(),
    }
}

/// HAR has no fragments.
fn strict_url(url: &str) -> &str {
    url.split('#').next().unwrap_or(url)
}

fn pair(name: &str, value: &str) -> Value {
    json!({ "name": name, "value": value })
}

fn pairs(headers: &Headers) -> Value {
    headers.iter().map(|(name, value)| pair(name, value)).collect()
}

fn set_cookie(header: &str) -> Option<Value> {
    let cookie = cookie::Cookie::parse(header).ok()?;
    Some(without_nulls(json!({
        "name": cookie.name(),
        "value": cookie.value(),
        "path": cookie.path(),
        "domain": cookie.domain(),
        "expires": cookie.expires_datetime().map(|time| iso_time(time.unix_timestamp() as f64)),
        "httpOnly": cookie.http_only().unwrap_or(false),
        "secure": cookie.secure().unwrap_or(false),
    })))
}

fn text_or_base64(bytes: Vec<u8>) -> (String, bool) {
    String::from_utf8(bytes)
        .map_or_else(|binary| (BASE64_STANDARD.encode(binary.as_bytes()), true), |text| (text, false))
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::driver::traffic::exchange::{Answer, End, Request, Timing};
    use crate::driver::traffic::log::{Event, Log};

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn the_steps_add_up_to_the_request(steps in prop::array::uniform8(0..500u16), reused in any::<bool>()) {
            let [queue, dns, tcp, ssl, send, wait, receive, stall] = steps.map(f64::from);
            let connected = if reused { stall } else { stall + dns + tcp + ssl };
            let fresh = |at: f64| if reused { -1.0 } else { stall + at };
            let timing = Timing {
                request_time: 5.0 + queue / 1000.0,
                dns_start: fresh(0.0), dns_end: fresh(dns),
                connect_start: fresh(dns), connect_end: fresh(dns + tcp + ssl),
                ssl_start: fresh(dns + tcp), ssl_end: fresh(dns + tcp + ssl),
                send_start: connected, send_end: connected + send,
                receive_headers_end: connected + send + wait,
            };
            let whole = queue + connected + send + wait + receive;
            let mut log = Log::default();
            log.apply("key", Event::Sent { request: Some(Request { at: 5.0, ..Request::default() }), redirected_by: None });
            log.apply("key", Event::Answered(Answer { timing: Some(timing), ..Answer::default() }));
            log.apply("key", Event::Ended(End { at: Some(5.0 + whole / 1000.0), ..End::default() }));
            let timings = Timings::of(&log.exchanges()[0]);
            prop_assert!((timings.total() - whole).abs() < 0.01);
            prop_assert_eq!([timings.connect, timings.ssl, timings.wait], if reused { [-1.0, -1.0, wait] } else { [tcp + ssl, ssl, wait] });
        }
    }
}
