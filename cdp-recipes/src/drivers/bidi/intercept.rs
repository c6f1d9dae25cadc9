//! Steers the recipes' own fetches. Whatever else is stopped goes on at once, unless it is a write.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::headers::Headers;
use crate::base::json::text;
use crate::driver::requests::{Head, OwnRequest};
use crate::drivers::bidi::network::headers_of;
use crate::drivers::bidi::tracker::{Attached, Bidi, Own, Tracker};

fn wire(headers: &Headers) -> Value {
    headers.iter().map(|(name, value)| json!({ "name": name, "value": { "type": "string", "value": value } })).collect()
}

/// A refusal by the browser would leave the request stopped, so it is failed instead.
fn let_go(bidi: &Bidi, step: &str, event: &Value, mut changes: Value) {
    let method = match step {
        _ if event["isBlocked"] != true => return,
        "beforeRequestSent" => "network.continueRequest",
        "responseStarted" => "network.continueResponse",
        _ => "network.continueWithAuth",
    };
    let (again, request) = (bidi.clone(), event["request"]["request"].clone());
    changes["request"] = request.clone();
    bidi.send_then(method, changes, move |reply| {
        drop(reply.is_err().then(|| again.send("network.failRequest", json!({ "request": request }))));
    });
}

/// For a request of a frame that is not known yet, or no longer.
pub(super) fn let_stray_go(tabs: &Attached, method: &str, event: &Value) {
    let mut all = tabs.all();
    all.sort_by_key(|tracker| tracker.state.borrow().holds.is_on);
    if let Some((tracker, step)) = all.pop().zip(method.strip_prefix("network."))
        && !tracker.decides_on(step, event)
    {
        let_go(&tracker.bidi, step, event, json!({ "action": "default" }));
    }
}

impl Tracker {
    pub async fn expect_own(&self, request: OwnRequest) -> Result<()> {
        self.forget_own();
        let host = url::Url::parse(&request.url).ok().and_then(|url| url.host_str().map(str::to_owned));
        let wanted = json!({
            "phases": ["beforeRequestSent", "responseStarted", "authRequired"],
            "contexts": [self.context],
            "urlPatterns": [{ "type": "pattern", "hostname": host }],
        });
        let intercept = self.bidi.send("network.addIntercept", wanted).await?;
        *self.own.lock().unwrap() = Some(Own { request, intercept, origin: None, head: None });
        Ok(())
    }

    pub fn take_own_head(&self) -> Option<Result<Head, String>> {
        self.own.lock().unwrap().as_mut()?.head.take()
    }

    pub fn forget_own(&self) {
        let own = self.own.lock().unwrap().take();
        drop(own.map(|own| self.bidi.send("network.removeIntercept", own.intercept)));
    }

    /// False for a request that is the page's.
    pub fn steer_own(&self, step: &str, event: &Value) -> bool {
        let mut held = self.own.lock().unwrap();
        let own = held.as_mut().filter(|own| text(&event["request"]["url"]).ends_with(&own.request.mark));
        let is_own = own.is_some();
        let changes = own.map_or_else(|| json!({ "action": "default" }), |own| own.changes(step, event));
        drop(held);
        if is_own || !self.decides_on(step, event) {
            let_go(&self.bidi, step, event, changes);
        }
        is_own
    }
}

impl Own {
    fn changes(&mut self, step: &str, event: &Value) -> Value {
        // A login prompt for a fetch of ours would wait for the person.
        let mut changes = json!({ "action": "cancel" });
        match step {
            "beforeRequestSent" => {
                let sent = headers_of(&event["request"]["headers"]);
                self.origin = sent.get("origin").map(str::to_owned);
                (changes["method"], changes["headers"]) =
                    (self.request.method.clone().into(), wire(&self.request.headers_over(&sent)));
                if let Some(body) = &self.request.body {
                    changes["body"] = json!({ "type": "base64", "value": BASE64_STANDARD.encode(body) });
                }
            }
            "responseStarted" => {
                let (status, headers) = (
                    event["response"]["status"].as_u64().unwrap_or_default() as u16,
                    headers_of(&event["response"]["headers"]),
                );
                if let Some(origin) = &self.origin {
                    // The page's own scripts cannot reach this request, so they learn nothing by it.
                    changes["headers"] = wire(&headers.without(|name| name == "set-cookie").readable_from(origin));
                }
                self.head = Some(Ok(Head { status, headers }));
            }
            "fetchError" => drop(self.head.get_or_insert_with(|| Err(text(&event["errorText"]).into()))),
            _ => {}
        }
        changes
    }
}
