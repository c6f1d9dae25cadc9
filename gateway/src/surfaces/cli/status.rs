//! `abb status`, and the parts of it that other commands print.

use cdp_recipes::{Code, Result};
use serde_json::{Value, json};

use crate::base::config::Config;
use crate::base::home::Home;
use crate::base::json::plain;
use crate::pipeline::text::{each, lines, when};
use crate::surfaces::cli::output::{Outcome, done};
use crate::surfaces::client::Client;

pub fn grants_text(grants: &Value) -> String {
    let list = |key: &str| Some(each(&grants[key], plain).replace('\n', ", ")).filter(|list| !list.is_empty());
    let allowed = format!(
        "Allowed: {}{}{}",
        list("allow").unwrap_or("no site".into()),
        when(&grants["files"], "; local files"),
        when(&grants["cookies"], "; cookies")
    );
    let by_site = |key: &str| grants[key].as_object().into_iter().flatten();
    let levels = by_site("levels").map(|(site, level)| format!("Level of {site}: {}", plain(level)));
    let rules =
        by_site("pass").map(|(site, rules)| format!("Passes on {site}: {}", each(rules, plain).replace('\n', ", ")));
    let denied = list("deny").map(|denied| format!("Denied: {denied}"));
    lines([allowed].into_iter().chain(denied).chain(levels).chain(rules))
}

pub fn browsers_text(status: &Value) -> String {
    each(&status["browsers"], |browser| {
        let [name, id, label, link] = ["name", "id", "profile", "link"].map(|key| plain(&browser[key]));
        let label = if label == id { String::new() } else { format!(" {label:?}") };
        let origins = browser["grantedOrigins"].as_array().map(|origins| format!(", granting {}", json!(origins)));
        format!("Browser: {name}{label} ({id}) by {link}{}", origins.unwrap_or_default())
    })
}

pub fn waiting_text(status: &Value) -> String {
    each(&status["waiting"], |ask| {
        let [id, agent, site] = ["id", "agent", "site"].map(|key| plain(&ask[key]));
        let wish = match &*plain(&ask["kind"]) {
            "approval" => "wants to press",
            "write" if ask.get("element").is_none() => "has a page that wants to send",
            "write" => "wants to send",
            "access" => "wants to use",
            _ => "asks you:",
        };
        let always = when(&(ask["kind"] == "write").into(), " [--always]");
        // In quotes, so that no text of a page's can pass for a line of ours.
        let scene = ask
            .get("element")
            .map(|element| format!("  After {element} on the page {}, in {}", ask["title"], ask["around"]));
        let fields = each(&ask["fields"], |field| format!("  {}: {}", field[0], field[1]));
        let body = ask["body"]
            .as_str()
            .filter(|body| !body.is_empty() && fields.is_empty())
            .map(|_| format!("  Body: {}", ask["body"]));
        let first = format!(
            "Waiting: {agent} {wish} {} in tab {} on {site}. Answer with `abb approve {id}{always}` or `abb decline {id}`.",
            ask["text"], ask["tabId"]
        );
        lines([first, scene.unwrap_or_default(), fields, body.unwrap_or_default()])
    })
}

/// Names the files that could not be read.
pub fn set_aside_text(home: &Home) -> String {
    let names = home.files_set_aside().join(", ");
    if names.is_empty() { names } else { format!(" (could not be read, and set aside: {names})") }
}

pub async fn show(client: &Client) -> Result<Outcome> {
    if client.running().await?.is_none() {
        Config::load(&client.home)?;
        return Err(Code::GatewayUnavailable
            .error("The gateway is not running.")
            .with("running", false)
            .with_hint("Any action starts it, and so does `abb restart`."));
    }
    let status = client.as_person("status", &json!({})).await?;
    let browsers = browsers_text(&status);
    let told = lines([
        format!(
            "Gateway {} on http://127.0.0.1:{} (pid {})\nHome: {}{}",
            plain(&status["version"]),
            status["port"],
            status["pid"],
            plain(&status["home"]),
            set_aside_text(&client.home)
        ),
        if browsers.is_empty() {
            format!("No browser. {}", Code::ExtensionNotConnected.hint().replace("Ask the person to run", "Run"))
        } else {
            browsers
        },
        status["misfit"]
            .as_str()
            .map(|problem| format!("{problem} Run `abb extension`, and reload it."))
            .unwrap_or_default(),
        status["stopped"]["by"]
            .as_str()
            .map(|by| format!("Every agent is stopped, by {by}. `abb resume` lets them go on."))
            .unwrap_or_default(),
        waiting_text(&status),
        grants_text(&status["grants"]),
        format!("Raw CDP: {} (`abb token --show` prints the token)", plain(&status["devtools"])),
    ]);
    done(status, told)
}
