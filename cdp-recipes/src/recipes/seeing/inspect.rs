//! A page's structure: its frames, and what stands in an agent's way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Code, Result};
use crate::driver::traits::Hidden;
use crate::page::context::Call;
use crate::page::refs::Handle;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FrameInfo {
    is_main_frame: bool,
    href: String,
    title: String,
    ready_state: String,
    design_mode: String,
    body_is_content_editable: bool,
    input_count: usize,
    pub body_text_length: usize,
}

impl FrameInfo {
    pub fn is_editor(&self) -> bool {
        self.design_mode == "on" || self.body_is_content_editable
    }
}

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

impl Call {
    pub async fn frames(&self) -> Result<Frames> {
        let reachable = self.frames_in_reach(None)?;
        let mut infos =
            self.in_frames(&reachable, |frame| self.js::<FrameInfo>(frame, "frameInfo", Value::Null)).await?;
        let mut frames = Vec::new();
        for frame in self.all_frames() {
            // Of a frame inside one that is out of reach, not even the host is known.
            if frame.parent.as_ref().is_some_and(|key| !reachable.iter().any(|parent| parent.key == *key)) {
                continue;
            }
            let url = self.page.look(|state| self.page.show(state, &frame));
            let info =
                infos.iter().position(|(answered, _)| answered.key == frame.key).map(|at| infos.swap_remove(at).1);
            let error = info
                .is_none()
                .then(|| self.check(&frame).err().map_or(Code::TabUnresponsive, |error| error.code).name());
            let info = info.map(|info| FrameInfo { is_main_frame: frame.parent.is_none(), href: url.clone(), ..info });
            frames.push(FrameEntry { frame_id: self.page.frame_number(&frame), url, error, info });
        }
        Ok(Frames { frame_count: frames.len(), frames })
    }

    pub async fn inspect(&self) -> Result<Inspected> {
        let frames = self.frames_in_reach(None)?;
        let found = self.in_frames(&frames, async |frame| {
            self.reveal(frame, Hidden::ShadowRoots).await?;
            let mut found: Inspected = self.js(frame, "inspect", Value::Null).await?;
            let mut landmarks: Vec<_> =
                [&mut found.modals, &mut found.scrollables, &mut found.search_boxes].into_iter().flatten().collect();
            let handles: Vec<_> = landmarks.iter().map(|landmark| landmark.handle).collect();
            for (landmark, reference) in landmarks.iter_mut().zip(self.refs_for(frame, &handles).await?) {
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
}
