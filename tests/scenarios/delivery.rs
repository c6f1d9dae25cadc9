//! A reply says what reached the page, an id never changes its meaning, and nothing is left behind.

use abb_tests::{Abb, Rig, assert_has, eventually, ref_in, text};
use serde_json::json;

on_both_links!(
    a_link_to_a_slow_server("", abb_tests::Rig::UNSHARED),
    silence_is_not_absence,
    ids_outlive_the_gateway,
    a_second_gateway,
    too_many_and_failing_popups,
    killed_during_a_transfer,
    a_hung_tab_with_no_history("", abb_tests::Rig::UNSHARED),
    a_page_that_is_only_slow,
);

/// Puts more into the open till.
async fn add_html(rig: &Rig, html: &str) {
    rig.page("till", &format!("document.body.insertAdjacentHTML('beforeend', {html:?})")).await;
}

/// A script that tells the ledger, and then keeps its page from answering.
fn busy_for(ms: u32) -> String {
    format!("setTimeout(() => {{ ring('busy'); send('/slow?ms={ms}'); }})")
}

async fn await_busy(rig: &Rig) {
    eventually("the page is busy", async || rig.site.ledger().iter().any(|line| line.contains("busy")).then_some(()))
        .await;
}

async fn start_again(rig: &Rig) {
    rig.abb.cli(&["health"]).await;
    rig.await_browsers(1).await;
}

async fn a_link_to_a_slow_server(rig: &Rig) {
    rig.open("till.html").await;
    add_html(rig, "<a href='/slow?ms=30000' target=_blank>Report</a>").await;
    let (_, reply) = rig.abb.call_as("tester", "click", json!({ "text": "Report", "timeoutMs": 5000 })).await;
    assert!(reply["data"]["openedTabs"][0]["loading"] == true || reply["delivered"] == true, "{reply}");
    eventually("the request", async || (rig.site.served("/slow").len() == 1).then_some(())).await;
}

async fn silence_is_not_absence(rig: &Rig) {
    rig.open("till.html").await;
    let frame = rig.site.url_on("localhost", "till.html?framed");
    rig.page("till", "document.querySelector('#slowly').remove()").await;
    add_html(rig, &format!("<iframe src='{frame}'></iframe>")).await;
    rig.ok("wait", json!({ "text": "Ring slowly" })).await;
    rig.ok("eval", json!({ "code": busy_for(7000), "frameId": 1 })).await;
    await_busy(rig).await;
    rig.fails("wait", json!({ "text": "Ring slowly", "state": "disappear", "timeoutMs": 5000 }), "wait_timeout").await;
}

async fn ids_outlive_the_gateway(rig: &Rig) {
    let old_ref = ref_in(&rig.open("till.html?first").await, "Ring");
    let mut ids = vec![rig.listed("?first").await["id"].clone()];
    rig.abb.kill().await;
    start_again(rig).await;
    rig.open("till.html?second").await;
    rig.fails("click", json!({ "ref": old_ref }), "stale_ref").await;
    ids.push(rig.listed("?second").await["id"].clone());

    for emptied in [&["tabs.json"][..], &["tabs.json", "ids.json"]] {
        rig.abb.kill().await;
        for name in emptied {
            std::fs::write(rig.abb.home().join(name), "").unwrap();
        }
        start_again(rig).await;
        let tabs = rig.ok("tabs", json!({})).await["tabs"].take();
        for id in &ids {
            rig.fails("click", json!({ "tabId": id, "selector": "#once" }), "tab_gone").await;
        }
        ids.extend(tabs.as_array().unwrap().iter().map(|tab| tab["id"].clone()));
    }
    assert_eq!(rig.site.ledger(), [""; 0]);
    assert_has(&rig.abb.cli(&["status"]).await, &["tabs.json.broken", "ids.json.broken"]);
}

async fn a_second_gateway(rig: &Rig) {
    rig.open("windows.html").await;
    let second = Abb::new("");
    second.cli(&["connect", &format!("ws://127.0.0.1:{}{}", rig.browser.port, rig.browser.path)]).await;
    second.cli(&["allow", "127.0.0.1"]).await;
    assert_has(&second.cli(&["snapshot", "--match", "windows"]).await, &["Blank form"]);
    assert_eq!(rig.click("Blank form").await["openedTabs"][0]["title"], "Recorded");
    // Its next call on the tab would open whatever it had heard of.
    let (_, pressed) = second.call_as("other", "hover", json!({ "match": "windows", "text": "Away" })).await;
    assert!(pressed["ok"] == true && pressed["data"]["openedTabs"].is_null(), "{pressed}");
    assert_eq!(rig.site.ledger().len(), 1);
}

async fn too_many_and_failing_popups(rig: &Rig) {
    rig.open("till.html").await;
    add_html(rig, "<button onclick=\"for (let n = 0; n < 15; n++) window.open('/ledger?' + n)\">Many</button>").await;
    let many = rig.click("Many").await;
    assert_eq!((many["openedTabs"].as_array().unwrap().len(), &many["droppedTabs"]), (10, &json!(5)), "{many}");

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    add_html(rig, &format!("<a href='http://{closed}/' target=_blank>Nowhere</a>")).await;
    let failed = rig.click("Nowhere").await;
    assert_eq!(failed["openedTabs"][0]["error"], "navigation_failed", "{failed}");
}

async fn killed_during_a_transfer(rig: &Rig) {
    let files = || std::fs::read_dir(rig.abb.downloads()).unwrap().count();
    let save = async {
        let (url, path) = (rig.site.url("file/a?ends=never"), rig.abb.downloads().join("endless.bin"));
        assert_ne!(rig.abb.try_cli(&["save", &url, path.to_str().unwrap()]).await.code, 0);
    };
    let kill = async {
        eventually("the transfer begins", async || (files() == 1).then_some(())).await;
        rig.abb.kill().await;
    };
    tokio::join!(save, kill);
    start_again(rig).await;
    let tabs = async || rig.ok("tabs", json!({})).await["tabs"].as_array().unwrap().len();
    eventually("it is cleared away", async || (files() == 0 && tabs().await == 1).then_some(())).await;
}

async fn a_hung_tab_with_no_history(rig: &Rig) {
    let url = rig.site.url_on("localhost", "till.html");
    rig.ok("open", json!({ "url": url })).await;
    rig.fails("click", json!({ "selector": "#never" }), "tab_unresponsive").await;
    assert_eq!(rig.ok("refresh", json!({})).await["url"], url);
    rig.ok("click", json!({ "selector": "#once" })).await;
    assert_eq!(rig.site.ledger().len(), 1);
}

async fn a_page_that_is_only_slow(rig: &Rig) {
    rig.open("till.html").await;
    rig.page("till", &busy_for(5500)).await;
    await_busy(rig).await;
    let taken = rig.ok("snapshot", json!({ "full": true, "timeoutMs": 30_000 })).await;
    assert_has(text(&taken["snapshot"]), &["Ring slowly"]);
    rig.ok("click", json!({ "selector": "#once" })).await;
}
