//! The scenarios that are about long waits. The tests run them briefly, and the soak at full length.

use std::time::{Duration, Instant};

use futures::future::join_all;
use serde_json::{Value, json};

use crate::{Cable, Link, Rig, assert_has, eventually, text};

/// The next call works on the same tab after idling, a killed worker and a killed gateway.
pub async fn idle_and_killed(rig: &Rig, idle: Duration) {
    let tab = rig.ok("open", json!({ "url": rig.site.url("till.html?idle") })).await["tabId"].take();
    let mut rung = 0;
    let mut ring = async || {
        let reply = rig.abb.cli(&["--agent", "tester", "--json", "click", "#once"]).await;
        rung += 1;
        assert_eq!(serde_json::from_str::<Value>(&reply).unwrap()["data"]["tabId"], tab);
        assert_eq!(rig.site.ledger().len(), rung);
    };
    tokio::time::sleep(idle).await;
    rig.await_detached("till").await;
    ring().await;
    if rig.link == Link::Relay {
        assert!(rig.kill_worker().await);
        eventually("the link drops", async || rig.abb.file("gateway.log").contains("disconnected").then_some(())).await;
        ring().await;
    }
    rig.abb.kill().await;
    ring().await;
}

/// While the browser asks the person, three clients call. Needs a rig by port.
pub async fn prompt_waits(rig: &Rig, wait: Duration) {
    rig.abb.cli(&["disconnect"]).await;
    let cable = Cable::lay(&rig.abb, &rig.browser).await;
    cable.is_held.send_replace(true);
    rig.abb.cli(&["restart"]).await;
    let began = Instant::now();
    let call = async |agent| {
        while began.elapsed() < wait {
            let (status, body) = rig.abb.call_as(agent, "tabs", json!({})).await;
            assert_eq!(status, 503);
            assert_has(text(&body["hint"]), &["remote debugging prompt"]);
        }
    };
    join_all(["one", "two", "three"].map(call)).await;
    cable.is_held.send_replace(false);
    rig.ok("tabs", json!({})).await;
    assert_eq!(cable.connections(), 2, "one by `connect`, and one since");
}

/// Clicks in one tab for as long as another floods the link: with 100,000 console `lines`, or a WebSocket `message` of 60 MB.
pub async fn longest_click_beside(rig: &Rig, flood: &str) -> Duration {
    let (name, mut longest) = (format!("flood.html?{flood}"), Duration::ZERO);
    rig.abb.call_as("noisy", "open", json!({ "url": rig.site.url_on("localhost", &name) })).await;
    rig.open("till.html").await;
    rig.page(&name, &format!("void setTimeout({flood})")).await;
    eventually("the flood is over", async || {
        let began = Instant::now();
        rig.ok("click", json!({ "selector": "#once", "timeoutMs": 40_000 })).await;
        longest = longest.max(began.elapsed());
        let (_, asked) = rig.abb.call_as("noisy", "eval", json!({ "code": "window.done", "timeoutMs": 200 })).await;
        (asked["data"]["value"] == true).then_some(())
    })
    .await;
    longest
}
