//! The caller's own JavaScript.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Code, Result};
use crate::base::json::clip;
use crate::driver::traits::World;
use crate::page::context::Context;
use crate::page::input::Input;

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

pub async fn eval(cx: &Context, eval: Eval) -> Result<Evaluated> {
    let frame = cx.frames_in_reach(Some(eval.frame_id.unwrap_or(0)))?.remove(0);
    Evaluated::of(cx.give(&frame, Input::Code(&eval.code, eval.world)).await?)
}

impl Evaluated {
    /// From what `js/standalone/serialize.js` gives.
    pub(crate) fn of(outcome: Value) -> Result<Self> {
        match outcome.get("thrown") {
            Some(Value::String(thrown)) => Err(Code::EvalError.error(clip(thrown, 2000))),
            Some(thrown) => Err(Code::EvalError.error(format!("The code threw {}.", clip(&thrown.to_string(), 2000)))),
            None => Ok(serde_json::from_value(outcome).unwrap_or_default()),
        }
    }
}
