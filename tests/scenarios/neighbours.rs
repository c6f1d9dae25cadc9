//! Many agents, and many browsers.

use std::collections::HashSet;
use std::process::Stdio;

use abb_tests::{Link, Rig, assert_has, eventually, text};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Child;

on_both_links!(ten_agents_half_killed, claims_run_out("claim_ms = 3000", &[]), a_second_profile);

const GROUPS: &str = "chrome.tabGroups.query({}).then((groups) => groups.map((group) => group.title).sort())";
const IS_MOCKED: &str = "fetch('/slow?ms=0').then((answer) => answer.text()).then((text) => text === 'mocked')";

/// An `abb mcp` that has opened a tab, mocked a request in it and rung its till.
async fn mcp_agent(rig: &Rig, nth: usize) -> Child {
    let mut command = rig.abb.command(&["mcp", "--agent", &format!("a{nth}")]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let steps = json!([
        { "action": "open", "url": rig.site.url(&format!("till.html?a{nth}")) },
        { "action": "mock", "op": "add", "url": "/slow", "body": "mocked" },
        { "action": "fill", "selector": "input", "value": format!("a{nth}") },
        { "action": "click", "selector": "#once" },
    ]);
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    for mut message in [
        json!({ "id": 1, "method": "initialize", "params": hello }),
        json!({ "method": "notifications/initialized" }),
        json!({ "id": 2, "method": "tools/call", "params": { "name": "browser_batch", "arguments": { "steps": steps, "timeoutMs": 60_000 } } }),
    ] {
        message["jsonrpc"] = "2.0".into();
        child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    lines.next_line().await.unwrap();
    assert_has(&lines.next_line().await.unwrap().unwrap(), &[r#""isError":false"#]);
    child
}

async fn assert_left_behind_nothing(rig: &Rig, part: &str) {
    eventually("the claim goes", async || rig.listed(part).await["owner"].is_null().then_some(())).await;
    rig.until(part, &format!("document.title === 'Till' && {IS_MOCKED}.then((is) => !is)")).await;
}

async fn await_groups(rig: &Rig, titles: Value) {
    if rig.link == Link::Relay {
        eventually("the groups", async || (rig.extension(GROUPS).await == titles).then_some(())).await;
    }
}

async fn ten_agents_half_killed(rig: &Rig) {
    let mut agents = join_all((0..10).map(|nth| mcp_agent(rig, nth))).await;
    let rung: HashSet<_> = rig.site.ledger().iter().map(|line| line[..10].to_owned()).collect();
    assert_eq!(rung, (0..10).map(|nth| format!("POST a{nth} a{nth}")).collect());
    await_groups(rig, (0..10).map(|nth| format!("abb: a{nth}")).collect()).await;
    agents.truncate(5);
    for nth in 5..10 {
        assert_left_behind_nothing(rig, &format!("?a{nth}")).await;
    }
    await_groups(rig, (0..5).map(|nth| format!("abb: a{nth}")).collect()).await;
    assert_eq!(rig.listed("?a4").await["owner"], "a4");
    assert_eq!(rig.page("?a4", IS_MOCKED).await, true);
}

async fn claims_run_out(rig: &Rig) {
    let tab = rig.ok("open", json!({ "url": rig.site.url("till.html"), "group": "Errands" })).await["tabId"].take();
    rig.ok("claim", json!({ "ttlMs": 60_000 })).await;
    rig.ok("mock", json!({ "op": "add", "url": "/slow", "body": "mocked" })).await;
    await_groups(rig, json!(["Errands"])).await;
    rig.ok("claim", json!({})).await;
    assert_left_behind_nothing(rig, "till").await;
    await_groups(rig, json!([])).await;

    let held = json!({ "tabId": tab, "lease": true, "code": "new Promise((done) => (window.free = done))" });
    let meanwhile = async {
        rig.until("till", "Boolean(window.free)").await;
        rig.fails("click", json!({ "selector": "#once" }), "tab_busy").await;
        rig.page("till", "free()").await;
    };
    assert_eq!(tokio::join!(rig.abb.call_as("other", "eval", held), meanwhile).0.0, 200);
    rig.click("Ring").await;
}

async fn a_second_profile(rig: &Rig) {
    rig.abb.cli(&["label", "Work"]).await;
    let till = json!({ "url": rig.site.url("till.html") });
    let tab = rig.ok("open", till.clone()).await["tabId"].take();
    let second = rig.second_browser(true).await;
    if rig.link == Link::Port {
        rig.abb.cli(&["connect", &second.browser.port.to_string()]).await;
    } else {
        rig.await_browsers(2).await;
        rig.abb.grant_in_extension(&second.browser, &["127.0.0.1"]).await;
    }
    assert_eq!(rig.click("Ring").await["tabId"], tab);
    rig.ok("open", json!({ "url": rig.site.url("shop.html") })).await;
    assert_eq!(rig.listed("shop").await["profile"], "Work");

    let id = rig.abb.status().await["browsers"][1]["id"].take();
    assert_has(&rig.abb.try_cli(&["label", "work", "--browser", text(&id)]).await.text, &["already names"]);
    rig.abb.cli(&["label", "Home", "--browser", text(&id)]).await;
    assert_eq!(rig.abb.call_as("new", "open", till).await.1["error"], "ambiguous_tab");
    assert_eq!(
        rig.abb.call_as("new", "open", json!({ "url": rig.site.url("article.html"), "profile": "home" })).await.0,
        200
    );
    second.browser.cdp.target("article").await;
    rig.fails("eval", json!({ "match": "user.html", "code": "1" }), "ambiguous_tab").await;
    assert_eq!(rig.ok("tabs", json!({ "browser": id })).await["tabs"].as_array().unwrap().len(), 2);
    rig.abb.cli(&["restart"]).await;
    rig.await_browsers(2).await;
    assert_has(&rig.abb.cli(&["tabs", "--tree"]).await, &["chrome Work (", "chrome Home (", "  window "]);
    second.browser.assert_undisturbed().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_browser_on_both_links_appears_once() {
    let rig = Rig::start(Link::Relay, "", &[]).await;
    let tab = rig.ok("open", json!({ "url": rig.site.url("till.html") })).await["tabId"].take();
    rig.abb.cli(&["connect"]).await;
    rig.abb.cli(&["allow", "denied.localhost"]).await;
    assert_eq!(
        rig.abb.status().await["browsers"].as_array().unwrap().iter().map(|each| &each["link"]).collect::<Vec<_>>(),
        ["extension and port"]
    );
    let check = async || {
        assert_eq!(rig.ok("tabs", json!({})).await["tabs"].as_array().unwrap().len(), 2);
        assert_eq!(rig.click("Ring").await["tabId"], tab);
        rig.fails("open", json!({ "url": rig.site.url_on("denied.localhost", "") }), "permission_denied").await;
    };
    check().await;
    // Unpaired, the extension stays away, and its last grants hold.
    std::fs::remove_dir_all(rig.abb.home().join("extension")).unwrap();
    rig.abb.cli(&["restart"]).await;
    check().await;
    assert_eq!(rig.abb.status().await["browsers"][0]["link"], "port");
    assert_eq!(rig.site.ledger().len(), 2);
    rig.assert_undisturbed().await;
}
