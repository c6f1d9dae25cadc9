//! From what a caller or a row gives to a value for each of a playbook's parameters.

use std::collections::BTreeSet;

use cdp_recipes::{Code, Result};
use serde_json::{Map, Value, json};

use crate::state::playbooks::format::{Param, Playbook};

/// "First name" is the column of `first_name`.
fn folded(name: &str) -> String {
    name.chars().filter(|ch| ch.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Param {
    /// A command line and a CSV give text. In a script, "false" must not count as true.
    fn typed(&self, given: Value) -> std::result::Result<Value, &'static str> {
        let Value::String(text) = &given else { return Ok(given) };
        let parsed = |text: &str| text.parse::<Value>().ok();
        match self.default {
            Some(Value::Bool(_)) => match &*text.trim().to_lowercase() {
                "true" | "yes" | "1" => Ok(true.into()),
                "false" | "no" | "0" => Ok(false.into()),
                _ => Err("true or false"),
            },
            Some(Value::Number(_)) => parsed(text).filter(Value::is_number).ok_or("a number"),
            Some(Value::Array(_)) => Ok(parsed(text).filter(Value::is_array).unwrap_or_else(|| json!([text]))),
            _ => Ok(given),
        }
    }
}

impl Playbook {
    /// [`Playbook::values`] for a run by itself. One that gives some of a taught playbook's typed values must give all, since
    /// it has surely forgotten the rest.
    pub fn values_of_run(&self, mut given: Map<String, Value>) -> Result<Map<String, Value>> {
        let examples = self.params.iter().filter_map(|(name, param)| Some((name.clone(), param.example.clone()?)));
        if self.is_taught && examples.clone().all(|(name, _)| !given.contains_key(&name)) {
            given.extend(examples);
        }
        self.values(given)
    }

    /// A value for each parameter.
    fn values(&self, mut given: Map<String, Value>) -> Result<Map<String, Value>> {
        let names = self.params.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let refused = |what: String| {
            let takes = if names.is_empty() { "none".into() } else { names.clone() };
            Code::InvalidRequest.error(what).with_hint(format!("Its `params` are: {takes}. No step was run."))
        };
        if let Some(name) = given.keys().find(|name| !self.params.contains_key(*name)) {
            return Err(refused(format!("The playbook has no parameter `{name:.64}`.")));
        }
        let value = |(name, param): (&String, &Param)| {
            let example = param.example.as_ref().map(|example| format!(" In the recording it was {example}."));
            let missing = || refused(format!("The parameter `{name}` is missing.{}", example.unwrap_or_default()));
            let value = given.remove(name).filter(|value| !value.is_null()).or_else(|| param.default.clone());
            let value = value.ok_or_else(missing)?;
            let value = if self.script.is_some() { param.typed(value) } else { Ok(value) };
            Ok((name.clone(), value.map_err(|kind| refused(format!("The parameter `{name}` must be {kind}.")))?))
        };
        self.params.iter().map(value).collect()
    }

    pub fn param_for(&self, column: &str) -> Option<&String> {
        let exact = self.params.get_key_value(column).map(|(name, _)| name);
        exact.or_else(|| self.params.keys().find(|name| folded(name) == folded(column)))
    }

    /// An empty cell takes the `shared` value or the default. Columns that name no parameter are added to `ignored`.
    pub fn values_of_row(
        &self,
        cells: Map<String, Value>,
        shared: &Map<String, Value>,
        ignored: &mut BTreeSet<String>,
    ) -> Result<Map<String, Value>> {
        let refused = |what: String| Code::InvalidRequest.error(what);
        let (mut given, mut named, mut strangers) = (shared.clone(), BTreeSet::new(), Vec::new());
        for (column, cell) in cells {
            let Some(name) = self.param_for(&column) else {
                strangers.push(column.chars().take(64).collect::<String>());
                continue;
            };
            if !named.insert(name) {
                return Err(refused(format!("Two columns name the parameter `{name}`.")));
            }
            // In version 1 a default is the recorded value, which an empty cell must not send.
            if !cell.is_null() {
                given.insert(name.clone(), cell);
            } else if self.version == 1 && self.params[name].default.is_some() {
                given.entry(name).or_insert("".into());
            } else if self.params[name].default.is_none() && !given.contains_key(name) {
                return Err(refused(format!(
                    "`{name}` is empty. To allow that, give it a value in `params`, even \"\"."
                )));
            }
        }
        let is_misspelt = |name: &&String| {
            let is_close = |column: &String| strsim::jaro_winkler(&folded(column), &folded(name)) > 0.85;
            !named.contains(name) && !given.contains_key(*name) && strangers.iter().any(is_close)
        };
        if let Some(name) = self.params.keys().find(is_misspelt) {
            return Err(refused(format!("No column is named `{name}`, and these name no parameter: {strangers:?}.")));
        }
        if named.is_empty() {
            return Err(refused(format!("No column names a parameter: {strangers:?}.")));
        }
        ignored.extend(strangers.into_iter().take(100_usize.saturating_sub(ignored.len())));
        self.values(given)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_gives_typed_values_or_its_fault() {
        let params = json!({ "first_name": {}, "dryRun": { "default": true }, "cap": { "default": 5 } });
        let playbook = Playbook::of(json!({ "version": 2, "script": "1", "params": params })).unwrap();
        let values = |row: Value| {
            let values = playbook.values_of_row(row.as_object().unwrap().clone(), &Map::new(), &mut BTreeSet::new());
            values.map(Value::Object).map_err(|error| error.message)
        };
        assert_eq!(
            values(json!({ "First Name": "007", "DRY RUN": "FALSE", "cap": null, "notes": "x" })),
            Ok(json!({ "cap": 5, "dryRun": false, "first_name": "007" }))
        );
        for (row, cause) in [
            (json!({ "first_name": null }), "is empty"),
            (json!({ "cap": 1 }), "is missing"),
            (json!({ "first_name": "Ada", "cap": "1,5" }), "must be a number"),
            (json!({ "first_name": "Ada", "dryRn": "false" }), "No column is named `dryRun`"),
        ] {
            assert!(values(row).unwrap_err().contains(cause), "{cause}");
        }
    }
}
