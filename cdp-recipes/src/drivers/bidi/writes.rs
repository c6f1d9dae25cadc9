//! Holds a tab's writes, once an agent acts in it and some site is below `full`. The page script holds what the page's
//! own scripts send, and the browser the rest.

use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::json::text;
use crate::driver::judge::{Judge, then};
use crate::driver::scripts::hold_writes;
use crate::driver::writes::{Level, Write};
use crate::drivers::bidi::network::headers_of;
use crate::drivers::bidi::tracker::Tracker;

pub const CHANNEL: &str = "abb-writes";

impl Tracker {
    pub fn judge(&self) -> Judge<'_> {
        Judge { sites: &self.sites, memory: &self.memory, state: &self.state }
    }

    /// Brings the tab in line with the levels, and takes it back from the person.
    pub async fn hold_writes(&self) -> Result<()> {
        let name = self.known.lock().unwrap().name.clone();
        let (levels, contexts) = (self.sites.levels(), [&self.context]);
        let function = format!("(tell) => {}", hold_writes(&json!({ "levels": levels, "tab": name }), "tell"));
        let arguments = json!([{ "type": "channel", "value": { "channel": CHANNEL } }]);
        if self.known.lock().unwrap().levels != levels {
            let script = json!({ "functionDeclaration": function, "arguments": arguments, "contexts": contexts });
            let mut undo =
                vec![("script.removePreloadScript", self.bidi.send("script.addPreloadScript", script).await?)];
            if levels.iter().any(|(_, level)| *level < Level::Full) {
                let requests = json!({ "phases": ["beforeRequestSent"], "contexts": contexts });
                undo.push(("network.removeIntercept", self.bidi.send("network.addIntercept", requests).await?));
            }
            let known = &mut *self.known.lock().unwrap();
            known.levels = levels;
            for (method, params) in std::mem::replace(&mut known.undo_holding, undo) {
                drop(self.bidi.send(method, params));
            }
        }
        let frames: Vec<_> = self.state.borrow().frames.iter().map(|frame| frame.key.clone()).collect();
        for frame in frames {
            let call = json!({ "functionDeclaration": function, "arguments": arguments, "awaitPromise": false, "target": { "context": frame } });
            drop(self.bidi.send("script.callFunction", call));
        }
        Ok(())
    }

    pub fn on_write_in_page(&self, event: &Value) {
        let (bidi, target) = (self.bidi.clone(), json!({ "realm": event["source"]["realm"] }));
        let (frame, report) = (text(&event["source"]["context"]), text(&event["data"]["value"]));
        let Some(answer) = self.judge().in_page(frame, report) else { return };
        then(answer, move |answer| {
            drop(bidi.send("script.evaluate", json!({ "expression": answer, "target": target, "awaitPromise": false })))
        });
    }

    /// False for all but a write that is stopped before it is sent. That stays so when the gateway dies.
    pub fn decides_on(&self, step: &str, event: &Value) -> bool {
        if step != "beforeRequestSent" || event["isBlocked"] != true {
            return false;
        }
        let (request, headers) = (&event["request"], headers_of(&event["request"]["headers"]));
        let Some(write) = Write::of(text(&request["method"]), text(&request["url"]), &headers, None) else {
            return false;
        };
        let (origin, is_form) = (headers.get("origin").unwrap_or_default(), event["navigation"].is_string());
        let verdict = self.judge().at_network(text(&event["context"]), origin, write, is_form);
        let (bidi, request) = (self.bidi.clone(), json!({ "request": request["request"] }));
        then(verdict.awaited(), move |goes| {
            drop(bidi.send(if goes { "network.continueRequest" } else { "network.failRequest" }, request))
        });
        true
    }
}
