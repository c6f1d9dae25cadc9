//! Difficult tabs, and what breaks around them.

use std::time::Duration;

use abb_tests::{Abb, Cable, Link, Rig, assert_has, eventually, patience, soak, text};
use serde_json::{Value, json};

on_both_links!(
    idle_and_killed("detach_after_ms = 500", &[]),
    frozen("detach_after_ms = 300", &[]),
    discarded("detach_after_ms = 300", &[abb_tests::Rig::NEIGHBOUR]),
    crashed_and_hung("", abb_tests::Rig::UNSHARED),
    code_for_a_busy_page,
    an_unregistered_scheme("", abb_tests::Rig::UNSHARED),
    a_hundred_tabs("", &[abb_tests::Rig::NEIGHBOUR]),
    gone_with_its_browser("", abb_tests::Rig::UNSHARED),
    the_link_drops_mid_click
);

fn ring() -> Value {
    json!({ "selector": "#once" })
}

async fn await_rung(rig: &Rig, words: &str) {
    eventually(words, async || rig.site.ledger().iter().any(|line| line.contains(words)).then_some(())).await;
}

async fn idle_and_killed(rig: &Rig) {
    patience::idle_and_killed(rig, Duration::ZERO).await;
}

async fn frozen(rig: &Rig) {
    rig.open("till.html").await;
    rig.page("till", "thaws = 0; document.addEventListener('resume', () => thaws++)").await;
    let freeze = async || {
        rig.await_detached("till").await;
        rig.browser.cdp.freeze("till").await;
        eventually("it is frozen", async || (rig.listed("till").await["frozen"] != false).then_some(())).await;
    };
    for _ in 0..5 {
        freeze().await;
        rig.ok("click", ring()).await;
    }
    assert_eq!((rig.site.ledger().len(), rig.page("till", "thaws").await), (5, json!(5)));
    if rig.link == Link::Relay {
        freeze().await;
        rig.fails("click", ring(), "tab_unresponsive").await;
    }
}

async fn discarded(rig: &Rig) {
    let tab = rig.ok("open", json!({ "url": rig.site.url("till.html") })).await["tabId"].take();
    rig.await_detached("till").await;
    rig.discard("till").await;
    if rig.link == Link::Port {
        rig.fails("click", ring(), "tab_gone").await;
        rig.ok("refresh", json!({ "match": "till" })).await;
        return drop(rig.ok("click", json!({ "match": "till", "selector": "#once" })).await);
    }
    assert_eq!(rig.fails("click", ring(), "tab_discarded").await["tabId"], tab);
    rig.ok("refresh", json!({})).await;
    assert_eq!(rig.ok("click", ring()).await["tabId"], tab);
    rig.assert_undisturbed().await;
    rig.await_detached("till").await;
    rig.discard("till").await;
    let shown = rig.ok("click", json!({ "selector": "#once", "autoActivate": true })).await;
    assert!(shown["tabId"] == tab && shown["focusLost"] == true && rig.site.ledger().len() == 2, "{shown}");
    rig.assert_put_back().await;
}

async fn crashed_and_hung(rig: &Rig) {
    rig.abb.call_as("other", "open", json!({ "url": rig.site.url("shop.html") })).await;
    rig.ok("open", json!({ "url": rig.site.url_on("localhost", "till.html") })).await;
    rig.browser.cdp.crash("till").await;
    rig.fails("wait", json!({ "selector": "#absent" }), "tab_crashed").await;
    rig.fails("click", ring(), "tab_crashed").await;
    rig.ok("refresh", json!({})).await;
    let busy = "const until = Date.now() + 5500; while (Date.now() < until); 'done'";
    assert_eq!(rig.ok("eval", json!({ "code": busy })).await["value"], "done");

    let within_five_seconds = |selector| json!({ "selector": selector, "timeoutMs": 5000 });
    assert_eq!(rig.fails("click", json!({ "selector": "#never" }), "tab_unresponsive").await["delivered"], "unknown");
    let others = async {
        rig.ok("tabs", json!({ "timeoutMs": 3000 })).await;
        assert_eq!(rig.abb.call_as("other", "click", json!({ "selector": "#add", "timeoutMs": 3000 })).await.0, 200);
    };
    tokio::join!(rig.fails("click", within_five_seconds("#once"), "tab_unresponsive"), others);
    rig.fails("eval", json!({ "code": "ring('late')" }), "tab_unresponsive").await;
    rig.ok("refresh", json!({})).await;
    assert_eq!(rig.site.ledger(), [""; 0]);
    rig.browser.cdp.hang("till").await;
    await_rung(rig, "hangs").await;
    rig.fails("snapshot", within_five_seconds("body"), "tab_unresponsive").await;
    rig.ok("close", json!({})).await;
    assert_eq!(rig.listed("till").await, Value::Null);
}

