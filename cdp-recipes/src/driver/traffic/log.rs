//! Folds events into requests. It does no I/O, and events of one request may come in any order.
//!
//! A redirect goes on under the same key, so a key names a chain of hops. The real headers of each hop come
//! separately and unnumbered; they are paired with the hops only when the log is read.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use crate::base::headers::Headers;
use crate::driver::traffic::exchange::{Answer, Body, End, Exchange, Message, Request};
use crate::driver::traffic::spool::Kept;

const MAX_REQUESTS: usize = 3000;
const MAX_WEIGHT: usize = 16 << 20;
const MAX_MESSAGES: usize = 10_000;
const MAX_HOPS: usize = 40;
const MAX_EARLY: usize = 300;
const MAX_PAGES: usize = 500;
const MAX_GAPS: usize = 20;
const MESSAGE_WEIGHT: usize = 128;

#[derive(Clone, Debug)]
pub enum Event {
    /// A hop begins. One that may not be seen has no request, and only keeps its place in the chain.
    Sent {
        request: Option<Request>,
        redirected_by: Option<Answer>,
    },
    RequestBody(Kept),
    WireRequest(Headers),
    WireAnswer(u16, Headers),
    FromCache,
    Answered(Answer),
    BodyPart(Kept),
    Message(Message),
    Ended(End),
}

#[derive(Default)]
struct Hop {
    /// Its id, its page and itself.
    seen: Option<(u64, Option<u64>, Arc<Request>)>,
    body: Body,
    cached: bool,
    redirect: Option<Arc<Answer>>,
}

#[derive(Default)]
struct Chain {
    key: String,
    hops: Vec<Hop>,
    wire_requests: Vec<Headers>,
    wire_answers: Vec<(u16, Headers)>,
    answer: Option<Arc<Answer>>,
    end: Option<End>,
    body: Body,
    messages: VecDeque<Message>,
    dropped_messages: u64,
    weight: usize,
}

#[derive(Clone)]
pub struct PageLoad {
    pub request: Arc<Request>,
    pub content_loaded_at: Option<f64>,
    pub loaded_at: Option<f64>,
}

/// A time in which nothing was recorded, in seconds since 1970.
#[derive(Clone)]
pub struct Gap {
    pub after_id: u64,
    pub from: f64,
    pub to: Option<f64>,
}

#[derive(Default)]
pub struct Log {
    chains: BTreeMap<u64, Chain>,
    by_key: HashMap<String, u64>,
    /// Events whose request has not been told of, and may never be.
    early: VecDeque<(String, Event)>,
    last_chain: u64,
    weight: usize,
    page: Option<u64>,
    pub last_id: u64,
    /// By the id of each one's first request.
    pub pages: BTreeMap<u64, PageLoad>,
    pub gaps: VecDeque<Gap>,
    pub dropped: u64,
}

impl Log {
    pub fn apply(&mut self, key: &str, event: Event) {
        let number = match self.by_key.get(key) {
            Some(number) => *number,
            None if matches!(event, Event::Sent { .. }) => return self.begin_chain(key, event),
            None => {
                self.early.truncate(MAX_EARLY);
                return self.early.push_front((key.to_owned(), event));
            }
        };
        let Some(mut chain) = self.chains.remove(&number) else { return };
        self.weight -= chain.weight;
        match event {
            Event::Sent { request, redirected_by } => self.add_hop(&mut chain, request, redirected_by),
            event => chain.apply(event),
        }
        self.weight += chain.weight;
        self.chains.insert(number, chain);
        self.make_room();
    }

    fn begin_chain(&mut self, key: &str, first: Event) {
        self.last_chain += 1;
        self.by_key.insert(key.to_owned(), self.last_chain);
        self.chains.insert(self.last_chain, Chain { key: key.to_owned(), ..Chain::default() });
        self.apply(key, first);
        while self.by_key.contains_key(key)
            && let Some(at) = self.early.iter().rposition(|(of, _)| of == key)
        {
            self.early.remove(at).into_iter().for_each(|(_, event)| self.apply(key, event));
        }
    }

    fn add_hop(&mut self, chain: &mut Chain, request: Option<Request>, redirected_by: Option<Answer>) {
        let count = chain.hops.len();
        match (chain.hops.last_mut(), redirected_by) {
            (None, _) => {}
            (Some(last), Some(answer)) if count < MAX_HOPS => {
                chain.weight += answer.headers.weight();
                last.redirect = Some(Arc::new(answer));
            }
            // A frame and its worker may both tell of one request.
            _ => return,
        }
        let seen = request.map(Arc::new).map(|request| {
            self.last_id += 1;
            chain.weight += 1024 + request.url.len() + request.headers.weight();
            let goes_on = chain.hops.iter().any(|hop| hop.seen.is_some());
            if request.starts_page && !goes_on {
                self.page = Some(self.last_id);
                self.pages.insert(
                    self.last_id,
                    PageLoad { request: request.clone(), content_loaded_at: None, loaded_at: None },
                );
            }
            (self.last_id, self.page, request)
        });
        chain.hops.push(Hop { seen, ..Hop::default() });
    }

