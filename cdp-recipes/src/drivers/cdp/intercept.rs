//! Requests that are stopped on their way: for mocks, for the recipes' own fetches, and to hold writes.
//!
//! Each is decided on the spot, on the reading task, so none is ever left paused before it is sent.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::{fetch, network};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::Value;

use crate::base::error::Result;
use crate::base::headers::Headers;
use crate::base::json::decode;
use crate::driver::judge::level_of;
use crate::driver::requests::{Head, OwnRequest, Parts};
use crate::driver::traffic::rules::Effect;
use crate::driver::writes::Level;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::network::{WireRequest, headers_of};
use crate::drivers::cdp::parts::{Interception, Own};
use crate::drivers::cdp::streams::{suits_a_stream, take_body};
use crate::drivers::cdp::tracker::Tracker;

const MAX_FOLLOWED: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paused {
    request_id: String,
    request: WireRequest,
    #[serde(default)]
    frame_id: String,
    #[serde(default)]
    resource_type: String,
    network_id: Option<String>,
    redirected_request_id: Option<String>,
    response_error_reason: Option<String>,
    response_status_code: Option<u16>,
    #[serde(default)]
    response_headers: Vec<fetch::HeaderEntry>,
}

pub fn entries(headers: &Headers) -> Option<Vec<fetch::HeaderEntry>> {
    Some(headers.iter().map(|(name, value)| fetch::HeaderEntry::new(name, value)).collect())
}

/// A refusal by the browser would leave the request paused, so it is failed instead.
fn resolve(session: &Session, id: &str, command: impl chromiumoxide::Command) {
    let (again, id) = (session.clone(), id.to_owned());
    session.send_then(command, move |reply| {
        if reply.is_err() {
            again.post(fetch::FailRequestParams::new(id, network::ErrorReason::Failed));
        }
    });
}

impl Tracker {
    fn patterns(&self) -> Option<fetch::EnableParams> {
        let mut patterns = self.write_patterns();
        let interception = self.interception.lock().unwrap();
        let own = interception.own.as_ref().map(|own| {
            let literal = own.request.url.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?");
            literal + "*"
        });
        let handle_auth_requests = Some(own.is_some());
        let url_pattern = if interception.mocking { Some("*".into()) } else { own };
        patterns.extend(url_pattern.map(|url| fetch::RequestPattern { url_pattern: Some(url), ..Default::default() }));
        (!patterns.is_empty()).then_some(fetch::EnableParams { patterns: Some(patterns), handle_auth_requests })
    }

    /// What a cache or a service worker answers never reaches the point of interception. Nor is a service worker's
    /// network the tab's, and it cannot be slowed without slowing the other tabs that it serves.
    fn go_past_caches(&self, session: &Session) {
        let (is_mocking, is_restricted) = {
            let interception = self.interception.lock().unwrap();
            (interception.mocking, interception.holding.is_restricted)
        };
        let is_throttled = self.emulated.lock().unwrap().network.is_some();
        session.post(network::SetCacheDisabledParams::new(is_mocking));
        session.post(network::SetBypassServiceWorkerParams::new(is_mocking || is_restricted || is_throttled));
    }

    fn send_patterns(&self) -> impl Future<Output = Result<()>> + use<> {
        let patterns = self.patterns();
        let send = |session: &Session| match patterns.clone() {
            Some(patterns) => futures::future::Either::Left(session.run(patterns)),
            None => futures::future::Either::Right(session.run(fetch::DisableParams::default())),
        };
        let replies = join_all(self.frame_sessions().iter().map(send));
        async { replies.await.swap_remove(0) }
    }

    /// After the mocks or the levels have changed.
    pub fn intercept_anew(&self) -> impl Future<Output = Result<()>> + use<> {
        self.frame_sessions().iter().for_each(|session| self.go_past_caches(session));
        self.send_patterns()
    }

    pub fn intercept_in_new(&self, session: &Session) {
        let patterns = self.patterns();
        if patterns.is_some() || self.emulated.lock().unwrap().network.is_some() {
            self.go_past_caches(session);
        }
        patterns.into_iter().for_each(|patterns| session.post(patterns));
        if self.is_holding() {
            self.hold_in_frames(session);
        }
    }

    /// A document of this address is on its way, or has come.
    pub fn expect_site(&self, url: &str) {
        let is_below_full = self.is_holding() && self.sites.level(url) < Level::Full;
        if is_below_full && !std::mem::replace(&mut self.interception.lock().unwrap().holding.is_restricted, true) {
            drop(self.intercept_anew());
        }
    }

