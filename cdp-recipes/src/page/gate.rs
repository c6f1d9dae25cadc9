//! The one way by which input reaches a page.
//!
//! The driver's devices and the page functions that give input are private to this layer. A recipe hands its input to
//! [`Context::give`], which gets a [`Permit`] from the guard and records the delivery before anything leaves. So a failure
//! after that point says `delivered`, whatever the recipe does or is kept from doing.

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::FutureExt;
use futures::future::FusedFuture;
use serde_json::Value;
use tokio::time::timeout;

use crate::base::error::{Code, Result};
use crate::base::progress::Delivery;
use crate::driver::code::START_WITHIN;
use crate::driver::events::Frame;
use crate::page::context::Context;
use crate::page::guard::Permit;
use crate::page::input::Input;

/// A shorter silence may be the link's, while the code runs.
const SURELY_EXPIRED: Duration = Duration::from_secs(1);

impl Context {
    /// [`Context::permit`], then [`Context::send`].
    pub async fn give(&self, frame: &Frame, input: Input<'_>) -> Result<Value> {
        self.send(self.permit(frame, input).await?).await
    }

    /// Gives the page script's answer. Null where there is none, as when the page answers by a dialog or by leaving.
    async fn send(&self, permit: Permit<'_>) -> Result<Value> {
        let (frame, input) = permit.into_parts();
        if let Input::DialogAnswer { .. } = input {
            return self.recorded(frame, input).await;
        }
        self.check_not_blocked()?;
        self.check(frame)?;
        match input {
            Input::Request { method: "GET" | "HEAD", .. } => self.transmit(frame, input).await?,
            Input::Request { .. } => self.recorded(frame, input).await,
            Input::Code(..) | Input::Tool { .. } => self.run_code(frame, input).await,
            _ => self.send_gesture(frame, input).await,
        }
    }

    /// Records what the page showed of the latest input.
    pub fn learn(&self, delivery: Delivery) {
        self.terms.progress.learn(delivery);
    }

    async fn recorded(&self, frame: &Frame, input: Input<'_>) -> Result<Value> {
        self.step("giving input");
        self.terms.progress.sending();
        self.transmit(frame, input).await?.inspect_err(|_| self.learn(Delivery::NotSent))
    }

    async fn send_gesture(&self, frame: &Frame, input: Input<'_>) -> Result<Value> {
        if !matches!(input, Input::Hover(_) | Input::Form(_)) {
            self.prepare_for_input(frame).await?;
        }
        *self.input_frame.lock().unwrap() = Some(frame.clone());
        self.has_pressed.fetch_or(matches!(input, Input::Click { .. } | Input::DragEnd(_)), Ordering::Relaxed);
        let seen = || self.page.look(|state| state.inputs_seen);
        let before = seen();
        match self.unless_blocked(self.recorded(frame, input)).await {
            // A tab that closes shows an arrival only if the page told of the input first.
            Err(error) if error.code == Code::TabGone && seen() == before => Err(error),
            Err(error) if matches!(error.code, Code::DialogOpen | Code::TabGone | Code::PageChanged) => Ok(Value::Null),
            outcome => outcome,
        }
    }

    /// A page that hangs never runs the code: it expires, and is sent again only once the page has answered.
    async fn run_code(&self, frame: &Frame, input: Input<'_>) -> Result<Value> {
        self.prepare_for_input(frame).await?;
        self.step("running the code");
        self.terms.progress.sending();
        let mut begun = std::pin::pin!(self.await_start().fuse());
        let mut running = std::pin::pin!(self.unless_blocked(self.transmit(frame, input)));
        let outcome = loop {
            tokio::select! { biased; () = &mut begun => {}, outcome = &mut running => break outcome }
        };
        // A dialog that holds up the ping too is not the code's.
        let has_begun = begun.is_terminated() || timeout(START_WITHIN, begun).await.is_ok();
        if !has_begun {
            self.terms.progress.sending();
        }
        match outcome {
            Err(error) if has_begun && matches!(error.code, Code::DialogOpen | Code::PageChanged) => {
                self.learn(Delivery::Arrived);
                let hint = format!("The code has started and is not run again. {}", error.hint());
                Err(error.with_hint(hint))
            }
            Err(error) => {
                // It did not compile, or the page did not start on it.
                if matches!(error.code, Code::EvalError | Code::TabUnresponsive | Code::Unsupported) {
                    self.learn(Delivery::NotSent);
                }
                Err(error)
            }
            Ok(answer) => {
                let has_run = answer.as_ref().err().is_none_or(|refusal| refusal.code == Code::EvalError);
                self.learn(if has_run { Delivery::Arrived } else { Delivery::NotSent });
                answer
            }
        }
    }

    /// Ends when the page answers the ping that went before the code.
    async fn await_start(&self) {
        let mut answered = std::pin::pin!(self.answered());
        if timeout(SURELY_EXPIRED, &mut answered).await.is_err() {
            self.learn(Delivery::NotSent);
            answered.await;
            self.terms.progress.sending();
        }
    }
}
