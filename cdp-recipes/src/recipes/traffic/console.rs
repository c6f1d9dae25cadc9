//! What the page logged, what it threw, and what the browser warned it of.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::driver::traffic::messages::{Level, Message, Messages};
use crate::driver::traffic::recording::Choice;
use crate::page::context::Context;
use crate::recipes::traffic::redact::redactor_for;
use crate::recipes::traffic::stacks::point_at_sources;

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
    logged.omitted = cut_to_limit(messages, (request.since_id, request.limit), |each| each.id, &mut logged.last_id);
    point_at_sources(cx, messages).await;
    if !messages.is_empty() {
        let redactor =
            redactor_for(cx.page().traffic(), request.redact != Some(false), &cx.page().traffic().granted_exchanges());
        for message in messages {
            message.text = redactor.text(&message.text);
            for text in [&mut message.stack, &mut message.code].into_iter().flatten() {
                *text = redactor.text(text);
            }
            for url in [&mut message.url, &mut message.generated].into_iter().flatten() {
                *url = redactor.url(url);
            }
        }
    }
    Ok(logged)
}

/// Keeps the latest, or after `since_id` the next, and gives how many went. `last_id` becomes the one to go on from.
pub fn cut_to_limit<T>(
    list: &mut Vec<T>,
    (since_id, limit): (Option<u64>, Option<usize>),
    id_of: fn(&T) -> u64,
    last_id: &mut u64,
) -> usize {
    let omitted = list.len().saturating_sub(limit.unwrap_or(DEFAULT_LIMIT));
    if since_id.is_none() {
        list.drain(..omitted);
    } else if omitted > 0 {
        list.truncate(list.len() - omitted);
        *last_id = list.last().map_or(*last_id, id_of);
    }
    omitted
}
