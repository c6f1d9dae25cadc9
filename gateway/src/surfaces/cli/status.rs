//! `abb status`, and the parts of it that other commands print.

use cdp_recipes::{Code, Result};
use serde_json::Value;

use crate::base::home::Home;
use crate::base::json::plain;
use crate::pipeline::text::{each, emulation, lines, when};
use crate::surfaces::cli::output::{Outcome, done};
use crate::surfaces::cli::pair;
use crate::surfaces::client::Client;
use crate::surfaces::setup::skill;

pub const MEND_MISFIT: &str =
    "Run `abb extension`, and reload it. If it is from a store, update it or abb, whichever is older.";

fn browsers(status: &Value) -> impl Iterator<Item = &Value> {
    status["browsers"].as_array().into_iter().flatten()
}

pub fn has_extension(browser: &Value) -> bool {
    browser["grantedOrigins"].is_array()
}

/// Takes a browser, or the status itself for a browser without the extension.
fn sites_with<'a>(holder: &'a Value, effect: &'a str) -> impl Iterator<Item = &'a Value> {
    holder["sites"].as_array().into_iter().flatten().filter(move |site| site["effect"] == effect)
}

pub fn has_a_grant(status: &Value) -> bool {
    browsers(status).any(|browser| sites_with(browser, "allowed").next().is_some())
}

fn patterns<'a>(sites: impl Iterator<Item = &'a Value>) -> String {
    sites.map(|site| plain(&site["pattern"])).collect::<Vec<_>>().join(", ")
}

/// The grants that hold, for each browser that has its own and for the rest together.
pub fn grants_text(status: &Value) -> String {
    let line = |start: &str, list: String| if list.is_empty() { list } else { format!("{start}: {list}") };
    let of = |holder: &Value, extras: &Value, place: String| {
        let allowed =
            Some(patterns(sites_with(holder, "allowed"))).filter(|list| !list.is_empty()).unwrap_or("no site".into());
        let allowed = format!(
            "Allowed{place}: {allowed}{}{}",
            when(&extras["files"], "; local files"),
            when(&extras["cookies"], "; cookies")
        );
        lines([allowed, line(&format!("No effect{place}"), patterns(sites_with(holder, "none")))])
    };
    let own: Vec<_> = browsers(status).filter(|browser| has_extension(browser)).collect();
    let has_rest = own.is_empty() || own.len() < browsers(status).count();
    let rest =
        has_rest.then(|| of(status, &status["grants"], when(&(!own.is_empty()).into(), " without the extension")));
    let own = own.iter().map(|browser| of(browser, browser, format!(" in {}", plain(&browser["profile"]))));
    let levels = status["grants"]["levels"].as_object().into_iter().flatten();
    let levels = lines(levels.map(|(site, level)| format!("Level of {site}: {}", plain(level))));
    let passes = each(&status["sites"], |site| {
        line(&format!("Passes on {}", plain(&site["pattern"])), each(&site["pass"], plain).replace('\n', ", "))
    });
    lines(own.chain(rest).chain([line("Denied", patterns(sites_with(status, "denied"))), levels, passes]))
}

/// What the person would not expect of their `allow` or `deny`. It takes that command's reply and its request.
pub fn change_text(reply: &Value, request: &Value, verb: &str) -> String {
    let is_named = |site: &&Value| reply["patterns"].as_array().is_some_and(|named| named.contains(&site["pattern"]));
    let surprise = |browser: &Value| {
        let (profile, named) =
            (plain(&browser["profile"]), |effect| patterns(sites_with(browser, effect).filter(is_named)));
        let cookies = when(&(request["cookies"] == true && browser["cookies"] == false).into(), "cookies");
        let (list, words) = match (verb, request["remove"] == true) {
            ("allow", false) => (lines([named("none"), cookies]).replace('\n', ", "), "This has no effect yet"),
            ("allow", true) => (named("allowed"), "This is still allowed"),
            _ => return String::new(),
        };
        when(
            &(!list.is_empty()).into(),
            &format!("{words} in {profile}, where only the extension's popup grants: {list}."),
        )
    };
    let ended = each(&reply["ended"], plain).replace('\n', " ");
    let ended = when(
        &(!ended.is_empty()).into(),
        &format!("That also ended these grants: {ended}. `abb allow` makes each again."),
    );
    lines(browsers(reply).filter(|browser| has_extension(browser)).map(surprise).chain([ended]))
}

