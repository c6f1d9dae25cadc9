//! What a client has asked to be told of targets: which to discover, and which to attach to by itself.

use std::collections::HashSet;

use cdp_recipes::Result;
use serde::Deserialize;

use crate::access::raw_cdp::wire::Command;

/// A session on the browser, or on the `tab` target around one page.
#[derive(Default)]
pub struct Watch {
    pub parent: Option<String>,
    pub page: Option<String>,
    pub discovers: Option<Filter>,
    pub attaches: Option<Filter>,
    /// The pages that it has been given by itself. None is given twice.
    pub attached: HashSet<String>,
}

#[derive(Clone, Deserialize)]
pub struct Filter(Vec<FilterEntry>);

#[derive(Clone, Deserialize)]
struct FilterEntry {
    #[serde(default)]
    exclude: bool,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Filter {
    pub fn of(command: &Command) -> Result<Self> {
        let entry = |kind: Option<&str>| FilterEntry { exclude: kind.is_some(), kind: kind.map(Into::into) };
        Ok(command
            .params
            .get("filter")?
            .unwrap_or_else(|| Self([Some("browser"), Some("tab"), None].map(entry).into())))
    }

    pub fn admits(&self, kind: &str) -> bool {
        self.0
            .iter()
            .find(|entry| entry.kind.as_ref().is_none_or(|own| own == kind))
            .is_some_and(|entry| !entry.exclude)
    }
}
