//! Transfers and recording.

use std::time::Instant;

use abb_tests::{Rig, eventually, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::{goal, median, megabytes, peak_megabytes};

const FILE_BYTES: usize = 300_000_000;
/// The plain stream is read one part after the other.
const PART_BYTES: usize = 1 << 18;
const TRANSFERS: usize = 5;
const LOADS: usize = 15;

/// `Fetch.takeResponseBodyAsStream` and `IO.read` to a file, straight from the debugging port. In MB/s.
async fn plain_stream(rig: &Rig, url: &str) -> f64 {
    let cdp = &rig.browser.cdp;
    let target = cdp.open_behind(&rig.site.url("shop.html?raw")).await;
    let session = cdp.attach("?raw").await;
    eventually("it loads", async || cdp.eval(&session, "added.length").await.as_u64()).await;
    cdp.send(
        &session,
        "Fetch.enable",
        json!({ "patterns": [{ "urlPattern": "*/file/*", "requestStage": "Response" }] }),
    )
    .await;
    let began = Instant::now();
    let fetch = json!({ "expression": format!("void fetch('{url}', {{ cache: 'no-store' }})") });
    let paused = cdp.event_after(&session, "Runtime.evaluate", fetch, "Fetch.requestPaused").await;
    let stream =
        cdp.send(&session, "Fetch.takeResponseBodyAsStream", json!({ "requestId": paused["requestId"] })).await;
    let mut file = tempfile::tempfile().unwrap();
    loop {
        let part = cdp.send(&session, "IO.read", json!({ "handle": stream["stream"], "size": PART_BYTES })).await;
        std::io::Write::write_all(&mut file, &BASE64_STANDARD.decode(text(&part["data"])).unwrap()).unwrap();
        if part["eof"] == true {
            break;
        }
    }
    let seconds = began.elapsed().as_secs_f64();
    assert_eq!(file.metadata().unwrap().len(), FILE_BYTES as u64);
    cdp.send("", "Target.closeTarget", target).await;
    FILE_BYTES as f64 / 1e6 / seconds
}

pub async fn grab(rig: &Rig) {
    let url = rig.site.url_on("localhost", &format!("file/film.mp4?needs=referer&size={FILE_BYTES}"));
    rig.open("media.html").await;
    let (mut plain, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..TRANSFERS {
        plain.push(plain_stream(rig, &url).await);
        let began = Instant::now();
        let saved = rig.ok("grab", json!({ "url": url, "overwrite": true })).await;
        ours.push(FILE_BYTES as f64 / 1e6 / began.elapsed().as_secs_f64());
        assert!(std::fs::read(text(&saved["filename"])).unwrap() == abb_fixtures::file_bytes(0, FILE_BYTES));
    }
    let (plain, rate) = (median(plain), median(ours));
    println!("  300 MB: grab {rate:.0} MB/s, the plain stream by port {plain:.0} MB/s");
    goal("plain stream / grab", plain / rate, if rig.link.has_extension() { 1.67 } else { 1.25 });
    goal("gateway at its peak, MB", peak_megabytes(rig), 64.0);
}

/// In a hidden tab that `abb` does not know. With `hears`, a debugger on the same link enables the Network domain, and drops its events.
async fn load_past_abb(rig: &Rig, name: &str, hears: bool) -> f64 {
    let cdp = &rig.browser.cdp;
    let target = cdp.open_behind(&rig.site.url(&format!("shop.html?{name}"))).await;
    let session = cdp.attach(name).await;
    if hears && rig.link.has_extension() {
        let enable = format!(
            "(chrome.debugger.onEvent.hasListeners() || chrome.debugger.onEvent.addListener(() => {{}}), chrome.debugger.attach({target}, '1.3'))
               .then(() => chrome.debugger.sendCommand({target}, 'Network.enable')).then(() => true)"
        );
        assert_eq!(rig.page("neighbour.js", &enable).await, true);
    } else if hears {
        cdp.send(&session, "Network.enable", json!({})).await;
    }
    cdp.send(&session, "Page.navigate", json!({ "url": rig.site.url(&format!("busy.html?{name}")) })).await;
    let ms = eventually("it loads", async || cdp.eval(&session, "window.loaded").await.as_f64()).await;
    cdp.close(target).await;
    ms
}

/// Timed by the page itself, the four ways in turn.
pub async fn capture(rig: &Rig) {
    rig.open("busy.html").await;
    let mut times = [const { Vec::new() }; 4];
    for round in 0..=LOADS {
        for (way, op) in ["stop", "start"].into_iter().enumerate() {
            rig.ok("network", json!({ "op": op })).await;
            rig.ok("navigate", json!({ "url": rig.site.url(&format!("busy.html?{op}{round}")) })).await;
            times[way].push(rig.ok("eval", json!({ "code": "loaded" })).await["value"].as_f64().unwrap());
        }
        let har = rig.ok("har", json!({ "filter": format!("load=start{round}&") })).await;
        let entries = har["har"]["log"]["entries"].as_array().unwrap();
        assert_eq!(entries.iter().filter(|entry| entry["response"]["content"]["text"].is_string()).count(), 500);
        times[2].push(load_past_abb(rig, &format!("heard{round}"), true).await);
        times[3].push(load_past_abb(rig, &format!("alone{round}"), false).await);
    }
    let [off, on, floor, alone] = times.map(|times| median(times[1..].to_vec()));
    println!(
        "  500 requests: {on:.0} ms recorded, {off:.0} not, {floor:.0} with the Network domain alone, {alone:.0} without it"
    );
    goal("recorded / not", on / off, 1.15);
    goal("recorded / no debugger", on / alone, if rig.link.has_extension() { 1.5 } else { 1.25 });
}

/// Timed by the page itself, each time in a new tab.
pub async fn levels(rig: &Rig) {
    let mut times = [Vec::new(), Vec::new()];
    for nth in 0..2 * (LOADS + 1) {
        let page = format!("busy.html?{nth}");
        rig.set_level("127.0.0.1", ["full", "read"][nth % 2]).await;
        rig.ok("open", json!({ "url": rig.site.url(&page) })).await;
        let last = format!("load={nth}&");
        eventually("it loads", async || (rig.site.served(&last).len() == 500).then_some(())).await;
        times[nth % 2].push(rig.page(&page, "loaded").await.as_f64().unwrap());
        rig.ok("close", json!({})).await;
    }
    let [full, read] = times.map(|times| median(times[1..].to_vec()));
    println!("  500 requests: {read:.0} ms at read, {full:.0} ms at full");
    goal("read / full", read / full, 1.3);
}

pub async fn flood(rig: &Rig) {
    rig.open("shop.html").await;
    let ten_thousand = "await Promise.all(Array.from({ length: 10 }, async (_, lane) => {
        for (let nth = 0; nth < 1000; nth++) await (await fetch(`/api/json?${lane}-${nth}`, { cache: 'no-store' })).text(); }))";
    let mut sizes = Vec::new();
    for _ in 0..5 {
        rig.ok("eval", json!({ "code": ten_thousand, "timeoutMs": 300_000 })).await;
        sizes.push(megabytes(rig));
    }
    let list = rig.ok("network", json!({ "limit": 1 })).await;
    assert!(list["lastId"].as_u64() > Some(50_000) && list["dropped"].as_u64() > Some(40_000), "{list}");
    println!("  gateway after each 10,000 requests, MB: {sizes:.1?}");
    goal("after 50,000 / after 10,000", sizes[4] / sizes[0], 1.1);
}
