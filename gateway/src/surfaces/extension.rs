//! Takes an extension's socket on as a browser, and hears what it says unasked.

use std::cmp::Ordering;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use cdp_recipes::{Connection, Listener, Session};
use futures::future::{ok, ready};
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::access::stop;
use crate::base::audit::PERSON;
use crate::base::config::Driver;
use crate::base::json::merge;
use crate::base::secret::{Secret, random_hex};
use crate::base::{reply, version};
use crate::policy::grants::Permissions;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::discover;
use crate::state::browsers::extension::Extension;
use crate::state::browsers::relay::RelayLink;
use crate::state::browsers::unpacked::Family;
use crate::state::gateway::Gateway;
use crate::surfaces::person::commands::{self, Via};
use crate::surfaces::person::feed;

const GREETING_WAIT: Duration = Duration::from_secs(5);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Greeting {
    proof: String,
    version: String,
    /// It has no folder that the gateway writes.
    from_store: bool,
    profile_id: String,
    run_id: String,
    name: String,
    product: String,
    user_agent: String,
    /// The person pressed Stop while the gateway was away, at this time where the extension tells it.
    stop_wanted: bool,
    stop_wanted_at: Option<u64>,
    #[serde(flatten)]
    permissions: Permissions,
}

/// Releases that differ only in their last number speak the same way.
fn misfit(theirs: &str) -> Option<String> {
    let own = version::OWN;
    (!theirs.split('.').take(2).eq(own.split('.').take(2)))
        .then(|| format!("The extension is version {theirs:.20}, which does not fit abb {own}."))
}

/// Each side proves that it knows the secret.
async fn shake_hands(secret: &Secret, port: u16, socket: &mut WebSocket, their_nonce: &str) -> Option<Greeting> {
    let (nonce, proof) = (random_hex(16), secret.proof("gateway", port, their_nonce));
    socket.send(Message::text(json!({ "proof": proof.expose(), "nonce": nonce }).to_string())).await.ok()?;
    let greeting = timeout(GREETING_WAIT, socket.recv()).await.ok()??.ok()?;
    let greeting: Greeting = serde_json::from_str(greeting.to_text().ok()?).ok()?;
    if !secret.proof("extension", port, &nonce).is(&greeting.proof) {
        tracing::warn!("refused an extension that is not paired");
        return None;
    }
    Some(greeting)
}

/// Gives the lasting secret to an extension that knows the person's code.
pub async fn pair(gateway: &Gateway, mut socket: WebSocket, their_nonce: &str, origin: &str) -> Option<()> {
    shake_hands(&gateway.extensions.try_code()?, gateway.port, &mut socket, their_nonce).await?;
    let accepted = gateway.extensions.accept(origin).await;
    gateway.audit.begin(PERSON, "popup", "pair-extension").end(&accepted);
    accepted.ok()?;
    socket.send(Message::text(json!({ "secret": gateway.extensions.secret.expose() }).to_string())).await.ok()
}

