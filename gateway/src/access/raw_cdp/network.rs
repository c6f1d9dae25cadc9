//! Which requests a client hears of, and how much of their headers.

use cdp_recipes::{Result, is_secret_header};
use serde_json::{Map, Value, json};

use crate::access::raw_cdp::client::Client;
use crate::access::raw_cdp::documents::{origin_alone, text};
use crate::access::raw_cdp::requests::{Request, Visibility};
use crate::access::raw_cdp::wire::{Command, cdp_error};

pub const MASK: &str = "REDACTED";

fn is_cookie(header: &str) -> bool {
    ["cookie", "set-cookie"].iter().any(|name| header.eq_ignore_ascii_case(name))
}

/// Anywhere in an event. Headers stand as an object, or as a list of names and values.
pub fn remove_secrets(event: &mut Value) {
    let Value::Object(fields) = event else { return };
    fields.retain(|key, _| !key.to_ascii_lowercase().ends_with("headerstext"));
    for (key, value) in fields {
        match value {
            Value::Array(cookies) if key.ends_with("Cookies") => cookies.clear(),
            Value::Array(headers) if key.ends_with("eaders") => {
                headers.retain(|header| !is_cookie(text(&header["name"])))
            }
            Value::Object(headers) if key.ends_with("eaders") => {
                headers.retain(|name, _| !is_cookie(name));
                headers
                    .iter_mut()
                    .filter(|(name, _)| is_secret_header(name))
                    .for_each(|(_, value)| *value = MASK.into());
            }
            inner => remove_secrets(inner),
        }
    }
}

/// Leaves of a request or a response what a client needs to follow it.
fn outline(side: &mut Value) {
    const KEPT: &[&str] = &[
        "method",
        "initialPriority",
        "referrerPolicy",
        "status",
        "statusText",
        "mimeType",
        "charset",
        "connectionReused",
        "connectionId",
        "encodedDataLength",
        "securityState",
        "timing",
    ];
    let mut kept: Map<_, _> = KEPT.iter().filter_map(|key| Some(((*key).to_owned(), side.get(key)?.clone()))).collect();
    kept.extend([("url".into(), origin_alone(text(&side["url"])).into()), ("headers".into(), json!({}))]);
    *side = kept.into();
}

impl Client {
    pub(super) fn may_see_secrets(&self, url: &str) -> bool {
        let web = url.strip_prefix("ws").map_or(url.into(), |rest| format!("http{rest}"));
        self.browser.check_cookies().is_ok() && self.sites.check(&web).is_ok()
    }

    fn request(&mut self, session_id: &str, id: &str) -> Option<&mut Request> {
        let top = self.live.get(session_id)?.top.clone();
        Some(self.live.get_mut(&top)?.requests.entry(id))
    }

    pub(super) fn check_request(&mut self, command: &Command) -> Result<()> {
        let (id, live): (String, _) = (command.params.need("requestId")?, self.session_of(&command.session_id)?);
        let request = self
            .session_of(&live.top)?
            .requests
            .known
            .get(&id)
            .filter(|request| request.visibility == Visibility::Whole);
        let site = &request.ok_or_else(|| cdp_error(-32000, "No resource with given identifier found"))?.site;
        if site.is_empty() { Ok(()) } else { self.check_address(live, site) }
    }

    fn request_begun(&mut self, session_id: &str, id: &str, event: &mut Value) -> Option<()> {
        let url = text(event.get("request").unwrap_or(event).get("url")?).to_owned();
        let is_document = event["type"] == "Document";
        let site = if is_document { &url } else { text(&event["documentURL"]) };
        let site = if site.starts_with("about:") { String::new() } else { site.to_owned() };
        let is_granted = match is_document {
            true => self.check_new_document(session_id, text(&event["frameId"]), &url).is_ok(),
            false => {
                self.check_doer(session_id, &event["frameId"]).is_ok()
                    && (site.is_empty() || self.check_address(self.live.get(session_id)?, &site).is_ok())
            }
        };
        let may_see_last_hop = self.may_see_secrets(text(&event["redirectResponse"]["url"]));
        let request = self.request(session_id, id)?;
        let before = request.visibility;
        request.visibility = if is_granted {
            Visibility::Whole
        } else if before == Visibility::Hidden {
            Visibility::Hidden
        } else {
            Visibility::Outline
        };
        (request.site, request.url) = (site, url);
        if event.get("redirectResponse").is_some() {
            (request.was_redirected, event["redirectHasExtraInfo"]) = (true, false.into());
            match before {
                Visibility::Whole if may_see_last_hop => {}
                Visibility::Whole => remove_secrets(&mut event["redirectResponse"]),
                Visibility::Outline => outline(&mut event["redirectResponse"]),
                Visibility::Hidden => drop(event.as_object_mut()?.remove("redirectResponse")),
            }
        }
        if request.was_redirected || request.visibility == Visibility::Hidden {
            request.real_headers.clear();
        }
        // The page that sent it here may be one that is not granted.
        let is_from_stranger = is_document && self.check_frame(session_id, event["frameId"].as_str()).is_err();
        if is_from_stranger {
            event["initiator"] = json!({ "type": "other" });
        }
        Some(())
    }

    pub(super) fn on_network_event(&mut self, session_id: &str, method: &str, mut event: Value) {
        let Some(id) = event["requestId"].as_str().map(str::to_owned) else { return };
        if matches!(method, "Network.requestWillBeSent" | "Network.webSocketCreated") {
            self.request_begun(session_id, &id, &mut event);
        }
        let Some(request) = self.request(session_id, &id) else { return };
        let (visibility, url, mut events) = (request.visibility, request.url.clone(), Vec::new());
        if method.ends_with("ExtraInfo") {
            let is_wanted = !request.was_redirected && (visibility == Visibility::Whole || url.is_empty());
            if is_wanted && !request.is_answered && request.real_headers.len() < 2 {
                request.real_headers.push((method.into(), event.take()));
            }
            if !is_wanted || !request.is_answered {
                return;
            }
        } else if matches!(method, "Network.responseReceived" | "Network.loadingFailed") {
            (request.is_answered, events) = (true, std::mem::take(&mut request.real_headers));
            event
                .get_mut("hasExtraInfo")
                .filter(|_| request.was_redirected)
                .into_iter()
                .for_each(|has| *has = false.into());
        }
        match (visibility, method) {
            (Visibility::Whole, _) | (Visibility::Outline, "Network.loadingFinished" | "Network.loadingFailed") => {}
            (Visibility::Outline, "Network.responseReceived") => outline(&mut event["response"]),
            (Visibility::Outline, "Network.requestWillBeSent") => {
                outline(&mut event["request"]);
                event["documentURL"] = event["request"]["url"].clone();
            }
            _ => return,
        }
        let shows_secrets = self.may_see_secrets(&url);
        for (method, mut event) in events.into_iter().chain([(method.into(), event)]) {
            if !shows_secrets {
                remove_secrets(&mut event);
            }
            self.emit(session_id, &method, &event.to_string());
        }
    }
}
