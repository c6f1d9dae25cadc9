//! Actions that look at a page.

use serde_json::Value;

use crate::access::grant::Reach;
use crate::actions::reading;
use crate::base::json::plain;
use crate::pipeline::declaration::{Action, Nothing};
use crate::pipeline::facts::Facts;
use crate::pipeline::text::{each, lines, when};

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
