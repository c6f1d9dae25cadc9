//! How soon the dashboard and the badge show a change, and the dashboard its history.

use std::time::{Duration, SystemTime};

use abb_tests::Rig;
use serde_json::json;

use crate::{goal, measure, report};

const CHANGES: usize = 21;

fn now_ms() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() * 1000.0
}

/// From before the command starts until the page has these words, by the clock that both have.
async fn shown_after(rig: &Rig, words: &str, change: impl Future) -> f64 {
    let watch = format!(
        "window.shown = new Promise((done) => new MutationObserver((_, observer) =>
           document.body.textContent.includes({words:?}) && (observer.disconnect(), done(Date.now())))
           .observe(document.body, {{ subtree: true, childList: true, characterData: true }})), true"
    );
    rig.page("/ui", &watch).await;
    tokio::time::sleep(Duration::from_millis(150 + now_ms() as u64 % 100)).await;
    let began = now_ms();
    change.await;
    rig.page("/ui", "shown").await.as_f64().unwrap() - began
}

pub async fn dashboard(rig: &Rig) {
    rig.open("shop.html").await;
    let hand = rig.dashboard().await;
    let (mut stops, mut calls) = (Vec::new(), Vec::new());
    for _ in 0..CHANGES {
        stops.push(shown_after(rig, "Let the agents go on", rig.abb.cli(&["pause"])).await);
        rig.abb.cli(&["resume"]).await;
        calls.push(shown_after(rig, "Waiting for the page", rig.ok("wait", json!({ "ms": 400 }))).await);
    }
    goal("ms until Stop shows", report("`abb pause` to the dashboard", &mut stops), 200.0);
    goal("ms until a call shows", report("a call to the dashboard", &mut calls), 200.0);
    if rig.link.has_extension() {
        let watch = "globalThis.shown = (async () => { while (await chrome.action.getBadgeText({}) !== '■'); return Date.now(); })(), true";
        let mut badges = Vec::new();
        for _ in 0..CHANGES {
            rig.await_badge("").await;
            rig.extension(watch).await;
            let began = now_ms();
            rig.abb.cli(&["pause"]).await;
            badges.push(rig.extension("shown").await.as_f64().unwrap() - began);
            rig.abb.cli(&["resume"]).await;
        }
        goal("ms until the badge shows it", report("`abb pause` to the badge", &mut badges), 200.0);
    }
    let click = async || drop(rig.ok("click", json!({ "text": "Add to basket" })).await);
    measure("a click while the person watches", 50, click).await;

    // Four files of 5 MiB, all of today, of one agent's raw commands and another's calls.
    let time = rig.abb.file("audit.jsonl").lines().last().unwrap().parse::<serde_json::Value>().unwrap()["time"].take();
    let line = |agent, action| json!({ "v": 1, "time": time, "agent": agent, "via": "cli", "action": action, "ok": true, "site": "a.test", "tabId": 1, "ms": 3 });
    let pair = format!("{}\n{}\n", line("raw", "cdp"), line("busy", "click"));
    for name in ["audit.jsonl", "audit.jsonl.1", "audit.jsonl.2", "audit.jsonl.3"] {
        std::fs::write(rig.abb.home().join(name), pair.repeat((5 << 20) / pair.len())).unwrap();
    }
    let mut openings = Vec::new();
    for _ in 0..7 {
        rig.page("/ui", "location.reload()").await;
        hand.sees("Take back").await;
        openings.push(shown_after(rig, "Show earlier runs", rig.press("/ui", "History")).await);
    }
    goal("ms to open a full history", report("History, 20 MiB", &mut openings), 1000.0);
    hand.leave().await;
}
