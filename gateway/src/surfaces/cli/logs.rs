//! `abb logs`, `abb log` and `abb pictures`.

use std::time::SystemTime;

use cdp_recipes::{Code, Result};
use chrono::{DateTime, Local, NaiveDate, NaiveDateTime};
use clap::Args;
use serde_json::{Value, json};

use crate::base::clock::ms_of;
use crate::base::history::{Filter, History};
use crate::base::home::Home;
use crate::base::json::plain;
use crate::base::log;
use crate::pipeline::text::{each, lines};
use crate::policy::pattern::Pattern;
use crate::surfaces::cli::output::{Outcome, done};
use crate::surfaces::client::Client;

#[derive(Args)]
pub struct Tail {
    /// How many lines
    #[arg(long, short = 'n', alias = "limit", default_value_t = 50)]
    lines: usize,
}

impl Tail {
    fn of<T>(&self, mut all: Vec<T>) -> Vec<T> {
        all.split_off(all.len().saturating_sub(self.lines))
    }

    pub fn of_gateway(&self, home: &Home) -> Result<Outcome> {
        let text =
            home.read(&format!("{}.1", log::LOG))?.unwrap_or_default() + &home.read(log::LOG)?.unwrap_or_default();
        let last = self.of(text.lines().collect());
        done(json!({ "lines": last }), last.join("\n"))
    }
}

#[derive(Args)]
pub struct AuditLog {
    #[command(flatten)]
    tail: Tail,
    /// Only on this site, and its subdomains
    #[arg(long)]
    site: Option<String>,
    /// Only from then on: 2h, 3d, 2030-12-31, or '2030-12-31 14:00' in your time zone
    #[arg(long)]
    since: Option<String>,
    /// Only what failed
    #[arg(long)]
    failed: bool,
}

fn time_of(typed: &str) -> Result<u64> {
    let typed = typed.trim().to_uppercase();
    let ago = humantime::parse_duration(&typed.to_lowercase()).ok();
    let ago = ago.map(|ago| SystemTime::now().checked_sub(ago).unwrap_or(SystemTime::UNIX_EPOCH));
    let spaced = typed.replacen('T', " ", 1);
    let local = ["%F %R", "%F %T"].iter().find_map(|form| NaiveDateTime::parse_from_str(&spaced, form).ok());
    let local = local.or_else(|| Some(typed.parse::<NaiveDate>().ok()?.into()));
    let time = ago.or_else(|| Some(DateTime::parse_from_rfc3339(&typed).ok()?.into()));
    let unknown = || {
        Code::InvalidRequest
            .error(format!("{typed:.40?} is no time."))
            .with_hint("Use 2h, 3d, 2030-12-31 or '2030-12-31 14:00'.")
    };
    time.or_else(|| Some(local?.and_local_timezone(Local).earliest()?.into())).map(ms_of).ok_or_else(unknown)
}

impl AuditLog {
    pub fn show(self, home: &Home, agent: Option<String>) -> Result<Outcome> {
        let site = self.site.map(Pattern::try_from).transpose()?;
        let filter = Filter {
            agent,
            site: site
                .map(|site| site.as_str().trim_start_matches(['*', '.']).to_owned())
                .filter(|site| !site.is_empty()),
            since: self.since.as_deref().map(time_of).transpose()?.unwrap_or(0),
            until: None,
            ok: self.failed.then_some(false),
        };
        let history = History::read(home)?;
        let (mut all, skipped) = history.lines();
        all.retain(|line| filter.fits(line));
        let entries: Value = self.tail.of(all).iter().filter_map(|line| line.json.parse::<Value>().ok()).collect();
        let note = if skipped > 0 {
            format!("({skipped} of the log's lines could not be read, and were skipped)")
        } else {
            String::new()
        };
        done(json!({ "entries": entries, "skipped": skipped }), lines([each(&entries, audit_line), note]))
    }
}

fn audit_line(entry: &Value) -> String {
    let name = |holder: &Value| plain(holder.get("client").filter(|name| name.is_string()).unwrap_or(&holder["agent"]));
    let about = entry.get("about").map(|about| match (about.get("kind"), entry["yes"] == true) {
        (Some(kind), yes) => {
            format!("{} {}'s {} {}", if yes { "yes to" } else { "no to" }, name(about), plain(kind), about["text"])
        }
        _ => name(about),
    });
    let field = |key: &str| entry.get(key).map(plain);
    let parts = [
        field("time"),
        Some(name(entry)),
        field("via"),
        field("action"),
        entry.get("remove").map(|_| "--remove".into()),
    ];
    let parts = parts.into_iter().chain([about, field("method"), field("site"), field("patterns")]).flatten();
    let tab = entry.get("tabId").map(|id| format!(" tab {id}")).unwrap_or_default();
    format!(
        "{}{tab} {} {} ms",
        parts.collect::<Vec<_>>().join(" "),
        entry["error"].as_str().unwrap_or("ok"),
        entry["ms"]
    )
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Pictures {
    On,
    Off,
    /// Delete those that were kept
    Erase,
}

impl Pictures {
    pub async fn run(self, client: &Client) -> Result<Outcome> {
        let (command, told) = match self {
            Self::On => ("pictures", "A picture is kept of each step that acts. `abb ui` shows them under History."),
            Self::Off => ("pictures", "No more pictures are kept. `abb pictures erase` deletes the earlier ones."),
            Self::Erase => ("erase-pictures", "The pictures are deleted."),
        };
        let state = client.as_person(command, &json!({ "yes": matches!(self, Self::On) })).await?;
        done(json!({ "pictures": state["pictures"] }), told)
    }
}