async fn code_for_a_busy_page(rig: &Rig) {
    rig.open("till.html").await;
    let count = || json!({ "code": "window.runs = (window.runs ?? 0) + 1" });
    let block = "setTimeout(() => { const wait = new XMLHttpRequest(); wait.open('GET', '/slow?ms=1500', false); ring('busy'); wait.send(); })";
    rig.page("till", block).await;
    await_rung(rig, "busy").await;
    rig.fails("eval", json!({ "code": "window.runs = 100", "timeoutMs": 200 }), "timeout").await;
    assert_eq!(rig.ok("eval", count()).await["value"], 1);
    for (clock, runs) in [("Date.now = () => 0", 2), ("Date = null", 3)] {
        rig.page("till", clock).await;
        assert_eq!(rig.ok("eval", count()).await["value"], runs);
    }
}

async fn an_unregistered_scheme(rig: &Rig) {
    rig.open("till.html").await;
    let leave = "document.body.append(Object.assign(document.createElement('iframe'), { src: 'abb-nothing://here' }))";
    let meanwhile = async {
        rig.until("till", "Boolean(window.waiting)").await;
        rig.page("till", &format!("{leave}; setTimeout(() => (window.left = true), 500)")).await;
    };
    tokio::join!(rig.ok("wait", json!({ "js": "(window.waiting = true, window.left)" })), meanwhile);
    // The browser now asks whether to open an application, and holds trusted input back meanwhile.
    rig.ok("click", json!({ "selector": "#once", "synthetic": true })).await;
    assert_eq!(rig.site.ledger().len(), 1);
}

async fn a_hundred_tabs(rig: &Rig) {
    let cdp = &rig.browser.cdp;
    for _ in 0..70 {
        cdp.open_behind("about:blank").await;
    }
    let chatter = "setInterval(() => console.log(fetch('/slow?ms=0')), 100) > 0";
    for nth in 10..36 {
        let name = format!("shop.html?{}{nth}", if nth < 30 { "chatty" } else { "spare" });
        cdp.open_behind(&rig.site.url(&name)).await;
        rig.until(&name, &format!("Boolean(window.added) && ({nth} >= 30 || {chatter})")).await;
    }
    rig.discard("spare").await;
    for url in [rig.site.url("till.html?frozen"), rig.site.url_on("localhost", "till.html?loop")] {
        cdp.open_behind(&url).await;
        rig.until(&url, "Boolean(ring) && (document.onresume = () => ring('woke')) && true").await;
    }
    cdp.open_behind("chrome://version/").await;
    cdp.freeze("?frozen").await;
    cdp.hang("?loop").await;
    await_rung(rig, "hangs").await;

    let tabs = rig.ok("tabs", json!({ "timeoutMs": 4000 })).await["tabs"].take();
    assert_eq!(tabs.as_array().unwrap().len(), 100);
    rig.fails("read", json!({ "tabId": rig.listed("chrome:").await["id"] }), "restricted_scheme").await;
    let attached =
        cdp.targets().await.into_iter().filter(|target| target["attached"] == true && target["type"] == "page");
    assert_eq!(
        attached.map(|target| target["url"].clone()).collect::<Vec<_>>(),
        [rig.site.url_on("localhost", "till.html?loop")],
        "the test's own"
    );
    assert_eq!((rig.site.ledger().len(), rig.site.served("?spare").len()), (1, 6), "a tab was woken");

    let (before, heard) = (rig.abb.megabytes("VmRSS:").unwrap(), rig.site.served("/slow").len());
    eventually("the tabs chat", async || (rig.site.served("/slow").len() > heard + 60).then_some(())).await;
    assert!(rig.abb.megabytes("VmRSS:").unwrap() < before + 1.0);
}

