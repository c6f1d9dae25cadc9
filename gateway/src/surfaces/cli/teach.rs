//! `abb teach`: records the person's own steps as a playbook.

use std::io::IsTerminal;
use std::time::Duration;

use cdp_recipes::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::base::json::plain;
use crate::base::reply;
use crate::pipeline::text::{each, lines};
use crate::surfaces::cli::output::{Outcome, done, harmless};
use crate::surfaces::client::Client;

const POLL: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct Teach {
    /// The playbook's name
    #[arg(required_unless_present_any = ["save", "discard"])]
    name: Option<String>,
    /// An id from `abb tabs` (the tab in front)
    #[arg(long, alias = "tab-id")]
    tab: Option<u64>,
    /// The tab whose address contains this
    #[arg(long = "match")]
    matching: Option<String>,
    /// Its id or label, where there are several
    #[arg(long, alias = "profile")]
    browser: Option<String>,
    /// End the recording that is running, and save it
    #[arg(long, alias = "stop", conflicts_with = "discard")]
    save: bool,
    /// End it, and save nothing
    #[arg(long, alias = "cancel")]
    discard: bool,
}

impl Teach {
    pub async fn run(self, client: &Client) -> Result<Outcome> {
        let command = async |name: &str, request: Value| {
            client.as_person(name, &request).await.map(|mut state| state["teaching"].take())
        };
        if self.discard {
            return command("teach-discard", json!({})).await.and_then(ended);
        }
        if !self.save {
            let request =
                json!({ "name": self.name, "tabId": self.tab, "match": self.matching, "browser": self.browser });
            let begun = command("teach", request).await?;
            let how = if std::io::stdin().is_terminal() { "press Enter here" } else { "run `abb teach --save`" };
            eprintln!(
                "Recording tab {} on {}. Do the job there once, then {how}.",
                begun["tabId"],
                harmless(&plain(&begun["site"]))
            );
            let ended_elsewhere = async {
                loop {
                    match client.status().await?["teaching"].take() {
                        now if now.is_null() || now["stage"] == "ended" => return Ok(now),
                        _ => tokio::time::sleep(POLL).await,
                    }
                }
            };
            tokio::select! {
                now = ended_elsewhere => return now.and_then(ended),
                () = enter_pressed() => {}
                () = crate::base::process::terminated() => {}
            }
        }
        ended(command("teach-save", json!({})).await?)
    }
}

/// Never, where input has ended.
async fn enter_pressed() {
    let read = tokio::task::spawn_blocking(|| std::io::stdin().read_line(&mut String::new()));
    if !matches!(read.await, Ok(Ok(1..))) {
        std::future::pending().await
    }
}

fn ended(taught: Value) -> Result<Outcome> {
    if taught["failure"].is_object() {
        return Err(reply::error_of(&taught["failure"]));
    }
    if taught["path"].is_null() {
        return done(json!({}), "Nothing was saved.");
    }
    let (name, list) = (plain(&taught["name"]), |key: &str| each(&taught[key], plain).replace('\n', ", "));
    let gap = |gap: &Value| match &*plain(&gap["what"]) {
        "site" => format!("Left out: what you did on {}, which is not granted.", plain(&gap["site"])),
        "terminal" => "Left out: what you typed in a terminal.".into(),
        _ => "Left out: a text that is too long.".into(),
    };
    let needs = each(&taught["needs"], |param| format!(" --params {}=…", plain(param))).replace('\n', "");
    let by_rows =
        format!("`abb run {name} --each FILE.csv` runs it for each row, with the columns {}.", list("params"));
    let told = lines([
        format!("Saved {name}, with {} steps: {}", taught["steps"], plain(&taught["path"])),
        each(&taught["gaps"], gap),
        format!("`abb run {name}{needs}` repeats what you did."),
        if list("params").is_empty() { String::new() } else { by_rows },
    ]);
    done(taught, told)
}
