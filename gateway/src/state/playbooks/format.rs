//! A playbook's file format, and the values of its parameters.

use std::collections::BTreeMap;

use cdp_recipes::{Code, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::state::playbooks::template::{self, malformed};

pub const FORMAT_VERSION: u64 = 1;
pub const MAX_BYTES: u64 = 8 << 20;

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Playbook {
    pub version: u64,
    #[serde(default)]
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// A site pattern, for which it is offered.
    #[serde(default)]
    pub site: String,
    #[serde(default)]
    pub params: BTreeMap<String, Param>,
    pub steps: Vec<Value>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Param {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

impl Playbook {
    /// JSON, with comments and trailing commas.
    pub fn parse(text: &str) -> Result<Self> {
        let root = crate::base::json::parse_with_comments(text).map_err(malformed)?;
        Self::of(root.to_serde_value().unwrap_or_default())
    }

    pub fn of(whole: Value) -> Result<Self> {
        match whole["version"].as_u64() {
            Some(FORMAT_VERSION) => {}
            Some(2..) => return Err(malformed("a newer abb wrote it").with_hint("Upgrade abb.")),
            _ => return Err(malformed("it must be an object with \"version\": 1")),
        }
        let this: Self = serde_json::from_value(whole).map_err(malformed)?;
        if let Some(name) = this.params.keys().find(|name| !template::is_name(name)) {
            return Err(malformed(format!("the parameter {name:?} has more than letters, digits, - and _")));
        }
        match this.steps.len() {
            0 => Err(malformed("it has no steps").with_code(Code::MissingSteps)),
            1..=MAX_STEPS => Ok(this),
            _ => Err(malformed(format!("it has more than {MAX_STEPS} steps")).with_code(Code::TooManySteps)),
        }
    }

    /// A value for each parameter.
    pub fn values(&self, mut given: Map<String, Value>) -> Result<Map<String, Value>> {
        let names = self.params.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let refused = |what: String| {
            let takes = if names.is_empty() { "none".into() } else { names.clone() };
            Code::InvalidRequest.error(what).with_hint(format!("Its `params` are: {takes}. No step was run."))
        };
        if let Some(name) = given.keys().find(|name| !self.params.contains_key(*name)) {
            return Err(refused(format!("The playbook has no parameter `{name:.64}`.")));
        }
        let value = |(name, param): (&String, &Param)| {
            let value = given.remove(name).filter(|value| !value.is_null()).or_else(|| param.default.clone());
            Ok((name.clone(), value.ok_or_else(|| refused(format!("The parameter `{name}` is missing.")))?))
        };
        self.params.iter().map(value).collect()
    }

    /// One step a line.
    pub fn text(&self) -> String {
        let mut head = serde_json::json!(self);
        head.as_object_mut().map(|fields| fields.shift_remove("steps"));
        let steps: Vec<_> = self.steps.iter().map(|step| format!("    {step}")).collect();
        let head = format!("{head:#}");
        format!("{},\n  \"steps\": [\n{}\n  ]\n}}\n", head.trim_end_matches('}').trim_end(), steps.join(",\n"))
    }
}

pub const MAX_STEPS: usize = 200;

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_is_written_is_read_back(words in any::<String>()) {
            let steps = vec![serde_json::json!({ "action": "click", "name": words })];
            let written = Playbook { version: FORMAT_VERSION, description: words, steps, ..Playbook::default() }.text();
            prop_assert_eq!(Playbook::parse(&written.replace('\n', "\r\n")).unwrap().text(), written);
        }

        #[test]
        fn no_text_panics(text in r#"[\[\]{}:,"/*\\ 1a-z]{0,40}"#) {
            prop_assert!(Playbook::parse(&text).is_err());
        }
    }

    #[test]
    fn a_deep_one_is_refused() {
        assert!(Playbook::parse(&"[".repeat(100_000)).is_err());
    }
}
