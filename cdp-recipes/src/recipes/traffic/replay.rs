//! Sends a recorded request again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::base::address::resolve;
use crate::base::error::{Code, Result};
use crate::base::headers::{self, HeaderChanges};
use crate::base::progress::Delivery;
use crate::base::secrets::is_secret_header;
use crate::driver::traffic::exchange::{Content, Exchange};
use crate::driver::traffic::spool::{MAX_BODY_BYTES, TOO_LARGE};
use crate::driver::writes::Level;
use crate::page::context::Context;
use crate::recipes::files::fetch::{Fetcher, Outgoing};
use crate::recipes::traffic::mock::Payload;
use crate::recipes::traffic::network::{DEFAULT_MAX_CHARS, Side, find};
use crate::recipes::traffic::redact::header_redactor;

const STREAM_WAIT: std::time::Duration = std::time::Duration::from_secs(10);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Replay {
    /// From `network`
    pub id: u64,
    /// Another address; may be relative to the recorded one
    pub url: Option<String>,
    /// Another method
    pub method: Option<String>,
    /// Query parameters to set; null takes one out
    #[serde(default)]
    pub query: serde_json::Map<String, serde_json::Value>,
    /// Headers to set; null takes one out
    #[serde(default)]
    pub headers: HeaderChanges,
    #[serde(flatten)]
    payload: Payload,
    /// At most this much of the answer (1000000)
    pub max_chars: Option<usize>,
    /// false shows secrets, and needs the cookie permission
    pub redact: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Replayed {
    /// Where the answer came from, after any redirect.
    url: String,
    status: u16,
    ms: u64,
    response: Side,
}

impl Replay {
    fn outgoing(&self, recorded: &Exchange) -> Result<Outgoing> {
        headers::check_request_changes(&self.headers)?;
        let original = resolve("", &recorded.request.url)?;
        let mut url = resolve(original.as_str(), self.url.as_deref().unwrap_or_default())?;
        if !self.query.is_empty() {
            let kept = url.query_pairs().into_owned().filter(|(name, _)| !self.query.contains_key(name));
            let set = self.query.iter().filter(|(_, value)| !value.is_null());
            let set = set
                .map(|(name, value)| (name.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
            let pairs: Vec<_> = kept.chain(set).collect();
            url.query_pairs_mut().clear().extend_pairs(pairs);
        }
        let method = headers::check_method(self.method.as_ref().unwrap_or(&recorded.request.method))?;
        let moved = url.origin() != original.origin();
        let mut headers =
            recorded.request.headers.without(|name| name == "referer" || (moved && is_secret_header(name)));
        let body = match (self.payload.bytes()?, matches!(&*method, "GET" | "HEAD")) {
            (Some(_), true) => {
                return Err(Code::InvalidRequest.error(format!("A {method} has no body. Pass another `method`.")));
            }
            (None, true) => None,
            (Some((body, mime)), false) => {
                let is_form = headers.get("content-type").is_some_and(|old| old.contains("form"));
                headers = if mime == "application/json" && is_form {
                    headers.with("Content-Type", mime)
                } else {
                    headers.with_default("Content-Type", mime)
                };
                Some(body)
            }
            (None, false) => Some(recorded_body(recorded)?),
        };
        Ok(Outgoing { url, method, headers: headers.changed(&self.headers), body, with_origin: true })
    }
}

fn recorded_body(recorded: &Exchange) -> Result<Vec<u8>> {
    match recorded.request_body.read() {
        Content { bytes, missing: None } => Ok(bytes),
        Content { missing: Some(why), .. } => Err(Code::MissingValue
            .error(format!("The recorded body is not whole: {why}."))
            .with_hint("Pass `body`, `json` or `base64`.")),
    }
}

/// Any answer is a success, whatever its status.
pub async fn replay(cx: &Context, request: Replay) -> Result<Replayed> {
    if cx.page().level() == Level::Read {
        cx.require_full(&cx.main_frame())?;
    }
    let all = cx.page().traffic().granted_exchanges();
    let recorded = find(&all, request.id)?;
    let redactor = header_redactor(cx.page().traffic(), request.redact != Some(false), &all)?;
    let outgoing = request.outgoing(recorded)?;
    let frame = cx.frame(&recorded.request.frame).ok().filter(|frame| cx.check(frame).is_ok());
    let frame = frame.unwrap_or_else(|| cx.main_frame());
    let secrets = cx.page().sites.known_secrets(None);
    let parts = outgoing.headers.iter().map(|(_, value)| value.as_bytes()).chain(outgoing.body.as_deref());
    if parts.chain([outgoing.url.as_str().as_bytes()]).any(|part| secrets.are_in(part)) {
        let error = Code::SecretNotAllowed.error("That request holds a secret, so it is not sent again.");
        return Err(error.with_hint("Sign in through the page."));
    }
    // The person is asked about a write as the request that it is.
    if outgoing.write().is_none() {
        cx.permit_full_access(&frame)?;
    }
    let began = Instant::now();
    let mut fetcher = Fetcher::new(cx, frame, None, None);
    let mut transfer = fetcher.fetch(outgoing).await?;
    cx.learn(Delivery::Arrived);
    let mut content = Content::default();
    let is_stream = transfer.mime() == "text/event-stream";
    while content.missing.is_none() {
        let part = transfer.next_part();
        let part = if is_stream { tokio::time::timeout_at(began + STREAM_WAIT, part).await } else { Ok(part.await) };
        match part {
            Ok(part) => match part? {
                Some(bytes) => content.bytes.extend(bytes),
                None => break,
            },
            Err(_) => content.missing = Some("the stream was still open after ten seconds"),
        }
        if content.bytes.len() > MAX_BODY_BYTES {
            content.missing = Some(TOO_LARGE);
        }
    }
    let (url, max_chars) = (transfer.url.as_str(), request.max_chars.unwrap_or(DEFAULT_MAX_CHARS));
    Ok(Replayed {
        url: redactor.url(url),
        status: transfer.head.status,
        ms: began.elapsed().as_millis() as u64,
        response: Side::of(url, &transfer.head.headers, content, &redactor, max_chars),
    })
}
