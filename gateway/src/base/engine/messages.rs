//! What passes between the gateway and a script's process. `prelude.js` is the other end.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const MAX_MESSAGE_BYTES: u64 = 32 << 20;
/// Of a script's calls and sleeps. Further ones wait in its own memory.
pub const MAX_UNDER_WAY: usize = 64;

/// The gateway's first line. Each later one is the `id` of a request, with the `body` of its reply.
#[derive(Deserialize, Serialize)]
pub struct Program {
    pub code: String,
    pub params: Map<String, Value>,
    pub actions: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    Request { id: u64, line: Option<u64>, request: Request },
    Log(String),
    Returned(Value),
    Threw(Thrown),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    Action { name: String, fields: Map<String, Value> },
    Sleep(u64),
    BeginOnce(String),
    EndOnce { key: String, result: Option<Value> },
    FailOnce(String),
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Thrown {
    pub message: String,
    pub line: Option<u64>,
    /// Where it is an action's failure: its name, and its reply.
    pub action: Option<String>,
    pub body: Value,
}
