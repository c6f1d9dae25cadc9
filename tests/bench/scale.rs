//! Many agents, many tabs, and the browser once they rest.

use std::time::{Duration, Instant};

use abb_tests::{Rig, patience};
use serde_json::json;

use crate::{goal, measure, megabytes};

const CLICKS: usize = 160;
const WATCHED: Duration = Duration::from_secs(5);

async fn clicks_a_second(rig: &Rig, agents: usize) -> f64 {
    let began = Instant::now();
    let work = async |agent: usize| {
        for _ in 0..CLICKS / agents {
            assert_eq!(rig.abb.call_as(&agent.to_string(), "click", json!({ "selector": "#add" })).await.0, 200);
        }
    };
    futures::future::join_all((0..agents).map(work)).await;
    let rate = CLICKS as f64 / began.elapsed().as_secs_f64();
    println!("  {:<38}{rate:>8.1}", format!("clicks a second, {agents} at once"));
    rate
}

async fn print_load(rig: &Rig, name: &str) {
    let seconds = async || {
        let processes = rig.browser.cdp.send("", "SystemInfo.getProcessInfo", json!({})).await;
        processes["processInfo"].as_array().unwrap().iter().filter_map(|each| each["cpuTime"].as_f64()).sum::<f64>()
    };
    let before = seconds().await;
    tokio::time::sleep(WATCHED).await;
    println!("  {name:<38}{:>8.1} % of a core", (seconds().await - before) / WATCHED.as_secs_f64() * 100.0);
}

/// On a page that is animated, where being woken costs most.
async fn load_at_rest(rig: &Rig) {
    rig.browser.cdp.open_behind(&rig.site.url("shop.html?spinning")).await;
    rig.until("?spinning", "Boolean(added && document.querySelector('h1').animate({ marginLeft: ['0', '9em'] }, { duration: 900, iterations: Infinity }))").await;
    tokio::time::sleep(WATCHED).await;
    print_load(rig, "browser, untouched").await;
    rig.ok("click", json!({ "match": "?spinning", "selector": "#add" })).await;
    tokio::time::sleep(WATCHED).await;
    print_load(rig, "5 s after the last call").await;
    rig.await_detached("?spinning").await;
    print_load(rig, "once the debugger has left").await;
}

pub async fn beside_a_flood(rig: &Rig) {
    for flood in ["lines", "message"] {
        let longest = patience::longest_click_beside(rig, flood).await;
        goal(&format!("longest click beside the {flood}, s"), longest.as_secs_f64(), 2.0);
    }
}

pub async fn agents_and_tabs(rig: &Rig) {
    load_at_rest(rig).await;
    for agent in 0..8 {
        rig.abb.call_as(&agent.to_string(), "open", json!({ "url": rig.site.url("shop.html") })).await;
    }
    goal("one agent's rate / eight agents'", clicks_a_second(rig, 1).await / clicks_a_second(rig, 8).await, 1.0);
    let list = async |name| {
        measure(name, 30, async || drop(rig.ok("tabs", json!({})).await)).await;
        println!("  {:<38}{:>8.1}", "gateway, MB", megabytes(rig));
    };
    list("tabs, with 10").await;
    for _ in 0..90 {
        rig.browser.cdp.open_behind("about:blank").await;
    }
    tokio::time::sleep(WATCHED).await;
    list("tabs, with 100").await;
}
