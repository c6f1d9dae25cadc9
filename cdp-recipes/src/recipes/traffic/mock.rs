//! Rules that answer, change or block a tab's requests.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Code, Result};
use crate::base::headers::{self, HeaderChanges, Headers};
use crate::driver::settings::Sites;
use crate::driver::traffic::pattern::UrlPattern;
use crate::driver::traffic::rules::{Effect, Mocks, Rule};
use crate::page::context::Context;

const MAX_MOCKS: usize = 100;
const MAX_TOTAL_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Mock {
    /// add (the default with `url`), list or clear
    op: Option<Op>,
    /// Part of an address, with * as a wildcard; or re: and a regular expression
    pub url: Option<String>,
    /// Only requests of this method
    pub method: Option<String>,
    /// Only this many times
    #[schemars(range(min = 1))]
    pub times: Option<u64>,
    /// Answer with this status (200)
    #[schemars(range(min = 200, max = 599))]
    pub status: Option<u16>,
    /// Answer with these headers
    pub headers: HeaderChanges,
    #[serde(flatten)]
    payload: Payload,
    /// Let it go out with these headers changed; null takes one out
    pub request_headers: HeaderChanges,
    /// Let it go out with this body
    pub request_body: Option<String>,
    /// Send it to this granted address, unseen by the page
    pub redirect: Option<String>,
    /// Make it fail
    pub block: bool,
    /// For clear: only this mock
    pub id: Option<u64>,
}

/// A body, in one of three forms.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Payload {
    /// The body, as text
    body: Option<String>,
    /// The body, as JSON
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    json: Option<Value>,
    /// The body, as base64
    base64: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Op {
    Add,
    List,
    Clear,
}

#[derive(Serialize, JsonSchema)]
pub struct Mocked {
    /// Of the one that was added.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    mocks: Vec<Rule>,
}

impl Payload {
    /// The bytes, and the media type that they suggest.
    pub fn bytes(&self) -> Result<Option<(Vec<u8>, &'static str)>> {
        Ok(Some(match (&self.body, &self.json, &self.base64) {
            (None, None, None) => return Ok(None),
            (Some(text), None, None) => {
                let mime = match text.trim_start().chars().next() {
                    Some('{' | '[') if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => {
                        "application/json"
                    }
                    Some('<') => "text/html; charset=utf-8",
                    _ => "text/plain; charset=utf-8",
                };
                (text.clone().into_bytes(), mime)
            }
            (None, Some(json), None) => (json.to_string().into_bytes(), "application/json"),
            (None, None, Some(base64)) => {
                let bytes = BASE64_STANDARD
                    .decode(base64)
                    .map_err(|_| Code::InvalidRequest.error("`base64` is not base64."))?;
                (bytes, "application/octet-stream")
            }
            _ => return Err(Code::InvalidRequest.error("Pass one of `body`, `json` and `base64`.")),
        }))
    }
}

impl Mock {
    fn op(&self) -> Op {
        self.op.unwrap_or(if self.url.is_some() { Op::Add } else { Op::List })
    }

    /// Whether it changes the mocks, and does not only list them.
    pub fn changes(&self) -> bool {
        self.op() != Op::List
    }

    fn effect(&self, page: &str, sites: &dyn Sites) -> Result<Effect> {
        headers::check_changes(&self.headers)?;
        headers::check_request_changes(&self.request_headers)?;
        let payload = self.payload.bytes()?;
        let answers = payload.is_some() || self.status.is_some() || !self.headers.is_empty();
        let changes = self.redirect.is_some() || self.request_body.is_some() || !self.request_headers.is_empty();
        let granted = |address: &str| {
            let url = crate::base::address::resolve(page, address)?;
            sites.check(url.as_str()).map(|()| url)
        };
        match (answers, changes, self.block) {
            (true, false, false) => {
                let (body, mime) = payload.unwrap_or((Vec::new(), "text/plain"));
                let headers = Headers::default().changed(&self.headers).with_default("Content-Type", mime);
                headers.get("location").map(granted).transpose()?;
                Ok(Effect::Answer { status: self.status.unwrap_or(200), headers, body: body.into() })
            }
            (false, true, false) => Ok(Effect::Change {
                headers: self.request_headers.clone(),
                body: self.request_body.clone(),
                url: self.redirect.as_deref().map(granted).transpose()?,
            }),
            (false, false, true) => Ok(Effect::Block),
            _ => Err(Code::InvalidRequest.error("A mock does one of three things.").with_hint(
                "Answer (status, headers, body or json), change (requestHeaders, requestBody, redirect), or block.",
            )),
        }
    }
}

pub async fn mock(cx: &Context, request: Mock) -> Result<Mocked> {
    let mut added = None;
    match request.op() {
        Op::List => {}
        Op::Add => {
            // A mock is the agent's own code, and lasts, so no single answer of the person's could cover it.
            cx.require_full(&cx.main_frame())?;
            cx.admit_raw_access().await?;
            added = Some(add_mock(cx, &request)?);
        }
        Op::Clear => {
            let rules = &mut cx.page().memory.traffic().mocks.rules;
            if let Some(id) = request.id.filter(|id| rules.iter().all(|rule| rule.id != *id)) {
                return Err(Code::InvalidRequest
                    .error(format!("This tab has no mock {id}."))
                    .with_hint("List them with `mock`."));
            }
            let is_named = |rule: &Rule| {
                request.id.is_none_or(|id| id == rule.id) && request.url.as_ref().is_none_or(|url| *url == rule.url)
            };
            rules.retain(|rule| !is_named(rule));
        }
    }
    if request.changes() {
        cx.unless_blocked(cx.requests().apply_recording()).await?;
    }
    Ok(Mocked { id: added, mocks: cx.page().memory.traffic().mocks.rules.clone() })
}

fn add_mock(cx: &Context, request: &Mock) -> Result<u64> {
    let url = request.url.clone().ok_or_else(|| Code::MissingUrl.error("`url` must say which requests to mock."))?;
    let (pattern, effect) = (UrlPattern::new(&url)?, request.effect(&cx.main_frame().url, &*cx.page().sites)?);
    let method = request.method.as_deref().map(headers::check_method).transpose()?;
    let (does, bytes) = match &effect {
        Effect::Answer { body, headers, .. } => ("answer", body.len() + headers.weight()),
        Effect::Change { body, headers, .. } => {
            ("change", body.as_ref().map_or(0, String::len) + Headers::default().changed(headers).weight())
        }
        Effect::Block => ("block", 0),
    };
    let Mocks { rules, last_id } = &mut cx.page().memory.traffic().mocks;
    if rules.len() == MAX_MOCKS || rules.iter().map(|rule| rule.bytes).sum::<usize>() + bytes > MAX_TOTAL_BYTES {
        return Err(Code::TooLarge.error("A tab has at most 100 mocks, of 32 MiB in all.").with_hint("Clear some."));
    }
    *last_id += 1;
    let (id, agent) = (*last_id, cx.reader().to_owned());
    rules.push(Rule { id, url, method, does, hits: 0, times: request.times, agent, pattern, effect, bytes });
    Ok(id)
}
