//! The routes, fields, values, error codes, commands, flags and MCP tools, each as one line of `interface.txt`.
//!
//! At a release, run this test with `ABB_PIN=1` to add that release's lines.

use std::collections::BTreeSet;

use abb_tests::{Abb, text};
use reqwest::Method;
use serde_json::{Value, json};

const PINNED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/released/interface.txt");
/// Those that `/openapi.json` leaves out. The last two are no routes, and show that the probe can tell.
const OTHER_ROUTES: &str = "GET health, GET tabs, GET capabilities, GET openapi.json, GET progress, GET ui, \
    GET ui/main.js, POST ui/do/enter, POST mcp, POST agent/leave, POST person/status, GET extension, GET devtools, \
    GET devtools/page/1, GET json, GET json/list, GET json/version, GET json/version/, GET nothing, POST no/thing";
/// `--help` does not show these.
const ALIASES: &[&str] = &[
    "connect --headers",
    "label --profile",
    "log --limit",
    "logs --limit",
    "run --param",
    "install-skill --target",
    "install-skill --to",
];

const REQUIRES: &str = " requires ";

type Lines = BTreeSet<String>;

/// A line for each type and each allowed value of each field.
fn describe(lines: &mut Lines, at: &str, schema: &Value, is_request: bool) {
    let listed =
        |key: &str| schema[key].as_array().cloned().unwrap_or_else(|| schema.get(key).cloned().into_iter().collect());
    lines.extend(listed("type").iter().filter(|kind| *kind != "null").map(|kind| format!("{at}: {}", text(kind))));
    lines.extend(listed("enum").iter().chain(&listed("const")).map(|value| format!("{at} = {value}")));
    if is_request && schema["type"] == "object" {
        lines.insert(format!("{at}{REQUIRES}{}", json!(listed("required"))));
    }
    for inner in [listed("anyOf"), listed("oneOf"), listed("allOf")].concat() {
        describe(lines, at, &inner, is_request);
    }
    for items in listed("items") {
        describe(lines, &format!("{at}[]"), &items, is_request);
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        lines.insert(format!("{at}.{name}"));
        describe(lines, &format!("{at}.{name}"), field, is_request);
    }
}

async fn over_http(abb: &Abb, lines: &mut Lines) {
    let (_, api) = Abb::send(abb.request(Method::GET, "openapi.json")).await;
    for (path, route) in api["paths"].as_object().unwrap() {
        let schema = |of: &Value| of["content"]["application/json"]["schema"].clone();
        describe(lines, &format!("{path} request"), &schema(&route["post"]["requestBody"]), true);
        describe(lines, &format!("{path} reply"), &schema(&route["post"]["responses"]["200"]), false);
    }
    let failure = &api["components"]["schemas"]["Failure"];
    describe(lines, "failure", failure, false);
    lines.extend(
        failure["properties"]["error"]["examples"]
            .as_array()
            .unwrap()
            .iter()
            .map(|code| format!("error {}", text(code))),
    );
    for route in OTHER_ROUTES.split(", ") {
        let (method, path) = route.split_once(' ').unwrap();
        let status = abb.request(method.parse().unwrap(), path).send().await.unwrap().status();
        lines.insert(format!("{route} {}", if status == 404 { "is none" } else { "is a route" }));
    }
}

async fn by_cli(abb: &Abb, lines: &mut Lines) {
    let help = abb.cli(&["--help"]).await;
    let commands = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    for name in commands.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()) {
        if ["", "help"].contains(&name) {
            continue;
        }
        let help = abb.cli(&[name, "--help"]).await;
        let usage = help.lines().find(|line| line.starts_with("Usage")).unwrap().split(' ').skip(3);
        lines.insert(format!("abb {name}"));
        let arguments = usage.filter(|word| *word != "[OPTIONS]");
        lines.extend(arguments.enumerate().map(|(at, word)| format!("abb {name} argument {at} {word}")));
        let flags = help.lines().flat_map(|line| {
            line.split([' ', ',']).filter(|word| !word.is_empty()).take_while(|word| word.starts_with('-'))
        });
        lines.extend(flags.map(|flag| format!("abb {name} {flag}")));
    }
    for alias in ALIASES {
        if abb.try_cli(&alias.split(' ').chain(["1", "--help"]).collect::<Vec<_>>()).await.code == 0 {
            lines.insert(format!("abb {alias}"));
        }
    }
    for list in ["default", "all"] {
        let tools: Value = serde_json::from_str(&abb.cli(&["mcp", "--list-tools", "--tools", list]).await).unwrap();
        for tool in tools["tools"].as_array().unwrap() {
            let at = format!("mcp {list} {}", text(&tool["name"]));
            lines.extend(
                tool["inputSchema"]["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| format!("{at}.{name}")),
            );
            lines.insert(at);
        }
    }
}

/// The file has the lines that begin alike as one: their common start, a tab, and each one's end, with tabs between.
fn pinned() -> Lines {
    let file = std::fs::read_to_string(PINNED).unwrap();
    let groups = file.lines().filter_map(|line| line.split_once('\t'));
    groups.flat_map(|(start, ends)| ends.split('\t').map(move |end| format!("{start}{end}"))).collect()
}

fn pin(lines: &Lines) {
    let mut groups = std::collections::BTreeMap::<_, String>::new();
    for line in lines {
        let (start, end) = line.split_at(
            line.match_indices([' ', '.', ':'])
                .nth(1 + usize::from(line.starts_with("mcp")))
                .map_or(line.len(), |(at, _)| at),
        );
        *groups.entry(start).or_default() += &format!("\t{end}");
    }
    std::fs::write(PINNED, groups.iter().map(|(start, ends)| format!("{start}{ends}\n")).collect::<String>()).unwrap();
}

/// A request that requires fewer fields than it did still takes all that it took.
fn is_loosened(released: &str, now: &Lines) -> bool {
    let Some((at, required)) = released.split_once(REQUIRES) else { return false };
    let fields = |list: &str| serde_json::from_str::<Lines>(list).unwrap();
    let mut lists = now.iter().filter_map(|line| line.strip_prefix(at)?.strip_prefix(REQUIRES));
    lists.any(|list| fields(list).is_subset(&fields(required)))
}

#[tokio::test]
async fn all_of_it_is_still_there() {
    let (abb, mut now) = (Abb::new(""), Lines::new());
    abb.cli(&["health"]).await;
    over_http(&abb, &mut now).await;
    by_cli(&abb, &mut now).await;
    let released = pinned();
    let gone: Vec<_> = released.difference(&now).filter(|line| !is_loosened(line, &now)).collect();
    assert_eq!(gone, [""; 0], "these were released, and are gone");
    if std::env::var_os("ABB_PIN").is_some() {
        return pin(&now);
    }
    assert!(released.len() > 3000, "{}", released.len());
}