async fn gone_with_its_browser(rig: &mut Rig) {
    let shop = json!({ "url": rig.site.url("shop.html") });
    rig.open("till.html").await;
    rig.browser.cdp.inflict("till", "Target.closeTarget", Value::Null).await;
    eventually("it closes", async || rig.listed("till").await.is_null().then_some(())).await;
    rig.fails("navigate", shop.clone(), "tab_gone").await;
    let before = rig.ok("open", shop.clone()).await["tabId"].as_u64();
    rig.restart_browser().await;
    eventually("the browser is back", async || (rig.abb.call_as("", "tabs", json!({})).await.0 == 200).then_some(()))
        .await;
    rig.fails("navigate", shop.clone(), "tab_gone").await;
    assert!(rig.listed("user.html").await["id"].as_u64() > before);
    rig.ok("open", shop).await;
}

async fn the_link_drops_mid_click(rig: &Rig) {
    rig.abb.cli(&["disconnect"]).await;
    let cable = if rig.link == Link::Port { Some(Cable::lay(&rig.abb, &rig.browser).await) } else { None };
    let tab = rig.ok("open", json!({ "url": rig.site.url("till.html") })).await["tabId"].take();
    let cut = async {
        await_rung(rig, "POST").await;
        match &cable {
            Some(cable) => cable.cut(),
            None => assert!(rig.kill_worker().await),
        }
    };
    let (lost, ()) = tokio::join!(rig.fails("click", json!({ "selector": "#slowly" }), "browser_not_connected"), cut);
    assert_eq!(lost["delivered"], "unknown");
    assert_eq!(rig.ok("snapshot", json!({})).await["tabId"], tab);
    assert_eq!(rig.site.ledger().len(), 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_debugging_prompt_waits() {
    patience::prompt_waits(&Rig::start(Link::Port, "", &[]).await, Duration::from_secs(4)).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_extension_is_reloaded_and_then_does_not_fit() {
    let rig = Rig::start(Link::Relay, "", &[]).await;
    rig.switch_file_access_off().await;
    let tab = rig.ok("open", json!({ "url": rig.site.url("till.html") })).await["tabId"].take();
    assert_eq!(rig.ok("reload", json!({})).await["reloaded"].as_array().unwrap().len(), 1);
    assert_eq!(rig.ok("click", ring()).await["tabId"], tab);
    rig.fails("click", json!({ "selector": "#absent", "waitMs": 0 }), "no_element_matched").await;
    assert_has(
        &rig.ok("diag", json!({})).await.to_string(),
        &["*://localhost/*", "click no_element_matched", "extensionId"],
    );

    let manifest = rig.abb.file("extension/manifest.json").replace(env!("CARGO_PKG_VERSION"), "99.0.0");
    std::fs::write(rig.abb.home().join("extension/manifest.json"), manifest).unwrap();
    rig.fails("reload", json!({ "timeoutMs": 100 }), "extension_not_connected").await;
    eventually("the misfit", async || rig.abb.cli(&["status"]).await.contains("99.0.0").then_some(())).await;
    assert_has(
        text(&rig.fails("tabs", json!({}), "extension_not_connected").await["message"]),
        &["99.0.0", "does not fit"],
    );
    rig.assert_undisturbed().await;
}

#[tokio::test]
async fn an_idle_gateway_exits() {
    let abb = Abb::new("idle_exit_ms = 500");
    abb.cli(&["health"]).await;
    eventually("it exits", async || (!abb.home().join("gateway.json").exists()).then_some(())).await;
    assert_has(&abb.file("gateway.log"), &["idle"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_short_soak() {
    let report = soak::run(1, 700, 9).await;
    assert!(
        report.rings.0 > 200 && report.faults.values().sum::<usize>() >= 7,
        "{:?} {:?}",
        report.rings,
        report.faults
    );
}