    /// Begins or ends interception where mocks have come or gone.
    pub fn follow_mocks(&self) -> Option<impl Future<Output = Result<()>> + use<>> {
        let mocking = !self.memory.traffic().mocks.is_empty();
        let changed = std::mem::replace(&mut self.interception.lock().unwrap().mocking, mocking) != mocking;
        changed.then(|| self.intercept_anew())
    }

    pub fn expect_own(&self, request: Option<OwnRequest>) -> impl Future<Output = Result<()>> + use<> {
        self.interception.lock().unwrap().own =
            request.map(|request| Own { request, origin: None, head: None, body_reader: None });
        self.send_patterns()
    }

    pub fn take_own_head(&self) -> Option<Result<Head, String>> {
        self.interception.lock().unwrap().own.as_mut()?.head.take()
    }

    pub async fn own_body(&self) -> Result<Parts> {
        let (sender, body) = tokio::sync::oneshot::channel();
        if let Some(own) = &mut self.interception.lock().unwrap().own {
            own.body_reader = Some(sender);
        }
        match body.await {
            Ok(body) => body,
            Err(_) => std::future::pending().await,
        }
    }

    fn is_own_request(&self, request: &WireRequest) -> bool {
        self.interception
            .lock()
            .unwrap()
            .own
            .as_ref()
            .is_some_and(|own| request.url_fragment.get(1..) == Some(&own.request.mark))
    }

