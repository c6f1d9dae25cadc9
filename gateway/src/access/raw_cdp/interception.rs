//! Paused requests. One that the client may not see goes on at once.

use cdp_recipes::{Result, is_secret_header};
use serde_json::{Value, json};

use crate::access::raw_cdp::client::{Client, Next, forward_then};
use crate::access::raw_cdp::documents::text;
use crate::access::raw_cdp::network::{MASK, remove_secrets};
use crate::access::raw_cdp::requests::Paused;
use crate::access::raw_cdp::wire::{Command, cdp_error, no_session};

/// Past this, a request goes on unasked.
const MAX_PAUSED: usize = 10_000;
/// What an answer in the name of a host that is not granted must not leave behind for it.
const LASTING: &[&str] = &["set-cookie", "clear-site-data", "strict-transport-security", "cache-control", "expires"];

impl Client {
    fn check_pause(&self, session_id: &str, event: &Value) -> Result<()> {
        let (live, request) = (self.session_of(session_id)?, &event["request"]);
        let (url, frame) = (text(&request["url"]), text(&event["frameId"]));
        self.sites.check_level(url)?;
        if event["resourceType"] == "Document" {
            return self.check_new_document(session_id, frame, url);
        }
        self.check_doer(session_id, &event["frameId"])?;
        // This event comes from the network, and may overtake the one that tells of the frame's next document.
        if live.documents.frames.get(frame).is_some_and(|frame| frame.leaving) {
            request["headers"]["Referer"].as_str().map_or(Ok(()), |page| self.check_address(live, page))?;
        }
        // Here an answer is read before the browser has checked whether the page may read it.
        let is_answer =
            ["responseStatusCode", "responseErrorReason", "authChallenge"].iter().any(|key| event.get(key).is_some());
        if is_answer { self.check_address(live, url) } else { Ok(()) }
    }

    pub(super) fn on_paused(&mut self, session_id: &str, method: &str, mut event: Value) {
        let (id, url) = (text(&event["requestId"]).to_owned(), text(&event["request"]["url"]).to_owned());
        if self.check_pause(session_id, &event).is_err()
            || self.live.get(session_id).is_some_and(|live| live.paused.len() >= MAX_PAUSED)
        {
            return match method {
                "Fetch.authRequired" => self.post(
                    session_id,
                    "Fetch.continueWithAuth",
                    json!({ "requestId": id, "authChallengeResponse": { "response": "Default" } }),
                ),
                _ => self.post(session_id, "Fetch.continueRequest", json!({ "requestId": id })),
            };
        }
        let mut logins = Vec::new();
        if !self.may_see_secrets(&url) {
            let headers = event["request"]["headers"].as_object().into_iter().flatten();
            logins.extend(
                headers.filter(|(name, _)| is_secret_header(name)).map(|(name, value)| (name.clone(), value.clone())),
            );
            remove_secrets(&mut event);
        }
        self.live.get_mut(session_id).map(|live| live.paused.insert(id, Paused { url, logins }));
        self.emit(session_id, method, &event.to_string());
    }

    pub(super) fn resolve_paused(&mut self, command: &mut Command) -> Result<Next> {
        let (id, params): (String, _) = (command.params.need("requestId")?, &mut command.params);
        let paused = self
            .session_of(&command.session_id)?
            .paused
            .get(&id)
            .ok_or_else(|| cdp_error(-32602, "Invalid InterceptionId."))?;
        let permit = |to: &str| {
            self.sites.check_level(to)?;
            crate::access::raw_cdp::checks::destination(&command.access, &self.browser, to)
        };
        let moved_to = params.text("url")?.filter(|url| *url != paused.url).map(|url| permit(&url)).transpose()?;
        if let Some(mut headers) = params.get::<Vec<Value>>("headers")? {
            for header in headers.iter_mut().filter(|header| header["value"] == MASK && moved_to.is_none()) {
                let real = paused.logins.iter().find(|(name, _)| name.eq_ignore_ascii_case(text(&header["name"])));
                real.into_iter().for_each(|(_, value)| header["value"] = value.clone());
            }
            params.set("headers", headers);
        }
        moved_to.into_iter().for_each(|url| params.set("url", url));
        if params.has("binaryResponseHeaders") {
            return Err(cdp_error(-32602, "binaryResponseHeaders cannot be checked. Use responseHeaders."));
        }
        if command.method == "Fetch.fulfillRequest" || params.has("responseHeaders") {
            let mut headers: Vec<Value> = params.get("responseHeaders")?.unwrap_or_default();
            let name = |header: &Value| text(&header["name"]).trim().to_ascii_lowercase();
            for location in headers.iter().filter(|header| name(header) == "location") {
                let to = url::Url::parse(&paused.url).and_then(|url| url.join(text(&location["value"])));
                permit(to.as_ref().map_or("", url::Url::as_str))?;
            }
            if self.sites.check(&paused.url).is_err() {
                headers.retain(|header| !LASTING.contains(&&*name(header)));
                headers.push(json!({ "name": "Cache-Control", "value": "no-store" }));
                params.set("responseHeaders", headers);
            }
        }
        if command.method.ends_with("Body") || command.method.ends_with("Stream") {
            return Ok(Next::Forward);
        }
        let paused = self.live.get_mut(&command.session_id).ok_or_else(no_session)?.paused.remove_entry(&id);
        forward_then(move |client, command, reply| {
            // After a mistake of the client's it is still paused.
            if reply.as_ref().is_err_and(|error| !error.message.contains("InterceptionId")) {
                client.live.get_mut(&command.session_id).ok_or_else(no_session)?.paused.extend(paused);
            }
            reply.map(Next::Answer)
        })
    }
}
