//! Holds a tab's writes, once an agent acts in it and some site is below `full`.
//!
//! A page script holds what the page's own scripts send. The browser holds the rest: forms, pings, and what a script
//! sends by a function that it took before the page script came.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::{fetch, network};
use chromiumoxide::cdp::js_protocol::runtime;
use serde_json::json;

use crate::base::headers::Headers;
use crate::driver::judge::{Judge, Verdict, then};
use crate::driver::scripts::hold_writes;
use crate::driver::writes::{Level, Write};
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::intercept::entries;
use crate::drivers::cdp::network::{WireRequest, headers_of};
use crate::drivers::cdp::parts::Parked;
use crate::drivers::cdp::tracker::{REPORT_BINDING, Tracker};

pub static WRITES_BINDING: LazyLock<String> = LazyLock::new(|| format!("{}Writes", *REPORT_BINDING));

/// The browser refuses this port by itself, without a connection.
const NOWHERE: &str = "http://127.0.0.1:1/";
const MAX_PARKED: usize = 100;
/// Nothing else can be a write.
const KINDS: &[network::ResourceType] = {
    use network::ResourceType::*;
    &[Document, Xhr, Fetch, Ping, CspViolationReport, Other]
};

impl Tracker {
    pub fn judge(&self) -> Judge<'_> {
        Judge { sites: &self.sites, memory: &self.memory, state: &self.state }
    }

    /// Those of the requests that may be writes to hold. On a site at `full` that is only what goes to other sites.
    pub fn write_patterns(&self) -> Vec<fetch::RequestPattern> {
        let holding = &self.interception.lock().unwrap().holding;
        let hosts = holding.levels.iter().filter(|(_, level)| *level < Level::Full).map(|(hosts, _)| hosts);
        let addresses: Vec<_> = match holding.is_restricted {
            true => vec!["*".into()],
            false => hosts.map(|hosts| format!("*{}*", hosts.trim_start_matches(['*', '.']))).collect(),
        };
        let pattern = |address: &String, kind: &network::ResourceType| fetch::RequestPattern {
            url_pattern: Some(address.clone()),
            resource_type: Some(kind.clone()),
            request_stage: None,
        };
        addresses.iter().flat_map(|address| KINDS.iter().map(|kind| pattern(address, kind))).collect()
    }

    fn page_script(&self, is_worker: bool) -> String {
        let (tab, is_restricted) = {
            let holding = &self.interception.lock().unwrap().holding;
            (holding.name.clone(), holding.is_restricted)
        };
        let name = &*WRITES_BINDING;
        // The page must not find the binding.
        let binding = format!("[globalThis.{name}, delete globalThis.{name}][0]");
        let (levels, is_restricted) = (self.sites.levels(), is_worker && is_restricted);
        hold_writes(
            &json!({ "levels": levels, "tab": tab, "isRestricted": is_restricted, "reachesWorkers": true }),
            &binding,
        )
    }

    pub fn is_holding(&self) -> bool {
        !self.interception.lock().unwrap().holding.name.is_empty()
    }

    /// Puts the script in a session's documents from now on, in place of the one that was there.
    pub fn hold_in_frames(&self, session: &Session) {
        session.post(runtime::AddBindingParams::new(&*WRITES_BINDING));
        self.replace_script(session, "writes", self.page_script(false));
    }

    pub fn hold_in_worker(&self, session: &Session) {
        session.post(runtime::AddBindingParams::new(&*WRITES_BINDING));
        session.post(runtime::EvaluateParams::new(self.page_script(true)));
    }

    /// Brings the tab in line with the levels, and takes it back from the person. `next` is where it is about to go.
    /// Gives whether the browser has to be told anew which requests and workers to stop.
    pub fn hold_writes(&self, next: Option<&str>) -> bool {
        let levels = self.sites.levels();
        let sites: Vec<_> = self.state.borrow().frames.iter().map(|frame| frame.web_address().to_owned()).collect();
        let is_restricted =
            sites.iter().map(String::as_str).chain(next).any(|site| self.sites.level(site) < Level::Full);
        let is_news = {
            let holding = &mut self.interception.lock().unwrap().holding;
            if holding.name.is_empty() {
                holding.name = crate::base::json::random_name().unwrap_or_else(|_| WRITES_BINDING.clone());
            }
            let is_news = holding.levels != levels || (is_restricted && !holding.is_restricted);
            // It stays so, since a page that is being left may still send.
            holding.is_restricted = !levels.is_empty() && (is_restricted || holding.is_restricted);
            holding.levels = levels;
            is_news
        };
        self.frame_sessions().iter().for_each(|session| self.hold_in_frames(session));
        let workers: Vec<_> = self.workers.lock().unwrap().iter().map(|worker| worker.session.clone()).collect();
        workers.iter().for_each(|worker| self.hold_in_worker(worker));
        is_news
    }

    pub fn on_write_in_page(&self, session: &Session, context: i64, report: &str) {
        let is_there = |(_, slot): &(&String, &crate::drivers::cdp::tracker::Slot)| {
            slot.main_world.as_ref().is_some_and(|world| world.id == context && world.session == *session)
        };
        let frame = self.slots().iter().find(is_there).map(|(key, _)| key.clone()).unwrap_or_default();
        let session = session.clone();
        let Some(answer) = self.judge().in_page(&frame, report) else { return };
        then(answer, move |answer| {
            let mut answer = runtime::EvaluateParams::new(answer);
            answer.context_id = Some(runtime::ExecutionContextId::new(context));
            session.post(answer);
        });
    }

    /// False for a request that may go on.
    ///
    /// The browser sends whatever is paused when the debugger leaves. So a write that has to wait is first made to
    /// fail, and waits as that failure. On the person's yes, a redirect to its own address sends it after all.
    pub fn stops_write(&self, session: &Session, id: &str, frame: &str, request: &WireRequest, is_form: bool) -> bool {
        let headers = headers_of(&request.headers);
        let parts = request
            .post_data_entries
            .iter()
            .map(|entry| BASE64_STANDARD.decode(entry.bytes.as_deref().unwrap_or_default()));
        let body = parts.collect::<Result<Vec<_>, _>>().ok().map(|parts| parts.concat());
        // A body that the browser does not tell looks like none.
        let body = body.filter(|body| !body.is_empty());
        let write = Write::of(&request.method, &request.url, &headers, body.as_deref());
        let Some(write) = write.filter(|_| self.is_holding()) else { return false };
        let origin = headers.get("origin").unwrap_or_default();
        match self.judge().at_network(frame, origin, write, is_form) {
            Verdict::Now(true) => return false,
            Verdict::Now(false) => refuse(session, id),
            Verdict::Later(answer) => {
                let mut fail = fetch::ContinueRequestParams::new(id.to_owned());
                (fail.url, fail.intercept_response) = (Some(NOWHERE.into()), Some(true));
                let parked = &mut self.interception.lock().unwrap().holding.parked;
                parked.truncate(MAX_PARKED);
                parked.push_front(Parked { id: id.into(), url: request.url.clone(), headers, answer });
                session.post(fail);
            }
        }
        true
    }

    /// False for a request that is not one of those that were made to fail.
    pub fn awaits_answer(&self, session: &Session, id: &str) -> bool {
        let parked = {
            let parked = &mut self.interception.lock().unwrap().holding.parked;
            parked.iter().position(|parked| parked.id == id).and_then(|at| parked.remove(at))
        };
        let Some(Parked { id, url, headers, answer }) = parked else { return false };
        let (session, this) = (session.clone(), self.this.clone());
        then(answer, move |goes| {
            let Some(this) = this.upgrade().filter(|_| goes) else { return refuse(&session, &id) };
            let redirect = Headers::from_iter([("Location", &*url), ("Cache-Control", "no-store")]);
            let mut again = fetch::FulfillRequestParams::new(id.clone(), 307);
            again.response_headers = entries(&redirect.readable_from(headers.get("origin").unwrap_or_default()));
            again.body = Some(String::new().into());
            let approved = &mut this.interception.lock().unwrap().holding.approved;
            approved.truncate(MAX_PARKED);
            approved.push_front((id, headers));
            session.post(again);
        });
        true
    }

    /// False unless this is the redirect of an approved write. It gets its first headers back, since the redirect has
    /// cost it its origin or its cookies.
    pub fn sends_approved(&self, session: &Session, id: &str, former: &str) -> bool {
        let approved = &mut self.interception.lock().unwrap().holding.approved;
        let at = approved.iter().position(|(id, _)| id == former);
        let Some((_, headers)) = at.and_then(|at| approved.remove(at)) else { return false };
        let mut onward = fetch::ContinueRequestParams::new(id.to_owned());
        onward.headers = entries(&headers);
        session.post(onward);
        true
    }
}

/// For this reason alone, a form's page stays where it is.
fn refuse(session: &Session, id: &str) {
    session.post(fetch::FailRequestParams::new(id.to_owned(), network::ErrorReason::Aborted));
}
