//! Reads a request's JSON body within its limit, and turns a reply's body into a response.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use cdp_recipes::{Code, Error, Result};
use serde_json::{Value, json};

use crate::base::reply;
use crate::state::gateway::Gateway;

pub type Shared = State<Arc<Gateway>>;

pub type Params = Query<HashMap<String, String>>;

pub fn respond(body: Value) -> Response {
    (StatusCode::from_u16(reply::status(&body)).unwrap_or(StatusCode::BAD_GATEWAY), Json(body)).into_response()
}

pub fn not_found() -> Value {
    reply::failure(&Code::NotFound.error("There is no such route."))
}

pub async fn json_body(body: Body, limit: usize) -> Result<Value> {
    let bytes = axum::body::to_bytes(body, limit).await.map_err(|_| too_large(limit))?;
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
    let malformed = |cause| {
        Code::InvalidRequest.error(format!("The body is not JSON: {cause}.")).with_hint("Send one JSON object.")
    };
    if text.trim().is_empty() { Ok(json!({})) } else { serde_json::from_str(&text).map_err(malformed) }
}

pub fn too_large(limit: usize) -> Error {
    Code::TooLarge.error(format!("This request may have at most {} MiB.", limit >> 20))
}
