//! Turns the steps that the person shows into a playbook. `js/recipes/seeing/observe.js` in `cdp-recipes` reports them.

use std::collections::BTreeMap;

use cdp_recipes::{Code, Result, is_secret_name};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::json::{json_size, merge, plain};
use crate::state::playbooks::ending::{Ending, Seen};
use crate::state::playbooks::format::{MAX_BYTES, MAX_STEPS, Param, Playbook};
use crate::state::playbooks::recorder::{param_name, secrets_named_in, with_placeholders};
use crate::state::playbooks::template::{each_string, escape, placeholder};

const MAX_GAPS: usize = 20;
/// The person waited until each element was there, and that is no step.
const ELEMENT_WAIT_MS: u64 = 15_000;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Event {
    Step(Step),
    /// A document has come into the main frame.
    Page {
        url: String,
        may_be_typed: bool,
        /// Tells a document from the next. One is met again after a long dialog, or by another driver.
        loaded_at: Option<f64>,
    },
    /// The page itself is on its way to another.
    Leaves,
    Said {
        message: Value,
    },
    Away {
        site: String,
    },
    LeftOut {
        what: String,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Step {
    id: Option<String>,
    action: String,
    target: Value,
    /// That of its field.
    label: String,
    /// What was typed. A secret comes without it.
    value: Option<String>,
    secret: bool,
    values: Vec<String>,
    /// The option was picked, and not searched for.
    is_choice: bool,
    checked: Option<bool>,
    /// These go into the playbook as they are.
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

impl Step {
    fn only_enters(&self) -> bool {
        ["fill", "select"].contains(&&*self.action) && !self.rest.contains_key("submit")
    }

    /// The person came back to its field before anything was done with the value.
    fn is_corrected_by(&self, later: &[Step]) -> bool {
        let is_again = |step: &Step| step.action == self.action && step.target == self.target;
        self.only_enters() && later.iter().find(|step| is_again(step) || !step.only_enters()).is_some_and(is_again)
    }
}

/// Where steps may be missing: on a `site` that is not granted, or in a `terminal`.
#[derive(Clone, PartialEq, Serialize)]
pub struct Gap {
    what: String,
    site: Option<String>,
}

#[derive(Default)]
pub struct Lesson {
    steps: Vec<Step>,
    /// The page that comes next follows from the steps so far.
    is_led: bool,
    loaded_at: Option<f64>,
    /// Those since the last step.
    messages: Vec<Value>,
    pub gaps: Vec<Gap>,
}

impl Lesson {
    pub fn note(&mut self, event: Value) {
        let is_small = json_size(&event) < MAX_BYTES as usize / MAX_STEPS;
        match serde_json::from_value(event) {
            Ok(_) if !is_small => self.note_gap("long", None),
            Ok(Event::Step(step)) => self.add(step),
            Ok(Event::Page { url, may_be_typed, loaded_at }) => {
                let is_new = std::mem::replace(&mut self.loaded_at, loaded_at) != loaded_at;
                if self.steps.is_empty() || (is_new && may_be_typed && !self.is_led) {
                    let action = if self.is_empty() { "open" } else { "navigate" };
                    self.steps.truncate(if self.is_empty() { 0 } else { MAX_STEPS });
                    self.add(Step { action: action.into(), target: json!({ "url": url }), ..Step::default() });
                }
                self.is_led = false;
            }
            Ok(Event::Leaves) => self.is_led = true,
            Ok(Event::Said { message }) if self.messages.len() < MAX_GAPS => self.messages.push(message),
            Ok(Event::Away { site }) => {
                self.is_led = true;
                self.note_gap("site", Some(site));
            }
            Ok(Event::LeftOut { what }) => self.note_gap(&what, None),
            _ => {}
        }
    }

    fn add(&mut self, step: Step) {
        let replaced = self.steps.iter().position(|known| known.id.is_some() && known.id == step.id);
        self.steps.truncate(replaced.unwrap_or(MAX_STEPS - 1));
        self.steps.push(step);
        self.messages.clear();
    }

    fn note_gap(&mut self, what: &str, site: Option<String>) {
        let gap = Gap { what: what.into(), site };
        if !self.gaps.contains(&gap) && self.gaps.len() < MAX_GAPS {
            self.gaps.push(gap);
        }
    }

    /// It has only its first page.
    fn is_empty(&self) -> bool {
        self.steps.len() < 2
    }

    pub fn has_begun(&self) -> bool {
        !self.steps.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.steps.len() >= MAX_STEPS
    }

    /// The person's own steps, without the first page.
    pub fn count(&self) -> usize {
        self.steps.len().saturating_sub(1)
    }

    /// `end` has the address and the title of the last page.
    pub fn playbook(&self, mut end: Seen) -> Result<Playbook> {
        if self.is_empty() {
            let error = Code::MissingSteps.error("No step was recorded, so nothing was saved.");
            return Err(error.with_hint("Begin again, and do the job in that tab."));
        }
        let mut params = Params::default();
        let kept = self.steps.iter().enumerate().filter(|(at, step)| !step.is_corrected_by(&self.steps[at + 1..]));
        let steps: Vec<_> = kept.map(|(_, step)| params.step(step)).collect();
        end.note(&json!({ "urlAfter": end.url, "messages": self.messages }));
        let values: Vec<_> = params.typed.iter().chain(&params.secrets).map(|(value, _)| value.clone()).collect();
        Ok(Playbook {
            is_taught: true,
            end: Some(Ending::of(&end, &values)),
            params: params.all,
            steps,
            ..Playbook::for_site_of(self.steps[0].target["url"].as_str())
        })
    }
}

/// The parameters of the steps so far.
#[derive(Default)]
struct Params {
    all: BTreeMap<String, Param>,
    /// Each value with its name. A later step that is aimed by such a value takes the parameter.
    typed: Vec<(String, String)>,
    secrets: Vec<(String, String)>,
    /// Each target with its placeholder.
    secret_fields: BTreeMap<String, String>,
}

impl Params {
    fn add(&mut self, label: &str, unnamed: &str, param: Param) -> String {
        let name = param_name(label, unnamed, |name| self.all.contains_key(name));
        self.all.insert(name.clone(), param);
        name
    }

    fn secret(&mut self, label: &str, value: Option<&String>) -> String {
        let name = self.add(label, "secret", Param { secret: true, ..Param::default() });
        self.secrets.extend(value.filter(|value| !value.is_empty()).map(|value| (value.clone(), name.clone())));
        placeholder(&name)
    }

    /// Nobody has two passwords for one field.
    fn secret_of_field(&mut self, step: &Step) -> String {
        let field = step.target.to_string();
        let known = self.secret_fields.get(&field).cloned().unwrap_or_else(|| self.secret(&step.label, None));
        self.secret_fields.entry(field).or_insert(known).clone()
    }

    fn entered(&mut self, step: &Step, value: &String) -> String {
        if is_secret_name(&step.label) {
            return self.secret(&step.label, Some(value));
        }
        let shown = Some(Value::from(&**value));
        let param = if step.is_choice {
            Param { default: shown, ..Param::default() }
        } else {
            Param { example: shown, ..Param::default() }
        };
        let name = self.add(&step.label, "text", param);
        self.typed.push((value.clone(), name.clone()));
        placeholder(&name)
    }

    fn step(&mut self, step: &Step) -> Value {
        let mut target = step.target.clone();
        for (value, label) in secrets_named_in(&mut json!({ "url": target["url"] })) {
            self.secret(&label, Some(&value));
        }
        each_string(&mut target, "", &mut |key, text| {
            // A field keeps its label, though the same word was typed before.
            let is_aimed_by_words = ["name", "text"].contains(&key) && step.label.is_empty();
            let fits = |(value, _): &&(String, String)| is_aimed_by_words && has_whole(&plain(text), value);
            let fitting: Vec<_> = self.secrets.iter().chain(self.typed.iter().rev().filter(fits)).collect();
            *text = with_placeholders(key, &plain(text), &fitting).into();
        });
        let mut whole = json!({ "action": step.action });
        merge(&mut whole, target);
        let value = match (&step.value, &step.values[..], step.checked) {
            _ if step.secret => self.secret_of_field(step).into(),
            (Some(value), ..) if value.is_empty() => "".into(),
            (Some(value), ..) | (_, [value], _) => self.entered(step, value).into(),
            (.., Some(checked)) => checked.to_string().into(),
            (_, [], _) => Value::Null,
            (_, several, _) => several.iter().map(|value| escape(value)).collect(),
        };
        let files = (step.action == "upload").then(|| placeholder(&self.add(&step.label, "file", Param::default())));
        // The person pressed it, so a replay may.
        let presses = ["click", "key", "drag"].contains(&&*step.action) || step.rest.contains_key("submit");
        merge(&mut whole, json!({ "value": value, "files": files }));
        merge(&mut whole, step.rest.clone().into());
        let has_element = ["role", "text", "selector"].iter().any(|key| whole.get(key).is_some());
        merge(
            &mut whole,
            json!({ "force": presses.then_some(true), "waitMs": has_element.then_some(ELEMENT_WAIT_MS) }),
        );
        whole.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        whole
    }
}

/// As words of their own, and not as part of a word.
fn has_whole(text: &str, value: &str) -> bool {
    let is_edge = |neighbour: Option<char>| neighbour.is_none_or(|ch| !ch.is_alphanumeric());
    text.match_indices(value)
        .any(|(at, _)| is_edge(text[..at].chars().last()) && is_edge(text[at + value.len()..].chars().next()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_typed_becomes_a_parameter_and_no_secret_stays() {
        let mut lesson = Lesson::default();
        let fill = |id: &str, label: &str, value: &str| json!({ "kind": "step", "id": id, "action": "fill", "target": { "name": label }, "label": label, "value": value });
        let click = |name: &str| json!({ "kind": "step", "id": name, "action": "click", "target": { "name": name } });
        for event in [
            json!({ "kind": "page", "url": "https://a.test/admin?access_token=hunter22", "mayBeTyped": true }),
            fill("1", "User", "ad"),
            fill("1", "User", "admn"),
            fill("2", "API token", "abc123"),
            fill("3", "User", "admin"),
            click("administer {{x}}"),
            json!({ "kind": "leaves" }),
            json!({ "kind": "page", "url": "https://a.test/users", "mayBeTyped": true, "loadedAt": 2 }),
            json!({ "kind": "page", "url": "https://a.test/users", "mayBeTyped": true, "loadedAt": 2 }),
            click("Edit admin"),
            json!({ "kind": "page", "url": "https://a.test/typed", "mayBeTyped": true, "loadedAt": 3 }),
        ] {
            lesson.note(event);
        }
        let playbook = lesson.playbook(Seen::default()).unwrap();
        let told =
            |step: &Value| ["url", "value", "name"].iter().find_map(|key| step[key].as_str()).unwrap().to_owned();
        assert_eq!(
            Vec::from_iter(playbook.steps.iter().map(told)),
            [
                "https://a.test/admin?access_token={{access_token}}",
                "{{api_token}}",
                "{{user}}",
                &escape("administer {{x}}"),
                "Edit {{user}}",
                "https://a.test/typed"
            ]
        );
        assert!(!playbook.text().contains("hunter22") && !playbook.text().contains("abc123"));
    }
}
