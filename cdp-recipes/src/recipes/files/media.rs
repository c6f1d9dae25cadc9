//! What a page plays and shows, from its frames and from its traffic.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::error::Result;
use crate::driver::traits::Hidden;
use crate::page::context::Context;
use crate::page::functions::PageFn;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Media {
    /// An image whose longer side is below this is an icon, and left out (200)
    pub min_image_size: Option<u32>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Item {
    src: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    w: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    h: Option<u32>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<f64>,
    /// The page feeds it itself, mostly from one of the streams.
    #[serde(skip_serializing_if = "Option::is_none")]
    blob: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alt: Option<String>,
    /// For a stream: hls or dash.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    /// Pass it to `grab`, for that frame's Referer.
    frame_id: u32,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Found {
    videos: Vec<Item>,
    streams: Vec<Item>,
    images: Vec<Item>,
    audios: Vec<Item>,
    counts: Counts,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Counts {
    videos: usize,
    streams: usize,
    images: usize,
    audios: usize,
}

impl Found {
    fn lists(&mut self) -> [&mut Vec<Item>; 4] {
        [&mut self.videos, &mut self.streams, &mut self.images, &mut self.audios]
    }
}

pub async fn media(cx: &Context, request: Media) -> Result<Found> {
    let args = json!({ "minImageSize": request.min_image_size.unwrap_or(200) });
    let frames = cx.frames_in_reach(None)?;
    let in_frames = cx.in_frames(&frames, async |frame| {
        cx.reveal(frame, Hidden::ShadowRoots).await?;
        cx.js::<Found>(frame, PageFn::Media, args.clone()).await
    });
    let mut all = Found { streams: streams_in_traffic(cx), ..Found::default() };
    for (frame, mut found) in in_frames.await? {
        let frame_id = cx.page().frame_number(frame);
        for (into, from) in all.lists().into_iter().zip(found.lists()) {
            into.extend(from.drain(..).map(|item| Item { frame_id, ..item }));
        }
    }
    for stream in &mut all.streams {
        stream
            .kind
            .get_or_insert_with(|| if stream.src.to_lowercase().contains(".m3u8") { "hls" } else { "dash" }.into());
    }
    let [videos, streams, images, audios] = all.lists().map(|list| {
        let mut seen = HashSet::new();
        list.retain(|item| seen.insert(item.src.clone()));
        list.len()
    });
    Ok(Found { counts: Counts { videos, streams, images, audios }, ..all })
}

/// A manifest's address need not say what it is; its media type does.
fn streams_in_traffic(cx: &Context) -> Vec<Item> {
    let exchanges = cx.page().traffic().granted_exchanges();
    let page = exchanges.last().and_then(|last| last.page);
    let streams = exchanges.iter().filter(|exchange| exchange.page == page).filter_map(|exchange| {
        let (mime, request) = (exchange.mime().to_lowercase(), &exchange.request);
        let path = request.url.split('?').next().unwrap_or_default();
        let is_hls = mime.contains("mpegurl") || path.ends_with(".m3u8");
        let kind =
            if is_hls { "hls" } else { (mime.contains("dash+xml") || path.ends_with(".mpd")).then_some("dash")? };
        let frame_id = cx.frame(&request.frame).map_or(0, |frame| cx.page().frame_number(&frame));
        Some(Item { src: request.url.clone(), kind: Some(kind.into()), frame_id, ..Item::default() })
    });
    streams.collect()
}