    /// The oldest go first, but a stream that is still open goes last.
    fn make_room(&mut self) {
        while self.chains.len() > MAX_REQUESTS || self.weight > MAX_WEIGHT {
            let is_live =
                |chain: &Chain| chain.end.is_none() && !(chain.messages.is_empty() && chain.body.is_untouched());
            let oldest =
                self.chains.iter().take(50).find(|(_, chain)| !is_live(chain)).or(self.chains.first_key_value());
            let Some(chain) = oldest.map(|(number, _)| *number).and_then(|number| self.chains.remove(&number)) else {
                break;
            };
            self.by_key.remove(&chain.key);
            self.weight -= chain.weight;
            self.dropped += chain.hops.iter().filter(|hop| hop.seen.is_some()).count() as u64;
        }
        if self.pages.len() > MAX_PAGES {
            self.pages.pop_first();
        }
    }

    fn chain(&self, key: &str) -> Option<&Chain> {
        self.chains.get(self.by_key.get(key)?)
    }

    pub fn knows(&self, key: &str) -> bool {
        self.by_key.contains_key(key)
    }

    /// The latest hop under this key, if it may be seen, and the body that it has so far.
    pub fn current(&self, key: &str) -> Option<(&Request, &Body)> {
        let chain = self.chain(key)?;
        Some((&chain.hops.last()?.seen.as_ref()?.2, &chain.body))
    }

    pub fn content_type(&self, key: &str) -> Option<&str> {
        self.chain(key)?.answer.as_ref()?.headers.get("content-type")
    }

    pub fn current_page(&mut self) -> Option<&mut PageLoad> {
        self.pages.get_mut(&self.page?)
    }

    /// No more will be heard of the requests that are still open, except perhaps their end.
    pub fn abandon(&mut self, is_affected: impl Fn(&str) -> bool) {
        for chain in self.chains.values_mut().filter(|chain| is_affected(&chain.key)) {
            chain.end.get_or_insert_default();
        }
    }

    pub fn pause(&mut self, now: f64) {
        self.abandon(|_| true);
        if self.gaps.back().is_none_or(|gap| gap.to.is_some()) {
            self.gaps.push_back(Gap { after_id: self.last_id, from: now, to: None });
            self.gaps.drain(..self.gaps.len().saturating_sub(MAX_GAPS));
        }
    }

    pub fn resume(&mut self, now: f64) {
        if let Some(gap) = self.gaps.back_mut() {
            gap.to.get_or_insert(now);
        }
    }

    /// Ids go on from where they were.
    pub fn clear(&mut self) {
        self.gaps.retain(|gap| gap.to.is_none());
        *self = Self { last_id: self.last_id, gaps: std::mem::take(&mut self.gaps), ..Self::default() };
    }

    /// By id.
    pub fn exchanges(&self) -> Vec<Exchange> {
        let mut all: Vec<_> = self.chains.values().flat_map(Chain::exchanges).collect();
        all.sort_by_key(|exchange| exchange.id);
        all
    }
}

impl Chain {
    fn apply(&mut self, event: Event) {
        let Some(hop) = self.hops.last_mut() else { return };
        match event {
            Event::RequestBody(kept) => hop.body.add(kept),
            Event::FromCache => hop.cached = true,
            Event::WireRequest(headers) if self.wire_requests.len() < MAX_HOPS => {
                self.weight += headers.weight();
                self.wire_requests.push(headers);
            }
            Event::WireAnswer(status, headers) if self.wire_answers.len() < MAX_HOPS => {
                self.weight += headers.weight();
                self.wire_answers.push((status, headers));
            }
            Event::Answered(answer) if self.answer.is_none() => {
                self.weight += answer.headers.weight();
                self.answer = Some(Arc::new(answer));
            }
            Event::BodyPart(kept) if !self.body.is_closed() => {
                self.weight += 32;
                self.body.add(kept);
            }
            Event::Message(message) => {
                if self.messages.len() == MAX_MESSAGES {
                    self.messages.pop_front();
                    self.dropped_messages += 1;
                } else {
                    self.weight += MESSAGE_WEIGHT;
                }
                self.messages.push_back(message);
            }
            Event::Ended(end) if self.end.as_ref().is_none_or(|known| known.at.is_none()) => self.end = Some(end),
            _ => {}
        }
    }

