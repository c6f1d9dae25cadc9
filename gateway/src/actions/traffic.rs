//! Actions on what a tab sends, gets and logs.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use cdp_recipes::options::{Console, Har, Mock, Network};
use cdp_recipes::replies::{Archive, Logged, Mocked, Recorded};
use cdp_recipes::{Call, Capability, Code, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::access::grant::Reach;
use crate::base::incoming::{place, save_as};
use crate::base::json::plain;
use crate::pipeline::declaration::Action;
use crate::pipeline::facts::Facts;
use crate::pipeline::text::{counted, each, lines, size, when};
use crate::pipeline::work::Work;

const MAX_INLINE_HAR_BYTES: usize = 32 << 20;

pub fn actions() -> Vec<Action> {
    // What a tab recorded on a granted site can be read wherever it has gone since.
    let reads = Facts::READS.on(Reach::OwnTab).needing(Capability::Network);
    vec![
        Action::described::<_, Recorded, _, _>("network", reads, network)
            .says("List the tab's requests, or show one with its headers and bodies. A tab that you opened is recorded from the start.", r#"{"filter":"/api/","method":"POST"}"#)
            .positional(&["op", "id"])
            .mcp_defaults(r#"{"maxChars":16000,"limit":50}"#)
            .text(network_text),
        Action::described::<_, Exported, _, _>("har", Facts { paths: &["out"], ..reads }, har)
            .says("Export the tab's requests as HAR 1.2.", r#"{"out":"shop.har"}"#)
            .positional(&["out"])
            .timeout_ms(120_000)
            .text(|data| match data.get("path") {
                Some(path) => format!("{} entries\n{}", data["entries"], plain(path)),
                None => data["har"].to_string(),
            }),
        Action::described::<_, Logged, _, _>("console", reads, console)
            .says("List what the page logged and threw, and the browser's warnings.", r#"{"level":"warning"}"#)
            .positional(&["op"])
            .text(console_text),
        Action::described::<_, Mocked, _, _>("mock", reads.needing(Capability::Mocks), mock)
            .says("Answer, change or block the tab's requests that fit a pattern, for as long as you hold the tab.", r#"{"url":"*/api/items","json":{"items":[]}}"#)
            .positional(&["op", "url"])
            .text(mock_text),
        Action::recipe("replay", Facts::WRITES.quoting().needing(Capability::Network), |call, input| async move { call.replay(input).await })
            .says("Send a recorded request again, with changes, as the page would.", r#"{"id":7,"query":{"page":2}}"#)
            .positional(&["id"])
            .mcp_defaults(r#"{"maxChars":16000}"#)
            .text(|data| lines([format!("{} {} ({} ms)", data["status"], plain(&data["url"]), data["ms"]), side_text("<", &data["response"])])),
    ]
}

async fn network(work: Arc<Work>, input: Network) -> Result<Value> {
    let (chosen, input) = (work.choose().await?, &input);
    chosen.tab.visit(work.agent(), input.changes())?;
    work.on_page(&chosen, |call| async move { call.network(input.clone()).await }).await
}

async fn console(work: Arc<Work>, input: Console) -> Result<Value> {
    let (chosen, input) = (work.choose().await?, &input);
    chosen.tab.visit(work.agent(), input.changes())?;
    work.on_page(&chosen, |call| async move { call.console(input.clone()).await }).await
}

/// Mocks go with the claim, so that none outlives an agent that has died.
async fn mock(work: Arc<Work>, input: Mock) -> Result<Value> {
    let input = &input;
    work.on_held_page(input.changes(), |call| async move { call.mock(input.clone()).await }).await
}

#[derive(Deserialize, JsonSchema)]
struct Export {
    #[serde(flatten)]
    har: Har,
    /// Write it to this file, which is replaced
    out: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Exported {
    entries: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    har: Option<Value>,
}

struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_INLINE_HAR_BYTES {
            Err(io::ErrorKind::FileTooLarge.into())
        } else {
            self.0.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// It takes long, and is for a thread that may block.
pub fn inline_har(archive: &Archive) -> Result<Exported> {
    let mut text = Bounded(Vec::new());
    archive
        .write_to(&mut text)
        .map_err(|_| Code::TooLarge.error("The HAR has over 32 MiB.").with_hint("Pass `out`, or a `filter`."))?;
    let har = serde_json::from_slice(&text.0).map_err(|cause| Code::Internal.error(cause.to_string()))?;
    Ok(Exported { entries: archive.entries(), path: None, har })
}

async fn har(work: Arc<Work>, input: Export) -> Result<Value> {
    let (input, home) = (&input, &work.gateway.home);
    let recipe = |call: Arc<Call>| async move {
        let archive = call.har(input.har.clone()).await?;
        let (entries, Some(out)) = (archive.entries(), &input.out) else {
            let writing = tokio::task::spawn_blocking(move || inline_har(&archive));
            return writing.await.map_err(|cause| Code::Internal.error(cause.to_string()))?;
        };
        let path = save_as(home, place(out), "network.har", move |file| archive.write_to(file)).await?;
        Ok(Exported { entries, path: Some(path), har: None })
    };
    work.on_page(&work.choose().await?, recipe).await
}

pub const TABLE_HEAD: &str = "   ID METHOD  STATUS TYPE          SIZE      MS URL";

pub fn request_line(row: &Value) -> String {
    let status = match (&row["status"], row.get("error")) {
        (Value::Null, Some(_)) => "failed".into(),
        (Value::Null, None) => "-".into(),
        (status, _) => status.to_string(),
    };
    let bytes = if row["cached"] == true {
        "cache".into()
    } else if row["pending"] == true {
        "open".into()
    } else {
        size(&row["bytes"])
    };
    let ms = row["ms"].as_u64().map_or("-".into(), |ms| ms.to_string());
    let error = row.get("error").map(|error| format!(" [{}]", plain(error))).unwrap_or_default();
    let [id, method, kind, url] = ["id", "method", "type", "url"].map(|key| plain(&row[key]));
    let by = when(&row["byServiceWorker"], " (by its service worker)");
    format!("{id:>5} {method:<7} {status:<6} {kind:<10} {bytes:>7} {ms:>7} {url}{by}{error}")
}

pub fn gap_line(gap: &Value) -> String {
    format!(
        "(not recorded after {}: from {} to {})",
        gap["afterId"],
        plain(&gap["from"]),
        gap["to"].as_str().unwrap_or("now")
    )
}

fn network_text(data: &Value) -> String {
    if data.get("requests").is_none() {
        return lines([
            request_line(data).trim_start().to_owned(),
            side_text(">", &data["request"]),
            side_text("<", &data["response"]),
            counted(&data["omittedMessages"], "earlier messages"),
            each(&data["messages"], |message| {
                let name = message.get("event").map(|name| format!(" {}", plain(name))).unwrap_or_default();
                format!("{} ms {}{name}: {}", message["ms"], plain(&message["direction"]), body_text(message))
            }),
        ]);
    }
    let rows = each(&data["requests"], request_line);
    lines([
        match (rows.is_empty(), data["recording"] == true) {
            (false, _) => format!("{TABLE_HEAD}\n{rows}"),
            (true, true) => "(recording; no request to show)".into(),
            (true, false) => String::new(),
        },
        counted(&data["omitted"], "more fit: raise limit, or page with sinceId"),
        counted(&data["dropped"], "older ones were dropped"),
        each(&data["gaps"], gap_line),
        when(&(data["recording"] == false).into(), "(not recording: `network start` begins)"),
    ])
}

fn side_text(mark: &str, side: &Value) -> String {
    let headers = side["headers"].as_object().into_iter().flatten();
    let headers = headers.flat_map(|(name, values)| {
        plain(values).lines().map(|value| format!("{mark} {name}: {value}")).collect::<Vec<_>>()
    });
    lines(headers.chain([body_text(side)]))
}

fn body_text(shown: &Value) -> String {
    lines([
        shown["body"].as_str().unwrap_or_default().to_owned(),
        shown
            .get("base64")
            .map(|base64| format!("(binary, {} characters of base64 in the JSON reply)", plain(base64).len()))
            .unwrap_or_default(),
        when(&shown["truncated"], "(cut: raise maxChars)"),
        shown.get("missing").map(|why| format!("(body missing or cut: {})", plain(why))).unwrap_or_default(),
    ])
}

fn console_text(data: &Value) -> String {
    let messages = each(&data["messages"], |message| {
        let line = message["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
        let place = message["url"].as_str().map(|url| format!(" ({url}{line})")).unwrap_or_default();
        let code = message["code"].as_str().map(|code| format!("\n  > {code}")).unwrap_or_default();
        let stack: String =
            message["stack"].as_str().unwrap_or_default().lines().map(|call| format!("\n    {call}")).collect();
        format!(
            "{} {} [{}] {}{place}{code}{stack}",
            message["id"],
            plain(&message["level"]),
            plain(&message["source"]),
            plain(&message["text"])
        )
    });
    lines([
        if messages.is_empty() { "(no messages)".into() } else { messages },
        counted(&data["omitted"], "more fit: raise limit, or page with sinceId"),
        counted(&data["dropped"], "older ones were dropped"),
        when(&(data["recording"] == false).into(), "(stopped: `console start` begins again)"),
    ])
}

fn mock_text(data: &Value) -> String {
    let mocks = each(&data["mocks"], |mock| {
        format!(
            "mock {}: {} {} {} ({} hits)",
            mock["id"],
            plain(&mock["does"]),
            mock["method"].as_str().unwrap_or("any"),
            plain(&mock["url"]),
            mock["hits"]
        )
    });
    if mocks.is_empty() { "(no mocks)".into() } else { mocks }
}
