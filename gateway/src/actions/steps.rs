//! `batch`, and what `run` and `script` share with it: actions as steps of another.

use std::sync::Arc;

use cdp_recipes::{Code, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::json::{json_size, merge};
use crate::base::reply;
use crate::pipeline::declaration::Action;
use crate::pipeline::dispatcher::Dispatcher;
use crate::pipeline::facts::Facts;
use crate::pipeline::validate;
use crate::pipeline::work::Work;
use crate::state::playbooks::format::MAX_STEPS;

/// Of all the steps of one call together.
pub const MAX_RESULT_BYTES: usize = 32 << 20;

pub fn actions(dispatcher: Dispatcher) -> Vec<Action> {
    vec![
        Action::new("batch", Facts::WRITES.quoting(), move |work, input| batch(dispatcher, work, input))
            .says(
                "Run several actions in order, stopping at the first failure.",
                r#"{"steps":[{"action":"open","url":"example.com"},{"action":"read"}]}"#,
            )
            .flat()
            .timeout_ms(300_000)
            .text(move |body| dispatcher.steps_text(body)),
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

#[derive(Clone)]
pub struct Step {
    dispatcher: Dispatcher,
    pub action: &'static Action,
    pub request: Value,
    /// It works in a tab, and names none itself.
    pub takes_any_tab: bool,
}

impl Step {
    /// One that names no tab works in that of the call that holds it.
    pub fn of(dispatcher: Dispatcher, work: &Work, step: Value) -> Result<Self> {
        let mut fields: Map<_, _> =
            serde_json::from_value(step).map_err(|_| Code::InvalidStep.error("It is not an object."))?;
        let name = fields.shift_remove("action").unwrap_or_default();
        let action = dispatcher.named(name.as_str().ok_or_else(|| Code::InvalidStep.error("It has no `action`."))?)?;
        let choice = &work.common.choice;
        let names = |key: &str| fields.get(key).is_some_and(|given| !given.is_null());
        let names_tab = names("tabId") || names("match") || (names("url") && !action.schemas().own.contains("url"));
        let takes_any_tab = action.facts.reach.takes_a_tab() && !names_tab;
        if takes_any_tab {
            fields.insert("tabId".into(), json!(choice.tab_id));
            fields.insert("match".into(), json!(choice.matching.as_ref().or(choice.url.as_ref())));
        }
        let mut request = Value::Object(fields);
        merge(&mut request, json!({ "browser": choice.browser, "profile": choice.profile }));
        validate::split(action.schemas(), request.clone()).map(|_| Self { dispatcher, action, request, takes_any_tab })
    }

    pub async fn body(&self, work: &Work) -> Value {
        self.dispatcher.run_step(work, self.action, self.request.clone()).await
    }

    /// Its entry in `results`. `room` is what is left of [`MAX_RESULT_BYTES`]; at 0 no further step may run.
    pub fn result(&self, at: usize, mut body: Value, room: &mut usize) -> Value {
        *room = room.saturating_sub(json_size(&body));
        if *room == 0 {
            let error = Code::TooLarge.error("This step ran, but with its result the reply would have over 32 MiB.");
            body = reply::failure(&error.with_hint("Run fewer steps in a call, or save files to disk with `grab`."));
        }
        let mut result = json!({ "step": at, "action": self.action.name });
        let is_bare = self.action.flat && body["ok"] == true;
        merge(&mut result, if is_bare { json!({ "ok": true, "data": body }) } else { body });
        result
    }
}

pub fn invalid(at: usize, error: Error) -> Error {
    let code = if error.code == Code::TooLarge { Code::TooLarge } else { Code::InvalidStep };
    code.error(format!("Step {at}: {}", error.message)).with("step", at).with("cause", error.name())
}

/// The failure of the whole, from the entry of the step that failed.
pub fn failure(result: &Value) -> Error {
    let error = reply::error_of(result);
    let whole = error.code.error(format!("Step {}: {}", result["step"], error.message)).with_hint(error.hint());
    whole.with("status", error.details().get("status")).with("step", &result["step"])
}

async fn batch(dispatcher: Dispatcher, work: Arc<Work>, input: Batch) -> Result<Ran> {
    match input.steps.len() {
        0 => return Err(Code::MissingSteps.error("`steps` is empty.")),
        1..=MAX_STEPS => {}
        _ => return Err(Code::TooManySteps.error(format!("A batch has at most {MAX_STEPS} steps."))),
    }
    let step_of = |step: Value| match step["action"] == "batch" {
        true => Err(Code::InvalidStep.error("A step cannot be a batch.")),
        false => Step::of(dispatcher, &work, step),
    };
    let steps = input.steps.into_iter().enumerate().map(|(at, step)| step_of(step).map_err(|error| invalid(at, error)));
    let (mut results, mut room) = (Vec::new(), MAX_RESULT_BYTES);
    for (at, step) in steps.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
        results.push(step.result(at, step.body(&work).await, &mut room));
        if room == 0 || (results[at]["ok"] != true && !input.continue_on_error) {
            break;
        }
    }
    match results.iter().find(|result| result["ok"] != true).map(failure) {
        Some(error) => Err(error.with("results", results)),
        None => Ok(Ran { results }),
    }
}
