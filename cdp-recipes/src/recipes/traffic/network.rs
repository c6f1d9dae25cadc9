//! The `network` recipe: start and stop the recording, list it, and show one request whole.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::clock::iso_time;
use crate::base::error::{Code, Result};
use crate::base::headers::Headers;
use crate::base::json::is_false;
use crate::driver::traffic::exchange::{Content, Exchange};
use crate::driver::traffic::pattern::UrlPattern;
use crate::driver::traffic::recording::Choice;
use crate::page::context::Context;
use crate::page::memory::TrafficView;
use crate::recipes::traffic::redact::{Redactor, header_redactor, redactor_for};

const DEFAULT_LIMIT: usize = 100;
pub const DEFAULT_MAX_CHARS: usize = 1_000_000;
/// A page that hangs keeps the bodies that it has not handed over yet.
const COLLECT_WAIT: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Network {
    /// list; detail of one id; start, to record until stop; clear
    op: Option<Op>,
    /// The request to show whole
    pub id: Option<u64>,
    #[serde(flatten)]
    filter: Filter,
    /// At most this many requests, or messages of one (100): the latest, or with sinceId the next
    #[schemars(range(min = 1, max = 10_000))]
    pub limit: Option<usize>,
    /// false: detail leaves bodies and messages out
    pub body: Option<bool>,
    /// At most this much of each body (1000000)
    pub max_chars: Option<usize>,
    /// false shows secrets. With headers that needs the cookie permission
    pub redact: Option<bool>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Op {
    List,
    Detail,
    Start,
    Stop,
    Clear,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    /// Part of the address, with * as a wildcard; or re: and a regular expression
    filter: Option<String>,
    /// Such as POST, or PUT,PATCH
    method: Option<String>,
    /// Such as 404, 4xx,5xx, failed or pending
    #[serde(deserialize_with = "crate::base::json::optional_text")]
    status: Option<String>,
    /// Such as document, fetch,xhr, image or websocket
    #[serde(rename = "type")]
    kind: Option<String>,
    /// Only requests with a higher id
    since_id: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    id: u64,
    method: String,
    url: String,
    status: Option<u16>,
    #[serde(rename = "type")]
    kind: String,
    /// As transferred.
    bytes: Option<u64>,
    ms: Option<u64>,
    /// In ms since 1970.
    began: u64,
    #[serde(skip_serializing_if = "is_false")]
    pending: bool,
    #[serde(skip_serializing_if = "is_false")]
    cached: bool,
    /// The page's service worker made it, for this tab.
    #[serde(skip_serializing_if = "is_false")]
    by_service_worker: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    after_id: u64,
    from: String,
    to: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    requests: Vec<Row>,
    /// How many more fit the filter than `limit` let through.
    omitted: usize,
    /// Pass it as `sinceId` to go on.
    last_id: u64,
    recording: bool,
    /// Times in which nothing was recorded.
    gaps: Vec<Gap>,
    /// Older requests that made room.
    dropped: u64,
}

/// A body as text, or else as base64.
#[derive(Default, Serialize, JsonSchema)]
pub struct ShownBody {
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
    /// Why it is not there, or not whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    missing: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Side {
    /// A repeated header has a line for each value.
    headers: Map<String, Value>,
    #[serde(flatten)]
    body: ShownBody,
}

#[derive(Serialize, JsonSchema)]
pub struct ShownMessage {
    /// send or receive.
    direction: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<String>,
    /// Since the request began.
    ms: u64,
    #[serde(flatten)]
    data: ShownBody,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Detail {
    #[serde(flatten)]
    row: Row,
    request: Side,
    response: Side,
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<ShownMessage>>,
    /// Earlier messages that are not shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted_messages: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Recorded {
    #[serde(flatten)]
    list: Option<Listed>,
    #[serde(flatten)]
    detail: Option<Detail>,
}

impl Network {
    /// Whether it changes the recording, and does not only read it.
    pub fn changes(&self) -> bool {
        matches!(self.op, Some(Op::Start | Op::Stop | Op::Clear))
    }
}

impl Filter {
    pub(super) fn apply(&self, exchanges: &[Exchange], redactor: &Redactor) -> Result<Vec<Exchange>> {
        let pattern = self.filter.as_deref().filter(|text| !text.is_empty()).map(UrlPattern::new).transpose()?;
        let words = |list: &Option<String>| -> Vec<String> {
            list.iter().flat_map(|list| list.split(',')).map(|word| word.trim().to_lowercase()).collect()
        };
        let (methods, statuses, kinds) = (words(&self.method), words(&self.status), words(&self.kind));
        let is_status = |word: &str| word.len() == 3 && word.trim_end_matches('x').parse::<u16>().is_ok();
        if let Some(word) = statuses.iter().find(|word| !is_status(word) && !["failed", "pending"].contains(&&***word))
        {
            return Err(Code::InvalidRequest.error(format!("{word:?} is no status. Use 404, 4xx, failed or pending.")));
        }
        let any =
            |words: &[String], fits: &dyn Fn(&str) -> bool| words.is_empty() || words.iter().any(|word| fits(word));
        let fits = |exchange: &&Exchange| {
            let request = &exchange.request;
            exchange.id > self.since_id.unwrap_or(0)
                && any(&methods, &|word| request.method.eq_ignore_ascii_case(word))
                && any(&kinds, &|word| request.kind == word)
                && any(&statuses, &|word| match word {
                    "failed" => exchange.error().is_some(),
                    "pending" => exchange.end.is_none(),
                    _ => exchange.status.is_some_and(|status| status.to_string().starts_with(word.trim_end_matches('x'))),
                })
                // As it is shown, or a filter could spell a secret out.
                && pattern.as_ref().is_none_or(|pattern| pattern.fits(&redactor.url(&request.url)))
        };
        Ok(exchanges.iter().filter(fits).cloned().collect())
    }
}

impl Row {
    fn of(exchange: &Exchange, redactor: &Redactor) -> Self {
        Self {
            id: exchange.id,
            began: (exchange.request.wall_time * 1000.0) as u64,
            method: exchange.request.method.clone(),
            url: redactor.url(&exchange.request.url),
            status: exchange.status,
            kind: exchange.request.kind.clone(),
            bytes: exchange.end.as_ref().map(|end| end.bytes),
            ms: exchange.ms().map(|ms| ms.round() as u64),
            pending: exchange.end.is_none(),
            cached: exchange.cached,
            by_service_worker: exchange.request.by_service_worker,
            error: exchange.error().map(str::to_owned),
        }
    }
}

impl ShownBody {
    fn of(bytes: Vec<u8>, missing: Option<&'static str>, max_chars: usize) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) if text.is_empty() => Self { missing, ..Self::default() },
            Ok(mut text) => {
                let cut = text.char_indices().nth(max_chars).map(|(at, _)| at);
                text.truncate(cut.unwrap_or(text.len()));
                Self { body: Some(text), base64: None, truncated: cut.is_some(), missing }
            }
            Err(binary) => {
                let (bytes, room) = (binary.as_bytes(), max_chars / 4 * 3);
                let base64 = BASE64_STANDARD.encode(&bytes[..room.min(bytes.len())]);
                Self { body: None, base64: Some(base64), truncated: bytes.len() > room, missing }
            }
        }
    }
}

impl Side {
    pub(super) fn of(url: &str, headers: &Headers, content: Content, redactor: &Redactor, max_chars: usize) -> Self {
        let mut joined = Map::new();
        for (name, value) in redactor.headers(url, headers).iter() {
            let known = joined.get(name).and_then(Value::as_str).map(|known| format!("{known}\n{value}"));
            joined.insert(name.to_owned(), known.unwrap_or_else(|| value.to_owned()).into());
        }
        let bytes = redactor.body(headers.get("content-type").unwrap_or_default(), &content.bytes);
        Self { headers: joined, body: ShownBody::of(bytes, content.missing, max_chars) }
    }
}

pub(super) fn find(exchanges: &[Exchange], id: u64) -> Result<&Exchange> {
    let unknown = || Code::RequestNotFound.error(format!("This tab's recording holds no request {id}."));
    exchanges.iter().find(|exchange| exchange.id == id).ok_or_else(unknown)
}

pub async fn network(cx: &Context, request: Network) -> Result<Recorded> {
    let op = request.op.unwrap_or(if request.id.is_some() { Op::Detail } else { Op::List });
    match op {
        Op::Detail => return Ok(Recorded { list: None, detail: Some(request_detail(cx, &request).await?) }),
        Op::List => {}
        Op::Clear => {
            let mut traffic = cx.page().memory.traffic();
            traffic.log.clear();
            traffic.spool = Default::default();
        }
        Op::Start | Op::Stop => {
            collect_bodies(cx).await;
            cx.page().memory.traffic().network_choice = if op == Op::Start { Choice::Started } else { Choice::Stopped };
            cx.unless_blocked(cx.requests().apply_recording()).await?;
        }
    }
    let all = if op == Op::List { cx.page().traffic().granted_exchanges() } else { Vec::new() };
    Ok(Recorded {
        list: Some(list_requests(cx.page().traffic(), &request, &all, cx.requests().is_recording())?),
        detail: None,
    })
}

pub async fn collect_bodies(cx: &Context) {
    let collected = cx.unless_blocked(async {
        cx.requests().collect_bodies().await;
        Ok(())
    });
    let _ = tokio::time::timeout(COLLECT_WAIT, collected).await;
}

pub fn gaps_since(view: TrafficView, since_id: u64) -> Vec<Gap> {
    let traffic = view.retained.traffic();
    let gaps = traffic.log.gaps.iter().filter(|gap| gap.after_id >= since_id);
    gaps.map(|gap| Gap { after_id: gap.after_id, from: iso_time(gap.from), to: gap.to.map(iso_time) }).collect()
}

pub fn list_requests(view: TrafficView, request: &Network, all: &[Exchange], recording: bool) -> Result<Listed> {
    let redactor = redactor_for(view, request.redact != Some(false), all);
    let fitting = request.filter.apply(all, &redactor)?;
    let since_id = request.filter.since_id;
    let omitted = fitting.len().saturating_sub(request.limit.unwrap_or(DEFAULT_LIMIT));
    let shown = if since_id.is_some() { &fitting[..fitting.len() - omitted] } else { &fitting[omitted..] };
    let last = if omitted > 0 && since_id.is_some() { shown.last() } else { all.last() };
    let (newest, dropped) = {
        let traffic = view.retained.traffic();
        (traffic.log.last_id, traffic.log.dropped)
    };
    Ok(Listed {
        requests: shown.iter().map(|exchange| Row::of(exchange, &redactor)).collect(),
        omitted,
        last_id: last.map(|exchange| exchange.id).or(since_id).unwrap_or(newest),
        recording,
        gaps: gaps_since(view, since_id.unwrap_or(0)),
        dropped,
    })
}

async fn request_detail(cx: &Context, request: &Network) -> Result<Detail> {
    let id = request.id.ok_or_else(|| Code::InvalidRequest.error("`id` must say which request to show."))?;
    collect_bodies(cx).await;
    let all = cx.page().traffic().granted_exchanges();
    let exchange = find(&all, id)?;
    let redactor = header_redactor(cx.page().traffic(), request.redact != Some(false), &all)?;
    let (with_bodies, max_chars) = (request.body != Some(false), request.max_chars.unwrap_or(DEFAULT_MAX_CHARS));
    let is_stream = matches!(&*exchange.request.kind, "websocket" | "eventsource");
    let side = |headers, content: Option<Content>| {
        Side::of(&exchange.request.url, headers, content.unwrap_or_default(), &redactor, max_chars)
    };
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    let messages = (is_stream && with_bodies).then(|| latest_messages(exchange, &redactor, limit, max_chars));
    let count = exchange.messages.len() as u64 + exchange.dropped_messages;
    Ok(Detail {
        row: Row::of(exchange, &redactor),
        request: side(&exchange.request_headers, with_bodies.then(|| exchange.request_body.read())),
        response: side(&exchange.answer_headers, (with_bodies && !is_stream).then(|| exchange.content())),
        omitted_messages: messages.as_ref().map(|shown| count - shown.len() as u64),
        messages,
    })
}

/// Together they take no more room than one body.
fn latest_messages(exchange: &Exchange, redactor: &Redactor, limit: usize, mut room: usize) -> Vec<ShownMessage> {
    let mut shown = Vec::new();
    for message in exchange.messages.iter().rev().take(limit) {
        let Content { bytes, missing } = redactor.message(message);
        let left = room.saturating_sub(bytes.len());
        shown.push(ShownMessage {
            direction: if message.sent { "send" } else { "receive" },
            event: message.event.clone(),
            ms: ((message.at - exchange.request.at) * 1000.0) as u64,
            data: ShownBody::of(bytes, missing, room),
        });
        room = left;
        if room == 0 {
            break;
        }
    }
    shown.reverse();
    shown
}
