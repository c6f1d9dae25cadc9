//! An agent's own clipboard. The system's belongs to the person, so a page that copies or pastes in answer to an
//! agent's input gets this one in its place. `js/recipes/input/clipboard.js` is the page's side of it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use crate::base::error::Result;
use crate::base::json::clip;
use crate::driver::events::Frame;
use crate::page::attached::Shared;
use crate::page::context::Context;
use crate::page::functions::PageFn;

const MAX_CHARS_IN_A_REPLY: usize = 10_000;
/// A document keeps to the agent's clipboard for five seconds after it was last told to.
const RENEW_AFTER: Duration = Duration::from_secs(1);

impl Context {
    /// Comes before input to the frame, or code in it. The frames around it may answer too.
    pub(crate) async fn prepare_for_input(&self, frame: &Frame) -> Result<()> {
        self.before_acting(frame, None).await?;
        let is_fresh = |(document, at): &(String, Instant)| *document == frame.document && at.elapsed() < RENEW_AFTER;
        if self.prepared.lock().unwrap().as_ref().is_some_and(is_fresh) {
            return Ok(());
        }
        let clip = self.terms.clipboard.get();
        self.driver().state().send_if_modified(|state| {
            state.clipboard = self.terms.clipboard.clone();
            false
        });
        self.driver().catch_popups(frame);
        for each in self.frames_in_reach(None)? {
            let last = self.page.clips.lock().unwrap().extract_if(.., |last| last.document == each.document).last();
            let last = last.filter(|last| Arc::ptr_eq(&last.clip, &clip));
            let mut at = last.as_ref().map_or_else(Instant::now, |last| last.at);
            if last.is_none() || at.elapsed() > RENEW_AFTER {
                let args = if last.is_none() { json!({ "clip": clip }) } else { json!({}) };
                if !self.post(&each, PageFn::UseAgentsClipboard, args.clone()) {
                    if each.key != frame.key {
                        continue;
                    }
                    self.js_do(frame, PageFn::UseAgentsClipboard, args).await?;
                }
                self.driver().catch_popups(&each);
                at = Instant::now();
            }
            let mut given = self.page.clips.lock().unwrap();
            self.page
                .look(|state| given.retain(|last| state.frames.iter().any(|frame| frame.document == last.document)));
            given.push(Shared { document: each.document, clip: clip.clone(), at });
        }
        *self.prepared.lock().unwrap() = Some((frame.document.clone(), Instant::now()));
        Ok(())
    }

    /// Lets the page scripts ask the page's own world, for a few seconds.
    pub(crate) fn patch_page(&self, frame: &Frame) {
        self.driver().patch_page(frame);
    }

    /// The start of what the page has copied during this call.
    pub fn copied(&self) -> Option<String> {
        let (copied, at) = self.page.look(|state| state.copied.clone())?;
        (at >= self.start.at).then(|| clip(&copied.text, MAX_CHARS_IN_A_REPLY))
    }
}