pub async fn accept(gateway: Arc<Gateway>, mut socket: WebSocket, their_nonce: &str) -> Option<()> {
    let greeting = shake_hands(&gateway.extensions.secret, gateway.port, &mut socket, their_nonce).await?;
    if greeting.stop_wanted {
        stop::pause(&gateway, "the popup", greeting.stop_wanted_at);
    }
    discover::sockets().filter_map(|socket| socket.port()).for_each(|port| gateway.grants.close_port(port));

    let (sink, stream) = socket.split();
    let texts = stream
        .take_while(|message| ready(message.is_ok()))
        .filter_map(|message| ready(message.ok().and_then(|message| message.into_text().ok())))
        .flat_map(|lines| futures::stream::iter(lines.lines().map(str::to_owned).collect::<Vec<_>>()));
    let connection = Connection::over(sink.with(|text: String| ok::<_, axum::Error>(Message::text(text))), texts);
    let extension =
        Arc::new(Extension::new(connection.clone(), greeting.version, greeting.run_id, greeting.permissions));
    extension.tell("takesLines", json!([]));
    // The gateway wrote the folder anew as it started.
    let is_stale = !greeting.from_store && version::compare(&extension.version) == Some(Ordering::Less);
    if is_stale && gateway.extensions.may_renew(&greeting.profile_id) {
        extension.tell("chrome.runtime.reload", json!([]));
        timeout(GREETING_WAIT, connection.closed()).await.err()?;
    }
    if let Some(problem) = misfit(&extension.version) {
        extension.tell("badge", json!({ "state": "misfit" }));
        gateway.browsers.note_misfit(problem, connection).await;
        return None;
    }
    let id = format!("{}-{}", greeting.name, greeting.profile_id.chars().take(6).collect::<String>());
    let popup_is_open = watch::Sender::default();
    connection.root().listen(Arc::new(ExtensionListener {
        popup_is_open: popup_is_open.clone(),
        gateway: Arc::downgrade(&gateway),
        extension: extension.clone(),
        id: id.clone(),
    }));
    let version = json!({ "protocolVersion": "1.3", "product": greeting.product, "revision": "", "userAgent": greeting.user_agent, "jsVersion": "" });
    let family = if greeting.name == Family::Firefox.name() { Family::Firefox } else { Family::Chromium };
    let folder = (!greeting.from_store).then(|| family.folder(&gateway.home));
    let link = RelayLink::new(extension.clone(), family, folder, gateway.config.driver == Driver::Scripting);
    let mut browser = Browser::new(id, greeting.name, version, link, connection, &gateway.grants);
    browser.extension = Some(extension.clone());
    let browser = gateway.browsers.add(browser).await;
    tokio::select! { () = browser.closed() => {}, () = push_badges(&gateway, &extension) => {}, () = push_states(&gateway, &browser, &extension, popup_is_open) => {} }
    Some(())
}

/// The same one again tells the extension that the gateway is not stalled.
async fn push_badges(gateway: &Arc<Gateway>, extension: &Extension) {
    let (mut badges, mut badge) = (pin!(feed::badges(gateway.clone())), Value::Null);
    while let Some(changed) = badges.next().await {
        badge = changed.unwrap_or(badge);
        extension.tell("badge", badge.clone());
    }
}

async fn push_states(
    gateway: &Arc<Gateway>,
    browser: &Browser,
    extension: &Extension,
    popup_is_open: watch::Sender<bool>,
) {
    let mut is_open = popup_is_open.subscribe();
    while is_open.wait_for(|is_open| *is_open).await.is_ok() {
        let mut states = pin!(feed::states(gateway.clone()).filter_map(ready).take_until(is_open.changed()));
        while let Some(state) = states.next().await {
            extension.tell("state", json!({ "own": browser.id, "state": state }));
        }
    }
}

struct ExtensionListener {
    popup_is_open: watch::Sender<bool>,
    gateway: Weak<Gateway>,
    extension: Arc<Extension>,
    id: String,
}

impl Listener for ExtensionListener {
    fn event(&self, session: &Session, method: &str, params: &str) {
        let (Some(gateway), extension) = (self.gateway.upgrade(), self.extension.clone()) else { return };
        let mut params = Value::Object(serde_json::from_str(params).unwrap_or_default());
        match method {
            "grantsChanged" => {
                *extension.permissions.lock().unwrap() = serde_json::from_value(params).unwrap_or_default();
                gateway.browsers.remember_twins();
                gateway.grants.tell_changed();
            }
            "downloadEnded" => extension.downloads.note(params["id"].take(), session.messages_received()),
            "tabOpened" => extension.openers.note((params["tabId"].take(), params["sourceTabId"].take())),
            "tabReplaced" => extension.replaced.note((params["tabId"].take(), params["formerId"].take())),
            "failed" => {
                extension.errors.note(params["message"].as_str().unwrap_or_default().chars().take(300).collect())
            }
            // Here and now, so that no call can attach again first.
            "barCancelled" => {
                // It is raised for each tab.
                gateway.switch.stopped().is_none().then(|| gateway.audit.begin(PERSON, "bar", "pause").end(&Ok(())));
                stop::pause(&gateway, "the browser's debugging bar", params["at"].as_u64());
            }
            "popup" => drop(self.popup_is_open.send_replace(params["isOpen"] == true)),
            "person" => {
                let mut request = json!({ "browser": self.id });
                merge(&mut request, params["request"].take());
                tokio::spawn(async move {
                    let command = params["command"].take();
                    let outcome =
                        commands::run(&gateway, Via::Popup, command.as_str().unwrap_or_default(), request).await;
                    extension.tell("answered", json!({ "id": params["id"], "body": reply::of(outcome) }));
                });
            }
            _ => {}
        }
    }
}
