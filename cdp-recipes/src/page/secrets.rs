//! Keeps the secrets that a caller gives by name from that caller.
//!
//! A document gets either a secret or the caller's code. The top document's page script remembers which, so that it
//! holds through a restart and when the document comes back from the history.

use std::borrow::Cow;
use std::sync::atomic::Ordering;

use futures::future::OptionFuture;
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::geometry::Rect;
use crate::driver::events::Frame;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::Handle;

impl Context {
    /// Comes before the caller's own code runs in the frame, or can change what the page gets.
    pub async fn permit_code(&self, frame: &Frame) -> Result<()> {
        self.permit_full_access(frame)?;
        self.note_code().await
    }

    /// Comes before mocks, or a caller's own commands to the tab. Fails where the page has been given a secret.
    pub async fn admit_raw_access(&self) -> Result<()> {
        // A page that cannot be asked, such as the browser's error page, has none.
        if let Some(Err(error)) = OptionFuture::from(self.page.sites.has_secrets().then(|| self.note_code())).await
            && error.code == Code::SecretNotAllowed
        {
            return Err(error);
        }
        self.page.hold_writes_for(None).await.map(|()| self.page.note_raw_command())
    }

    async fn note_code(&self) -> Result<()> {
        let (main, args) = (self.main_frame(), json!({ "what": "code" }));
        self.driver().state().send_if_modified(|state| {
            state.holds.coded_document.clone_from(&main.document);
            false
        });
        // Without any secret the answer is known, and need not be waited for.
        if !self.page.sites.has_secrets() && self.post(&main, PageFn::Entrust, args.clone()) {
            return Ok(());
        }
        self.js_do(&main, PageFn::Entrust, args).await
    }

    /// The value to enter into these fields, which from now on show nothing of what they hold.
    pub async fn secret_for(&self, frame: &Frame, fields: &[Handle], name: &str) -> Result<String> {
        self.check(frame)?;
        if self.page.memory.has_had_raw_access.load(Ordering::Relaxed) {
            let error = Code::SecretNotAllowed.error("This tab has had mocks or raw CDP, which could read a secret.");
            return Err(error.with_hint("Sign in in a new tab."));
        }
        self.before_acting(frame, None).await?;
        let value = self.page.sites.secret(name, frame.web_address()).await?;
        self.js_do(&self.main_frame(), PageFn::Entrust, json!({ "what": "secret" })).await?;
        self.js_do(frame, PageFn::KeepSecret, json!({ "handles": fields, "isSealed": false })).await?;
        self.page.memory.traffic().note_typed_secret(&value);
        Ok(value)
    }

    /// From now on, an edit empties them first. A secret that was cut in two would no longer be known.
    pub fn seal(&self, frame: &Frame, fields: &[Handle]) {
        self.post(frame, PageFn::KeepSecret, json!({ "handles": fields, "isSealed": true }));
    }

    /// Where the page shows a secret of its site, in the main frame's viewport.
    pub async fn boxes_of_secrets(&self) -> Result<Vec<Rect>> {
        let mut boxes = Vec::new();
        for frame in self.frames_in_reach(None)? {
            let values = self.page.sites.known_secrets(Some(frame.web_address())).values().to_vec();
            if !values.is_empty() {
                for rect in self.js::<Vec<Rect>>(&frame, PageFn::BoxesOfSecrets, json!({ "values": values })).await? {
                    boxes.push(self.rect_in_tab(&frame, rect).await?);
                }
            }
        }
        Ok(boxes)
    }

    /// For what a page script has read. It is masked before anything cuts it into parts.
    pub(super) fn without_named_secrets<'a>(&self, json: &'a str) -> Cow<'a, str> {
        let known = self.page.sites.known_secrets(None);
        let read = known.are_in(json.as_bytes()).then(|| serde_json::from_str::<Value>(json).ok()).flatten();
        read.map_or(json.into(), |mut read| {
            known.mask_json(&mut read);
            read.to_string().into()
        })
    }
}
