//! What carries over when a tab passes from one driver to another: its refs, and a call that was cut short.

use std::sync::atomic::Ordering;

use serde_json::Value;

use crate::base::error::Result;
use crate::driver::capability::Capability;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::memory::Resume;

impl Context {
    /// Whether the same recipe may be run again with [`crate::Terms::resumes`], after the tab lost its driver.
    pub fn is_resumable(&self) -> bool {
        self.page.memory.resume.lock().unwrap().is_some()
    }

    pub(crate) fn resume_from(&self, point: Option<Resume>) {
        *self.page.memory.resume.lock().unwrap() = point;
    }

    /// Each driver has its own names for frames and documents. Their page scripts still know which is which.
    pub(crate) async fn take_over(&self) -> Result<()> {
        let (page, kind) = (&self.page, self.driver().kind());
        self.driver().catch_up().await?;
        if !page.is_new.load(Ordering::Relaxed) || page.look(|state| state.dialog.is_some() || state.leaving()) {
            return Ok(());
        }
        let has_other_names = page
            .memory
            .driver
            .lock()
            .unwrap()
            .is_some_and(|last| last != kind || !self.can(Capability::StableFrameNames));
        if has_other_names && !page.memory.refs.lock().unwrap().is_empty() {
            let frames = self.frames_in_reach(None).unwrap_or_default();
            let epochs = self.in_frames(&frames, |frame| self.js::<u32>(frame, PageFn::Epoch, Value::Null)).await;
            for (frame, epoch) in epochs.unwrap_or_default() {
                let Some(former) = page.memory.refs.lock().unwrap().rename_frame(epoch, frame) else { continue };
                page.memory.views.lock().unwrap().rename_document(&former.document, &frame.document);
                let numbers = &mut page.memory.frame_numbers.lock().unwrap().1;
                numbers.remove(&former.key).map(|number| numbers.insert(frame.key.clone(), number));
            }
        }
        *page.memory.driver.lock().unwrap() = Some(kind);
        page.is_new.store(false, Ordering::Relaxed);
        Ok(())
    }
}
