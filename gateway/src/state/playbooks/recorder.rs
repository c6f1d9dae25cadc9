//! Turns the steps that an agent takes into a playbook.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use cdp_recipes::{Call, Code, Result, is_secret_name};
use serde_json::{Value, json};
use url::Url;

use crate::base::json::{merge, plain};
use crate::state::playbooks::ending::{Ending, Seen};
use crate::state::playbooks::format::{MAX_BYTES, MAX_STEPS, Param, Playbook};
use crate::state::playbooks::template::{self, each_string, escape, placeholder};

const MAX_RECORDINGS: usize = 32;
const MAX_PARAM_NAME: usize = 24;
/// Beside those that need no tab. The steps of `batch`, `script` and `run` are recorded one by one.
const LEFT_OUT: &[&str] =
    &["batch", "script", "run", "use", "claim", "release", "mark", "unmark", "highlight", "replay"];
/// The other fields for a tab and a call say where the agent worked, not what it did.
const KEPT_OF_THE_CALL: &[&str] = &["force", "allowNonLink", "timeoutMs", "autoActivate"];
/// A shorter secret is replaced only where it is the whole text.
const MIN_SECRET_PART: usize = 4;

/// A call that is under way.
#[derive(Clone)]
pub struct Draft {
    fields: Value,
    used_refs: bool,
    /// The page before the step.
    pub url: Option<String>,
    problem: Option<String>,
}

#[derive(Default)]
struct Recording {
    /// What `start` was given.
    settings: Value,
    steps: Vec<Value>,
    bytes: usize,
    tab: Value,
    seen: Seen,
    /// Each value, with the name of its field.
    secrets: Vec<(String, String)>,
    warnings: Vec<String>,
}

/// By agent.
#[derive(Default)]
pub struct Recorder(Mutex<HashMap<String, Recording>>);

impl Draft {
    /// Before the action, which may take its element away.
    pub async fn name_elements(&mut self, call: &Call, by_text: bool) {
        let entries = self.fields["fields"].as_array().map_or(0, Vec::len);
        let in_entries = (0..entries).map(|at| (format!("/fields/{at}"), "ref", ""));
        let own = [("ref", ""), ("fromRef", "from"), ("toRef", "to")].map(|(key, to)| (String::new(), key, to));
        for (pointer, key, new_key) in own.into_iter().chain(in_entries) {
            let Some(Value::Object(holder)) = self.fields.pointer_mut(&pointer) else { continue };
            let Some(Value::String(reference)) = holder.shift_remove(key) else { continue };
            self.used_refs = true;
            match call.portrait(&reference, by_text).await {
                Ok(Value::Object(mut named)) if new_key.is_empty() => {
                    holder.retain(|key, _| !["selector", "text", "href", "role", "name", "index"].contains(&&**key));
                    named.append(holder);
                    *holder = named;
                }
                Ok(named) => drop(holder.insert(new_key.into(), named)),
                Err(error) => self.problem = Some(error.message),
            }
        }
    }
}

impl Recorder {
    pub fn start(&self, agent: &str, settings: Value) -> Result<()> {
        let mut all = self.0.lock().unwrap();
        if all.get(agent).is_some_and(|recording| !recording.steps.is_empty()) {
            return Err(Code::InvalidRequest.error("You are recording already.").with_hint("Use op stop or cancel."));
        }
        if all.len() >= MAX_RECORDINGS {
            return Err(Code::QueueFull.error(format!("{MAX_RECORDINGS} agents are recording already.")));
        }
        all.insert(agent.into(), Recording { settings, ..Recording::default() });
        Ok(())
    }

    pub fn forget(&self, agent: &str) {
        self.0.lock().unwrap().remove(agent);
    }

    /// None where this call is not to be recorded.
    pub fn draft(&self, agent: &str, (action, takes_a_tab): (&str, bool), [own, common]: [&Value; 2]) -> Option<Draft> {
        let is_a_step = (takes_a_tab || ["save", "clipboard"].contains(&action)) && !LEFT_OUT.contains(&action);
        if !self.0.lock().unwrap().contains_key(agent) || !is_a_step || own["dryRun"] == true {
            return None;
        }
        let mut fields = own.as_object()?.clone();
        fields.shift_remove("cursor");
        fields.extend(KEPT_OF_THE_CALL.iter().filter_map(|key| Some(((*key).into(), common.get(key)?.clone()))));
        Some(Draft { fields: fields.into(), used_refs: false, url: None, problem: None })
    }

