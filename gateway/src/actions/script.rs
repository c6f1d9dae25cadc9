//! `script`: JavaScript that runs beside the gateway, with each action as a method.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cdp_recipes::{Code, Error, Result};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::{sleep, sleep_until};

use crate::actions::script_help;
use crate::actions::sequence::Sequence;
use crate::base::engine::child::Engine;
use crate::base::engine::messages::{MAX_UNDER_WAY, Message, Program, Request, Thrown};
use crate::base::json::plain;
use crate::base::reply;
use crate::pipeline::declaration::Action;
use crate::pipeline::dispatcher::Dispatcher;
use crate::pipeline::facts::Facts;
use crate::pipeline::text::{each, lines, page_words, when};
use crate::pipeline::work::Work;
use crate::state::ledger::Ledger;

const MAX_CODE_BYTES: usize = 1 << 20;
const MAX_LOG_LINES: usize = 1000;
const MAX_LOG_LINE_BYTES: usize = 16_000;
const MAX_WARNINGS: usize = 20;
const MAX_MESSAGE_BYTES: usize = 2000;

pub fn actions(dispatcher: Dispatcher) -> Vec<Action> {
    vec![
        Action::new("script", Facts::WRITES.quoting(), move |work, input| script(dispatcher, work, input))
            .says(
                "Do a whole job in one call: JavaScript in which `await abb.ACTION({fields})` runs any action.",
                r#"{"code":"await abb.open({url: 'example.com'}); return (await abb.extract()).rows"}"#,
            )
            .listed(&["code"])
            .guide(move || script_help::summary(dispatcher))
            .timeout_ms(300_000)
            .text(returned_text),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Script {
    /// The body of an async function. The help on `script` has the types
    code: String,
    /// What the script gets as `params`
    #[serde(default)]
    params: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct Returned {
    pub value: Value,
    /// The last 1000 lines of `console.log`.
    pub log: Vec<String>,
    /// The first 20 signs of trouble in steps that succeeded, each with its line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// How many actions it ran.
    pub steps: usize,
}

/// Text stays as it is, so that a snapshot in a result does not come as one escaped line.
pub fn returned_text(data: &Value) -> String {
    let value = match &data["value"] {
        Value::Null => format!("(done in {} steps, with no value)", data["steps"]),
        value => plain(value),
    };
    lines([each(&data["warnings"], |warning| format!("warning: {}", plain(warning))), each(&data["log"], plain), value])
}

async fn script(dispatcher: Dispatcher, work: Arc<Work>, input: Script) -> Result<Returned> {
    let (sequence, ledger) =
        (Sequence::new(dispatcher, &work, Vec::new(), None), Ledger::of_agent(&work.gateway.home, work.agent()));
    match run(&sequence, &ledger, &input.code, input.params).await {
        Err(error) => {
            let snapshot = sequence.snapshot(error.code, "whole").await;
            Err(error.with("snapshot", snapshot))
        }
        done => done,
    }
}

/// A failure has the script's `log` and `steps` so far.
pub async fn run(sequence: &Sequence, ledger: &Ledger, code: &str, params: Map<String, Value>) -> Result<Returned> {
    if code.len() > MAX_CODE_BYTES {
        return Err(Code::TooLarge.error("A script has at most 1 MiB. Pass its data as `params`."));
    }
    let program = Program {
        code: code.trim_start_matches('\u{feff}').into(),
        params,
        actions: sequence.dispatcher.actions().iter().map(|action| action.name.into()).collect(),
    };
    let host = Host { sequence, ledger, begun: Mutex::default(), warnings: Mutex::default() };
    let mut log = Vec::new();
    let outcome = host.serve(&program, &mut log).await;
    let mut warnings = host.warnings.into_inner().unwrap();
    log.iter_mut().chain(&mut warnings).for_each(|line| sequence.mask(line));
    match outcome {
        Ok(value) => Ok(Returned { value: sequence.masked(value), log, warnings, steps: sequence.steps() }),
        Err(error) => {
            let error = error.with("steps", sequence.steps()).with("tabId", sequence.last_tab());
            Err(reply::error_of(&sequence.masked(reply::failure(&error))).with("log", log))
        }
    }
}

/// Answers what one script asks for.
struct Host<'a> {
    sequence: &'a Sequence,
    ledger: &'a Ledger,
    /// The keys of `abb.once` that are under way, each with the sequence's count of sends at its start.
    begun: Mutex<HashMap<String, u64>>,
    warnings: Mutex<Vec<String>>,
}

impl Host<'_> {
    async fn serve(&self, program: &Program, log: &mut Vec<String>) -> Result<Value> {
        let (mut engine, messages) = Engine::start(program).await?;
        let (mut messages, mut under_way) = (std::pin::pin!(messages), FuturesUnordered::new());
        let mut late = std::pin::pin!(sleep_until(self.sequence.work.deadline));
        let mut last_line = None;
        let error = loop {
            tokio::select! {
                biased;
                Some(answer) = under_way.next() => engine.send(&answer).await,
                () = &mut late => break too_late(last_line),
                Some(message) = messages.next(), if under_way.len() <= MAX_UNDER_WAY => match message? {
                    Message::Request { id, line, request } => {
                        last_line = line;
                        under_way.push(async move { json!({ "id": id, "body": self.answer(request, line).await }) });
                    }
                    Message::Log(line) => {
                        log.drain(..(log.len() + 1).saturating_sub(MAX_LOG_LINES));
                        log.push(clipped(line, MAX_LOG_LINE_BYTES));
                    }
                    Message::Returned(value) => return Ok(value),
                    Message::Threw(thrown) => break failure(thrown, self.sequence.steps() > 0),
                },
            }
        };
        // The calls that are still under way end with the script.
        Err(error.with("delivered", self.sequence.is_sending().then_some("unknown")))
    }

    async fn answer(&self, request: Request, line: Option<u64>) -> Value {
        let outcome = match request {
            Request::Action { name, mut fields } => {
                fields.insert("action".into(), name.into());
                match self.sequence.step(fields.into()) {
                    Ok(step) => {
                        let (name, body) = (step.action.name, self.sequence.run(step).await);
                        let mut warnings = self.warnings.lock().unwrap();
                        warnings.extend(
                            troubles(&body["data"]).map(|trouble| format!("{}abb.{name}: {trouble}", place(line))),
                        );
                        warnings.truncate(MAX_WARNINGS);
                        return body;
                    }
                    Err(error) => Err(error),
                }
            }
            Request::Sleep(ms) => {
                sleep(Duration::from_millis(ms)).await;
                Ok(Value::Null)
            }
            Request::BeginOnce(key) => self.begin_once(key).await,
            Request::EndOnce { key, result } => self.end_once(key, result).await,
            Request::FailOnce(key) => self.fail_once(key).await,
        };
        reply::of(outcome)
    }

    async fn begin_once(&self, key: String) -> Result<Value> {
        let own = key.clone();
        match self.ledger.on_disk(move |ledger| ledger.begin(&own)).await? {
            Some(earlier) if earlier.done => Ok(json!(earlier)),
            Some(_) => Err(Code::OutcomeUnknown
                .error(format!("{key:.200?} was begun by an earlier run, which has not told how it ended."))
                .with("key", key)),
            None => {
                self.begun.lock().unwrap().insert(key, self.sequence.sent());
                Ok(json!({ "done": false }))
            }
        }
    }

    async fn end_once(&self, key: String, result: Option<Value>) -> Result<Value> {
        self.begun.lock().unwrap().remove(&key);
        let result = result.map(|result| self.sequence.masked(result));
        match self.ledger.on_disk(move |ledger| ledger.end(&key, result)).await? {
            true => Ok(Value::Null),
            false => Err(Code::TooLarge.error("It is done, but its result has over 1 MiB and was not kept.")),
        }
    }

    /// Work that failed before it could send anything may be tried again.
    async fn fail_once(&self, key: String) -> Result<Value> {
        let sent_before = self.begun.lock().unwrap().remove(&key);
        if sent_before.is_some_and(|count| self.sequence.has_sent_nothing_since(count)) {
            self.ledger.on_disk(move |ledger| ledger.forget(&key)).await?;
        }
        Ok(Value::Null)
    }
}

fn place(line: Option<u64>) -> String {
    line.map(|line| format!("Line {line}: ")).unwrap_or_default()
}

/// What a step's own reply would have shown the agent, and a script may drop.
fn troubles(data: &Value) -> impl Iterator<Item = String> {
    let list = |key: &str| data[key].as_array().into_iter().flatten();
    let told = json!({
        "messages": Vec::from_iter(list("messages").filter(|message| message["kind"] != "status")),
        "failedRequests": Vec::from_iter(list("failedRequests").filter(|request| request["method"] != "GET")),
    });
    let own = [
        when(&(data["verified"] == false).into(), "not verified"),
        when(&data["focusLost"], "the person's tab lost focus for a moment"),
        page_words(&told).replace('\n', "; "),
    ];
    own.into_iter().filter(|trouble| !trouble.is_empty())
}

fn clipped(text: String, bytes: usize) -> String {
    if text.len() <= bytes { text } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

fn too_late(line: Option<u64>) -> Error {
    let place = line.map(|line| format!(" Its last call was at line {line}.")).unwrap_or_default();
    let error = Code::Timeout.error(format!("The script's time ran out.{place}"));
    let error = error.with_hint("Its steps so far have happened. Raise timeoutMs, or end its loop.");
    error.with("line", line).with("during", "running the script")
}

fn failure(Thrown { message, line, action, body }: Thrown, has_begun: bool) -> Error {
    let place = place(line);
    let message = clipped(message, MAX_MESSAGE_BYTES);
    let error = match action {
        Some(action) => {
            let own = reply::error_of(&body);
            let error = Code::ScriptError.error(format!("{place}abb.{action} failed with {}: {message}", own.name()));
            let told = own.details().iter().filter(|(key, _)| !["snapshot", "results", "rows"].contains(&key.as_str()));
            let error = told.fold(error, |error, (key, value)| error.with(key, value));
            error.with("action", action).with("cause", own.name()).with_hint(own.hint())
        }
        None => {
            let error = Code::ScriptError.error(format!("{place}{message}"));
            match () {
                () if message.starts_with("SyntaxError") && !has_begun => {
                    error.with_hint("Correct it. No step was run.")
                }
                () if message.ends_with("is not defined") => error.with_hint(script_help::WHAT_IT_HAS),
                () if message.ends_with("out of memory") => {
                    error.with_hint("A script has 256 MiB. Keep less at a time.")
                }
                () if message.contains("call stack") => {
                    error.with_hint("A script has 4 MiB of stack. End its recursion.")
                }
                () => error,
            }
        }
    };
    error.with("line", line)
}
