//! What a caller needs that sends its own commands to the tab, beside the recipes.

use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::geometry::Point;
use crate::driver::events::Frame;
use crate::page::attached::Page;
use crate::page::context::Call;

/// Shows the frames again however the call ends.
struct Veiled<'a>(&'a Call, &'a [Frame]);

impl Drop for Veiled<'_> {
    fn drop(&mut self) {
        for frame in self.1 {
            self.0.driver().post(frame, "unveilFrames", Value::Null);
        }
    }
}

impl Page {
    /// Makes a hidden tab run at full speed, until [`Page::rest`].
    pub fn wake(&self) {
        self.driver.wake();
    }

    /// Whether the top document and every frame in it may be read.
    pub fn check_every_frame(&self) -> Result<()> {
        self.look(|state| state.frames.iter().try_for_each(|frame| self.check_frame(state, frame)))
    }
}

impl Call {
    /// Waits until the page takes input. Refuses where one of the points, or without them the focus, lies in a frame
    /// that is out of reach.
    pub async fn admit_input(&self, points: Option<&[(f64, f64)]>) -> Result<()> {
        self.across_navigation(|| async {
            self.await_drawn(&self.main_frame()).await?;
            match points {
                _ if self.page.check_every_frame().is_ok() => Ok(()),
                None => self.focused().await.map(drop),
                Some(points) => {
                    futures::future::try_join_all(points.iter().map(|&(x, y)| self.frame_at(Point { x, y })))
                        .await
                        .map(drop)
                }
            }
        })
        .await
    }

    /// For a few seconds, the windows that the page asks for become [`Page::take_popups`].
    pub async fn catch_popups(&self) -> Result<()> {
        let frames = self.frames_in_reach(None)?;
        let catching = self.in_frames(&frames, async |frame| {
            self.prepare_for_input(frame).await?;
            self.driver().post(frame, "useAgentsClipboard", json!({ "rawInputMs": 2000 }));
            self.js_do(frame, "catchPopups", true.into()).await
        });
        catching.await.map(drop)
    }

    /// Takes a picture or a print while the frames that are out of reach are invisible.
    pub async fn with_strangers_veiled<T>(&self, take: impl Future<Output = Result<T>>) -> Result<T> {
        let _one_at_a_time = self.page.memory.veil.lock().await;
        let (before, in_reach) = (self.all_frames(), self.frames_in_reach(None)?);
        let granted = json!({ "granted": in_reach.iter().map(|frame| &frame.key).collect::<Vec<_>>() });
        let _veiled = Veiled(self, &in_reach);
        for frame in &in_reach {
            self.link_children(frame).await?;
            self.js_do(frame, "veilFrames", granted.clone()).await?;
        }
        if before.len() > in_reach.len() {
            // A frame in another process shows what it last drew until its parent has drawn again.
            self.js_do(&in_reach[0], "twoFrames", Value::Null).await?;
        }
        let taken = self.unless_blocked(take).await?;
        self.check(&in_reach[0])?;
        let was_veiled = |frame: &Frame| {
            before.iter().any(|known| known.key == frame.key) && in_reach.iter().all(|shown| shown.key != frame.key)
        };
        let slipped_in = |frame: &Frame| {
            self.check(frame).is_err()
                && !was_veiled(frame)
                && in_reach.iter().any(|shown| Some(&shown.key) == frame.parent.as_ref())
        };
        if self.all_frames().iter().any(slipped_in) {
            return Err(Code::PageChanged
                .error("A frame that is not granted loaded meanwhile.")
                .with_hint("Try again."));
        }
        Ok(taken)
    }
}
