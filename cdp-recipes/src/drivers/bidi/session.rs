//! WebDriver BiDi, for Firefox: the one session that a browser allows, and a driver for each tab in it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::StreamExt;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::base::error::{Code, Error, Result};
use crate::base::json::{decode, mend_surrogates};
use crate::driver::failures::link_lost;
use crate::driver::retained::Retained;
use crate::driver::settings::{Settings, Sites};
use crate::drivers::bidi::driver::BidiDriver;
use crate::drivers::bidi::intercept;
use crate::drivers::bidi::tracker::{Attached, Bidi, BidiTab, Tracker, contexts_of};
use crate::drivers::cdp::connection::multiplexer::{Connection, Listener, Session};
use crate::drivers::cdp::socket::open_acknowledging;

/// A page that takes longer to tell its title is listed without.
const GLANCE_WAIT: Duration = Duration::from_millis(500);

impl Bidi {
    /// Takes the `ws://…/session` address. Also gives the browser's capabilities.
    pub async fn open(url: &str) -> Result<(Self, Value)> {
        let (sink, texts) = open_acknowledging(url).await?;
        let this = Self { connection: Connection::over(sink, texts.map(as_cdp_reply)), tabs: Arc::default() };
        this.connection.root().listen(this.tabs.clone());
        // Or else the browser would dismiss the person's own dialogs.
        let wanted =
            json!({ "alwaysMatch": { "unhandledPromptBehavior": { "default": "ignore", "beforeUnload": "ignore" } } });
        let mut session = this.send("session.new", json!({ "capabilities": wanted })).await.map_err(|error| {
            this.connection.close();
            match error.message.contains("Maximum number") || error.message.contains("already started") {
                true => Code::BrowserNotConnected
                    .error("Firefox has another automation session, or one that was not ended. It allows only one.")
                    .with_hint("Ask the person to restart Firefox.")
                    .with("needsRestart", true),
                false => error.with_code(Code::BrowserNotConnected),
            }
        })?;
        let windows = ["browsingContext.contextCreated", "browsingContext.contextDestroyed"];
        drop(this.send("session.subscribe", json!({ "events": windows })));
        Ok((this, session["capabilities"].take()))
    }

    /// For telling when the link is lost.
    pub fn connection(&self) -> Connection {
        self.connection.clone()
    }

    /// Sends the command now.
    pub fn send(&self, method: &str, params: Value) -> impl Future<Output = Result<Value>> + Send + use<> {
        let (sender, receiver) = oneshot::channel();
        self.send_then(method, params, move |reply| drop(sender.send(reply)));
        async { receiver.await.unwrap_or_else(|_| Err(link_lost())) }
    }

    /// Handles the reply, which is an object, in order with the events around it.
    pub(crate) fn send_then(&self, method: &str, params: Value, then: impl FnOnce(Result<Value>) + Send + 'static) {
        self.connection
            .root()
            .forward(method, params, move |reply| then(reply.map_err(classify).and_then(decode).map(Value::Object)));
    }

    /// Wakes none. It has no titles.
    pub async fn tabs(&self) -> Result<Vec<BidiTab>> {
        contexts_of(self.send("browsingContext.getTree", json!({ "maxDepth": 0 })).await?)
    }

    /// A tab's title, and whether it is shown. This runs in its page, out of sight of the page's own scripts.
    pub async fn glance(&self, tab: &BidiTab) -> Option<(String, bool)> {
        let asked = json!({
            "expression": "JSON.stringify([location.href, document.title, !document.hidden])",
            "target": { "context": tab.context, "sandbox": "abb-glance" },
            "awaitPromise": false,
        });
        let reply = tokio::time::timeout(GLANCE_WAIT, self.send("script.evaluate", asked)).await.ok()?.ok()?;
        let (url, title, is_shown): (String, _, _) =
            decode(&mend_surrogates(reply["result"]["value"].as_str()?)).ok()?;
        (url == tab.url).then_some((title, is_shown))
    }

    /// The future ends once the tab's frames are known.
    pub(crate) fn driver(
        &self,
        context: &str,
        memory: Arc<Retained>,
        sites: Arc<dyn Sites>,
        settings: Settings,
    ) -> (BidiDriver, impl Future<Output = Result<()>> + Send + use<>) {
        let tracker = Tracker::new(self.clone(), context, memory, sites, settings);
        let mut tabs = self.tabs.0.lock().unwrap();
        tabs.retain(|_, tracker| tracker.strong_count() > 0);
        tabs.insert(context.to_owned(), Arc::downgrade(&tracker));
        drop(tabs);
        (BidiDriver(tracker.clone()), tracker.follow())
    }

    pub async fn end(&self) {
        let _ = tokio::time::timeout(Duration::from_secs(3), self.send("session.end", json!({}))).await;
        self.connection.close();
    }
}

/// The two protocols frame their messages alike, but for an error.
fn as_cdp_reply(text: String) -> String {
    let error = text.starts_with(r#"{"type":"error""#).then(|| decode::<Value>(&mend_surrogates(&text)).ok()).flatten();
    error.map_or(text, |error| {
        let message = ["error", "message"].map(|key| error[key].as_str().unwrap_or_default()).join(": ");
        json!({ "id": error["id"], "error": { "message": message } }).to_string()
    })
}

fn classify(error: Error) -> Error {
    let code = match error.message.split_once(':').unwrap_or_default() {
        _ if error.code != Code::CdpError => return error,
        ("no such frame" | "no such node", _) => Code::PageChanged,
        ("no such alert", _) => Code::NoDialog,
        ("no such history entry", _) => Code::NavigationFailed,
        ("unable to capture screen", _) => Code::CaptureFailed,
        ("unsupported operation" | "unknown command", _) => Code::Unsupported,
        ("move target out of bounds", _) => Code::ElementNotVisible,
        (_, why) if ["destroyed", "Discarded", "no longer exists"].iter().any(|word| why.contains(word)) => {
            Code::PageChanged
        }
        _ => Code::Internal,
    };
    code.error(format!("The browser said: {}", error.message))
}

impl Attached {
    pub(crate) fn all(&self) -> Vec<Arc<Tracker>> {
        self.0.lock().unwrap().values().filter_map(Weak::upgrade).collect()
    }
}

impl Listener for Attached {
    fn event(&self, _: &Session, method: &str, params: &str) {
        let Ok(event) = decode::<Value>(params) else { return };
        let named = [&event["context"], &event["source"]["context"], &event["parent"], &event["originalOpener"]];
        let is_about = |tracker: &Arc<Tracker>| {
            named.iter().filter_map(|key| key.as_str()).any(|key| tracker.state.borrow().frame(key).is_some())
        };
        match self.all().into_iter().find(is_about) {
            Some(tracker) => tracker.on_event(method, &event),
            None => intercept::let_stray_go(self, method, &event),
        }
    }

    fn disconnected(&self) {
        self.all().iter().for_each(|tracker| tracker.end(link_lost()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_id_and_its_kind() {
        let text = r#"{"type":"error","id":7,"error":"no such alert","message":"a: b"}"#;
        assert_eq!(as_cdp_reply(text.into()), r#"{"id":7,"error":{"message":"no such alert: a: b"}}"#);
        assert_eq!(classify(Code::CdpError.error("no such alert: a: b")).code, Code::NoDialog);
    }
}
