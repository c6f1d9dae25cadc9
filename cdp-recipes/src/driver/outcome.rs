//! What a page said and sent lately, from which a reply tells the outcome of an input.
//!
//! It is kept whether or not the tab's traffic is being recorded, so it holds little: no headers and no bodies.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use crate::base::json::clip;

const MAX_REQUESTS: usize = 200;
const MAX_MESSAGES: usize = 50;
const MAX_URL: usize = 2000;

#[derive(Clone)]
pub struct Request {
    key: String,
    pub began: Instant,
    pub method: String,
    pub url: String,
    /// The address whose grant it takes.
    pub site: String,
    /// It loads the main frame's document.
    pub is_page: bool,
    pub status: Option<u16>,
    pub error: Option<String>,
}

/// As `js/page/messages.js` reports it.
#[derive(Clone, Deserialize)]
pub struct Message {
    pub kind: String,
    pub text: String,
    /// Of its element.
    pub handle: Value,
    #[serde(skip)]
    pub frame: String,
    #[serde(skip, default = "Instant::now")]
    pub appeared: Instant,
}

#[derive(Default)]
pub struct Outcome {
    /// Documents, and what scripts fetch. Only those of frames within reach.
    pub requests: VecDeque<Request>,
    pub messages: VecDeque<Message>,
    /// When the page last asked to print, and was kept from it.
    pub printed: Option<Instant>,
    pub asked_for_tab: Option<Instant>,
}

impl Request {
    pub fn writes(&self) -> bool {
        crate::driver::writes::is_write(&self.method)
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some() || self.status.is_some_and(|status| status >= 400)
    }
}

impl Outcome {
    /// A redirect comes under the key of the request that led to it, and takes that one's place.
    pub fn sent(&mut self, [key, method, url]: [&str; 3], site: String, is_page: bool) {
        self.forget(key);
        self.requests.truncate(MAX_REQUESTS);
        let (key, method, url, began) = (key.into(), clip(method, 20), clip(url, MAX_URL), Instant::now());
        self.requests.push_front(Request { key, began, method, url, site, is_page, status: None, error: None });
    }

    pub fn forget(&mut self, key: &str) {
        self.requests.retain(|request| request.key != key);
    }

    pub fn knows(&self, key: &str) -> bool {
        self.requests.iter().any(|request| request.key == key)
    }

    /// Takes the status, or the browser's word for why there is none. Gives the request if it has failed only now.
    pub fn ended(&mut self, key: &str, end: Result<u16, &str>) -> Option<&Request> {
        let request = self.requests.iter_mut().find(|request| request.key == key)?;
        let had_failed = request.has_failed();
        match end {
            Ok(status) => request.status = Some(status),
            // A status says more than the browser's word for having refused it.
            Err(error) => request.error = request.status.is_none().then(|| clip(error, 200)),
        }
        (request.has_failed() && !had_failed).then_some(request)
    }

    pub fn said(&mut self, frame: String, message: Message) {
        self.messages.truncate(MAX_MESSAGES);
        self.messages.push_front(Message { frame, ..message });
    }

    /// The oldest first.
    pub fn requests_since(&self, start: Instant) -> impl DoubleEndedIterator<Item = &Request> {
        self.requests.iter().rev().filter(move |request| request.began >= start)
    }
}