    /// For a call that succeeded, with its reply.
    pub fn add(&self, agent: &str, action: &str, draft: Draft, tab: &Value, data: &Value) {
        if let Some(recording) = self.0.lock().unwrap().get_mut(agent) {
            recording.add(action, draft, tab, data);
        }
    }

    /// The settings of `start`, which those given now override.
    pub fn settings(&self, agent: &str, mut given: Value) -> Result<Value> {
        let all = self.0.lock().unwrap();
        let idle = || Code::InvalidRequest.error("You are not recording.").with_hint("Begin with op start.");
        merge(&mut given, all.get(agent).ok_or_else(idle)?.settings.clone());
        Ok(given)
    }

    /// The tab of the latest step, and what the steps have led to.
    pub fn latest(&self, agent: &str) -> (Option<u64>, Seen) {
        let all = self.0.lock().unwrap();
        all.get(agent).map(|recording| (recording.tab.as_u64(), recording.seen.clone())).unwrap_or_default()
    }

    /// The playbook so far, and what it lacks. `examples` are the values that are to become parameters.
    pub fn playbook(
        &self,
        agent: &str,
        examples: &BTreeMap<String, String>,
        seen: &Seen,
    ) -> Result<(Playbook, Vec<String>)> {
        let all = self.0.lock().unwrap();
        let empty = || Code::MissingSteps.error("No step was recorded.").with_hint("Take some, or use op cancel.");
        Ok(all.get(agent).filter(|recording| !recording.steps.is_empty()).ok_or_else(empty)?.playbook(examples, seen))
    }
}

impl Recording {
    fn add(&mut self, action: &str, draft: Draft, tab: &Value, data: &Value) {
        self.bytes += draft.fields.to_string().len();
        let is_full = self.steps.len() >= MAX_STEPS - 1 || self.bytes as u64 > MAX_BYTES / 2;
        if let Some(problem) = draft.problem.or(is_full.then(|| "The playbook is full.".into())) {
            self.warnings.push(format!("A {action} after step {} was left out. {problem}", self.steps.len()));
            return self.warnings.truncate(20);
        }
        self.seen.note(data);
        // They were taken for their refs.
        if draft.used_refs {
            self.steps.retain(|step| !["snapshot", "find"].contains(&&*plain(&step["action"])));
        }
        let opens = action == "open" || (action == "navigate" && (self.tab.is_null() || data["openedNewTab"] == true));
        let mut step = json!({ "action": action });
        match draft.url.filter(|_| !opens && *tab != self.tab && action != "save") {
            Some(url) if self.tab.is_null() => self.push(json!({ "action": "open", "url": url })),
            Some(url) => step["match"] = url.split(['?', '#']).next().into(),
            None if opens && action == "navigate" => step["newTab"] = true.into(),
            None => {}
        }
        merge(&mut step, draft.fields);
        if action == "snapshot" {
            step["full"] = true.into();
        }
        if tab.is_number() {
            self.tab = tab.clone();
        }
        if ["fill", "type"].contains(&action) {
            let entries = step["fields"].as_array().into_iter().flatten();
            let entries = entries.zip(data["fields"].as_array().into_iter().flatten());
            self.secrets.extend(entries.chain([(&step, data)]).filter_map(secret_typed));
        }
        self.push(step);
    }

    fn push(&mut self, mut step: Value) {
        self.secrets.extend(secrets_named_in(&mut step));
        self.steps.push(step);
    }

    fn playbook(&self, examples: &BTreeMap<String, String>, seen: &Seen) -> (Playbook, Vec<String>) {
        let is_secret = |value: &String| self.secrets.iter().any(|(secret, _)| secret == value);
        let mut named: Vec<_> = examples.iter().map(|(name, value)| (value.clone(), name.clone())).collect();
        for (value, label) in &self.secrets {
            if named.iter().all(|(known, _)| known != value) {
                let name = param_name(label, "secret", |name| named.iter().any(|(_, taken)| taken == name));
                named.push((value.clone(), name));
            }
        }
        named.retain(|(value, _)| !value.is_empty());
        named.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        let mut steps = Value::from(self.steps.clone());
        each_string(&mut steps, "", &mut |key, text| {
            let fitting: Vec<_> = named.iter().filter(|(value, _)| is_secret(value) || takes_examples(key)).collect();
            if !["action", "role"].contains(&key) {
                *text = with_placeholders(key, &plain(text), &fitting).into();
            }
        });
        let param = |(value, name): &(String, String)| {
            let secret = is_secret(value) || is_secret_name(name);
            (name.clone(), Param { secret, example: (!secret).then(|| value.clone().into()), ..Param::default() })
        };
        let playbook = Playbook {
            end: Some(Ending::of(seen, &Vec::from_iter(named.iter().map(|(value, _)| value.clone())))),
            params: named.iter().filter(|(_, name)| template::is_name(name)).map(param).collect(),
            steps: serde_json::from_value(steps).unwrap_or_default(),
            ..Playbook::for_site_of(self.steps.iter().find_map(|step| step["url"].as_str()))
        };
        (playbook, self.warnings.clone())
    }
}

