//! What a caller needs that sends its own commands to the tab, beside the recipes.

use serde_json::json;

use crate::base::error::Result;
use crate::base::geometry::Point;
use crate::element::focus::focused;
use crate::page::context::Context;
use crate::page::functions::PageFn;

/// Waits until the page takes input. Refuses where one of the points, or without them the focus, lies in a frame
/// that is out of reach.
pub async fn admit_input(cx: &Context, points: Option<&[(f64, f64)]>) -> Result<()> {
    cx.across_navigation(|| async {
        cx.await_drawn(&cx.main_frame()).await?;
        match points {
            _ if cx.page().check_every_frame().is_ok() => Ok(()),
            None => focused(cx).await.map(drop),
            Some(points) => {
                futures::future::try_join_all(points.iter().map(|&(x, y)| cx.frame_at(Point { x, y }))).await.map(drop)
            }
        }
    })
    .await
}

/// For a few seconds, the windows that the page asks for become [`Page::take_popups`].
pub async fn catch_popups(cx: &Context) -> Result<()> {
    let frames = cx.frames_in_reach(None)?;
    let catching = cx.in_frames(&frames, async |frame| {
        cx.prepare_for_input(frame).await?;
        cx.post(frame, PageFn::UseAgentsClipboard, json!({ "rawInputMs": 2000 }));
        cx.js_do(frame, PageFn::CatchPopups, true.into()).await
    });
    catching.await.map(drop)
}
