//! Full speed in a hidden tab.
//!
//! Focus emulation alone gives a hidden tab about one frame a second. A tiny screencast brings that to
//! sixty, which is undocumented, so each document proves that its frames flow before it gets input.

use std::sync::atomic::Ordering;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::{emulation, page};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::base::error::{Code, Result};
use crate::base::json::decode;
use crate::driver::events::Frame;
use crate::driver::scripts::STAND_IN;
use crate::drivers::cdp::tab::CdpDriver;

pub const UNDRAWN: &str = "The browser does not draw this tab until it has been shown again, as after a discard.";
const FULL_SPEED_PROOF: Duration = Duration::from_millis(300);
const SLOW_PROOF: Duration = Duration::from_secs(8);

impl CdpDriver {
    /// Lasts until the debugger leaves: the blur at its end would close the page's menus between two calls.
    pub(super) fn emulate_focus(&self) {
        self.top().post(emulation::SetFocusEmulationEnabledParams::new(true));
    }

    pub(super) fn start_screencast(&self) {
        if self.settings.screencast && !self.casting.swap(true, Ordering::Relaxed) {
            self.top().post(page::StartScreencastParams {
                format: Some(page::StartScreencastFormat::Jpeg),
                quality: Some(1),
                max_width: Some(16),
                max_height: Some(16),
                every_nth_frame: Some(1_000_000),
            });
        }
    }

    pub(super) fn stop_screencast(&self) {
        if self.casting.swap(false, Ordering::Relaxed) {
            self.top().post(page::StopScreencastParams::default());
            self.tracker.slots().values_mut().for_each(|slot| slot.notes.drawn = false);
        }
    }

    /// A tab that was discarded has none until it is next shown.
    pub(super) fn give_a_size(&self) {
        let (top, memory) = (self.top().clone(), self.tracker.memory.clone());
        self.top().send_then(page::GetLayoutMetricsParams::default(), move |reply| {
            if reply.and_then(decode::<Value>).is_ok_and(|metrics| metrics["cssLayoutViewport"]["clientWidth"] == 0) {
                memory.undrawn.store(true, Ordering::Relaxed);
                top.forward("Emulation.setVisibleSize", json!({ "width": 1280, "height": 720 }), |_| {});
            }
        });
    }

    pub(super) fn is_undrawn(&self) -> bool {
        self.tracker.memory.undrawn.load(Ordering::Relaxed)
    }

    pub(super) async fn prove_frames(&self, frame: &Frame) -> Result<()> {
        if self.notes(frame, |notes| notes.drawn)? {
            return Ok(());
        }
        let mut two_frames = std::pin::pin!(self.call_script(frame, "framesFlow", Value::Null));
        let mut proof = timeout(FULL_SPEED_PROOF, &mut two_frames).await;
        if proof.is_err() && !self.is_undrawn() {
            // The slower way: ask afresh, then take the frames at whatever rate they come.
            tracing::debug!("frames do not flow at full speed");
            self.stop_screencast();
            self.start_screencast();
            proof = timeout(SLOW_PROOF, two_frames).await;
        }
        let undrawn = proof.ok().transpose()?.is_none();
        if undrawn && frame.parent.is_some() && !self.is_undrawn() {
            return Err(Code::TabUnresponsive.error("The frame is not drawn."));
        }
        if self.tracker.memory.undrawn.swap(undrawn, Ordering::Relaxed) || undrawn {
            self.post_script(frame, "takeOver", json!({ "standsIn": undrawn, "undrawn": undrawn }));
            self.post_to_page(frame, format!("{undrawn} && ({})(false)", *STAND_IN));
        }
        self.notes(frame, |notes| notes.drawn = !undrawn)
    }
}