/// What an address, a header or a script's argument calls a secret, each with that name.
pub(super) fn secrets_named_in(step: &mut Value) -> Vec<(String, String)> {
    // A key's name is no secret, and nor is the name by which one is typed.
    let names: &[&str] =
        if step["action"] == "fill" || step["action"] == "type" { &["key", "secret"] } else { &["key"] };
    let mut secrets = Vec::new();
    each_string(step, "", &mut |key, text| {
        let text = plain(text);
        if let ("url", Some((_, query))) = (key, text.split_once(['?', '#'])) {
            let pairs = query.split(['&', '#', '?']).filter_map(|pair| pair.split_once('='));
            let pairs = pairs.filter(|(name, _)| is_secret_name(name));
            let decoded = |value| url::form_urlencoded::parse(value).map(|(value, _)| value).collect::<String>();
            secrets.extend(pairs.map(|(name, value)| (decoded(value.as_bytes()), name.into())));
        }
        let password = Url::parse(&text).ok().and_then(|url| url.password().map(str::to_owned));
        secrets.extend(password.map(|password| (password, "password".into())));
        if !names.contains(&key) && is_secret_name(key) {
            secrets.push((text, key.into()));
        }
    });
    secrets
}

/// From a field's label. One that is taken gets a number.
pub(super) fn param_name(label: &str, unnamed: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let words = label.split(|ch: char| !ch.is_alphanumeric()).filter(|word| !word.is_empty());
    let whole = words.collect::<Vec<_>>().join("_").to_lowercase();
    let start: String = whole.chars().take(MAX_PARAM_NAME).collect();
    let name = start.rsplit_once('_').filter(|_| start != whole).map_or(&*start, |(words, _)| words);
    let name = if template::is_name(name) { name } else { unnamed };
    [name.into()]
        .into_iter()
        .chain((2..).map(|nth| format!("{name}{nth}")))
        .find(|name| !is_taken(name))
        .unwrap_or_default()
}

fn takes_examples(key: &str) -> bool {
    ["value", "url", "search", "text", "name", "files", "untilText"].contains(&key)
}

/// The read-back leaves out the value of a password or a card.
fn secret_typed((entry, read_back): (&Value, &Value)) -> Option<(String, String)> {
    let value = Some(plain(entry.get("value")?)).filter(|value| !["true", "false"].contains(&&**value))?;
    let label = ["name", "text", "selector"].iter().find_map(|key| entry[key].as_str()).unwrap_or_default();
    (read_back.get("value").is_none() || is_secret_name(label)).then(|| (value, label.into()))
}

/// Puts a placeholder in the place of each value, in the forms that it has in such a field.
pub(super) fn with_placeholders(key: &str, text: &str, named: &[&(String, String)]) -> String {
    let Some(((value, name), others)) = named.split_first() else { return escape(text) };
    let in_query: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let forms = match key {
        "code" | "js" => vec![json!(value).to_string(), format!("'{value}'"), value.clone()],
        "url" => vec![in_query.replace('+', "%20"), in_query, value.clone()],
        _ => vec![value.clone()],
    };
    let is_there = |form: &&String| text == **form || (form.len() >= MIN_SECRET_PART && text.contains(*form));
    let after_equals = format!("={value}");
    match forms.iter().find(is_there) {
        Some(form) => text
            .split(form)
            .map(|part| with_placeholders(key, part, named))
            .collect::<Vec<_>>()
            .join(&placeholder(name)),
        None if key == "url" && text.ends_with(&after_equals) => {
            with_placeholders(key, &text[..text.len() - value.len()], others) + &placeholder(name)
        }
        None => with_placeholders(key, text, others),
    }
}
