//! What the page logged, what it threw, and what the browser warned it of.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::driver::traffic::messages::{Level, Message, Messages};
use crate::driver::traffic::recording::Choice;
use crate::page::context::Context;
use crate::recipes::traffic::redact::redactor_for;

const DEFAULT_LIMIT: usize = 100;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Console {
    /// list; start, to keep the debugger in the tab until stop; clear
    op: Op,
    /// This level and the graver ones
    level: Option<Level>,
    /// Only messages with a higher id
    pub since_id: Option<u64>,
    /// At most this many (100): the latest, or with sinceId the next
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// false shows secrets
    pub redact: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Op {
    #[default]
    List,
    Start,
    Stop,
    Clear,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Logged {
    messages: Vec<Message>,
    /// How many more fit than `limit` let through.
    omitted: usize,
    /// Pass it as `sinceId` to go on.
    last_id: u64,
    recording: bool,
    /// Older messages that made room.
    dropped: u64,
}

impl Console {
    /// Whether it changes the recording, and does not only read it.
    pub fn changes(&self) -> bool {
        self.op != Op::List
    }
}

pub async fn console(cx: &Context, request: Console) -> Result<Logged> {
    let mut logged = {
        let mut traffic = cx.page().memory.traffic();
        match request.op {
            Op::List => {}
            Op::Start => traffic.console_choice = Choice::Started,
            Op::Stop => traffic.console_choice = Choice::Stopped,
            Op::Clear => (traffic.console.kept, traffic.console.dropped) = Default::default(),
        }
        let Messages { kept, last_id, dropped, .. } = &traffic.console;
        let fits = |message: &&Message| {
            !request.changes() && message.id > request.since_id.unwrap_or(0) && Some(message.level) >= request.level
        };
        let (messages, recording) =
            (kept.iter().filter(fits).cloned().collect(), traffic.console_choice != Choice::Stopped);
        Logged { messages, omitted: 0, last_id: *last_id, recording, dropped: *dropped }
    };
    let messages = &mut logged.messages;
    messages.retain(|message| cx.page().sites.check(&message.site).is_ok());
    logged.omitted = messages.len().saturating_sub(request.limit.unwrap_or(DEFAULT_LIMIT));
    if request.since_id.is_none() {
        messages.drain(..logged.omitted);
    } else if logged.omitted > 0 {
        messages.truncate(messages.len() - logged.omitted);
        logged.last_id = messages.last().map_or(logged.last_id, |last| last.id);
    }
    if !messages.is_empty() {
        let redactor =
            redactor_for(cx.page().traffic(), request.redact != Some(false), &cx.page().traffic().granted_exchanges());
        for message in messages {
            message.text = redactor.text(&message.text);
            message.url = message.url.as_ref().map(|url| redactor.url(url));
        }
    }
    Ok(logged)
}
