//! What is particular to the extension's scripting and to Firefox.

use std::collections::BTreeSet;

use abb_tests::{Abb, Desktop, FIREFOX_PREFS, Link, Rig, assert_has, eventually, ref_in, text};
use serde_json::{Value, json};

in_every_browser!(every_action_is_as_declared);
by!([relay]: a_managers_frame_comes_first("", &[abb_tests::Rig::NEIGHBOUR]), a_managers_frame_comes_in_mid_form("", &[abb_tests::Rig::NEIGHBOUR]));
by!([scripting]: without_any_debugger);

async fn every_action_is_as_declared(rig: &Rig) {
    rig.allow_cookies().await;
    let (shop, file) = (rig.site.url("shop.html"), json!({ "url": rig.site.url("file/a.bin") }));
    let (name, add) = (json!({ "text": "Name" }), json!({ "selector": "#add" }));
    let extras = "document.body.insertAdjacentHTML('beforeend', '<input type=file>')";
    let mut steps = vec![("open", json!({ "url": shop })), ("eval", json!({ "code": extras }))];
    let bare = "health diag tabs url snapshot read links frames inspect scroll screenshot pdf media session network har console webmcp clipboard secrets emulate timeline vitals";
    steps.extend(
        bare.split(' ').chain(["mark", "unmark", "claim", "release", "use", "pin"]).map(|action| (action, json!({}))),
    );
    steps.extend(["click", "hover", "highlight"].map(|action| (action, add.clone())));
    steps.extend(["fill", "type"].map(|action| (action, json!({ "text": "Name", "value": "a" }))));
    steps.extend(["download", "save", "grab"].map(|action| (action, file.clone())));
    steps.extend([
        ("find", name.clone()),
        ("wait", name),
        ("handoff", json!({ "message": "Look", "ms": 1 })),
        ("key", json!({ "key": "End" })),
        ("select", json!({ "selector": "select", "value": "Oolong" })),
        ("upload", json!({ "files": [{ "name": "a.txt", "base64": "dGVh" }] })),
        ("drag", json!({ "fromSelector": "h1", "toSelector": "#add" })),
        ("mock", json!({ "op": "list" })),
        ("video", json!({ "op": "start", "maxMs": 100 })),
        ("replay", json!({ "id": 1 })),
        ("cdp", json!({ "method": "Page.getLayoutMetrics" })),
        ("record", json!({ "op": "start" })),
        ("batch", json!({ "steps": [{ "action": "url" }] })),
        ("record", json!({ "op": "stop", "name": "here" })),
        ("script", json!({ "code": "abb.url()" })),
        ("ledger", json!({})),
        ("extract", json!({ "item": "h1" })),
        ("playbooks", json!({})),
        ("run", json!({ "playbook": "here" })),
        ("eval", json!({ "code": "add.onclick = () => alert(1)" })),
        ("click", add),
        ("dialog", json!({ "accept": true })),
        ("navigate", json!({ "url": rig.site.url("article.html") })),
    ]);
    steps.extend(["back", "forward", "refresh", "duplicate", "close"].map(|action| (action, json!({}))));
    for (action, request) in &steps {
        match rig.can(action).await {
            true => drop(rig.ok(action, request.clone()).await),
            false => drop(rig.fails(action, request.clone(), "unsupported").await),
        }
    }
    // These have scenarios of their own, as they move the focus or end the link.
    let tried: BTreeSet<_> = steps.iter().map(|(action, _)| *action).chain(["activate", "reload"]).collect();
    let declared = rig.ok("health", json!({})).await["capabilities"].take();
    assert_eq!(tried, declared.as_array().unwrap().iter().map(text).collect());
}

async fn a_managers_frame_comes_first(rig: &Rig) {
    let opened = rig.ok("open", json!({ "url": rig.site.url("shop.html#manager") })).await;
    assert_eq!(opened["title"], "Tea shop");
    eventually("the debugger is kept out", async || {
        (rig.abb.call_as("tester", "screenshot", json!({})).await.1["error"] == "unsupported").then_some(())
    })
    .await;
    let snapshot = rig.snapshot().await;
    let (name, add) = (ref_in(&snapshot, "textbox"), json!({ "ref": ref_in(&snapshot, "Add to") }));
    let filled = rig.ok("fill", json!({ "ref": name, "value": "Ada" })).await;
    assert!(filled["verified"] == true && filled["trusted"] == false, "{filled}");
    assert_has(text(&rig.ok("click", add.clone()).await["untrustedReason"]), &["password manager"]);

    rig.page("shop", "location.hash = ''").await;
    rig.until("shop", "!document.querySelector('iframe')").await;
    assert_eq!(rig.ok("click", add).await["trusted"], true);
    assert_eq!(ref_in(&rig.snapshot().await, "textbox"), name);
    assert_eq!(
        rig.page("shop", "added").await,
        json!([false, true].map(|trusted| json!({ "name": "Ada", "trusted": trusted })))
    );
}

