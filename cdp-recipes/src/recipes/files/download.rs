//! The `download` and `grab` recipes.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::address::resolve;
use crate::base::error::Result;
use crate::base::headers::{self, HeaderChanges, Headers};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::recipes::files::fetch::{Fetcher, Outgoing};
use crate::recipes::files::hls;
use crate::recipes::files::transfer::{Fetched, Sink, Transfer};

const DEFAULT_MAX_BYTES: u64 = 20 << 20;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Source {
    /// The file's address
    pub url: String,
    /// More request headers
    #[serde(default)]
    pub headers: HeaderChanges,
    /// How long it may make no progress (30000)
    #[schemars(range(min = 1))]
    pub wait_ms: Option<u64>,
    /// Fetch as this frame (0: the main one)
    pub frame_id: Option<u32>,
    /// In a blank tab, the page for which it stands in. See the `page` detail of `download_failed`.
    #[serde(skip)]
    pub page: Option<String>,
    /// The name that it will be saved under, which tells what kind of file is wanted.
    #[serde(skip)]
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Download {
    #[serde(flatten)]
    pub source: Source,
    /// Refuse a larger file (20971520)
    #[schemars(range(max = 104_857_600))]
    pub max_bytes: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Downloaded {
    base64: String,
    bytes: u64,
    content_type: String,
    /// As the server proposes it, without any folder.
    filename: String,
}

async fn open_source<'c>(cx: &'c Context, source: &Source) -> Result<(Fetcher<'c>, Outgoing, Transfer<'c>)> {
    headers::check_request_changes(&source.headers)?;
    let frame = cx.frames_in_reach(Some(source.frame_id.unwrap_or(0)))?.remove(0);
    let base = match &source.page {
        Some(page) => page.clone(),
        None => cx.js(&frame, PageFn::BaseAddress, Value::Null).await?,
    };
    let request = Outgoing::get(resolve(&base, &source.url)?, Headers::default().changed(&source.headers));
    let mut fetcher = Fetcher::new(cx, frame, source.page.as_deref(), source.wait_ms);
    let transfer = fetcher.fetch(request.clone()).await?;
    transfer.require_file(&[source.name.as_deref().unwrap_or(request.url.path())])?;
    Ok((fetcher, request, transfer))
}

pub async fn download(cx: &Context, download: Download) -> Result<Downloaded> {
    let (_, _, mut transfer) = open_source(cx, &download.source).await?;
    let mut body = Vec::new();
    let bytes = transfer.write_to(&[], &mut body, download.max_bytes.unwrap_or(DEFAULT_MAX_BYTES)).await?;
    // In other bytes a short secret would be found by chance.
    if str::from_utf8(&body).is_ok() {
        body = cx.page().sites.known_secrets(None).mask_bytes(&body).into_owned();
    }
    let content_type = transfer.head.headers.get("content-type").map_or_else(|| transfer.mime(), str::to_owned);
    Ok(Downloaded { base64: BASE64_STANDARD.encode(body), bytes, content_type, filename: transfer.name() })
}

/// Writes the file as it is.
pub async fn save(cx: &Context, source: &Source, sink: &mut dyn Sink) -> Result<Fetched> {
    let (_, _, transfer) = open_source(cx, source).await?;
    whole(transfer, &[], sink).await
}

/// Like [`save`], but a playlist gives what it lists, joined.
pub async fn grab(cx: &Context, source: &Source, sink: &mut dyn Sink) -> Result<Fetched> {
    const ENOUGH_TO_TELL: usize = 512;
    let (mut fetcher, request, mut transfer) = open_source(cx, source).await?;
    let mut start = Vec::new();
    while start.len() < ENOUGH_TO_TELL
        && let Some(part) = transfer.next_part().await?
    {
        start.extend(part);
    }
    let opening = String::from_utf8_lossy(&start[..start.len().min(ENOUGH_TO_TELL)]).into_owned();
    let opening = opening.trim_start_matches('\u{feff}').trim_start();
    if transfer.mime() == "application/dash+xml" || (opening.starts_with('<') && opening.contains("<MPD")) {
        return Err(hls::for_other_tools("This is a DASH manifest, whose sound and picture come apart."));
    }
    if opening.starts_with("#EXTM3U") {
        return hls::join(&mut fetcher, &request, transfer, &start, sink).await;
    }
    whole(transfer, &start, sink).await
}

async fn whole(mut transfer: Transfer<'_>, start: &[u8], sink: &mut dyn Sink) -> Result<Fetched> {
    transfer.head.length().into_iter().for_each(|length| sink.expect(length));
    let bytes = transfer.write_to(start, sink, u64::MAX).await?;
    Ok(Fetched { name: transfer.name(), mime: transfer.mime(), bytes, note: None })
}