pub fn browsers_text(status: &Value) -> String {
    each(&status["browsers"], |browser| {
        let [name, id, label, link] = ["name", "id", "profile", "link"].map(|key| plain(&browser[key]));
        let label = if label == id { String::new() } else { format!(" {label:?}") };
        format!("Browser: {name}{label} ({id}) by {link}")
    })
}

/// Titles stand in quotes, so that no text of a page's can pass for a line of ours.
pub fn agent_text(agent: &Value) -> String {
    let tab = |tab: &Value| {
        let how = if tab["current"] == true && tab["own"] == false { "is pinned to" } else { "has" };
        let emulated =
            Some(emulation(&tab["emulation"])).filter(|told| !told.is_empty()).map(|told| format!(" (as {told})"));
        let name = if tab["title"] == "" { &tab["url"] } else { &tab["title"] };
        format!("{how} tab {} {name}{}", tab["id"], emulated.unwrap_or_default())
    };
    let call = agent["calls"].get(0).map(|call| format!("is running {}", plain(&call["action"])));
    let facts = lines([when(&agent["follows"], "follows you"), each(&agent["tabs"], tab), call.unwrap_or_default()]);
    let name = agent["name"].as_str().filter(|name| !name.is_empty()).unwrap_or("the next agent");
    format!("{name}, which {}", if facts.is_empty() { "has no tab".into() } else { facts.replace('\n', ", ") })
}

/// What goes on: Stop, the agents, a recording, and what waits for the person.
pub fn activity_text(status: &Value) -> String {
    let stopped = status["stopped"]["by"]
        .as_str()
        .map(|by| format!("Every agent is stopped, by {by}. `abb resume` lets them go on."));
    let taught = &status["teaching"];
    let teaching = format!("Recording your steps in tab {}. `abb teach --save` ends that.", taught["tabId"]);
    let requests = each(&status["browsers"], |browser| {
        let how = if has_extension(browser) { "in the extension's popup" } else { "with `abb allow`" };
        each(&browser["requests"], |asked| {
            format!(
                "Waiting: {} asked for {}. Allow it {how}, or refuse it with `abb deny`.",
                plain(&asked["agent"]),
                plain(&asked["host"])
            )
        })
    });
    lines([
        stopped.unwrap_or_default(),
        each(&status["agents"], |agent| format!("Agent: {}", agent_text(agent))),
        when(&(taught["stage"] == "recording").into(), &teaching),
        waiting_text(status),
        requests,
    ])
}

pub fn waiting_text(status: &Value) -> String {
    each(&status["waiting"], |ask| {
        let [id, agent, site] = ["id", "agent", "site"].map(|key| plain(&ask[key]));
        let wants = match &*plain(&ask["kind"]) {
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
            "Waiting: {agent} {wants} {} in tab {} on {site}. Answer with `abb approve {id}{always}` or `abb decline {id}`.",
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
    let status = client.status().await?;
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
        status["misfit"].as_str().map(|problem| format!("{problem} {MEND_MISFIT}")).unwrap_or_default(),
        client.version_notice().unwrap_or_default(),
        when(
            &(!skill::stale_folders().unwrap_or_default().is_empty()).into(),
            "The skill is not this release's. Run `abb install-skill`.",
        ),
        activity_text(&status),
        grants_text(&status),
        each(&status["pairings"], |pairing| format!("Paired: {}", pair::line(pairing))),
        format!("Raw CDP: {} (`abb token --show` prints the token)", plain(&status["devtools"])),
    ]);
    done(status, told)
}
