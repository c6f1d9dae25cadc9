//! Actions that look at a page.

use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cdp_recipes::options::Screenshot;
use cdp_recipes::replies::Picture;
use cdp_recipes::{Capability, Code, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::access::grant::Reach;
use crate::actions::reading;
use crate::base::json::plain;
use crate::pipeline::declaration::{Action, Nothing};
use crate::pipeline::facts::Facts;
use crate::pipeline::text::{each, lines, when};
use crate::pipeline::work::Work;

pub fn actions() -> Vec<Action> {
    let snapshot_text = |data: &Value| plain(&data["snapshot"]);
    vec![
        Action::recipe("snapshot", Facts::READS, |call, input| async move { call.snapshot(input).await })
            .says(
                "Show the page as roles, names and refs to act on. After the first, only what changed.",
                r#"{"interactive":true}"#,
            )
            .positional(&["element"])
            .listed(&["full", "interactive", "ref", "cursor", "tabId"])
            .text(snapshot_text),
        Action::recipe("find", Facts::READS, |call, input| async move { call.find(input).await })
            .says("Find elements by text, or role and name, and show their refs in context.", r#"{"text":"Invoice"}"#)
            .positional(&["text"])
            .listed(&["text", "role", "name"])
            .text(snapshot_text),
        Action::described::<_, reading::Reply, _, _>("read", Facts::READS, reading::read)
            .says(
                "Read the page's main content, one element's, an editor's whole document, or a PDF.",
                r#"{"format":"markdown"}"#,
            )
            .positional(&["element"])
            .tool("browser_read_page")
            .listed(&["format", "ref", "selector", "offset", "from", "pages", "tabId"])
            .mcp_defaults(r#"{"maxChars":16000}"#)
            .text(read_text),
        Action::recipe("links", Facts::READS, |call, input| async move { call.links(input).await })
            .says("List the page's links.", r#"{"selector":"nav"}"#)
            .positional(&["selector"])
            .tool("browser_get_links")
            .text(links_text),
        Action::recipe("frames", Facts::READS, |call, _: Nothing| async move { call.frames().await })
            .says("List the page's frames.", "{}")
            .text(|data| {
                each(&data["frames"], |frame| {
                    format!(
                        "{} {} {}",
                        frame["frameId"],
                        plain(&frame["url"]),
                        frame.get("error").unwrap_or(&frame["info"]["title"])
                    )
                })
            }),
        Action::recipe("inspect", Facts::READS, |call, _: Nothing| async move { call.inspect().await }).says(
            "Tell of open modals, scroll areas, search boxes, and any captcha, login wall or consent banner.",
            "{}",
        ),
        Action::recipe("wait", Facts { quotes: false, ..Facts::READS.on(Reach::OwnTab) }, |call, input| async move {
            call.wait(input).await
        })
        .says("Wait until every given condition holds, for at most timeoutMs (10000).", r#"{"text":"Saved"}"#)
        .positional(&["selector"])
        .tool("browser_wait_for")
        .listed(&["text", "selector", "url", "state", "timeoutMs"])
        .timeout_ms(10_000)
        .text(|data| {
            lines([format!("held after {} ms", data["elapsedMs"]), data.get("text").map(plain).unwrap_or_default()])
        }),
        Action::described::<_, Picture, _, _>(
            "screenshot",
            Facts { paths: &["out"], ..Facts::READS.needing(Capability::Capture) },
            screenshot,
        )
        .says(
            "Take a picture of the viewport, the full page or an element, without showing the tab.",
            r#"{"full":true}"#,
        )
        .positional(&["out"])
        .listed(&["ref", "full", "annotate", "tabId"])
        .mcp_defaults(r#"{"maxSide":2000}"#)
        .text(picture_text),
    ]
}

fn read_text(data: &Value) -> String {
    let content = ["text", "markdown", "html"].iter().find_map(|key| data[key].as_str()).unwrap_or_default();
    lines([
        when(&(data["selectorMatched"] == false).into(), "(the selector matched nothing, so this is the page)"),
        data.get("blocker")
            .map(|blocker| format!("({}: {})", plain(&blocker["type"]), plain(&blocker["hint"])))
            .unwrap_or_default(),
        if content.is_empty() { "(no text)".into() } else { content.to_owned() },
        data.get("links").map(|_| links_text(data)).unwrap_or_default(),
        data.get("nextOffset")
            .map(|next| format!("(cut: {} characters in all. Go on with offset {next}.)", data["charCount"]))
            .or_else(|| {
                Some(format!("(cut: {} pages in all. Go on with pages {}-.)", data["pages"], data.get("nextPage")?))
            })
            .unwrap_or_default(),
    ])
}

fn links_text(data: &Value) -> String {
    let links = each(&data["links"], |link| {
        format!("{} {}{}", link["text"], plain(&link["href"]), when(&(link["visible"] == false).into(), " (hidden)"))
    });
    if links.is_empty() { "(no links)".into() } else { links }
}

fn picture_text(data: &Value) -> String {
    let scale = data["scale"].as_f64().map(|scale| format!(", scaled by {scale:.3}")).unwrap_or_default();
    lines([
        format!("{}x{} {}{scale}", data["width"], data["height"], plain(&data["format"])),
        data["path"].as_str().unwrap_or_default().into(),
    ])
}

#[derive(Deserialize, JsonSchema)]
struct Capture {
    #[serde(flatten)]
    shot: Screenshot,
    /// Write it to this file
    out: Option<String>,
}

async fn screenshot(work: Arc<Work>, input: Capture) -> Result<Value> {
    let shot = &input.shot;
    let mut picture =
        work.on_page(&work.choose().await?, |call| async move { call.screenshot(shot.clone()).await }).await?;
    if let Some(out) = &input.out {
        save(&mut picture, Path::new(out))?;
    }
    Ok(picture)
}

/// Takes the reply's `dataUrl` out, as its media type and its base64.
pub fn take_image(data: &mut Value) -> Option<(String, String)> {
    let url = data.as_object_mut()?.shift_remove("dataUrl")?;
    let (kind, base64) = url.as_str()?.strip_prefix("data:")?.split_once(";base64,")?;
    Some((kind.into(), base64.into()))
}

/// Turns the reply's `dataUrl` into a file and its `path`.
pub fn save(data: &mut Value, path: &Path) -> Result<()> {
    let bytes = take_image(data).and_then(|(_, base64)| BASE64_STANDARD.decode(base64).ok());
    crate::base::home::write_whole(
        path,
        &bytes.ok_or_else(|| Code::CaptureFailed.error("The reply holds no picture."))?,
    )?;
    data["path"] = path.to_string_lossy().into();
    Ok(())
}
