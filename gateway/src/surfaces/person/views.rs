//! What the person asks to see beside the state: pictures, requests, the history and the AI clients.

use std::sync::Arc;

use cdp_recipes::{Code, Result};
use serde_json::{Value, json};

use crate::access::watch;
use crate::base::json::plain;
use crate::pipeline::validate::typed;
use crate::state::gateway::Gateway;
use crate::surfaces::person::{history, state};
use crate::surfaces::setup::clients::{self, AiClient};

const MAX_REQUESTS_SHOWN: usize = 300;

/// None where `name` is not that of a view.
pub async fn view(gateway: &Arc<Gateway>, name: &str, fields: &Value) -> Result<Option<Value>> {
    let (id, tab_id, this) = (plain(&fields["id"]), fields["tabId"].as_u64().unwrap_or_default(), gateway.clone());
    Ok(Some(match name {
        "status" | "state" => state::state_now(gateway).await,
        // It waits for a browser that is on its way back.
        "browsers" => gateway.browsers.fitting(None, None).await?.len().into(),
        "picture" => json!({ "dataUrl": gateway.questions.get(&id)?.scene.and_then(|scene| scene.picture.clone()) }),
        "thumbnail" => json!({ "dataUrl": watch::live_picture(gateway, tab_id).await? }),
        "step-picture" => json!({ "dataUrl": blocking(move || this.pictures.data_url(&id)).await? }),
        "clients" => json!(blocking(|| Ok(clients::all()?.iter().map(AiClient::look).collect::<Vec<_>>())).await?),
        "history" => {
            let query = typed(fields.clone())?;
            gateway.audit.written().await;
            blocking(move || history::history(&this, query)).await?
        }
        "requests" => {
            let (recording, sites) = watch::recording(gateway, tab_id).await?;
            failures_first(json!(blocking(move || recording.requests(sites)).await?))
        }
        "har" => {
            let (recording, sites) = watch::recording(gateway, tab_id).await?;
            json!(blocking(move || crate::actions::traffic::inline_har(&recording.har(sites)?)).await?)
        }
        _ => return Ok(None),
    }))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Code::Internal.error(cause.to_string()))?
}

/// Where there are too many, the oldest of the others go first.
fn failures_first(mut listed: Value) -> Value {
    let has_failed = |row: &Value| row.get("error").is_some() || row["status"].as_u64() >= Some(400);
    let all: Vec<Value> = serde_json::from_value(listed["requests"].take()).unwrap_or_default();
    let count = all.len();
    let (mut failed, mut others): (Vec<_>, Vec<_>) = all.into_iter().partition(has_failed);
    failed.drain(..failed.len().saturating_sub(MAX_REQUESTS_SHOWN));
    others.drain(..others.len().saturating_sub(MAX_REQUESTS_SHOWN - failed.len()));
    (listed["omitted"], listed["failed"]) = ((count - failed.len() - others.len()).into(), failed.len().into());
    listed["requests"] = [failed, others].concat().into();
    listed
}
