//! What is remembered of a session's requests, so that a later event or command can be judged by who made the request.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

const MAX_REQUESTS: usize = 10_000;

#[derive(Default)]
pub struct Requests {
    pub known: HashMap<String, Request>,
    oldest_first: VecDeque<String>,
}

#[derive(Default)]
pub struct Request {
    pub visibility: Visibility,
    /// The address of the document whose grant it takes, and its own.
    pub site: String,
    pub url: String,
    pub is_answered: bool,
    /// The events with the real headers do not say which hop they belong to, so a redirect has none of them.
    pub was_redirected: bool,
    /// Those that came before the answer.
    pub real_headers: Vec<(String, Value)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Visibility {
    #[default]
    Hidden,
    Whole,
    /// A document that was redirected to a site that is not granted. Clients wait for it to end.
    Outline,
}

impl Requests {
    pub fn entry(&mut self, id: &str) -> &mut Request {
        if !self.known.contains_key(id) {
            if self.oldest_first.len() >= MAX_REQUESTS {
                self.oldest_first.pop_front().map(|oldest| self.known.remove(&oldest));
            }
            self.oldest_first.push_back(id.into());
        }
        self.known.entry(id.into()).or_default()
    }
}

/// By the id of the pause.
pub type PausedRequests = HashMap<String, Paused>;

pub struct Paused {
    pub url: String,
    /// Headers that the client saw masked. It may send them back so.
    pub logins: Vec<(String, Value)>,
}
