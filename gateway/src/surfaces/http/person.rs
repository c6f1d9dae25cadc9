//! The person's two ways in over HTTP: the CLI with its key, and the dashboard.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use cdp_recipes::Code;
use serde_json::json;

use crate::base::reply;
use crate::state::gateway::Gateway;
use crate::surfaces::http::guard;
use crate::surfaces::http::wire::{Shared, json_body, not_found, respond};
use crate::surfaces::person::commands::{self, Via};
use crate::surfaces::protocol::{self, MAX_BODY_BYTES};

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../ui/", $name)))),*] };
}

/// They hold no secret, so they need none.
const FILES: &[(&str, &str)] = files![
    "index.html",
    "style.css",
    "main.js",
    "parts.js",
    "agents.js",
    "grants.js",
    "clients.js",
    "waterfall.js",
    "../../extension-lite/question.js"
];
const POLICY: &str = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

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
        .route("/ui", get(async || file("index.html")))
        .route("/ui/{file}", get(async |Path(name): Path<String>| file(&name)))
        // Where the dashboard's import leads, both here and in the source.
        .route("/extension-lite/question.js", get(async || file("../../extension-lite/question.js")))
        .route("/ui/do/{command}", post(from_dashboard))
}

fn file(name: &str) -> Response {
    let Some((_, text)) = FILES.iter().find(|(own, _)| *own == name) else { return respond(not_found()) };
    let kind = format!("{}; charset=utf-8", mime_guess::from_path(name).first_or_text_plain());
    let headers = [
        ("content-type", &*kind),
        ("content-security-policy", POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    (headers, *text).into_response()
}

/// Its key goes in a header. A cookie would also go to every other port of this host, and so to granted pages.
async fn from_dashboard(State(gateway): Shared, Path(name): Path<String>, headers: HeaderMap, body: Body) -> Response {
    let shut = || {
        Code::PersonOnly
            .error("This ticket has been used, or the gateway has restarted.")
            .with_hint("Run `abb ui` again.")
    };
    let offered = guard::header(&headers, protocol::PERSON).unwrap_or_default();
    let outcome = async {
        if name == "enter" {
            return gateway.tickets.trade(offered).map(|key| json!({ "key": key })).ok_or_else(shut);
        }
        let _busy = gateway.tickets.opens(offered).then(|| gateway.agents.busy()).ok_or_else(shut)?;
        commands::run(&gateway, Via::Dashboard, &name, json_body(body, MAX_BODY_BYTES).await?).await
    };
    respond(reply::of(outcome.await))
}
