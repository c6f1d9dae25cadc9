//! The caller's own JavaScript.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::timeout;

use crate::driver::World;
use crate::hang::answered;
use crate::json::clip;
use crate::script::{AS_JSON, SERIALIZE};
use crate::{Call, Code, Error, Result};

/// Code that was sent to a page which has not answered yet runs within this time, or never.
pub const START_WITHIN: Duration = Duration::from_millis(50);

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

pub fn uncompiled(why: String) -> Error {
    Code::EvalError.error(why).with_hint("Correct the code. None of it ran.")
}

/// For a driver that has no console's way to run code: programs to try in turn until one compiles. Each gives a
/// promise of what `js/standalone/serialize.js` makes of the result, as JSON, and never throws.
pub fn forms(code: &str) -> Vec<String> {
    const MAX_SPLITS: usize = 4;
    let code = code.trim_end().trim_end_matches(';');
    // Statements give the value of their last expression. A split in the wrong place does not compile.
    let splits = code.rmatch_indices([';', '\n']).map(|(at, _)| code.split_at(at + 1));
    let splits =
        splits.filter(|(before, last)| before.ends_with(';') || ends_a_statement(before, last)).take(MAX_SPLITS);
    let bodies = [("", code)]
        .into_iter()
        .chain(splits)
        .map(|(before, last)| format!("{before} return ({}\n)", last.trim_start()));
    bodies
        .chain([code.to_owned()])
        .map(|body| format!("({})(async () => {{{body}\n}}).then({})", *SERIALIZE, *AS_JSON))
        .collect()
}

/// Whether the line break between the two does. Where it does not, a split would compile and mean something else.
fn ends_a_statement(before: &str, after: &str) -> bool {
    static GOES_ON: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b((for|while|if)\b[^{};]*\)|else|do)$").unwrap());
    let is_loop_head =
        before.lines().last().is_some_and(|line| line.contains("for (") && line.trim_end().ends_with(')'));
    !is_loop_head
        && !GOES_ON.is_match(before.trim_end())
        && !after.trim_start().starts_with(['(', '[', '`', '+', '-', '/'])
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_loop_is_never_cut_off_from_its_body() {
        let returns_last = |code| super::forms(code).iter().any(|form| form.contains("return (b()"));
        assert!(["a(); b()", "a()\nb()", "if (a) {}\nb()"].into_iter().all(returns_last));
        assert!(!["for (;a;)\nb()", "for (x of a())\nb()", "if (a) c; else\nb()"].into_iter().any(returns_last));
    }
}
