//! Real traffic with parts changed, and made-up selectors and commands. `./run fuzz` gives it other seeds, and more rounds.

use std::process::Stdio;
use std::time::Duration;

use abb_tests::{Abb, Link, Rig, Socket};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

by!([port]: selectors);
on_both_links!(raw_commands);

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |given| given.parse().unwrap())
}

async fn selectors(rig: &Rig) {
    const PARTS: &[&str] = &[
        "a", "*", " ", ">", "+", ",", "[", "]", "(", ")", "\"", "\\", "#", ".", ":is(", ":has(", "::part(", "=", "\0",
        "\n", "密",
    ];
    let mut random = fastrand::Rng::with_seed(setting("FUZZ_SEED", 1));
    rig.open("shadow.html").await;
    for _ in 0..100 * setting("FUZZ_ROUNDS", 1) {
        let selector: String = (0..random.usize(1..9)).map(|_| PARTS[random.usize(..PARTS.len())]).collect();
        let (_, reply) = rig.abb.call_as("tester", "highlight", json!({ "selector": selector, "waitMs": 0 })).await;
        let is_plain = ["invalid_request", "no_element_matched"].iter().any(|code| reply["error"] == *code);
        assert!(reply["ok"] == true || is_plain, "{selector:?}: {reply}");
    }
}

/// The methods whose parameters the gateway reads itself, each with fields of any shape.
async fn raw_commands(rig: &Rig) {
    const METHODS: &str = "Runtime.evaluate Runtime.callFunctionOn DOM.resolveNode DOM.describeNode DOM.setFileInputFiles \
        Input.dispatchTouchEvent Input.dispatchDragEvent Network.setCookies Network.getCookies Network.deleteCookies \
        Network.getResponseBody Fetch.fulfillRequest DOMStorage.clear Storage.getUsageAndQuota Page.createIsolatedWorld \
        Page.removeScriptToEvaluateOnNewDocument Page.navigateToHistoryEntry Target.getTargets Target.getTargetInfo \
        Target.attachToTarget";
    const FIELDS: &str = "objectId contextId uniqueContextId arguments files data touchPoints x y type cookies urls url \
        domain partitionKey requestId responseHeaders storageId origin frameId worldName identifier entryId filter targetId";
    let shapes = json!([true, -1, 0.5, 1e308, "", "1.2.3", "é^", "http://[", [], [7], [[]], [{}], {}, { "files": 1 }]);
    let mut random = fastrand::Rng::with_seed(setting("FUZZ_SEED", 1));
    rig.allow_cookies().await;
    rig.open("shop.html").await;
    let mut client = crate::cdp_sharing::in_current_tab(rig).await;
    for _ in 0..300 * setting("FUZZ_ROUNDS", 1) {
        let method = random.choice(METHODS.split(' ').collect::<Vec<_>>()).unwrap();
        let fields = random.choose_multiple(FIELDS.split(' '), 8).into_iter();
        let params: Value =
            fields.map(|name| (name, random.choice(shapes.as_array().unwrap()).unwrap().clone())).collect();
        let reply = client.call(method, params.clone()).await;
        assert!(reply["result"].is_object() || reply["error"]["code"].is_i64(), "{method} {params}: {reply}");
    }
    assert_eq!(client.eval("document.title").await, "Tea shop");
}

/// Has a raw client hear the tab's next page. It expects nothing, since any command may fail.
async fn listen_in(rig: &Rig, tab: &Value) -> Option<()> {
    let mut client = Socket::try_connect(&rig.abb.devtools(&format!("tab={}", tab.as_u64()?))).await.ok()?;
    let auto_attach = json!({ "autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true });
    client.post("Target.setAutoAttach", auto_attach.clone()).await;
    loop {
        let message = client.read().await?;
        if message["method"] == "Target.attachedToTarget" {
            client.session = message["params"]["sessionId"].as_str()?.into();
            client.post("Target.setAutoAttach", auto_attach.clone()).await;
            let is_page = message["params"]["targetInfo"]["type"] == "page";
            let methods = "Page.enable Runtime.enable Network.enable Fetch.enable Log.enable Page.getResourceTree Page.getNavigationHistory";
            for method in methods.split(' ').chain(is_page.then_some("Page.reload")) {
                client.post(method, json!({})).await;
            }
        } else if message["method"] == "Fetch.requestPaused" {
            client.session = message["sessionId"].as_str()?.into();
            client.post("Fetch.continueRequest", json!({ "requestId": message["params"]["requestId"] })).await;
        }
    }
}

/// Any call may fail. The gateway must answer each, and never panic.
async fn garbled(link: Link) {
    let (rig, seed) = (Rig::start(link, "", &[]).await, setting("FUZZ_SEED", 1).to_string());
    let mut garbler = abb_tests::node("garble.cjs");
    garbler.arg(&seed).kill_on_drop(true);
    let mut between = None;
    if link.has_extension() {
        assert_eq!(rig.extension(&Abb::finish(&mut garbler).await.text).await, true);
    } else {
        let path = if link == Link::Firefox { "/session" } else { &rig.browser.path };
        rig.abb.cli(&["disconnect"]).await;
        garbler.arg(format!("ws://127.0.0.1:{}{path}", rig.browser.port)).stdout(Stdio::piped());
        let told = between.insert(garbler.spawn().unwrap()).stdout.take().unwrap();
        let port = BufReader::new(told).lines().next_line().await.unwrap().unwrap();
        rig.abb.cli(&["connect", &format!("ws://127.0.0.1:{port}{path}")]).await;
    }
    let mut done = 0;
    for page in ["traffic.html", "frames.html", "shop.html"].iter().cycle().take(3 * setting("FUZZ_ROUNDS", 1) as usize)
    {
        let looks =
            ["snapshot", "read", "frames", "screenshot", "network", "har", "console", "tabs", "refresh", "close"];
        let first =
            [("open", json!({ "url": rig.site.url(page) })), ("click", json!({ "role": "button", "force": true }))];
        for (action, mut request) in first.into_iter().chain(looks.map(|action| (action, json!({})))) {
            request["timeoutMs"] = if action == "open" { 4000 } else { 700 }.into();
            let reply = rig.abb.request(reqwest::Method::POST, action).json(&request).send().await;
            let log = rig.abb.file("gateway.log");
            assert!(reply.is_ok() && !log.contains("panic"), "seed {seed}, {action} on {page}: {reply:?}\n{log}");
            let body: Value = reply.unwrap().json().await.unwrap();
            done += usize::from(body["ok"] == true);
            if action == "refresh" && link.is_cdp() {
                let _ = tokio::time::timeout(Duration::from_secs(3), listen_in(&rig, &body["data"]["tabId"])).await;
            }
        }
    }
    assert!(done > 0, "nothing got through");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "a seed does not fix the traffic, so it is for ./run fuzz"]
async fn cdp_messages() {
    garbled(Link::Port).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "a seed does not fix the traffic, so it is for ./run fuzz"]
async fn relay_frames() {
    garbled(Link::Relay).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "a seed does not fix the traffic, so it is for ./run fuzz"]
async fn bidi_messages() {
    garbled(Link::Firefox).await;
}
