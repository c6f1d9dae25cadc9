//! An agent's own clipboard. The system's belongs to the person, so a page that copies or pastes in answer to an
//! agent's input gets this one in its place. `js/clipboard.js` is the page's side of it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::driver::Frame;
use crate::json::clip;
use crate::{Call, Code, Result};

const MAX_CHARS: usize = 1_000_000;
const MAX_CHARS_IN_A_REPLY: usize = 10_000;
/// A document keeps to the agent's clipboard for five seconds after it was last told to.
const RENEW_AFTER: Duration = Duration::from_secs(1);

#[derive(Debug, Default, Deserialize, Serialize, PartialEq)]
#[serde(default)]
pub struct Clip {
    pub text: String,
    html: String,
}

/// What one agent has copied. Its clones share it.
#[derive(Clone, Default)]
pub struct Clipboard(Arc<Mutex<Arc<Clip>>>);

impl Clipboard {
    pub fn text(&self) -> String {
        self.get().text.clone()
    }

    pub fn set_text(&self, text: String) -> Result<()> {
        if text.chars().count() > MAX_CHARS {
            return Err(Code::TooLarge.error(format!("The clipboard holds at most {MAX_CHARS} characters.")));
        }
        self.set(Clip { text, html: String::new() }.into());
        Ok(())
    }

    pub(crate) fn get(&self) -> Arc<Clip> {
        self.0.lock().unwrap().clone()
    }

    pub(crate) fn set(&self, clip: Arc<Clip>) {
        *self.0.lock().unwrap() = clip;
    }
}

/// What a document was last given, and when.
pub struct Shared {
    document: String,
    clip: Arc<Clip>,
    at: Instant,
}

impl Call {
    /// Comes before input to the frame, or code in it. The frames around it may answer too.
    pub(crate) async fn prepare_for_input(&self, frame: &Frame) -> Result<()> {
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
                if !self.driver().post(&each, "useAgentsClipboard", args.clone()) {
                    if each.key != frame.key {
                        continue;
                    }
                    self.js_do(frame, "useAgentsClipboard", args).await?;
                }
                self.driver().catch_popups(&each);
                at = Instant::now();
            }
            let mut given = self.page.clips.lock().unwrap();
            self.page
                .look(|state| given.retain(|last| state.frames.iter().any(|frame| frame.document == last.document)));
            given.push(Shared { document: each.document, clip: clip.clone(), at });
        }
        Ok(())
    }

    /// The start of what the page has copied during this call.
    pub fn copied(&self) -> Option<String> {
        let (copied, at) = self.page.look(|state| state.copied.clone())?;
        (at >= self.start.at).then(|| clip(&copied.text, MAX_CHARS_IN_A_REPLY))
    }
}
