//! At `ask`, the person answers about each write, and is not buried in questions.

use abb_tests::{Rig, Socket, assert_has, eventually, text};
use serde_json::{Value, json};

by!([port, relay, firefox]: one_answer_for_one_write, a_noisy_page);
on_both_links!(
    code_asks_first,
    nothing_held_leaves_when_the_gateway_dies,
    the_person_takes_the_tab("", abb_tests::Rig::UNSHARED)
);
by!([relay]: in_the_popup_and_the_dashboard);

async fn open_mail(rig: &Rig, query: &str) {
    rig.set_level("127.0.0.1", "ask").await;
    rig.open(&format!("writes/mail.html{query}")).await;
}

fn archive(index: usize) -> Value {
    json!({ "text": "Archive", "index": index })
}

fn message(words: &str) -> Value {
    json!({ "fields": [{ "text": "To", "value": "eve" }, { "text": "Text", "value": words }], "submit": true })
}

async fn one_answer_for_one_write(rig: &Rig) {
    open_mail(rig, "").await;
    let (refusal, asked) =
        tokio::join!(rig.fails("click", archive(1), "write_blocked"), rig.answer("archive", &["decline"]));
    assert_eq!((text(&refusal["approval"]), rig.site.ledger().len()), ("declined", 0));
    let told = ["agent", "title", "element", "around", "method", "url"].map(|key| text(&asked[key]));
    let url = rig.site.url("ledger/archive");
    assert_eq!(told, ["tester", "Inbox", "button \"Archive\"", "Bank Your statement Archive", "POST", &url]);
    assert_eq!(asked["fields"], json!([["id", "2"], ["apiKey", "REDACTED"]]));

    let approve = async {
        rig.question("archive").await;
        assert_has(&rig.abb.cli(&["status"]).await, &["tester wants to send", &url, "Tea on Friday?", "\"id\": \"1\""]);
        assert_eq!(rig.site.ledger().len(), 0);
        rig.answer("archive", &["approve"]).await;
    };
    let (reply, ()) = tokio::join!(rig.ok("click", archive(0)), approve);
    assert_eq!((text(&reply["messages"][0]["text"]), rig.site.ledger().len()), ("Archived", 1));

    let (_, asked) = tokio::join!(rig.fails("fill", message("No"), "write_blocked"), rig.answer("send", &["decline"]));
    assert_eq!(asked["fields"], json!([["csrf_token", "REDACTED"], ["to", "eve"], ["text", "No"]]));
    let (reply, _) = tokio::join!(rig.ok("fill", message("Yes")), rig.answer("send", &["approve", "--always"]));
    assert_eq!(reply["urlAfter"], rig.site.url("ledger/send"));
    assert_has(&rig.site.ledger()[1], &["POST csrf_token=CSRF-MARKER-1&to=eve&text=Yes http://127.0.0.1"]);

    rig.open("writes/mail.html").await;
    let mut hasty = archive(0);
    hasty["timeoutMs"] = 2000.into();
    assert_eq!(rig.fails("click", hasty, "write_blocked").await["approval"], "waiting");
    rig.answer("archive", &["approve"]).await;
    rig.ok("wait", json!({ "text": "Archived" })).await;
    rig.ok("fill", message("Unasked")).await;
    assert_eq!(rig.site.ledger().len(), 4);

    rig.open("writes/index.html").await;
    rig.ok("wait", json!({ "text": "Ready" })).await;
    for (way, line) in [("socket", "WS text"), ("xhr", "POST xhr xhr"), ("beacon", "POST beacon beacon")] {
        tokio::join!(rig.ok("click", json!({ "role": "button", "name": way })), rig.answer(way, &["approve"]));
        eventually(line, async || rig.site.ledger().last()?.starts_with(line).then_some(())).await;
    }
    assert_eq!(rig.abb.status().await["waiting"], json!([]));
}

async fn a_noisy_page(rig: &Rig) {
    open_mail(rig, "?noisy").await;
    let waiting = async || rig.abb.status().await["waiting"].as_array().unwrap().len();
    rig.question("poll").await;
    tokio::join!(rig.ok("click", archive(0)), rig.answer("archive", &["approve"]));
    assert!(waiting().await <= 4, "{}", rig.abb.cli(&["status"]).await);
    rig.answer("poll", &["approve", "--always"]).await;
    eventually("it polls", async || (rig.site.served("poll").len() > 3).then_some(())).await;
    assert_eq!(rig.site.served("/count/").len(), 0);
    rig.ok("close", json!({})).await;
    eventually("the questions go with the tab", async || (waiting().await == 0).then_some(())).await;
}

