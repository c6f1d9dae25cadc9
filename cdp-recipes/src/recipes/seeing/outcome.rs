//! What came of a call, as the page showed it: its messages, its failed requests, and what changed.

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout_at;

use crate::base::error::Result;
use crate::base::json::clip;
use crate::driver::outcome::Request;
use crate::driver::state::TabState;
use crate::element::refs::refs_for;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::Handle;
use crate::page::settle::{FailedRequest, Followed, Message};
use crate::recipes::seeing::snapshot::diff::UNCHANGED;
use crate::recipes::seeing::snapshot::take::changes;

/// Of each kind, in one reply.
const MAX_TOLD: usize = 10;

/// With `with_changes`, and where the reader holds a snapshot, also what changed since that.
pub async fn followed(cx: &Context, with_changes: bool) -> Followed {
    // The action has happened, so a look that fails must not fail it.
    let is_there = || !cx.page().look(TabState::leaving);
    let looked = match with_changes && is_there() {
        true => timeout_at(cx.deadline(), look_for_changes(cx)).await.ok().and_then(Result::ok).flatten(),
        false => None,
    };
    let mut followed = cx.followed();
    let requests: Vec<_> = cx.page().look(|state| state.outcome.requests_since(cx.began()).cloned().collect());
    followed.failed_requests = failures(cx, &requests);
    followed.blocked_writes = cx.blocked_writes();
    followed.messages = messages(cx, is_there()).await;
    followed.changes = looked.map(|(changes, traces)| match changes == UNCHANGED {
        true => without_changes(cx, &followed, traces, &requests),
        false => changes,
    });
    followed
}

/// Input that has changed nothing may yet do so. Also gives what it changed that no snapshot shows.
async fn look_for_changes(cx: &Context) -> Result<Option<(String, Vec<String>)>> {
    #[derive(Default, Deserialize)]
    struct Late {
        waited: bool,
        traces: Vec<String>,
    }
    let Some(mut told) = changes(cx).await? else { return Ok(None) };
    let Some(frame) = cx.input_frame().filter(|_| told == UNCHANGED && cx.may_answer_late()) else {
        return Ok(Some((told, Vec::new())));
    };
    let Late { waited, traces } = cx.js(&frame, PageFn::AwaitLateAnswer, Value::Null).await.unwrap_or_default();
    if waited {
        cx.settle(&frame).await?;
        told = changes(cx).await?.unwrap_or(told);
    }
    Ok(Some((told, traces)))
}

fn without_changes(cx: &Context, followed: &Followed, mut traces: Vec<String>, requests: &[Request]) -> String {
    let writes = requests.iter().filter(|request| !request.has_failed() && request.writes());
    traces.extend(writes.take(3).map(|request| {
        let answer = request.status.map_or("no answer yet".into(), |status| status.to_string());
        format!("the page sent {} {} ({answer})", request.method, shown_url(cx, request))
    }));
    match traces.is_empty() {
        false => format!("(the snapshot is the same, but {})", traces.join("; ")),
        true if followed.tells_of_more() || cx.copied().is_some() => "(nothing else changed)".into(),
        true => UNCHANGED.into(),
    }
}

fn shown_url(cx: &Context, request: &Request) -> String {
    clip(&cx.page().without_secrets(&request.url), 300)
}

fn failures(cx: &Context, requests: &[Request]) -> Vec<FailedRequest> {
    let told = |request: &Request| FailedRequest {
        method: request.method.clone(),
        url: shown_url(cx, request),
        status: request.status,
        error: request.error.clone(),
    };
    requests.iter().filter(|request| request.has_failed()).take(MAX_TOLD).map(told).collect()
}

async fn messages(cx: &Context, with_refs: bool) -> Vec<Message> {
    let mut said: Vec<_> = cx.page().look(|state| {
        state.outcome.messages.iter().rev().filter(|message| message.appeared >= cx.began()).cloned().collect()
    });
    let mut seen = std::collections::HashSet::new();
    said.retain(|message| seen.insert(message.text.clone()));
    said.truncate(MAX_TOLD);
    let mut told = Vec::new();
    for in_frame in said.chunk_by(|one, other| one.frame == other.frame) {
        let handles: Vec<_> = in_frame.iter().filter_map(|message| Handle::deserialize(&message.handle).ok()).collect();
        // A status line comes with most clicks and is seldom acted on, so it does not pay for a walk of the page.
        let refs = match with_refs && in_frame.iter().any(|message| message.kind != "status") {
            true => timeout_at(cx.deadline(), refs_if_there(cx, &in_frame[0].frame, handles)).await.ok(),
            false => None,
        };
        let mut refs = refs.and_then(Result::ok).unwrap_or_default().into_iter();
        told.extend(in_frame.iter().map(|message| Message {
            kind: message.kind.clone(),
            text: cx.page().without_typed_secrets(&message.text),
            reference: refs.next().flatten(),
        }));
    }
    told
}

async fn refs_if_there(cx: &Context, frame: &str, handles: Vec<Handle>) -> Result<Vec<Option<String>>> {
    let frame = cx.frame(frame)?;
    let there: Vec<bool> = cx.js(&frame, PageFn::StillThere, json!({ "handles": handles })).await?;
    let present: Vec<_> = handles.into_iter().zip(&there).filter_map(|(handle, is)| is.then_some(handle)).collect();
    let mut refs = if present.is_empty() { Vec::new() } else { refs_for(cx, &frame, &present).await? }.into_iter();
    Ok(there.into_iter().map(|is| if is { refs.next().flatten() } else { None }).collect())
}
