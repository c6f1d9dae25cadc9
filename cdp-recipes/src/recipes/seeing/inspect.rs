//! A page's structure: its frames, and what stands in an agent's way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Code, Result};
use crate::driver::traits::Hidden;
use crate::element::refs::refs_for;
use crate::page::context::Context;
use crate::page::frames::FrameInfo;
use crate::page::functions::PageFn;
use crate::page::refs::Handle;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Frames {
    frame_count: usize,
    frames: Vec<FrameEntry>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FrameEntry {
    frame_id: u32,
    /// The host alone where the site is not granted.
    url: String,
    /// Why there is no `info`.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    info: Option<FrameInfo>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Blocker {
    /// captcha, login or consent.
    #[serde(rename = "type")]
    kind: String,
    hint: String,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Inspected {
    modals: Vec<Landmark>,
    scrollables: Vec<Landmark>,
    search_boxes: Vec<Landmark>,
    blocker: Option<Blocker>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Landmark {
    #[serde(skip_serializing)]
    #[schemars(skip)]
    handle: Handle,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    reference: Option<String>,
    selector: String,
    name: String,
}

pub async fn frames(cx: &Context) -> Result<Frames> {
    let reachable = cx.frames_in_reach(None)?;
    let mut infos = cx.in_frames(&reachable, |frame| cx.js::<FrameInfo>(frame, PageFn::FrameInfo, Value::Null)).await?;
    let mut frames = Vec::new();
    for frame in cx.all_frames() {
        // Of a frame inside one that is out of reach, not even the host is known.
        if frame.parent.as_ref().is_some_and(|key| !reachable.iter().any(|parent| parent.key == *key)) {
            continue;
        }
        let url = cx.page().look(|state| cx.page().show(state, &frame));
        let info = infos.iter().position(|(answered, _)| answered.key == frame.key).map(|at| infos.swap_remove(at).1);
        let error =
            info.is_none().then(|| cx.check(&frame).err().map_or(Code::TabUnresponsive, |error| error.code).name());
        let info = info.map(|info| info.of(&frame, url.clone()));
        frames.push(FrameEntry { frame_id: cx.page().frame_number(&frame), url, error, info });
    }
    Ok(Frames { frame_count: frames.len(), frames })
}

pub async fn inspect(cx: &Context) -> Result<Inspected> {
    let frames = cx.frames_in_reach(None)?;
    let found = cx.in_frames(&frames, async |frame| {
        cx.reveal(frame, Hidden::ShadowRoots).await?;
        let mut found: Inspected = cx.js(frame, PageFn::Inspect, Value::Null).await?;
        let mut landmarks: Vec<_> =
            [&mut found.modals, &mut found.scrollables, &mut found.search_boxes].into_iter().flatten().collect();
        let handles: Vec<_> = landmarks.iter().map(|landmark| landmark.handle).collect();
        for (landmark, reference) in landmarks.iter_mut().zip(refs_for(cx, frame, &handles).await?) {
            landmark.reference = reference;
        }
        Ok(found)
    });
    let mut all = Inspected::default();
    for (_, found) in found.await? {
        all.modals.extend(found.modals);
        all.scrollables.extend(found.scrollables);
        all.search_boxes.extend(found.search_boxes);
        all.blocker = all.blocker.or(found.blocker);
    }
    Ok(all)
}
