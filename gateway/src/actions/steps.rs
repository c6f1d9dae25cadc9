//! `batch`, and what `run` shares with it: actions as steps of another.

use std::sync::Arc;

use cdp_recipes::{Code, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use crate::base::json::merge;
use crate::base::reply;
use crate::pipeline::declaration::Action;
use crate::pipeline::facts::Facts;
use crate::pipeline::work::Work;
use crate::pipeline::{run, text, validate};
use crate::state::playbooks::format::MAX_STEPS;

pub fn actions() -> Vec<Action> {
    vec![
        Action::new("batch", Facts::WRITES.quoting(), batch)
            .says(
                "Run several actions in order, stopping at the first failure.",
                r#"{"steps":[{"action":"open","url":"example.com"},{"action":"read"}]}"#,
            )
            .flat()
            .timeout_ms(300_000)
            .text(text::steps),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Batch {
    /// Each has `action` and that action's fields
    #[schemars(with = "Vec<Map<String, Value>>")]
    steps: Vec<Value>,
    /// Go on after a step fails
    #[serde(default)]
    continue_on_error: bool,
}

#[derive(Serialize, JsonSchema)]
struct Ran {
    /// Each has `step`, `action`, `ok`, and `data` or the fields of a failure.
    results: Vec<Value>,
}

pub struct Step {
    pub action: &'static Action,
    pub request: Value,
}

impl Step {
    /// One that names no tab works in that of the call that holds it.
    pub fn of(work: &Work, step: Value) -> Result<Self> {
        let mut fields: Map<_, _> =
            serde_json::from_value(step).map_err(|_| Code::InvalidStep.error("It is not an object."))?;
        let name = fields.shift_remove("action").unwrap_or_default();
        let action = crate::actions::catalog::named(
            name.as_str().ok_or_else(|| Code::InvalidStep.error("It has no `action`."))?,
        )?;
        if action.name == "batch" {
            return Err(Code::InvalidStep.error("A step cannot be a batch."));
        }
        let choice = &work.common.choice;
        if action.facts.reach.takes_a_tab() && !fields.contains_key("tabId") && !fields.contains_key("match") {
            fields.insert("tabId".into(), json!(choice.tab_id));
            fields.insert("match".into(), json!(choice.matching.as_ref().or(choice.url.as_ref())));
        }
        let mut request = Value::Object(fields);
        merge(&mut request, json!({ "browser": choice.browser, "profile": choice.profile }));
        validate::split(action, request.clone()).map(|_| Self { action, request })
    }

    /// Gives its entry in `results`.
    pub async fn run(mut self, work: &Work, at: usize) -> Value {
        let left = work.deadline.saturating_duration_since(Instant::now()).as_millis() as u64;
        let own = self.request["timeoutMs"].as_u64().unwrap_or(run::default_timeout_ms(&work.gateway, self.action));
        self.request["timeoutMs"] = own.min(left).into();
        let body = match left {
            0 => reply::failure(&Code::Timeout.error("The time ran out before this step.")),
            _ => run::run(&work.gateway, &work.caller, self.action, self.request).await,
        };
        let mut result = json!({ "step": at, "action": self.action.name });
        let is_bare = self.action.flat && body["ok"] == true;
        merge(&mut result, if is_bare { json!({ "ok": true, "data": body }) } else { body });
        result
    }
}

pub fn invalid(at: usize, error: Error) -> Error {
    Code::InvalidStep.error(format!("Step {at}: {}", error.message)).with("step", at).with("cause", error.name())
}

/// The failure of the whole, from the entry of the step that failed.
pub fn failure(result: &Value) -> Error {
    let error = reply::error_of(result);
    let whole = error.code.error(format!("Step {}: {}", result["step"], error.message)).with_hint(error.hint());
    whole.with("status", error.details().get("status")).with("step", &result["step"])
}

async fn batch(work: Arc<Work>, input: Batch) -> Result<Ran> {
    match input.steps.len() {
        0 => return Err(Code::MissingSteps.error("`steps` is empty.")),
        1..=MAX_STEPS => {}
        _ => return Err(Code::TooManySteps.error(format!("A batch has at most {MAX_STEPS} steps."))),
    }
    let steps =
        input.steps.into_iter().enumerate().map(|(at, step)| Step::of(&work, step).map_err(|error| invalid(at, error)));
    let mut results = Vec::new();
    for (at, step) in steps.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
        results.push(step.run(&work, at).await);
        if results[at]["ok"] != true && !input.continue_on_error {
            break;
        }
    }
    match results.iter().find(|result| result["ok"] != true).map(failure) {
        Some(error) => Err(error.with("results", results)),
        None => Ok(Ran { results }),
    }
}
