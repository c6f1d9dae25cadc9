//! Records the requests that a service worker makes for this tab, and holds back those that may be another tab's.

use chromiumoxide::cdp::browser_protocol::{inspector, target};
use chromiumoxide::cdp::js_protocol::runtime;
use serde_json::Value;

use crate::base::json::{decode, text};
use crate::driver::events::origin_or_whole;
use crate::driver::traffic::claims::{Clue, Link};
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::parts::{HeldEvents, ServiceWorker};
use crate::drivers::cdp::tracker::Tracker;

const MAX_EVENTS_HELD: usize = 20;
const COUNT_PAGES: &str = "clients.matchAll({ includeUncontrolled: true }).then((pages) => pages.length)";

impl Tracker {
    /// False where its requests are not wanted, or may not be seen.
    pub fn follow_service_worker(&self, parent: &Session, id: &str, url: &str) -> bool {
        let Some(this) = self.this.upgrade().filter(|_| self.is_recording() && self.sites.check(url).is_ok()) else {
            return false;
        };
        let session = parent.child(id);
        session.listen(this);
        session.post(inspector::EnableParams::default());
        session.post(self.network_domain());
        let worker = ServiceWorker {
            parent: parent.clone(),
            id: id.into(),
            session,
            site: origin_or_whole(url),
            is_asked: false,
        };
        self.service_workers.lock().unwrap().attached.push(worker);
        true
    }

    /// A debugger keeps the browser from stopping an idle one.
    pub fn leave_service_workers(&self) {
        let left = std::mem::take(&mut *self.service_workers.lock().unwrap());
        for ServiceWorker { parent, id, session, .. } in left.attached {
            session.forget();
            parent.post(target::DetachFromTargetParams { session_id: Some(id.into()) });
        }
    }

    pub fn on_service_worker_event(&self, session: &Session, method: &str, params: &str) {
        match method {
            "Inspector.detached" => {
                self.service_workers.lock().unwrap().attached.retain(|worker| worker.session != *session)
            }
            // It has been started again, and waits for that.
            "Inspector.targetReloadedAfterCrash" => session.post(runtime::RunIfWaitingForDebuggerParams::default()),
            _ if method.starts_with("Network.") => self.hold_or_record(session, method, params),
            _ => {}
        }
    }

    fn hold_or_record(&self, session: &Session, method: &str, params: &str) {
        let event: Value = decode(params).unwrap_or_default();
        let key = text(&event["requestId"]);
        if self.memory.traffic().log.knows(key) {
            return self.record(session, method, params);
        }
        let claimed = {
            let requests = &mut self.service_workers.lock().unwrap().requests;
            let held = requests.hold(key);
            if method == "Network.requestWillBeSent" && held.began == 0.0 {
                held.began = event["timestamp"].as_f64().unwrap_or_default();
                held.address = (event["request"]["method"] == "GET").then(|| text(&event["request"]["url"]).into());
            }
            held.answered_at = event["response"]["responseTime"].as_f64().or(held.answered_at);
            if held.content.len() < MAX_EVENTS_HELD && method != "Network.dataReceived" {
                held.content.push((session.clone(), method.into(), params.into()));
            }
            requests.take_claimed()
        };
        self.record_held(claimed);
        self.claim_if_alone(session);
    }

    /// Takes what an event of the page's own tells of a request that may have gone to its service worker.
    pub fn note_for_service_workers(&self, method: &str, params: &str) {
        if !matches!(method, "Network.responseReceived" | "Network.loadingFailed")
            || self.service_workers.lock().unwrap().attached.is_empty()
        {
            return;
        }
        let event: Value = decode(params).unwrap_or_default();
        let (response, ended) = (&event["response"], event["timestamp"].as_f64().unwrap_or_default());
        let clue = self.memory.traffic().log.current(text(&event["requestId"])).and_then(|(request, _)| {
            let link = match response["responseTime"].as_f64() {
                _ if response["fromServiceWorker"] == false => return None,
                Some(time) if matches!(text(&response["serviceWorkerResponseSource"]), "network" | "http-cache") => {
                    Link::AnsweredAt(time)
                }
                _ => Link::Address((request.method == "GET").then(|| request.url.clone())?),
            };
            Some(Clue { began: request.at, ended, link })
        });
        let Some(clue) = clue else { return };
        let claimed = {
            let requests = &mut self.service_workers.lock().unwrap().requests;
            requests.note(clue);
            requests.take_claimed()
        };
        self.record_held(claimed);
    }

    /// Where the worker has no pages but this tab's, all that it asks for is for this tab.
    fn claim_if_alone(&self, session: &Session) {
        let (site, keys) = {
            let workers = &mut *self.service_workers.lock().unwrap();
            let Some(worker) =
                workers.attached.iter_mut().find(|worker| worker.session == *session && !worker.is_asked)
            else {
                return;
            };
            let new = workers
                .requests
                .held
                .iter_mut()
                .filter(|held| !held.is_checked && held.content.first().is_some_and(|event| event.0 == *session));
            let mut keys = Vec::new();
            for held in new {
                held.is_checked = true;
                keys.push(held.key.clone());
            }
            worker.is_asked = !keys.is_empty();
            (worker.site.clone(), keys)
        };
        if keys.is_empty() {
            return;
        }
        let mut count = runtime::EvaluateParams::new(COUNT_PAGES);
        count.await_promise = Some(true);
        let (this, worker, before) = (self.this.clone(), session.clone(), self.documents_of(&site));
        session.send_then(count, move |reply| {
            let Some(this) = this.upgrade() else { return };
            let pages = reply.and_then(decode::<Value>).ok().and_then(|reply| reply["result"]["value"].as_u64());
            let is_alone = pages == Some(before.len() as u64) && before == this.documents_of(&site);
            let claimed = {
                let workers = &mut *this.service_workers.lock().unwrap();
                workers
                    .attached
                    .iter_mut()
                    .filter(|each| each.session == worker)
                    .for_each(|each| each.is_asked = false);
                workers.requests.take(if is_alone { &keys } else { &[] })
            };
            this.record_held(claimed);
            this.claim_if_alone(&worker);
        });
    }

    /// Those that the worker surely counts among its pages.
    fn documents_of(&self, site: &str) -> Vec<String> {
        let state = self.state.borrow();
        let is_there = |key: &String| state.work.get(key).is_none_or(|load| load.answered) && !state.leaving();
        let frames = state
            .frames
            .iter()
            .filter(|frame| origin_or_whole(&frame.url) == site && !frame.failed && is_there(&frame.key));
        frames.map(|frame| frame.document.clone()).collect()
    }

    fn record_held(&self, claimed: Vec<HeldEvents>) {
        claimed.iter().flatten().for_each(|(session, method, params)| self.record(session, method, params));
    }
}
