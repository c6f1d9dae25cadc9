//! The caller's own JavaScript.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::timeout;

use crate::base::error::{Code, Result};
use crate::base::json::clip;
use crate::driver::code::START_WITHIN;
use crate::driver::traits::{World, answered};
use crate::page::context::Call;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Eval {
    /// An expression, or a body with `return`. Awaited
    pub code: String,
    /// main (the page's own), or isolated from its scripts
    #[serde(default)]
    world: World,
    /// The frame to run in (0: the main one)
    pub frame_id: Option<u32>,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Evaluated {
    pub value: Value,
    /// The result was cut at about a million characters, or 50 levels.
    pub truncated: bool,
}

impl Call {
    pub async fn eval(&self, eval: Eval) -> Result<Evaluated> {
        self.prepare_for_input(&self.frames_in_reach(Some(eval.frame_id.unwrap_or(0)))?[0]).await?;
        self.evaluate(eval.frame_id, &eval.code, eval.world).await
    }

    pub(crate) async fn evaluate(&self, frame_id: Option<u32>, code: &str, world: World) -> Result<Evaluated> {
        let frame = self.frames_in_reach(Some(frame_id.unwrap_or(0)))?.remove(0);
        self.check_not_blocked()?;
        let outcome = match self.unless_blocked(self.driver().evaluate(&frame, code, world)).await {
            // The call's ping went first, so a dialog that holds it up is not the code's.
            Err(error)
                if error.code == Code::DialogOpen && timeout(START_WITHIN, answered(self.driver())).await.is_err() =>
            {
                return Err(error.with("delivered", "unknown"));
            }
            Err(error) if matches!(error.code, Code::DialogOpen | Code::PageChanged) => {
                let hint = format!("The code has started and is not run again. {}", error.hint());
                return Err(error.with("delivered", true).with_hint(hint));
            }
            Err(error) if matches!(error.code, Code::TabGone | Code::TabCrashed | Code::BrowserNotConnected) => {
                return Err(error.with("delivered", "unknown"));
            }
            outcome => outcome?,
        };
        match outcome.get("thrown") {
            Some(Value::String(thrown)) => Err(Code::EvalError.error(clip(thrown, 2000))),
            Some(thrown) => Err(Code::EvalError.error(format!("The code threw {}.", clip(&thrown.to_string(), 2000)))),
            None => Ok(serde_json::from_value(outcome).unwrap_or_default()),
        }
    }
}
