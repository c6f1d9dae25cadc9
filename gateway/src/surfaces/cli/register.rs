//! Adds `abb` to the settings of AI clients or takes it out, and words the outcome.

use cdp_recipes::{Code, Result};
use serde_json::json;

use crate::base::home::Home;
use crate::pipeline::text::lines;
use crate::surfaces::cli::output::{Outcome, done};
use crate::surfaces::setup::clients::{self, Report};

pub fn list_line(report: &Report) -> String {
    let state = match (&report.problem, report.registered, report.found) {
        (Some(_), ..) => "unreadable",
        _ if report.broken => "broken",
        (_, true, _) => "registered",
        (.., true) => "found",
        _ => "not found",
    };
    format!("{:<15} {state:<11} {}", report.client, report.problem.clone().unwrap_or(report.file.display().to_string()))
}

/// One client's broken file does not keep the others from being done.
pub fn register(home: &Home, names: &[String], remove: bool, dry_run: bool) -> Result<Outcome> {
    let reports: Vec<_> = clients::chosen(names)?.iter().map(|client| client.change(home, remove, dry_run)).collect();
    let line = |report: &Report| {
        let what = match (report.changed, remove, dry_run) {
            (false, false, _) => "already in",
            (false, true, _) => "was not in",
            (true, false, false) => "added to",
            (true, false, true) => "would be added to",
            (true, true, false) => "removed from",
            (true, true, true) => "would be removed from",
        };
        let backup = report.backup.as_ref().map(|path| format!(" (backup: {})", path.display())).unwrap_or_default();
        let told = report.problem.clone().unwrap_or(format!("{what} {}{backup}", report.file.display()));
        format!("{}: {told}", report.client)
    };
    let told = lines(reports.iter().map(line));
    if reports.iter().any(|report| report.problem.is_some()) {
        let hint = "Correct that file, then run this again.";
        return Err(Code::InvalidConfig.error(told).with_hint(hint).with("clients", &reports));
    }
    let next = match (reports.is_empty(), !dry_run && reports.iter().any(|report| report.changed)) {
        (true, _) => "No AI client was found. Name one with --client; `abb setup --list` shows them.",
        (_, true) => "A client that is running sees this when it restarts.",
        _ => "",
    };
    done(json!({ "clients": reports, "dryRun": dry_run }), lines([told, next.into()]))
}