    /// Whether an event begins such a request, or is the browser's complaint about it. Neither is the page's doing.
    pub fn is_about_own_request(&self, params: &str) -> bool {
        let Interception { own, own_key, .. } = &mut *self.interception.lock().unwrap();
        if own.as_ref().is_some_and(|own| params.contains(&format!(r##""urlFragment":"#{}""##, own.request.mark))) {
            *own_key = decode::<Value>(params).unwrap_or_default()["requestId"].to_string();
            return true;
        }
        !own_key.is_empty() && params.contains(&format!(r#""networkRequestId":{own_key}"#))
    }

    /// A login prompt for a fetch of ours would wait for the person.
    pub fn on_auth_required(&self, session: &Session, params: &str) {
        use fetch::AuthChallengeResponseResponse as Choice;
        let Ok(paused) = decode::<Paused>(params) else { return };
        let choice = if self.is_own_request(&paused.request) { Choice::CancelAuth } else { Choice::Default };
        session.post(fetch::ContinueWithAuthParams::new(paused.request_id, fetch::AuthChallengeResponse::new(choice)));
    }

    pub fn on_paused(&self, session: &Session, params: &str) {
        match decode::<Paused>(params) {
            Ok(paused) if self.is_own_request(&paused.request) => self.steer_own(session, paused),
            Ok(paused) if self.awaits_answer(session, &paused.request_id) => {}
            Ok(Paused { request_id, redirected_request_id: Some(former), .. })
                if self.sends_approved(session, &request_id, &former) => {}
            Ok(paused) => {
                let is_document = paused.resource_type == "Document";
                if is_document {
                    self.expect_site(&paused.request.url);
                }
                if !self.stops_write(session, &paused.request_id, &paused.frame_id, &paused.request, is_document) {
                    self.apply_mocks(session, paused)
                }
            }
            Err(_) => {
                let id =
                    decode::<Value>(params).unwrap_or_default()["requestId"].as_str().unwrap_or_default().to_owned();
                match self.is_holding() {
                    true => session.post(fetch::FailRequestParams::new(id, network::ErrorReason::Failed)),
                    false => resolve(session, &id, fetch::ContinueRequestParams::new(id.clone())),
                }
            }
        }
    }

    /// Interception lies below the browser's CORS check. So a request that leaves the page plain needs no
    /// preflight, whatever it is made into here, and its answer can be made readable.
    fn steer_own(&self, session: &Session, paused: Paused) {
        let mut interception = self.interception.lock().unwrap();
        let (Some(own), id) = (&mut interception.own, paused.request_id) else { return };
        let abort = fetch::FailRequestParams::new(id.clone(), network::ErrorReason::Aborted);
        if let Some(reason) = paused.response_error_reason {
            own.head = Some(Err(reason));
            return session.post(abort);
        }
        let Some(status) = paused.response_status_code else {
            let (sent, request) = (headers_of(&paused.request.headers), &own.request);
            own.origin = sent.get("origin").map(str::to_owned);
            let mut command = fetch::ContinueRequestParams::new(id.clone());
            command.headers = entries(&request.headers_over(&sent));
            command.method = Some(request.method.clone());
            command.post_data = request.body.as_ref().map(|body| BASE64_STANDARD.encode(body).into());
            command.intercept_response = Some(true);
            return resolve(session, &id, command);
        };
        let headers: Headers = paused.response_headers.into_iter().map(|header| (header.name, header.value)).collect();
        let head = Head { status, headers: headers.clone() };
        if head.redirect().is_some() {
            session.post(abort);
        } else if let Some(reader) = own.body_reader.take_if(|_| own.request.method == "GET" && suits_a_stream(&head)) {
            take_body(session, id, move |body| drop(reader.send(body)));
        } else {
            let mut command = fetch::ContinueResponseParams::new(id.clone());
            if let Some(origin) = &own.origin {
                // The page's own scripts cannot reach this request, so they learn nothing by it.
                (command.response_code, command.response_headers) =
                    (Some(status.into()), entries(&headers.without(|name| name == "set-cookie").readable_from(origin)));
                command.response_phrase = Some("OK".into());
            }
            resolve(session, &id, command);
        }
        own.head = Some(Ok(head));
    }

    fn apply_mocks(&self, session: &Session, paused: Paused) {
        let Paused { request_id: id, request, frame_id, network_id, .. } = paused;
        let is_granted = self.sites.check(&request.url).is_ok();
        let was_redirected =
            network_id.as_ref().is_some_and(|key| self.interception.lock().unwrap().redirected.contains(key));
        let site = match &*paused.resource_type {
            "Document" => self.site_of_document(&frame_id, &request.url),
            _ => self.site_of(session, &frame_id),
        };
        let sent = headers_of(&request.headers);
        // A mock is the agent's own code, and could turn one request into another.
        let is_full = |url: &str| self.sites.level(url) == Level::Full;
        let may_mock = || level_of(&*self.sites, &self.state.borrow(), &frame_id, &[&request.url]).0 == Level::Full;
        let effect = match site {
            _ if was_redirected && !is_granted => Some(Effect::Block),
            Some(_) if paused.response_status_code.is_none() && may_mock() => self.effect_on(&request, &sent),
            _ => None,
        };
        let goes_to = match &effect {
            Some(Effect::Answer { headers, .. }) => headers
                .get("location")
                .map(|to| crate::base::address::resolve(&request.url, to).map(String::from).unwrap_or_default()),
            Some(Effect::Change { url, .. }) => url.as_ref().map(ToString::to_string),
            _ => None,
        };
        if goes_to.is_some() {
            let redirected = &mut self.interception.lock().unwrap().redirected;
            redirected.truncate(MAX_FOLLOWED);
            redirected.push_front(network_id.unwrap_or_default());
        }
        let mut onward = fetch::ContinueRequestParams::new(id.clone());
        match effect.map(|effect| {
            if goes_to.is_some_and(|to| self.sites.check(&to).is_err() || !is_full(&to)) {
                Effect::Block
            } else {
                effect
            }
        }) {
            None => resolve(session, &id, onward),
            Some(Effect::Block) => {
                session.post(fetch::FailRequestParams::new(id, network::ErrorReason::BlockedByClient))
            }
            Some(Effect::Change { headers, body, url }) => {
                // The browser adds the cookies of wherever the request ends up.
                onward.headers = entries(&sent.without(|name| name == "cookie").changed(&headers));
                onward.post_data = body.map(|body| BASE64_STANDARD.encode(body).into());
                onward.url = url.map(Into::into);
                resolve(session, &id, onward);
            }
            Some(Effect::Answer { status, headers, body }) => {
                // An answer in the name of a host that is not granted must leave nothing behind for it.
                let lasts = |name: &str| ["set-cookie", "clear-site-data", "strict-transport-security"].contains(&name);
                let mut headers =
                    headers.without(|name| !is_granted && lasts(name)).with_default("Cache-Control", "no-store");
                if let Some(origin) =
                    sent.get("origin").filter(|_| headers.get("access-control-allow-origin").is_none())
                {
                    headers = headers.readable_from(origin);
                }
                let mut command = fetch::FulfillRequestParams::new(id.clone(), status);
                (command.response_headers, command.body) =
                    (entries(&headers), Some(BASE64_STANDARD.encode(body).into()));
                let phrase = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
                command.response_phrase = Some(phrase.unwrap_or("Mocked").into());
                resolve(session, &id, command);
            }
        }
    }

    fn effect_on(&self, request: &WireRequest, sent: &Headers) -> Option<Effect> {
        let mocks = &mut self.memory.traffic().mocks;
        let Some(method) = sent.get("access-control-request-method") else {
            return mocks.take_effect(&request.method, &request.url);
        };
        let allowed = [
            ("Access-Control-Allow-Methods", method),
            ("Access-Control-Allow-Headers", sent.get("access-control-request-headers").unwrap_or_default()),
            ("Access-Control-Max-Age", "0"),
        ];
        let preflight =
            Effect::Answer { status: 204, headers: allowed.into_iter().collect(), body: Default::default() };
        mocks.would_answer(method, &request.url).then_some(preflight)
    }
}
