//! `record`: begins a recording, and saves it as a playbook.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cdp_recipes::{Code, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::actions::playbooks::replay::look_at;
use crate::base::json::plain;
use crate::pipeline::text::{each, lines};
use crate::pipeline::validate;
use crate::pipeline::work::Work;
use crate::state::playbooks::{store, template};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Op {
    Start,
    Stop,
    Cancel,
}

#[derive(Deserialize, JsonSchema)]
pub struct Record {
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
pub struct Recorded {
    recording: bool,
    name: Option<String>,
    path: Option<PathBuf>,
    steps: usize,
    params: Vec<String>,
    /// The steps that were left out.
    warnings: Vec<String>,
}

pub fn record_text(data: &Value) -> String {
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

pub async fn record(work: Arc<Work>, input: Record) -> Result<Recorded> {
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
        Op::Stop => save(&work, validate::typed(recorder.settings(agent, given)?)?).await?,
        Op::Cancel => Recorded::default(),
    };
    recorder.forget(agent);
    Ok(recorded)
}

/// The recording goes on where this fails.
async fn save(work: &Arc<Work>, settings: Settings) -> Result<Recorded> {
    let (recorder, agent) = (&work.gateway.recorder, work.agent());
    let (tab_id, mut seen) = recorder.latest(agent);
    look_at(work, tab_id, &mut seen).await;
    let (mut playbook, warnings) = recorder.playbook(agent, &settings.params.unwrap_or_default(), &seen)?;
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