async fn code_asks_first(rig: &Rig) {
    rig.allow_cookies().await;
    open_mail(rig, "").await;
    let mark = json!({ "code": "window.hasRun = true" });
    tokio::join!(
        rig.fails("eval", mark.clone(), "permission_denied"),
        rig.answer("window.hasRun = true", &["decline"])
    );
    assert_eq!(rig.page("mail", "'hasRun' in window").await, false);
    for (action, request) in [
        ("eval", mark),
        ("wait", json!({ "js": "window.hasRun" })),
        ("session", json!({})),
        ("cdp", json!({ "method": "Runtime.evaluate", "params": { "expression": "1" } })),
        ("replay", json!({ "id": 1 })),
    ] {
        tokio::join!(rig.ok(action, request), rig.answer(action, &["approve"]));
    }
    let put = json!({ "id": 1, "url": "/ledger", "method": "PUT", "json": { "to": "eve" } });
    let (_, asked) = tokio::join!(rig.ok("replay", put), rig.answer("PUT", &["approve"]));
    assert_eq!((&asked["fields"], rig.site.ledger().len()), (&json!([["to", "eve"]]), 1));

    // Leave to run code is none to send.
    let send = json!({ "code": "fetch('/ledger', { method: 'POST' })" });
    let answers = async { (rig.answer("eval", &["approve"]).await, rig.answer("POST", &["decline"]).await) };
    tokio::join!(rig.fails("eval", send, "write_blocked"), answers);
    let address = rig.abb.devtools(&format!("agent=tester&tab={}", rig.ok("url", json!({})).await["tabId"]));
    let (mut raw, _) = tokio::join!(Socket::connect(&address), rig.answer("raw CDP", &["approve"]));
    assert_has(&raw.ok("Target.getTargets", json!({})).await.to_string(), &["Inbox"]);
    assert_eq!(rig.site.ledger().len(), 1);
}

/// The browser sends what is paused when its debugger leaves.
async fn nothing_held_leaves_when_the_gateway_dies(rig: &Rig) {
    open_mail(rig, "").await;
    for (mut request, action) in [(archive(0), "click"), (message("Held"), "fill")] {
        request["timeoutMs"] = 2000.into();
        assert_eq!(rig.fails(action, request, "write_blocked").await["approval"], "waiting");
    }
    rig.abb.kill().await;
    rig.until("ledger/send", "location.protocol === 'chrome-error:' && document.readyState === 'complete'").await;
    assert_eq!(rig.site.ledger(), [""; 0]);
    rig.abb.cli(&["health"]).await;
    rig.await_browsers(1).await;
}

async fn the_person_takes_the_tab(rig: &Rig) {
    rig.set_level("127.0.0.1", "ask").await;
    let theirs = rig.browser.cdp.open_behind(&rig.site.url("writes/index.html")).await;
    rig.ok("use", json!({ "match": "writes" })).await;
    rig.ok("wait", json!({ "text": "Ready" })).await;
    let press = async |name: &str| {
        let button = format!("[...document.querySelectorAll('button')].find((each) => each.textContent === '{name}')");
        let at = rig
            .page(
                "writes/index",
                &format!("(({{ x, y }}) => ({{ x: x + 5, y: y + 5 }}))({button}.getBoundingClientRect())"),
            )
            .await;
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1 });
            assert!(rig.browser.cdp.inflict("writes/index", "Input.dispatchMouseEvent", event).await);
        }
    };
    let retry = json!({ "role": "button", "name": "retry" });
    tokio::join!(rig.fails("click", retry, "write_blocked"), rig.answer("retry", &["decline"]));
    for (is_stopped, way) in [(false, "put"), (true, "xhr")] {
        if is_stopped {
            rig.fails("click", json!({ "role": "button", "name": "patch", "timeoutMs": 2000 }), "write_blocked").await;
            rig.abb.cli(&["pause"]).await;
        }
        // Input that follows an agent's within a second counts as the agent's.
        tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
        rig.browser.cdp.send("", "Target.activateTarget", theirs.clone()).await;
        rig.until("writes/index", "!document.hidden").await;
        press(way).await;
        eventually(way, async || rig.site.ledger().last()?.contains(way).then_some(())).await;
    }
    assert_eq!(rig.site.ledger().len(), 2, "what was declined stays so");
    rig.abb.cli(&["resume"]).await;
    rig.browser.cdp.close(theirs).await;
    rig.assert_put_back().await;
}

async fn in_the_popup_and_the_dashboard(rig: &Rig) {
    rig.open_popup().await;
    let choose = "(choice) => ((choice.value = 'ask'), choice.dispatchEvent(new Event('change')))";
    rig.until("popup", &format!("({choose})(document.querySelector('[aria-label=\"Level of 127.0.0.1\"]'))")).await;
    eventually("the level", async || (rig.abb.status().await["grants"]["levels"]["127.0.0.1"] == "ask").then_some(()))
        .await;
    assert_eq!(rig.abb.status().await["grants"]["allow"], json!([]));
    rig.open("writes/mail.html").await;
    rig.browser.cdp.open_behind(rig.abb.cli(&["ui"]).await.trim()).await;
    for (place, button, row) in [("popup", "Approve", "Tea on Friday?"), ("/ui", "Always", "Your statement")] {
        let answer = async {
            let shown =
                format!("waiting.querySelector('img').naturalWidth > 0 && waiting.textContent.includes('{row}')");
            rig.until(place, &shown).await;
            rig.press(place, button).await;
        };
        tokio::join!(rig.ok("click", archive(0)), answer);
    }
    assert_eq!(rig.site.ledger().len(), 2);
    rig.press("/ui", "Sites").await;
    rig.press("/ui", "Remove POST /ledger/archive").await;
    eventually("the rule goes", async || rig.abb.status().await["grants"].get("pass").is_none().then_some(())).await;
}
