//! Output that goes on while something runs: a progress bar, and `network --follow`.

use std::collections::HashSet;
use std::io::Write;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use tokio::time::sleep;

use crate::actions::catalog::DISPATCHER;
use crate::actions::traffic::{TABLE_HEAD, gap_line, request_line};
use crate::surfaces::cli::output::{Outcome, harmless};
use crate::surfaces::client::{Client, Progress};

const POLL: Duration = Duration::from_millis(200);

/// The bar is drawn on standard error, and only where that is a terminal.
pub async fn with_progress<T>(client: &Client, call: impl Future<Output = T>) -> T {
    let draw = async {
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let style = |template| ProgressStyle::with_template(template).expect("the template is fixed");
        while !bar.is_hidden() {
            sleep(POLL).await;
            let Some(Progress { done, total, in_rows }) = client.progress().await else { continue };
            bar.set_style(style(match total {
                Some(_) if in_rows => "{wide_bar} {pos} of {len} rows, {eta} left",
                None if in_rows => "{spinner} {pos} rows",
                Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
                None => "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}",
            }));
            bar.set_length(total.unwrap_or(0));
            bar.set_position(done);
        }
        std::future::pending().await
    };
    tokio::select! { outcome = call => outcome, never = draw => never }
}

/// Prints each request once it has ended, or has stayed open for a second. It returns when the tab or the reader goes.
pub async fn follow(client: &Client, mut request: Value, as_json: bool) -> Outcome {
    const POLLS_FOR_AN_OPEN_ONE: u32 = 5;
    let say = |line: &str| writeln!(std::io::stdout(), "{}", harmless(line)).is_ok();
    let (mut waiting, mut said_gaps, mut said) = (std::collections::HashMap::new(), HashSet::new(), HashSet::new());
    let mut is_first = true;
    loop {
        let mut body = client.action("network", &request).await;
        if body["data"]["recording"] == false {
            body =
                client.action("network", &serde_json::json!({ "op": "start", "tabId": body["data"]["tabId"] })).await;
            if body["ok"] == true {
                eprintln!("Recording, until `abb network stop`.");
                continue;
            }
        }
        if body["ok"] != true {
            let told = DISPATCHER.failure_text(&body);
            return (body, told);
        }
        let data = &body["data"];
        let mut lines = Vec::from_iter((std::mem::take(&mut is_first) && !as_json).then(|| TABLE_HEAD.to_owned()));
        let gaps =
            data["gaps"].as_array().into_iter().flatten().filter(|gap| said_gaps.insert(gap["from"].to_string()));
        lines.extend(gaps.filter(|_| !as_json).map(gap_line));
        // A request is listed when it begins, but a filter by status fits it only later.
        let mut since_id = if request.get("status").is_some() {
            request["sinceId"].as_u64().unwrap_or(0)
        } else {
            data["lastId"].as_u64().unwrap_or(0)
        };
        for row in data["requests"].as_array().into_iter().flatten() {
            let id = row["id"].as_u64().unwrap_or(0);
            let polls = waiting.entry(id).and_modify(|polls| *polls += 1).or_insert(0);
            if row["pending"] == true && *polls < POLLS_FOR_AN_OPEN_ONE {
                since_id = since_id.min(id.saturating_sub(1));
            } else if said.insert(id) {
                lines.push(if as_json { row.to_string() } else { request_line(row) });
            }
        }
        let listed: HashSet<_> =
            data["requests"].as_array().into_iter().flatten().filter_map(|row| row["id"].as_u64()).collect();
        said.retain(|id| listed.contains(id));
        waiting.retain(|id, _| listed.contains(id));
        if !lines.iter().all(|line| say(line)) {
            return (serde_json::json!({ "ok": true }), String::new());
        }
        (request["tabId"], request["sinceId"], request["limit"]) =
            (data["tabId"].clone(), since_id.into(), 10_000.into());
        sleep(POLL).await;
    }
}
