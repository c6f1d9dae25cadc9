//! Messages to and from a client, and the bound on how much of them may wait.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cdp_recipes::{Code, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, oneshot};

use crate::access::grant::Access;
use crate::base::audit::Entry;

/// A client that has more than this waiting, to be read or to be answered, is dropped.
pub const MAX_WAITING_BYTES: usize = 128 << 20;
/// What a message costs beside its text.
const MESSAGE_BYTES: usize = 128;

#[derive(Default)]
pub struct Budget {
    bytes: AtomicUsize,
    pub exceeded: Notify,
}

/// Counts against the budget until it is dropped.
pub struct Charge(Arc<Budget>, usize);

impl Budget {
    pub fn charge(self: &Arc<Self>, text: &str) -> Charge {
        let bytes = text.len() + MESSAGE_BYTES;
        if self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > MAX_WAITING_BYTES {
            self.exceeded.notify_one();
        }
        Charge(self.clone(), bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.bytes.fetch_sub(self.1, Ordering::Relaxed);
    }
}

/// Replies and events, in one order.
#[derive(Clone)]
pub struct Outbox(pub mpsc::UnboundedSender<(String, Charge)>, pub Arc<Budget>);

impl Outbox {
    /// `head` and `body` are JSON already. The browser's own session has no name.
    pub fn send(&self, session_id: &str, head: std::fmt::Arguments, body: &str) {
        let tail =
            if session_id.is_empty() { "}".into() } else { format!(r#","sessionId":{}}}"#, Value::from(session_id)) };
        let text = ["{", &head.to_string(), body, &tail].concat();
        let charge = self.1.charge(&text);
        let _ = self.0.send((text, charge));
    }

    pub fn fail(&self, session_id: &str, id: Option<i64>, error: &Error) {
        let detail = |key| error.details().get(key);
        let mut told = match (error.code, detail("cdpCode")) {
            // Clients act on the browser's own words.
            (Code::CdpError, code) => json!({ "code": code.unwrap_or(&json!(-32000)), "message": error.message }),
            (_, code) => {
                json!({ "code": code.unwrap_or(&json!(-32000)), "message": format!("{error} {}", error.hint()) })
            }
        };
        if let Some(data) = detail("data") {
            told["data"] = data.clone();
        }
        let id = id.map(|id| format!(r#""id":{id},"#)).unwrap_or_default();
        self.send(session_id, format_args!(r#"{id}"error":"#), &told.to_string());
    }
}

/// An error as the browser would word it.
pub fn cdp_error(code: i32, message: impl Into<String>) -> Error {
    Code::CdpError.error(message).with("cdpCode", code)
}

pub fn no_session() -> Error {
    cdp_error(-32001, "Session with given id not found.")
}

/// An object whose values are parsed only when asked for. What is checked here is what the browser gets, so a
/// key that stands twice cannot mean one thing here and another there.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Fields(BTreeMap<String, Box<RawValue>>);

impl Fields {
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.0.get(key).map_or(Ok(None), |raw| serde_json::from_str(raw.get()));
        value.map_err(|cause| cdp_error(-32602, format!("Invalid parameters: {key}: {cause}")))
    }

    pub fn need<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| cdp_error(-32602, format!("Invalid parameters: {key} is missing")))
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.get(key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|raw| raw.get() != "null")
    }

    pub fn is(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|raw| raw.get() == "true")
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(key.into(), to_raw_value(&value).expect("parameters are plain data"));
    }

    pub fn remove(&mut self, key: &str) {
        self.0.remove(key);
    }
}

pub struct Command {
    /// The client's `sessionId`.
    pub session_id: String,
    pub method: String,
    pub params: Fields,
    pub access: Arc<Access>,
    pub reply_to: ReplyTo,
    /// Each lasts as long as the command, so that counting its copies counts the commands.
    pub tickets: Vec<Arc<()>>,
}

#[derive(Default)]
pub enum ReplyTo {
    Socket(Box<Pending>),
    Action(oneshot::Sender<Result<String>>),
    /// The gateway itself, or one who has been answered.
    #[default]
    Nobody,
}

pub struct Pending {
    pub id: i64,
    pub outbox: Outbox,
    pub audit: Entry,
    pub _listed: crate::state::calls::Listed,
    pub _charge: Charge,
}

impl Command {
    pub fn answer(&mut self, outcome: Result<String>) {
        let outcome = self.access.gateway.switch.check().and(outcome);
        match std::mem::take(&mut self.reply_to) {
            ReplyTo::Socket(pending) => {
                match &outcome {
                    Ok(result) => {
                        pending.outbox.send(&self.session_id, format_args!(r#""id":{},"result":"#, pending.id), result)
                    }
                    Err(error) => pending.outbox.fail(&self.session_id, Some(pending.id), error),
                }
                pending.audit.end(&outcome);
            }
            ReplyTo::Action(waiting) => drop(waiting.send(outcome)),
            ReplyTo::Nobody => {}
        }
    }
}

/// No command goes unanswered, wherever it was waiting when its session ended.
impl Drop for Command {
    fn drop(&mut self) {
        if !matches!(self.reply_to, ReplyTo::Nobody) {
            self.answer(Err(no_session()));
        }
    }
}

pub struct Parsed {
    pub id: i64,
    pub session_id: String,
    pub method: String,
    pub params: Fields,
}

/// A fault comes with as much of the id and the session as could be read.
pub fn parse(text: &str) -> Result<Parsed, (Option<i64>, String, Error)> {
    let unreadable =
        |cause| (None, String::new(), cdp_error(-32700, format!("Message must be a JSON object: {cause}")));
    let message: Fields = serde_json::from_str(text).map_err(unreadable)?;
    let (id, session_id) = (message.need("id").ok(), message.text("sessionId"));
    let invalid = |what| {
        (
            id,
            session_id.clone().ok().flatten().unwrap_or_default(),
            cdp_error(-32600, format!("Message must have {what}")),
        )
    };
    let mut params: Fields =
        message.get("params").map_err(|_| invalid("object 'params' property"))?.unwrap_or_default();
    params.0.retain(|_, value| value.get() != "null");
    Ok(Parsed {
        id: id.ok_or_else(|| invalid("integer 'id' property"))?,
        method: message.need("method").map_err(|_| invalid("string 'method' property"))?,
        session_id: session_id.clone().map_err(|_| invalid("string 'sessionId' property"))?.unwrap_or_default(),
        params,
    })
}

/// Gives an object, so that its fields can be set.
pub fn parse_reply(reply: Result<String>) -> Result<Value> {
    serde_json::from_str(&reply?)
        .map(Value::Object)
        .map_err(|cause| Code::TooLarge.error(format!("The reply cannot be filtered: {cause}.")))
}

/// The isolated worlds in which the gateway's own page scripts run.
pub const OWN_WORLDS: &str = "abb-";

pub fn refuse_own_world(command: &Command) -> Result<()> {
    if command.params.text("worldName")?.is_some_and(|name| name.starts_with(OWN_WORLDS)) {
        return Err(Code::InvalidRequest.error("That world is the gateway's own.").with_hint("Use another worldName."));
    }
    Ok(())
}

pub fn no_target() -> Error {
    let error = Code::NoTabMatched.error("No target with given id found.").with("cdpCode", -32602);
    error.with_hint("A client sees the tabs that it opens. Add tab=ID or tabs=granted to its address for more.")
}
