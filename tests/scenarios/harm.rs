//! Input is sent once, the guard sees every press, and the person's clipboard stays theirs.

use abb_tests::{Link, Rig, eventually, text};
use serde_json::json;

on_every_driver!(terminals, the_agents_clipboard, every_way_to_press_is_guarded);
on_both_links!(the_clipboard_beside_raw_clients_and_the_person);
by!([port, relay, firefox]: an_approval_is_for_one_element("risk = 'ask'\ndetach_after_ms = 300", &[]));

async fn terminals(rig: &Rig) {
    let command = |value: &str| json!({ "selector": "textarea", "value": value, "submit": true });
    for page in ["terminal.html?lag=0", "terminal.html?lag=200"] {
        rig.open(page).await;
        rig.page(page, "keys = []; addEventListener('keydown', ({ key }) => keys.push(key))").await;
        for action in ["type", "fill"] {
            assert_eq!(rig.ok(action, command("ls -l")).await["verified"], true, "{action} in {page}");
        }
        assert_eq!(rig.page(page, "[truth().ran, keys]").await, json!([["ls -l", "ls -l"], ["Enter", "Enter"]]));
    }

    // One that ignores a paste gets the text the other way. One that shows nothing still got it.
    let deaf = "addEventListener('paste', (event) => event.stopPropagation(), true)";
    rig.page("lag=200", &format!("{deaf}; out.hidden = true; out.after('Password:')")).await;
    assert_eq!(rig.ok("type", command("secret")).await["verified"], false);
    assert_eq!(rig.page("lag=200", "truth().ran").await, json!(["ls -l", "ls -l", "secret"]));

    rig.open("widget.html?xterm").await;
    rig.ok("type", command("echo one")).await;
    rig.ok("fill", command("echo two")).await;
    rig.ok("type", json!({ "selector": ".xterm", "value": "pwd", "method": "keys" })).await;
    assert_eq!(rig.page("xterm", "sent").await, "echo one\recho two\rpwd");
}

async fn the_agents_clipboard(rig: &Rig) {
    rig.desktop.copy("the person's").await;
    rig.open("clipboard.html").await;
    let press = async |key: &str| rig.ok("key", json!({ "selector": "input", "key": key })).await;
    let note = async || rig.page("clipboard", "truth().note").await;
    if rig.link.is_cdp() {
        rig.ok("click", json!({ "selector": "input", "button": "middle" })).await;
    }
    press("Control+v").await;
    assert_eq!(note().await, "");

    for (button, copied) in [("Copy link", "from-the-page"), ("Copy code", "AB-12")] {
        assert_eq!(rig.click(button).await["copied"], copied);
    }
    if rig.link.is_trusted() {
        assert_eq!(rig.click("Copy by a kept function").await["copied"], "AB-12");
    }
    for key in ["Control+v", "Shift+Insert", "Control+Shift+v"] {
        press(key).await;
    }
    assert_eq!(note().await, "AB-12AB-12AB-12");
    press("Control+a").await;
    assert_eq!((&press("Control+x").await["copied"], note().await), (&json!("AB-12AB-12AB-12"), json!("")));
    rig.click("Copy late").await;
    eventually("the late copy", async || (rig.ok("clipboard", json!({})).await["value"] == "Slow").then_some(())).await;
    for world in ["main", "isolated"] {
        rig.ok("eval", json!({ "code": format!("navigator.clipboard.writeText('{world}')"), "world": world })).await;
        assert_eq!(rig.ok("clipboard", json!({})).await["value"], world);
    }

    rig.ok("clipboard", json!({ "value": "the agent's" })).await;
    rig.click("Fetch in").await;
    assert_eq!(note().await, "the agent's");
    assert_eq!(rig.abb.call_as("other", "clipboard", json!({})).await.1["data"]["value"], "");
    rig.fails("clipboard", json!({ "value": "x".repeat(1_000_001) }), "too_large").await;
    assert_eq!(rig.desktop.clipboard().await, "the person's");
}

