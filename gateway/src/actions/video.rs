//! The `video` action.

use std::io::Seek;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::options::Screenshot;
use cdp_recipes::{Capability, Code, Result};
use futures::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::access::grant::{Access, Reach};
use crate::access::video::{MAX_BYTES, first_frame};
use crate::base::home::unwritable;
use crate::base::incoming::{place, save_as};
use crate::base::json::plain;
use crate::pipeline::declaration::Action;
use crate::pipeline::facts::Facts;
use crate::pipeline::text::lines;
use crate::pipeline::work::Work;
use crate::state::videos::{Ending, Taken, Video};

const DEFAULT_MAX_MS: u64 = 300_000;

pub fn actions() -> Vec<Action> {
    let facts = Facts { paths: &["out"], quotes: false, ..Facts::READS.on(Reach::OwnTab).needing(Capability::Capture) };
    vec![
        Action::new("video", facts, video)
            .says("Record what you do as a GIF, with the cursor shown.", r#"{"op":"stop","out":"checkout.gif"}"#)
            .positional(&["op", "out"])
            .guide(|| {
                format!("It follows you to each tab in which you act, and ends at maxMs or {} MiB.", MAX_BYTES >> 20)
            })
            .text(video_text),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Request {
    /// start or stop
    op: Op,
    /// Write it to this file, which is replaced. Without it, it goes to the download folder
    out: Option<String>,
    /// With start: end it after this long (300000)
    #[schemars(range(min = 100, max = 600_000))]
    max_ms: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Op {
    Start,
    Stop,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Reply {
    recording: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<PathBuf>,
    /// Those that differ from the one before.
    #[serde(skip_serializing_if = "Option::is_none")]
    frames: Option<u64>,
    /// How long it plays.
    #[serde(skip_serializing_if = "Option::is_none")]
    ms: Option<u64>,
    /// Where it had ended before: maxMs, size, person or agentLeft.
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped_by: Option<Ending>,
}

async fn video(work: Arc<Work>, request: Request) -> Result<Reply> {
    match request.op {
        Op::Start => start(&work, request).await,
        Op::Stop => stop(&work, request.out).await,
    }
}

async fn start(work: &Arc<Work>, Request { out, max_ms, .. }: Request) -> Result<Reply> {
    if out.is_some() && work.caller.pairing.is_some() {
        return Err(Code::InvalidRequest
            .error("A paired agent gets its file with `stop`.")
            .with_hint("Pass `out` there."));
    }
    let chosen = work.choose().await?;
    let shot = work.on_page(&chosen, |call| async move { call.screenshot(Screenshot::default()).await }).await?;
    let first = (chosen, first_frame(plain(&shot["dataUrl"])).await?);
    work.gateway.videos.begin(work.agent(), || {
        let (access, named, (steps, heard)) = (work.again(), out.clone(), mpsc::channel(1));
        let taking = tokio::spawn(async move {
            let taken =
                access.clone().take_video(first, Duration::from_millis(max_ms.unwrap_or(DEFAULT_MAX_MS)), heard).await;
            let taken = Arc::new(taken?);
            // Nobody may come to stop it. If somebody does, they hear of a failure here too.
            if taken.ending.is_some() && named.is_some() {
                let _ = save(&access, &taken, named.as_deref()).await;
            }
            Ok(taken)
        });
        let taken = taking.map(|taken| taken.map_err(|cause| Code::Internal.error(cause.to_string())).flatten());
        Video { steps: steps.into(), taken: taken.boxed().shared(), out }
    })?;
    Ok(Reply { recording: true, ..Reply::default() })
}

async fn stop(work: &Work, out: Option<String>) -> Result<Reply> {
    let none = || Code::InvalidRequest.error("You have no video.").with_hint("Begin one with `video start`.");
    let Video { taken, out: first_out, .. } = work.gateway.videos.end(work.agent()).ok_or_else(none)?;
    let taken = taken.await.inspect_err(|_| work.gateway.videos.forget(work.agent()))?;
    // Until it is saved, another `stop` can name a better path.
    let path = save(work, &taken, out.or(first_out).as_deref()).await?;
    work.gateway.videos.forget(work.agent());
    let (frames, ms) = (Some(taken.written.frames), Some(taken.written.length.as_millis() as u64));
    Ok(Reply { recording: false, path: Some(path), frames, ms, stopped_by: taken.ending })
}

async fn save(access: &Access, taken: &Taken, out: Option<&str>) -> Result<PathBuf> {
    let place = out.map_or_else(|| access.download_folder("").map(|folder| (folder, None)), |out| Ok(place(out)))?;
    let mut file = taken.written.file.try_clone().map_err(unwritable(&place.0))?;
    save_as(&access.gateway.home, place, "video.gif", move |out| {
        file.rewind().and_then(|()| std::io::copy(&mut file, out)).map(drop)
    })
    .await
}

fn video_text(data: &Value) -> String {
    let Some(path) = data.get("path") else { return "recording: `video stop` saves it".into() };
    let early = data.get("stoppedBy").map(|why| format!("(it had ended before, by {})", plain(why)));
    lines([format!("{} frames, {} ms", data["frames"], data["ms"]), early.unwrap_or_default(), plain(path)])
}
