//! The frames of a call's page: which may be reached, and how to work in several at once.

use std::time::Duration;

use futures::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::base::error::{Code, Result};
use crate::base::geometry::{Point, Rect};
use crate::driver::events::Frame;
use crate::driver::failures::document_gone;
use crate::page::context::Context;
use crate::page::functions::PageFn;

#[derive(Deserialize)]
pub struct FrameBox {
    pub content: ContentBox,
    pub outer: Rect,
    pub shown: bool,
}

#[derive(Deserialize)]
pub struct ContentBox {
    pub x: f64,
    pub y: f64,
    pub scale: f64,
}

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
    /// With what the driver knows better than the page.
    pub(crate) fn of(self, frame: &Frame, href: String) -> Self {
        Self { is_main_frame: frame.parent.is_none(), href, ..self }
    }

    pub(crate) fn is_editor(&self) -> bool {
        self.design_mode == "on" || self.body_is_content_editable
    }
}

impl Context {
    pub async fn frame_infos(&self) -> Result<Vec<(Frame, FrameInfo)>> {
        let frames = self.frames_in_reach(None)?;
        let infos = self.in_frames(&frames, |frame| self.js(frame, PageFn::FrameInfo, Value::Null)).await?;
        Ok(infos.into_iter().map(|(frame, info)| (frame.clone(), info)).collect())
    }

    pub(crate) async fn editor_frame(&self) -> Result<Option<Frame>> {
        Ok(self.frame_infos().await?.into_iter().find(|(_, info)| info.is_editor()).map(|(frame, _)| frame))
    }
}

/// A frame that takes longer than this, such as a hung advertisement, is left out of a search of all frames.
const CHILD_FRAME_PATIENCE: Duration = Duration::from_secs(3);

impl Context {
    /// Whether the frame still holds that document, and it is within reach.
    pub(crate) fn check(&self, frame: &Frame) -> Result<()> {
        self.page.look(|state| {
            let now = state.frame(&frame.key).filter(|now| now.document == frame.document);
            let now = now.ok_or_else(document_gone)?;
            self.page.check_frame(state, now)?;
            if now.failed {
                return Err(Code::NavigationFailed.error(format!("The browser shows its error page for {}.", now.url)));
            }
            Ok(())
        })
    }

    pub(crate) fn main_frame(&self) -> Frame {
        self.page.look(|state| state.main().clone())
    }

    pub(crate) fn all_frames(&self) -> Vec<Frame> {
        self.page.look(|state| state.frames.clone())
    }

    pub(crate) fn frame(&self, key: &str) -> Result<Frame> {
        self.page.look(|state| state.frame(key).cloned()).ok_or_else(|| Code::PageChanged.error("The frame went away."))
    }

    /// The frames within reach, the main one first; or only the one with this number.
    pub(crate) fn frames_in_reach(&self, only: Option<u32>) -> Result<Vec<Frame>> {
        let mut frames = self.all_frames();
        if let Some(number) = only {
            frames.retain(|frame| self.page.frame_number(frame) == number);
        }
        let missing = || Code::InvalidRequest.error("No frame has that frameId.").with_hint("List them with `frames`.");
        self.check(frames.first().ok_or_else(missing)?)?;
        frames.retain(|frame| self.check(frame).is_ok());
        Ok(frames)
    }

    /// Works on the frames at once. The first one's failure fails all; another's only leaves that frame out.
    pub(crate) async fn in_frames<'f, T, Work>(
        &self,
        frames: &'f [Frame],
        work: impl Fn(&'f Frame) -> Work,
    ) -> Result<Vec<(&'f Frame, T)>>
    where
        Work: Future<Output = Result<T>>,
    {
        let Some((first, others)) = frames.split_first() else { return Ok(Vec::new()) };
        let patient: Vec<_> = others.iter().map(|frame| timeout(CHILD_FRAME_PATIENCE, work(frame))).collect();
        let (outcome, outcomes) = tokio::join!(work(first), join_all(patient));
        let answered = others.iter().zip(outcomes).filter_map(|(frame, outcome)| Some((frame, outcome.ok()?.ok()?)));
        Ok([(first, outcome?)].into_iter().chain(answered).collect())
    }

    /// Lets the frame's page script know which elements hold its child frames.
    pub(crate) async fn link_children(&self, parent: &Frame) -> Result<()> {
        self.check(parent)?;
        let frames = self.all_frames();
        let children = frames.iter().filter(|frame| frame.parent.as_ref() == Some(&parent.key));
        let links: Vec<_> = children.map(|child| self.driver().link_frame(parent, child)).collect();
        // A child that has just gone needs no link.
        self.unless_blocked(async { Ok(join_all(links).await) }).await.map(drop)
    }
}

impl Context {
    /// Each frame on the way out, with the key of the child that was left.
    pub(crate) fn ancestors(&self, frame: &Frame) -> Result<Vec<(Frame, String)>> {
        let mut chain: Vec<(Frame, String)> = Vec::new();
        loop {
            let child = chain.last().map_or(frame, |(parent, _)| parent);
            let Some(parent) = &child.parent else { return Ok(chain) };
            chain.push((self.frame(parent)?, child.key.clone()));
        }
    }

    /// A rectangle of a frame's viewport, in the main frame's.
    pub(crate) async fn rect_in_tab(&self, frame: &Frame, mut rect: Rect) -> Result<Rect> {
        for (parent, key) in self.ancestors(frame)? {
            self.link_children(&parent).await?;
            let FrameBox { content: ContentBox { x, y, scale }, .. } =
                self.js(&parent, PageFn::FrameBox, json!({ "key": key })).await?;
            rect = Rect {
                x: x + rect.x * scale,
                y: y + rect.y * scale,
                width: rect.width * scale,
                height: rect.height * scale,
            };
        }
        Ok(rect)
    }

    /// The frame that lies at a point of the tab, and that point in it. One that is out of reach refuses.
    pub(crate) async fn frame_at(&self, mut point: Point) -> Result<(Frame, Point)> {
        let mut frame = self.main_frame();
        while self.page.look(|state| state.frames.len() > 1) {
            self.link_children(&frame).await?;
            let Some(key) = self.js::<Option<String>>(&frame, PageFn::FrameAt, json!(point)).await? else { break };
            point = self.js(&frame, PageFn::IntoFrame, json!({ "key": key, "point": point })).await?;
            frame = self.frame(&key)?;
        }
        Ok((frame, point))
    }
}
