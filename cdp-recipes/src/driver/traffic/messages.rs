//! What a tab has logged, up to a limit.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_MESSAGES: usize = 1000;

pub const MAX_TEXT: usize = 4000;

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq, PartialOrd)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    #[default]
    Log,
    Info,
    Warn,
    Warning,
    Error,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Message {
    pub id: u64,
    /// debug, log, info, warning or error.
    pub level: Level,
    /// console, exception, or the part of the browser that spoke, such as network or security.
    pub source: String,
    pub text: String,
    pub url: Option<String>,
    pub line: Option<u64>,
    /// The address whose grant it takes.
    #[serde(skip)]
    pub site: String,
}

#[derive(Default)]
pub struct Messages {
    pub(crate) kept: VecDeque<Message>,
    pub(crate) last_id: u64,
    pub(crate) dropped: u64,
    /// A browser tells its old messages again to each debugger that comes. In ms since 1970.
    newest: f64,
    known_until: f64,
}

impl Messages {
    pub fn add(&mut self, time: f64, message: Message) {
        if time <= self.known_until {
            return;
        }
        self.newest = self.newest.max(time);
        self.last_id += 1;
        self.kept.push_back(Message { id: self.last_id, ..message });
        if self.kept.len() > MAX_MESSAGES {
            self.kept.pop_front();
            self.dropped += 1;
        }
    }

    pub fn expect_repeats(&mut self) {
        self.known_until = self.newest;
    }
}