    fn exchanges(&self) -> Vec<Exchange> {
        let (mut wire_requests, mut wire_answers) = (self.wire_requests.iter(), self.wire_answers.iter());
        let assemble = |hop: &Hop| {
            let answer = hop.redirect.as_ref().or(self.answer.as_ref());
            let cached = hop.cached || answer.is_some_and(|answer| answer.cached);
            // A cache hit claims real headers, and has none.
            let on_wire = !cached && hop.redirect.as_ref().is_none_or(|answer| answer.went_over_wire);
            let (wire_request, wire_answer) =
                if on_wire { (wire_requests.next(), wire_answers.next()) } else { (None, None) };
            let (id, page, request) = hop.seen.clone()?;
            let is_last = hop.redirect.is_none();
            let redirect_end = |answer: &Arc<Answer>| End { at: Some(answer.at), bytes: answer.bytes, error: None };
            Some(Exchange {
                id,
                page,
                request_headers: wire_request.unwrap_or(&request.headers).clone(),
                request_body: hop.body.clone(),
                status: wire_answer.map(|(status, _)| *status).or(answer.map(|answer| answer.status)),
                answer_headers: wire_answer
                    .map(|(_, headers)| headers)
                    .or(answer.map(|answer| &answer.headers))
                    .cloned()
                    .unwrap_or_default(),
                answer: answer.cloned(),
                end: hop.redirect.as_ref().map(redirect_end).or_else(|| self.end.clone()),
                body: if is_last { self.body.clone() } else { Body::default() },
                messages: self.messages.iter().filter(|_| is_last).cloned().collect(),
                dropped_messages: self.dropped_messages,
                redirects: !is_last,
                request,
                cached,
            })
        };
        self.hops.iter().filter_map(assemble).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sent(url: Option<&str>, redirected_by: Option<Answer>) -> Event {
        Event::Sent { request: url.map(|url| Request { url: url.into(), ..Request::default() }), redirected_by }
    }

    fn answer(status: u16, cached: bool) -> Answer {
        Answer { status, cached, went_over_wire: true, ..Answer::default() }
    }

    fn marked(mark: &str) -> Headers {
        [("Mark", mark)].into_iter().collect()
    }

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        /// Each source keeps its own order; between sources there is none.
        #[test]
        fn real_headers_find_their_hops_in_any_order(order in Just([0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3]).prop_shuffle()) {
            let mut sources = [
                vec![
                    sent(Some("a"), None),
                    sent(Some("cached"), Some(answer(302, false))),
                    sent(None, Some(answer(301, true))),
                    sent(Some("c"), Some(answer(307, false))),
                ],
                ["a", "hidden", "c"].map(|mark| Event::WireRequest(marked(mark))).into(),
                [(302, "a"), (307, "hidden"), (304, "c")].map(|(status, mark)| Event::WireAnswer(status, marked(mark))).into(),
                vec![Event::Answered(answer(200, false)), Event::Ended(End { at: Some(1.0), bytes: 9, error: None })],
            ].map(Vec::into_iter);
            let mut log = Log::default();
            for source in order {
                log.apply("key", sources[source].next().unwrap());
            }
            let told: Vec<_> = log.exchanges().iter().map(|hop| {
                let marks = [&hop.request_headers, &hop.answer_headers].map(|headers| headers.get("mark").unwrap_or("-"));
                format!("{} {} {} {} {}", hop.id, hop.request.url, hop.status.unwrap(), marks.concat(), hop.end.as_ref().unwrap().bytes)
            }).collect();
            prop_assert_eq!(told, ["1 a 302 aa 0", "2 cached 301 -- 0", "3 c 304 cc 9"]);
        }
    }

    #[test]
    fn old_requests_are_dropped_and_counted_but_an_open_stream_stays() {
        let mut log = Log::default();
        log.apply("socket", sent(Some("socket"), None));
        for nth in 0..MAX_MESSAGES + 5 {
            log.apply(
                "socket",
                Event::Message(Message { sent: false, binary: false, event: None, data: Err(""), at: 0.0 }),
            );
            log.apply(&nth.to_string(), sent(Some("x"), None));
            log.apply(&format!("stray {nth}"), Event::FromCache);
        }
        let kept = log.exchanges();
        assert_eq!((kept.len(), kept.len() as u64 + log.dropped), (MAX_REQUESTS, log.last_id));
        assert_eq!((kept[0].messages.len(), kept[0].dropped_messages), (MAX_MESSAGES, 5));
        assert!(log.early.len() <= MAX_EARLY + 1 && log.by_key.len() == MAX_REQUESTS);
    }
}
