//! Hides the frames that are not granted while a print, or a raw CDP client's picture, is taken.

use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::driver::events::Frame;
use crate::page::context::Context;
use crate::page::functions::PageFn;

/// Takes a picture or a print while the frames that are out of reach are invisible.
pub async fn with_strangers_veiled<T>(cx: &Context, take: impl Future<Output = Result<T>>) -> Result<T> {
    let _one_at_a_time = cx.page().memory.capture.lock().await;
    let (before, in_reach) = (cx.all_frames(), cx.frames_in_reach(None)?);
    let granted = json!({ "granted": in_reach.iter().map(|frame| &frame.key).collect::<Vec<_>>() });
    scopeguard::defer! {
        for frame in &in_reach {
            cx.post(frame, PageFn::UnveilFrames, Value::Null);
        }
    }
    for frame in &in_reach {
        cx.link_children(frame).await?;
        cx.js_do(frame, PageFn::VeilFrames, granted.clone()).await?;
    }
    if before.len() > in_reach.len() {
        // A frame in another process shows what it last drew until its parent has drawn again.
        cx.js_do(&in_reach[0], PageFn::TwoFrames, Value::Null).await?;
    }
    let taken = cx.unless_blocked(take).await?;
    cx.check(&in_reach[0])?;
    let was_veiled = |frame: &Frame| {
        before.iter().any(|known| known.key == frame.key) && in_reach.iter().all(|shown| shown.key != frame.key)
    };
    let slipped_in = |frame: &Frame| {
        cx.check(frame).is_err()
            && !was_veiled(frame)
            && in_reach.iter().any(|shown| Some(&shown.key) == frame.parent.as_ref())
    };
    if cx.all_frames().iter().any(slipped_in) {
        return Err(Code::PageChanged.error("A frame that is not granted loaded meanwhile.").with_hint("Try again."));
    }
    Ok(taken)
}