async fn a_managers_frame_comes_in_mid_form(rig: &Rig) {
    for (round, event) in ["focus", "input"].into_iter().enumerate() {
        let page = format!("fields.html?{event}");
        let snapshot = rig.open(&page).await;
        let arm = format!(
            "password.addEventListener('{event}', () => (document.documentElement.dataset.manager = '')); typed = []; addEventListener('input', (event) => typed.push(event.target.id))"
        );
        rig.page(&page, &arm).await;
        let (notes, password) = (ref_in(&snapshot, "Notes"), json!({ "selector": "#password", "value": "s3cret" }));
        let reply = if round == 0 {
            rig.ok("fill", json!({ "fields": [{ "ref": notes, "value": "one" }, password, { "selector": "#short", "value": "two" }] })).await
        } else {
            rig.ok("type", password).await
        };
        assert_eq!(reply["verified"], true, "{reply}");
        rig.until(&page, "Boolean(document.querySelector('html > iframe'))").await;
        assert_eq!(rig.ok("type", json!({ "ref": notes, "value": "!" })).await["verified"], true);
        let expected = [
            json!(["s3cret", ["notes", "password", "short", "notes"]]),
            json!(["hunter2s3cret", ["password", "notes"]]),
        ];
        assert_eq!(rig.page(&page, "[password.value, typed]").await, expected[round]);
    }
}

async fn without_any_debugger(rig: &Rig) {
    rig.open("windows.html").await;
    assert_eq!(rig.click("Ask").await["dismissedDialog"], json!({ "type": "prompt", "message": "Your name?" }));
    rig.open("till.html").await;
    rig.ok("key", json!({ "selector": "input", "key": "Tab" })).await;
    rig.ok("key", json!({ "key": "Space" })).await;
    assert_eq!(rig.browser.cdp.target("till").await["attached"], false);
    rig.browser.cdp.freeze("till").await;
    rig.fails("click", json!({ "selector": "#once", "timeoutMs": 6000 }), "tab_unresponsive").await;
    rig.ok("refresh", json!({})).await;
    rig.ok("click", json!({ "selector": "#once" })).await;
    assert_eq!(rig.site.ledger().len(), 2);
    rig.ok("close", json!({})).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn firefox_beside_chromium() {
    let (rig, desktop) = (Rig::start(Link::Port, "", &[]).await, Desktop::start().await);
    let (abb, profile) = (&rig.abb, rig.abb.home().join("profiles/firefox-default"));
    let launch = async |command: &mut tokio::process::Command| {
        Abb::finish(command.env("DISPLAY", &desktop.display).env("HOME", abb.folder.path())).await
    };
    let missing = launch(abb.command(&["launch", "--browser", "firefox"]).env("PATH", "/nowhere")).await;
    assert_has(&missing.text, &["Cannot find firefox"]);
    std::fs::create_dir_all(&profile).unwrap();
    std::fs::write(profile.join("user.js"), FIREFOX_PREFS).unwrap();
    assert_has(&launch(&mut abb.command(&["launch", "--browser", "firefox"])).await.text, &["Connected to firefox"]);

    let shop = json!({ "url": rig.site.url("till.html"), "browser": "firefox" });
    for _ in 0..2 {
        assert_eq!(rig.ok("open", shop.clone()).await["browser"], "firefox");
        rig.click("Ring").await;
        // Each exit that can be caught ends the session.
        abb.cli(&["restart"]).await;
        rig.await_browsers(2).await;
    }
    rig.fails("click", json!({ "text": "Ring" }), "tab_gone").await;
    let port = serde_json::from_slice::<Value>(&std::fs::read(profile.join("WebDriverBiDiServer.json")).unwrap())
        .unwrap()["ws_port"]
        .to_string();
    assert_has(&abb.cli(&["connect", &port]).await, &["Connected to firefox"]);
    assert_has(&Abb::new("").try_cli(&["connect", &port]).await.text, &["only one", "restart Firefox"]);
    let wrong = rig.site.url("session").replace("http", "ws");
    assert_has(&abb.try_cli(&["connect", &wrong]).await.text, &["Cannot connect to"]);
    rig.ok("open", json!({ "url": rig.site.url("till.html"), "browser": "chrome" })).await;
    rig.click("Ring").await;
    assert_eq!(rig.site.ledger().len(), 3);

    abb.cli(&["disconnect"]).await;
    eventually("Firefox ends", async || std::net::TcpStream::connect(format!("127.0.0.1:{port}")).err()).await;
    let prefs = std::fs::read_to_string(profile.join("prefs.js")).unwrap();
    assert!(!["safebrowsing.malware.enabled", "app.update.disabledForTesting"].iter().any(|name| prefs.contains(name)));
    rig.assert_undisturbed().await;
}
