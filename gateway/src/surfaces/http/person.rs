//! The person's two ways in over HTTP: the CLI with its key, and the dashboard.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Path, State, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use cdp_recipes::{Code, Error, Result};
use futures::StreamExt;
use serde_json::json;
use tokio::time::timeout;

use crate::base::reply;
use crate::state::agents::Busy;
use crate::state::gateway::Gateway;
use crate::surfaces::http::guard;
use crate::surfaces::http::wire::{Shared, json_body, not_found, respond};
use crate::surfaces::person::commands::{self, Via};
use crate::surfaces::person::feed;
use crate::surfaces::protocol::{self, MAX_BODY_BYTES};

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../ui/", $name)))),*] };
}

/// They hold no secret, so they need none.
const FILES: &[(&str, &str)] = files![
    "index.html",
    "style.css",
    "main.js",
    "gateway.js",
    "live.js",
    "history.js",
    "requests.js",
    "fetched.js",
    "grants.js",
    "clients.js"
];
const KEY_WAIT: Duration = Duration::from_secs(5);
const MAX_KEY_BYTES: usize = 1024;
const POLICY: &str =
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub async fn command(State(gateway): Shared, Path(name): Path<String>, headers: HeaderMap, body: Body) -> Response {
    if !guard::is_person(&gateway, &headers) {
        return respond(reply::failure(&Code::PersonOnly.error("Only the person may do this.")));
    }
    respond(reply::of(
        async { commands::run(&gateway, Via::Cli, &name, json_body(body, MAX_BODY_BYTES).await?).await }.await,
    ))
}

pub fn dashboard() -> Router<Arc<Gateway>> {
    Router::new()
        .route("/ui", get(async || file(FILES, "index.html")))
        .route("/ui/{file}", get(async |Path(name): Path<String>| file(FILES, &name)))
        .route("/ui/icon.png", get(async || ([("content-type", "image/png")], abb_extension::ICONS[1].1)))
        // What it shares with the popup. Its imports lead there in the source too.
        .route(
            "/extension-lite/ui/{file}",
            get(async |Path(name): Path<String>| file(abb_extension::FILES, &format!("ui/{name}"))),
        )
        .route("/ui/run", get(async |State(gateway): Shared| gateway.tickets.run.clone()))
        .route(
            "/ui/watch",
            get(async |State(gateway): Shared, upgrade: WebSocketUpgrade| {
                upgrade
                    .max_message_size(MAX_KEY_BYTES)
                    .on_upgrade(async |socket| watch(gateway, socket).await.unwrap_or_default())
            }),
        )
        .route("/ui/do/{command}", post(from_dashboard))
}

fn file(files: &'static [(&str, &str)], name: &str) -> Response {
    let Some((_, text)) = files.iter().find(|(own, _)| *own == name) else { return respond(not_found()) };
    let kind = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain());
    let headers = [
        ("content-type", &*kind),
        ("content-security-policy", POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    (headers, *text).into_response()
}

fn shut() -> Error {
    Code::PersonOnly.error("This ticket has been used, or the gateway has restarted.").with_hint("Run `abb ui` again.")
}

fn admit(gateway: &Gateway, offered: &str) -> Result<Busy> {
    gateway.tickets.opens(offered).then(|| gateway.agents.busy()).ok_or_else(shut)
}

/// Its key goes in a header. A cookie would also go to every other port of this host, and so to granted pages.
async fn from_dashboard(State(gateway): Shared, Path(name): Path<String>, headers: HeaderMap, body: Body) -> Response {
    let offered = guard::header(&headers, protocol::PERSON).unwrap_or_default();
    let outcome = async {
        if name == "enter" {
            let traded = gateway.tickets.trade(offered);
            return traded.map(|(page, seed)| json!({ "page": page, "seed": seed.expose() })).ok_or_else(shut);
        }
        let _busy = admit(&gateway, offered)?;
        commands::run(&gateway, Via::Dashboard, &name, json_body(body, MAX_BODY_BYTES).await?).await
    };
    respond(reply::of(outcome.await))
}

/// Takes the key, and then sends the state at each change. `null` says only that the gateway is there. It is a socket, since
/// six open dashboards would else use up the browser's connections, and leave none for Stop.
async fn watch(gateway: Arc<Gateway>, mut socket: WebSocket) -> Option<()> {
    let key = timeout(KEY_WAIT, socket.recv()).await.ok()??.ok()?;
    let Ok(_busy) = admit(&gateway, key.to_text().ok()?) else {
        return socket.send(Message::text("false")).await.ok();
    };
    let (sink, incoming) = socket.split();
    let states = feed::states(gateway).map(|state| Ok(Message::text(json!(state).to_string())));
    states.take_until(incoming.into_future()).forward(sink).await.ok()
}
