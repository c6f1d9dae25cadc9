//! Recording, listing and running playbooks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cdp_recipes::{Code, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::access::grant::Reach;
use crate::actions::steps::{self, Step};
use crate::base::json::plain;
use crate::pipeline::declaration::Action;
use crate::pipeline::dispatcher::Dispatcher;
use crate::pipeline::facts::Facts;
use crate::pipeline::text::{each, lines, listed_text};
use crate::pipeline::work::Work;
use crate::pipeline::{run, validate};
use crate::policy::address;
use crate::state::playbooks::format::Playbook;
use crate::state::playbooks::store;
use crate::state::playbooks::template::{self, malformed};

const NEED_AN_ELEMENT: &[&str] = &["click", "fill", "select", "hover"];
const NAME_AN_ELEMENT: &[&str] = &["selector", "text", "href", "role", "name", "fields", "x"];

pub fn actions(dispatcher: Dispatcher) -> Vec<Action> {
    vec![
        Action::new("record", Facts { paths: &["out"], ..Facts::WRITES.on(Reach::NoTab) }, record)
            .says(
                "Record your steps from start to stop as a playbook, which `run` repeats without a model.",
                r#"{"op":"stop","name":"find-tea","params":{"query":"sencha"}}"#,
            )
            .positional(&["op", "out"])
            .text(record_text),
        Action::new("run", Facts::WRITES.quoting(), move |work, input| run(dispatcher, work, input))
            .says(
                "Replay a playbook, and give what its reading steps found.",
                r#"{"playbook":"find-tea","params":{"query":"oolong"}}"#,
            )
            .positional(&["playbook"])
            .timeout_ms(600_000)
            .text(move |data| {
                lines([format!("ran {} steps in tab {}", data["steps"], data["tabId"]), dispatcher.steps_text(data)])
            }),
        Action::new("playbooks", Facts::READS.on(Reach::Gateway), list)
            .says("List the saved playbooks, by site.", r#"{"site":"example.com"}"#)
            .positional(&["site"])
            .text(|data| Some(listed_text(data)).filter(|told| !told.is_empty()).unwrap_or("(no playbooks)".into())),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct List {
    /// Only those for this host or address
    site: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    playbooks: Vec<store::Listed>,
}

async fn list(work: Arc<Work>, input: List) -> Result<Saved> {
    let url = input.site.as_deref().map(address::complete).transpose()?;
    Ok(Saved { playbooks: store::list(&work.gateway.home, url.as_ref().and_then(url::Url::host_str)) })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Op {
    Start,
    Stop,
    Cancel,
}

#[derive(Deserialize, JsonSchema)]
struct Record {
    /// stop saves the playbook; cancel drops it
    op: Op,
    #[serde(flatten)]
    settings: Settings,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Settings {
    /// The name to save it under (that of `out`, else the site's)
    name: Option<String>,
    /// What it does, for whoever is offered it
    description: Option<String>,
    /// Values that you use, each by the name of the parameter that it is to become
    params: Option<BTreeMap<String, String>>,
    /// Also write it to this file
    out: Option<String>,
    /// Replace a saved one of that name, and don't number the new one
    overwrite: Option<bool>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Recorded {
    recording: bool,
    name: Option<String>,
    path: Option<PathBuf>,
    steps: usize,
    params: Vec<String>,
    /// The steps that were left out.
    warnings: Vec<String>,
}

fn record_text(data: &Value) -> String {
    match (data["recording"] == true, data["name"].as_str()) {
        (true, _) => "recording".into(),
        (_, None) => "not recording".into(),
        (_, Some(name)) => lines([
            format!("saved {name}: {} steps, params {}", data["steps"], data["params"]),
            each(&data["warnings"], plain),
            plain(&data["path"]),
        ]),
    }
}

async fn record(work: Arc<Work>, input: Record) -> Result<Recorded> {
    let (recorder, agent) = (&work.gateway.recorder, work.agent());
    if let Some(name) =
        input.settings.params.iter().flatten().map(|(name, _)| name).find(|name| !template::is_name(name))
    {
        return Err(
            Code::InvalidRequest.error(format!("{name:.64?} is no name of a parameter: use letters, digits, - and _."))
        );
    }
    let mut given = json!(input.settings);
    given.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    let recorded = match input.op {
        Op::Start => return recorder.start(agent, given).map(|()| Recorded { recording: true, ..Recorded::default() }),
        Op::Stop => save(&work, validate::typed(recorder.settings(agent, given)?)?)?,
        Op::Cancel => Recorded::default(),
    };
    recorder.forget(agent);
    Ok(recorded)
}

/// The recording goes on where this fails.
fn save(work: &Work, settings: Settings) -> Result<Recorded> {
    let (mut playbook, warnings) =
        work.gateway.recorder.playbook(work.agent(), &settings.params.unwrap_or_default())?;
    let out = settings.out.map(PathBuf::from);
    let stem = out.as_deref().and_then(Path::file_stem).map(|stem| stem.to_string_lossy().into());
    let names = [settings.name, stem, Some(playbook.site.clone())].into_iter().flatten();
    playbook.name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("playbook".into());
    playbook.description = settings.description.unwrap_or_default();
    out.iter().try_for_each(|out| crate::base::home::write_whole(out, playbook.text().as_bytes()))?;
    let saved = store::save(&work.gateway.home, &mut playbook, settings.overwrite == Some(true))?;
    Ok(Recorded {
        recording: false,
        path: out.or(Some(saved)),
        steps: playbook.steps.len(),
        params: playbook.params.into_keys().collect(),
        name: Some(playbook.name),
        warnings,
    })
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    /// A saved one's name, a file's path, or the playbook itself as an object
    #[schemars(with = "String")]
    playbook: Value,
    /// A value for each parameter that has no default
    #[serde(default)]
    params: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Replayed {
    /// Where it ended.
    tab_id: Option<u64>,
    steps: usize,
    /// As in a batch, with the step's `as`: the steps that read, and any that were not verified.
    results: Vec<Value>,
}

fn playbook_of(work: &Work, named: Value) -> Result<Playbook> {
    let Value::String(name) = named else { return Playbook::of(named) };
    let absent = |error: cdp_recipes::Error| match error.code {
        Code::UploadFailed => Code::InvalidRequest
            .error(format!("{name:.200?} is neither a saved playbook nor a file."))
            .with_hint("`playbooks` lists the saved ones."),
        _ => error,
    };
    let saved = store::find(&work.gateway.home, &name);
    store::read(&saved.map_or_else(|| work.readable_file(&name), Ok).map_err(absent)?)
}

/// The step, the label of its result, and whether it names its tab.
fn prepare(
    dispatcher: Dispatcher,
    work: &Work,
    mut step: Value,
    values: &Map<String, Value>,
    room: &mut usize,
) -> Result<(Step, Option<Value>, bool)> {
    let label = step.as_object_mut().and_then(|fields| fields.shift_remove("as"));
    let mut has_ref = false;
    template::each_string(&mut step, "", &mut |key, _| has_ref |= ["ref", "fromRef", "toRef"].contains(&key));
    template::fill(&mut step, values, room)?;
    let action = dispatcher.named(&plain(&step["action"]))?;
    for field in action.fields().filter(|field| !["string", "object"].contains(&&*plain(&field.schema["type"]))) {
        // A placeholder gives text, whatever the field takes.
        if let Some(given @ Value::String(_)) = step.get_mut(field.name) {
            let in_list = (field.kind == "array").then(|| json!([given]));
            *given = in_list.or_else(|| plain(given).parse().ok()).unwrap_or(given.clone());
        }
    }
    if has_ref || step.get("tabId").is_some() {
        return Err(malformed("a ref or a tabId does not outlast its page; use role and name, and `match`"));
    }
    if ["run", "record"].contains(&action.name) {
        return Err(malformed(format!("a step cannot be `{}`", action.name)));
    }
    if NEED_AN_ELEMENT.contains(&action.name) && NAME_AN_ELEMENT.iter().all(|key| step.get(key).is_none()) {
        return Err(malformed("the step names no element"));
    }
    if action.facts.acts {
        crate::base::json::merge(&mut step, json!({ "snapshot": false }));
    }
    let names_tab = step.get("match").is_some() || !action.facts.reach.takes_a_tab();
    Ok((Step::of(dispatcher, work, step)?, label, names_tab))
}

async fn run(dispatcher: Dispatcher, work: Arc<Work>, input: Run) -> Result<Replayed> {
    let playbook = playbook_of(&work, input.playbook)?;
    let values = playbook.values(input.params)?;
    let secrets =
        playbook.params.iter().filter(|(_, param)| param.secret).map(|(name, _)| (name, plain(&values[name])));
    let secrets: Vec<_> = secrets.filter(|(_, secret)| !secret.is_empty()).collect();
    let masked = |mut told: Value| {
        template::each_string(&mut told, "", &mut |key, text| {
            let hidden =
                |text: String, (name, secret): &(&String, String)| text.replace(secret, &template::placeholder(name));
            if !["action", "error", "dataUrl", "base64"].contains(&key) {
                *text = secrets.iter().fold(plain(text), hidden).into();
            }
        });
        told
    };
    let (prepared, mut room) = (playbook.steps.into_iter().enumerate(), template::MAX_FILLED_BYTES);
    let prepared = prepared.map(|(at, step)| {
        prepare(dispatcher, &work, step, &values, &mut room).map_err(|error| steps::invalid(at, error))
    });
    let prepared = prepared.collect::<Result<Vec<_>>>()?;
    let mut room = steps::MAX_RESULT_BYTES;
    let mut replayed = Replayed { tab_id: None, steps: prepared.len(), results: Vec::new() };
    for (at, (mut step, label, names_tab)) in prepared.into_iter().enumerate() {
        // It stays in its tab, whatever else the agent does meanwhile.
        if let (Some(id), false) = (replayed.tab_id, names_tab) {
            (step.request["tabId"], step.request["match"]) = (id.into(), Value::Null);
        }
        let reads = step.action.facts.quotes || label.is_some();
        let mut result = masked(step.run(&work, at, &mut room).await);
        replayed.tab_id = result["data"]["tabId"].as_u64().or(result["tabId"].as_u64()).or(replayed.tab_id);
        if result["ok"] != true {
            let error = steps::failure(&result).with("action", &result["action"]).with("tabId", replayed.tab_id);
            let error = error.with("delivered", result.get("delivered"));
            let snapshot = masked(snapshot_of(dispatcher, &work, replayed.tab_id).await);
            return Err(error.with("snapshot", snapshot).with("results", replayed.results));
        }
        if reads || result["data"]["verified"] == false {
            label.into_iter().for_each(|label| result["as"] = label);
            replayed.results.push(result);
        }
    }
    Ok(replayed)
}

/// Null where the page cannot be read.
async fn snapshot_of(dispatcher: Dispatcher, work: &Work, tab_id: Option<u64>) -> Value {
    let (Some(id), Ok(snapshot)) = (tab_id, dispatcher.named("snapshot")) else { return Value::Null };
    let request = json!({ "tabId": id, "full": true, "timeoutMs": 5000 });
    run::run(&work.gateway, &work.caller, snapshot, request).await["data"]["snapshot"].take()
}
