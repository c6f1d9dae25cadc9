//! Calls the page scripts, which run in a world of their own in each frame. Every call checks the frame's grant.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::base::error::{Code, Result};
use crate::base::json::{decode, mend_surrogates};
use crate::driver::events::{Chooser, Frame};
use crate::driver::traits::{Hidden, World};
use crate::page::context::{Context, Unseen};
use crate::page::functions::PageFn;

/// How the page script turned a call down.
#[derive(Deserialize)]
struct Refusal {
    code: String,
    message: String,
    details: Map<String, Value>,
}

impl Context {
    pub async fn js<T: DeserializeOwned>(&self, frame: &Frame, function: PageFn, mut args: Value) -> Result<T> {
        if !function.quotes_page() {
            return decode(&self.call_script(frame, function.name(), args).await??);
        }
        args["includeHidden"] = self.unseen.lock().unwrap().is_wanted.into();
        let told = self.call_script(frame, function.name(), args).await??;
        let (chars, json) = told.split_once(' ').unwrap_or_default();
        let chars = chars.parse().unwrap_or_default();
        {
            // A page may be looked at several times for one reply, but each of `extract`'s looks reads other rows.
            let counts = &mut self.unseen.lock().unwrap().chars;
            let count = counts.entry(frame.document.clone()).or_default();
            *count = if matches!(function, PageFn::ReadRecords) { *count + chars } else { chars };
        }
        decode(&self.without_named_secrets(json))
    }

    /// Whether what is read from now on keeps the text that no person could see.
    pub fn include_hidden(&self, is_wanted: bool) {
        *self.unseen.lock().unwrap() = Unseen { is_wanted, ..Unseen::default() };
    }

    /// How much of that has been left out since.
    pub fn hidden_chars(&self) -> u64 {
        self.unseen.lock().unwrap().chars.values().sum()
    }

    /// Runs a page function for its effect.
    pub async fn js_do(&self, frame: &Frame, function: PageFn, args: Value) -> Result<()> {
        self.call_script(frame, function.name(), args).await?.map(drop)
    }

    /// For tidying up: it is sent at once, and nothing waits for it. False where the frame has no page scripts yet.
    pub fn post(&self, frame: &Frame, function: PageFn, args: Value) -> bool {
        self.driver().post(frame, function.name(), args)
    }

    pub fn claim_reports(&self, frame: &Frame) {
        self.driver().claim_reports(frame);
    }

    /// Gives the result as JSON. The inner error is the script's own refusal.
    pub(super) async fn call_script(
        &self,
        frame: &Frame,
        function: &'static str,
        args: Value,
    ) -> Result<Result<String>> {
        self.check(frame)?;
        tracing::debug!(function);
        self.ahead.lock().unwrap().sent += 1;
        let json = self.unless_blocked(self.driver().call(frame, function, args)).await?;
        let json = if let Cow::Owned(mended) = mend_surrogates(&json) { mended } else { json };
        let Some(refusal) = json.strip_prefix('!') else { return Ok(Ok(json)) };
        let Refusal { code, message, details } = decode(refusal)?;
        let error = Code::from_name(&code).unwrap_or(Code::Internal).error(message);
        Ok(Err(details.into_iter().fold(error, |error, (key, value)| error.with(&key, value))))
    }

    /// Runs the caller's own condition, and gives what `js/standalone/serialize.js` makes of its result.
    pub async fn evaluate_condition(&self, code: &str) -> Result<Value> {
        let main = self.main_frame();
        self.check(&main)?;
        self.permit_code(&main).await?;
        self.before_acting(&main, None).await?;
        self.unless_blocked(self.driver().evaluate(&main, code, World::Main)).await
    }

    /// Tells the page script what it cannot see by itself. True if a call sent beside this may lack some of it.
    pub async fn reveal(&self, frame: &Frame, what: Hidden) -> Result<bool> {
        self.check(frame)?;
        self.unless_blocked(self.driver().reveal(frame, what)).await
    }

    pub async fn reveal_chooser(&self, frame: &Frame, chooser: &Chooser) -> Result<()> {
        self.check(frame)?;
        self.unless_blocked(self.driver().reveal_chooser(frame, chooser)).await
    }

    pub async fn await_drawn(&self, frame: &Frame) -> Result<()> {
        self.check(frame)?;
        self.unless_blocked(self.driver().await_drawn(frame)).await
    }
}
