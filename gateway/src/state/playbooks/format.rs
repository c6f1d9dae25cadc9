//! A playbook's file format.

use std::collections::BTreeMap;

use cdp_recipes::{Code, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::json::{merge, parse_with_comments};
use crate::state::playbooks::ending::Ending;
use crate::state::playbooks::template::{self, malformed};

pub const FORMAT_VERSION: u64 = 2;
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
    /// Narrows `site` to one scheme, host and port.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// The person showed it. A run that gives no value for what they typed repeats it.
    #[serde(default, rename = "taught", skip_serializing_if = "std::ops::Not::not")]
    pub is_taught: bool,
    #[serde(default)]
    pub params: BTreeMap<String, Param>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Ending>,
    #[serde(default)]
    pub steps: Vec<Value>,
    /// In place of steps.
    #[serde(alias = "code", skip_serializing_if = "Option::is_none")]
    pub script: Option<Script>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged, expecting = "`script` must be a text, or a list of its lines")]
pub enum Script {
    Text(String),
    Lines(Vec<String>),
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Param {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// The value in the recording. Only a playbook that was taught ever sends it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

impl Playbook {
    /// An empty one, to be offered on the origin of this address.
    pub fn for_site_of(address: Option<&str>) -> Self {
        let url = address.and_then(|address| crate::policy::address::complete(address).ok()).filter(url::Url::has_host);
        Self {
            version: FORMAT_VERSION,
            origin: url.as_ref().map(|url| url.origin().ascii_serialization()),
            site: url.and_then(|url| url.host_str().map(Into::into)).unwrap_or_default(),
            ..Self::default()
        }
    }

    /// JSON, with comments and trailing commas.
    pub fn parse(text: &str) -> Result<Self> {
        Self::of(json_of(text)?)
    }

    /// A script, whose first comment holds the other fields as JSON.
    pub fn parse_script(text: &str) -> Result<Self> {
        let comment = text.trim_start().strip_prefix("/*").and_then(|rest| rest.split_once("*/"));
        let head = comment.map(|(head, _)| head).filter(|head| head.trim_start().starts_with('{'));
        let mut whole = serde_json::json!({ "script": text });
        merge(&mut whole, json_of(head.unwrap_or("{}"))?);
        merge(&mut whole, serde_json::json!({ "version": FORMAT_VERSION }));
        Self::of(whole)
    }

    pub fn of(whole: Value) -> Result<Self> {
        match whole["version"].as_u64() {
            Some(1) if whole.get("script").is_some() => return Err(malformed("a script needs \"version\": 2")),
            Some(1..=FORMAT_VERSION) => {}
            Some(3..) => return Err(malformed("a newer abb wrote it").with_hint("Upgrade abb.")),
            _ => return Err(malformed("it must be an object with \"version\": 2")),
        }
        let this: Self = serde_json::from_value(whole).map_err(malformed)?;
        if let Some(name) = this.params.keys().find(|name| !template::is_name(name)) {
            return Err(malformed(format!("the parameter {name:?} has more than letters, digits, - and _")));
        }
        match this.steps.len() {
            0 if this.script.is_some() => Ok(this),
            _ if this.script.is_some() => Err(malformed("it has both steps and a script")),
            0 => Err(malformed("it has no steps").with_code(Code::MissingSteps)),
            1..=MAX_STEPS => Ok(this),
            _ => Err(malformed(format!("it has more than {MAX_STEPS} steps")).with_code(Code::TooManySteps)),
        }
    }

    pub fn code(&self) -> Option<String> {
        self.script.as_ref().map(|script| match script {
            Script::Text(text) => text.clone(),
            Script::Lines(lines) => lines.join("\n"),
        })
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

fn json_of(text: &str) -> Result<Value> {
    Ok(parse_with_comments(text).map_err(malformed)?.to_serde_value().unwrap_or_default())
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