async fn the_clipboard_beside_raw_clients_and_the_person(rig: &Rig) {
    rig.desktop.copy("the person's").await;
    rig.open("clipboard.html").await;
    rig.ok("clipboard", json!({ "value": "the agent's, " })).await;
    rig.ok("click", json!({ "selector": "input" })).await;
    let paste = json!({ "type": "rawKeyDown", "key": "v", "windowsVirtualKeyCode": 86, "modifiers": 2 });
    rig.ok("cdp", json!({ "method": "Input.dispatchKeyEvent", "params": paste })).await;

    // Input from past the gateway is the person's, however soon after the agent's it comes.
    let (cdp, person) = (&rig.browser.cdp, rig.browser.cdp.attach("clipboard").await);
    cdp.send(&person, "Input.dispatchKeyEvent", paste).await;
    rig.until("clipboard", r#"truth().note === "the agent's, the person's""#).await;
    for kind in ["mousePressed", "mouseReleased"] {
        let event = json!({ "type": kind, "x": 20, "y": 18, "button": "left", "clickCount": 1 });
        cdp.send(&person, "Input.dispatchMouseEvent", event).await;
    }
    eventually("their copy", async || (rig.desktop.clipboard().await == "from-the-page").then_some(())).await;
    assert_eq!(rig.ok("clipboard", json!({})).await["value"], "the agent's, ");
}

/// The id of the question that waits, once that is another than this.
async fn question_after(rig: &Rig, earlier: &str) -> String {
    let waiting = async || rig.abb.status().await["waiting"][0]["id"].as_str().map(str::to_owned);
    eventually("a question", async || waiting().await.filter(|id| id != earlier)).await
}

async fn an_approval_is_for_one_element(rig: &Rig) {
    rig.open("rows.html").await;
    let second = json!({ "text": "Delete", "index": 1 });
    for change in ["list.append(list.firstChild)", "rebuild(['Cy', 'Ada', 'Bob'])", "reuse(['Bob', 'Cy', 'Ada'])"] {
        let person = async {
            let first = question_after(rig, "").await;
            rig.page("rows", change).await;
            rig.abb.cli(&["approve", &first]).await;
            rig.abb.cli(&["decline", &question_after(rig, &first).await]).await;
        };
        let (refusal, ()) = tokio::join!(rig.fails("click", second.clone(), "destructive_action_blocked"), person);
        assert_eq!(
            (text(&refusal["approval"]), rig.page("rows", "deleted").await),
            ("declined", json!([])),
            "{change}"
        );
    }
    for (change, asks_again) in [("true", false), ("location.reload()", true)] {
        let person = async {
            let first = question_after(rig, "").await;
            if rig.link.is_cdp() {
                rig.await_detached("rows").await;
            }
            rig.page("rows", change).await;
            rig.until("rows", "deleted.length === 0 && Boolean(rebuild)").await;
            rig.abb.cli(&["approve", &first]).await;
            if asks_again {
                rig.abb.cli(&["approve", &question_after(rig, &first).await]).await;
            }
        };
        tokio::join!(rig.ok("click", second.clone()), person);
        assert_eq!(rig.page("rows", "deleted").await, json!([if asks_again { "Bob" } else { "Cy" }]));
    }
}

async fn every_way_to_press_is_guarded(rig: &Rig) {
    rig.open("account.html").await;
    let blind = |value: &str| json!({ "text": "Delete account", "value": value, "allowNonInput": true });
    for value in [" ", "\n", "a\r\nb"] {
        let refusal = rig.fails("type", blind(value), "destructive_action_blocked").await;
        assert!(refusal.get("delivered").is_none(), "{refusal}");
    }
    let moves_the_focus = json!({ "text": "Code", "value": "12 ", "method": "keys" });
    rig.fails("type", moves_the_focus, "destructive_action_blocked").await;
    rig.fails("key", json!({ "key": "Alt+d" }), "destructive_action_blocked").await;
    if rig.can("drag").await {
        let within = json!({ "fromX": 20, "fromY": 110, "toX": 150, "toY": 110 });
        rig.fails("drag", within, "destructive_action_blocked").await;
    }
    rig.ok("type", blind("abc")).await;
    assert_eq!(rig.page("account", "presses").await, 0);
    rig.ok("type", json!({ "text": "Delete account", "value": "\n", "allowNonInput": true, "force": true })).await;
    // In a hidden tab, Firefox delivers the key and presses nothing.
    assert_eq!(rig.page("account", "presses").await, u8::from(rig.link != Link::Firefox));
}
