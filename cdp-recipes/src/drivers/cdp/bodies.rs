//! Takes bodies from the page's process, which drops them when it navigates.
//!
//! That costs the page time. So a few API answers are taken as they finish, and the rest once the network is
//! quiet, or before anything is done that could leave the page.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::network;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until};

use crate::base::error::Result;
use crate::base::json::decode;
use crate::driver::traffic::log::Event;
use crate::driver::traffic::spool::TOO_LARGE;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::tracker::Tracker;

const PASSED_ON: &str = "the service worker did not read it; if it passed it on, the page's own request has it";
const QUIET: Duration = Duration::from_millis(100);
const AT_ONCE_IN_A_BURST: usize = 20;
const MAX_PUT_OFF: usize = 2000;
/// So that a call which comes meanwhile does not wait behind them all.
const ASKED_AT_A_TIME: usize = 8;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reply {
    #[serde(alias = "postData", alias = "bufferedData")]
    body: String,
    base64_encoded: bool,
}

fn bytes_of(reply: Result<&str>) -> Result<Vec<u8>, &'static str> {
    match reply.and_then(decode::<Reply>) {
        Ok(reply) if reply.base64_encoded => BASE64_STANDARD.decode(reply.body).map_err(|_| "the browser garbled it"),
        Ok(reply) => Ok(reply.body.into_bytes()),
        Err(error) if error.message.contains("evicted") => Err(TOO_LARGE),
        Err(_) => Err("the browser had dropped it, as it does when the page navigates, or never held it"),
    }
}

/// An event stream is always UTF-8, but the browser hands over any text without a charset as windows-1252.
fn as_sent(decoded: Vec<u8>) -> Vec<u8> {
    let text = String::from_utf8_lossy(&decoded);
    let (bytes, _, is_lossy) = encoding_rs::WINDOWS_1252.encode(&text);
    if is_lossy || std::str::from_utf8(&bytes).is_err() { decoded } else { bytes.into_owned() }
}

impl Tracker {
    fn ask(
        &self,
        session: &Session,
        command: impl chromiumoxide::Command,
        then: impl FnOnce(&Tracker, Result<&str>) + Send + 'static,
    ) {
        let (this, asked) = (self.this.clone(), self.bodies.lock().unwrap().asked.clone());
        asked.send_modify(|count| *count += 1);
        session.send_then(command, move |reply| {
            if let Some(this) = this.upgrade() {
                then(&this, reply);
            }
            asked.send_modify(|count| *count -= 1);
        });
    }

    /// A long body, or one with a blob in it, does not come with its request.
    pub fn keep_request_body(&self, session: &Session, key: &str, inline: Option<Vec<u8>>) {
        if let Some(bytes) = inline {
            return self.memory.traffic().keep(key, Ok(bytes), Event::RequestBody);
        }
        let key = key.to_owned();
        self.ask(session, network::GetRequestPostDataParams::new(key.clone()), move |this, reply| {
            this.memory.traffic().keep(&key, bytes_of(reply), Event::RequestBody);
        });
    }

    /// From now on the parts come as events. It fails where the body has ended already, and is then taken whole.
    pub fn stream_body(&self, session: &Session, key: &str) {
        let key = key.to_owned();
        if self.memory.traffic().log.current(&key).is_some() {
            self.ask(session, network::StreamResourceContentParams::new(key.clone()), move |this, reply| {
                if let Ok(reply) = reply.and_then(decode::<Reply>) {
                    this.keep_part(&key, BASE64_STANDARD.decode(reply.body).ok());
                }
            });
        }
    }

    pub fn keep_part(&self, key: &str, bytes: Option<Vec<u8>>) {
        if self.memory.traffic().log.current(key).is_some_and(|(_, body)| !body.is_closed()) {
            self.memory.traffic().keep(key, bytes.ok_or("the browser garbled it"), Event::BodyPart);
        }
    }

    pub fn body_is_ready(&self, session: &Session, key: &str) {
        let is_wanted_first = match self.memory.traffic().log.current(key) {
            Some((request, body)) if body.is_untouched() && !["eventsource", "preflight"].contains(&&*request.kind) => {
                ["fetch", "xhr", "document"].contains(&&*request.kind)
            }
            _ => return,
        };
        let mut bodies = self.bodies.lock().unwrap();
        let previous = bodies.last_finish.replace(Instant::now());
        if previous.is_none_or(|last| last.elapsed() > QUIET) {
            bodies.burst = 0;
        }
        bodies.burst += usize::from(is_wanted_first);
        let now = if is_wanted_first && bodies.burst <= AT_ONCE_IN_A_BURST {
            Some((session.clone(), key.to_owned()))
        } else {
            bodies.put_off.push_back((session.clone(), key.to_owned()));
            if let Some(this) = self.this.upgrade().filter(|_| !std::mem::replace(&mut bodies.collecting, true)) {
                tokio::spawn(this.collect_when_quiet());
            }
            if bodies.put_off.len() > MAX_PUT_OFF { bodies.put_off.pop_front() } else { None }
        };
        drop(bodies);
        now.into_iter().for_each(|body| self.ask_for_body(body));
    }

    fn ask_for_body(&self, (session, key): (Session, String)) {
        self.ask(&session, network::GetResponseBodyParams::new(key.clone()), move |this, reply| {
            let mut traffic = this.memory.traffic();
            let is_misread = traffic
                .log
                .content_type(&key)
                .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("text/event-stream"));
            let bytes = bytes_of(reply).map(|bytes| if is_misread { as_sent(bytes) } else { bytes });
            let is_workers = traffic.log.current(&key).is_some_and(|(request, _)| request.by_service_worker);
            let bytes = bytes.and_then(|bytes| if is_workers && bytes.is_empty() { Err(PASSED_ON) } else { Ok(bytes) });
            traffic.keep(&key, bytes, Event::BodyPart);
        });
    }

    async fn collect_when_quiet(self: Arc<Self>) {
        let mut asked = self.bodies.lock().unwrap().asked.subscribe();
        loop {
            let _ = asked.wait_for(|count| *count < ASKED_AT_A_TIME).await;
            let quiet_at = self.bodies.lock().unwrap().last_finish.map(|last| last + QUIET);
            if let Some(quiet_at) = quiet_at.filter(|at| *at > Instant::now()) {
                sleep_until(quiet_at).await;
                continue;
            }
            let next = {
                let mut bodies = self.bodies.lock().unwrap();
                bodies.collecting = !bodies.put_off.is_empty();
                bodies.put_off.pop_front()
            };
            let Some(next) = next else { return };
            self.ask_for_body(next);
        }
    }

    /// Asks at once, ahead of whatever is sent next. The future ends when all have come.
    pub fn collect_bodies(&self) -> impl Future<Output = ()> + use<> {
        let (put_off, mut asked) = {
            let mut bodies = self.bodies.lock().unwrap();
            (std::mem::take(&mut bodies.put_off), bodies.asked.subscribe())
        };
        put_off.into_iter().for_each(|body| self.ask_for_body(body));
        async move { drop(asked.wait_for(|count| *count == 0).await) }
    }
}
