//! `abb setup`, `install-skill` and `autostart`.

use std::path::PathBuf;

use cdp_recipes::{Code, Result};
use clap::Args;
use serde_json::json;

use super::{Outcome, done, wizard};
use crate::actions::text::lines;
use crate::client::Client;
use crate::home::Home;
use crate::setup::clients::{self, Report};
use crate::setup::{NAME, autostart, skill};

#[derive(Args)]
pub struct Setup {
    /// Only register with the AI clients: no question, no waiting, no browser
    #[arg(long, short)]
    yes: bool,
    /// Which, with commas between (those that are found). --list names them
    #[arg(long = "client", value_delimiter = ',')]
    pub clients: Vec<String>,
    /// List the clients, their files, and which have abb
    #[arg(long, conflicts_with = "remove")]
    list: bool,
    /// Tell what would change
    #[arg(long)]
    dry_run: bool,
    /// Take abb out of the clients' settings
    #[arg(long)]
    remove: bool,
    /// How to reach the browser, without being asked
    #[arg(long, value_enum, conflicts_with_all = ["yes", "list", "dry_run", "remove"])]
    pub link: Option<wizard::Link>,
    /// A first site to grant, where the browser has no extension
    #[arg(long, conflicts_with_all = ["yes", "list", "dry_run", "remove"])]
    pub allow: Vec<String>,
}

impl Setup {
    pub async fn run(self, client: &Client) -> Result<Outcome> {
        if self.list {
            let listed = if self.clients.is_empty() { clients::all()? } else { clients::chosen(&self.clients)? };
            let reports: Vec<_> = listed.iter().map(clients::AiClient::look).collect();
            return done(json!({ "clients": reports }), lines(reports.iter().map(list_line)));
        }
        if self.yes || self.dry_run || self.remove {
            return register(&client.home, &self.clients, self.remove, self.dry_run);
        }
        wizard::run(client, &self).await
    }
}

fn list_line(report: &Report) -> String {
    let state = match (&report.problem, report.registered, report.found) {
        (Some(_), ..) => "unreadable",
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

#[derive(Args)]
pub struct InstallSkill {
    /// A folder of skills (~/.claude/skills and ~/.agents/skills, as far as they are in use)
    #[arg(long, aliases = ["target", "to"])]
    dir: Option<PathBuf>,
    /// Tell what would be written
    #[arg(long)]
    dry_run: bool,
}

impl InstallSkill {
    pub fn run(self) -> Result<Outcome> {
        let named = self.dir.map(|dir| vec![crate::policy::paths::expand_home(&dir)]);
        let (mut told, mut files, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        for skills in named.map_or_else(skill::usual_folders, Ok)? {
            let written = skill::install(&skills, self.dry_run)?;
            let what = match (written.is_empty(), self.dry_run) {
                (true, _) => "The skill is current in",
                (_, true) => "The skill would be written to",
                _ => "The skill was written to",
            };
            told.push(format!("{what} {}", skills.join(NAME).display()));
            files.extend(written);
            folders.push(skills.join(NAME));
        }
        done(json!({ "folders": folders, "files": files, "dryRun": self.dry_run }), lines(told))
    }
}

#[derive(Args)]
pub struct Autostart {
    /// No longer start it at login
    #[arg(long)]
    remove: bool,
    /// Print what would be written or removed
    #[arg(long)]
    dry_run: bool,
}

impl Autostart {
    pub fn run(self, home: &Home) -> Result<Outcome> {
        let plan = autostart::Plan::new(home)?;
        let file = plan.file.display();
        let told = match (self.remove, self.dry_run) {
            (false, true) => format!("{file} would hold:\n{}", plan.text),
            (true, true) => format!("{file} would be removed."),
            (false, false) => home
                .create()
                .and_then(|()| plan.install())
                .map(|()| format!("The gateway starts at login, by {file}"))?,
            (true, false) => plan.remove().map(|()| "The gateway no longer starts at login.".to_owned())?,
        };
        done(json!({ "file": plan.file, "installed": plan.file.exists() }), told)
    }
}
