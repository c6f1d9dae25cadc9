//! What a tab sent, got and logged. A driver feeds it neutral events, and it outlives the debugger.

use std::collections::VecDeque;

use crate::base::known::KnownSecrets;
use crate::driver::traffic::messages::Messages;
use crate::driver::traffic::rules::Mocks;
use crate::driver::traffic::{log, spool};

const MAX_TYPED_SECRETS: usize = 50;

/// What an agent has said about a recording.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Choice {
    #[default]
    Default,
    Started,
    Stopped,
}

#[derive(Default)]
pub struct Traffic {
    pub log: log::Log,
    pub spool: spool::Spool,
    pub console: Messages,
    pub mocks: Mocks,
    pub network_choice: Choice,
    pub console_choice: Choice,
    /// What went into password and card fields, to be masked under whatever name it is sent.
    pub(crate) typed_secrets: VecDeque<String>,
}

impl Traffic {
    pub fn note_typed_secret(&mut self, value: &str) {
        self.typed_secrets.retain(|known| known != value);
        self.typed_secrets.push_front(crate::base::json::clip(value, 1000));
        self.typed_secrets.truncate(MAX_TYPED_SECRETS);
    }

    pub fn secrets(&self) -> KnownSecrets {
        KnownSecrets::of(self.typed_secrets.iter().cloned())
    }

    /// Whether requests are to be recorded.
    pub fn is_wanted(&self, unasked: bool) -> bool {
        self.network_choice == Choice::Started || (unasked && self.network_choice == Choice::Default)
    }

    /// Adds a body to a request that may be seen.
    pub fn keep(&mut self, key: &str, bytes: Result<Vec<u8>, &'static str>, event: fn(spool::Kept) -> log::Event) {
        if self.log.current(key).is_some() {
            let kept = bytes.and_then(|bytes| self.spool.keep(&bytes));
            self.log.apply(key, event(kept));
        }
    }

    pub fn needs_debugger(&self) -> bool {
        self.network_choice == Choice::Started || self.console_choice == Choice::Started || !self.mocks.is_empty()
    }
}
