//! `abb logs` and `abb log`.

use cdp_recipes::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::base::home::Home;
use crate::base::json::plain;
use crate::base::{audit, log};
use crate::pipeline::text::each;
use crate::surfaces::cli::output::{Outcome, done};

#[derive(Args)]
pub struct Tail {
    /// How many lines
    #[arg(long, short = 'n', alias = "limit", default_value_t = 50)]
    lines: usize,
}

impl Tail {
    pub fn of_gateway(&self, home: &Home) -> Result<Outcome> {
        let last = self.of(home, log::LOG)?;
        done(json!({ "lines": last }), last.join("\n"))
    }

    pub fn of_audit(&self, home: &Home) -> Result<Outcome> {
        let entries: Value =
            self.of(home, audit::FILE)?.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok()).collect();
        done(json!({ "entries": entries }), each(&entries, audit_line))
    }

    fn of(&self, home: &Home, name: &str) -> Result<Vec<String>> {
        let text = home.read(&format!("{name}.1"))?.unwrap_or_default() + &home.read(name)?.unwrap_or_default();
        Ok(text.lines().skip(text.lines().count().saturating_sub(self.lines)).map(str::to_owned).collect())
    }
}

fn audit_line(entry: &Value) -> String {
    let parts = ["time", "agent", "via", "action", "method", "site", "patterns"]
        .iter()
        .filter_map(|key| entry.get(key))
        .map(plain);
    let tab = entry.get("tabId").map(|id| format!(" tab {id}")).unwrap_or_default();
    format!(
        "{}{tab} {} {} ms",
        parts.collect::<Vec<_>>().join(" "),
        entry["error"].as_str().unwrap_or("ok"),
        entry["ms"]
    )
}
