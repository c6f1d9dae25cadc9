//! What a tab has logged, up to a limit.

use std::collections::{BTreeSet, VecDeque};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::json::clip;

const MAX_MESSAGES: usize = 1000;

pub const MAX_TEXT: usize = 4000;
const MAX_CALLS: usize = 10;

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
    /// With `line` and `column`, in the source where there is a source map.
    pub url: Option<String>,
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u64>,
    /// That line of the source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The place in the script that ran, where it has been mapped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated: Option<String>,
    /// The calls that led to a warning, an error or a trace, where the text does not list them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<String>,
    /// The scripts that it has yet to be mapped by, once it has been read.
    #[serde(skip)]
    pub unmapped: Option<BTreeSet<String>>,
    /// Seconds since 1970, by the browser's clock.
    #[serde(skip)]
    pub time: f64,
    /// The address whose grant it takes.
    #[serde(skip)]
    pub site: String,
}

/// One call of a stack. Both protocols write it so, and count from 0.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallFrame {
    pub function_name: String,
    pub url: String,
    pub line_number: Option<u64>,
    pub column_number: Option<u64>,
}

impl Message {
    /// Gives it its place, which is the first call unless one is `named`, and if it is grave or a trace, its stack.
    pub fn placed(self, named: Option<&CallFrame>, calls: &[CallFrame], is_trace: bool) -> Self {
        let message = match named.or(calls.first()) {
            Some(call) => self.at(call),
            None => self,
        };
        if message.level >= Level::Warning || is_trace { message.with_stack(calls) } else { message }
    }

    fn at(self, call: &CallFrame) -> Self {
        let url = Some(clip(&call.url, MAX_TEXT)).filter(|url| !url.is_empty());
        let [line, column] = [call.line_number, call.column_number].map(|from_0| from_0.map(|at| at.saturating_add(1)));
        Self { url, line, column, ..self }
    }

    /// An error's own stack is in its text already.
    fn with_stack(self, calls: &[CallFrame]) -> Self {
        let line = |call: &CallFrame| {
            let place = format!("{}:{}:{}", call.url, call.line_number? + 1, call.column_number? + 1);
            Some(if call.function_name.is_empty() {
                format!("at {place}")
            } else {
                format!("at {} ({place})", call.function_name)
            })
        };
        let lines: Vec<_> = calls.iter().filter(|call| !call.url.is_empty()).take(MAX_CALLS).filter_map(line).collect();
        let says_more = lines.len() > 1 && !self.text.contains("\n    at ");
        Self { stack: says_more.then(|| clip(&lines.join("\n"), MAX_TEXT)), ..self }
    }
}

#[derive(Default)]
pub struct Messages {
    pub(crate) kept: VecDeque<Message>,
    pub(crate) last_id: u64,
    pub(crate) dropped: u64,
    /// A browser tells its old messages again to each debugger that comes.
    newest: f64,
    known_until: f64,
    /// When the debugger last came.
    pub(crate) heard_since: f64,
}

impl Messages {
    /// Whether it has not been told before.
    pub fn is_new(&mut self, message: &Message) -> bool {
        self.newest = self.newest.max(message.time);
        message.time > self.known_until
    }

    /// Gives its id.
    pub fn add(&mut self, message: Message) -> u64 {
        self.last_id += 1;
        self.kept.push_back(Message { id: self.last_id, ..message });
        if self.kept.len() > MAX_MESSAGES {
            self.kept.pop_front();
            self.dropped += 1;
        }
        self.last_id
    }

    pub fn expect_repeats(&mut self) {
        (self.known_until, self.heard_since) = (self.newest, crate::base::clock::now());
    }
}
