//! At `read`, nothing that an agent does gets a write to the server.

use abb_tests::{Cable, Link, Rig, Socket, assert_has, eventually, text};
use serde_json::{Value, json};

by!([port, relay, firefox]: no_way_to_write, the_persons_tabs, stop_leaves_it_closed);
on_both_links!(no_way_round, death_leaves_it_closed, other_sites);
by!([port]: a_cut_link_leaves_it_closed, bad_rules);
by!([firefox]: no_input_under_a_service_worker);
by!([scripting]: no_input_without_a_debugger);

const PAGE: &str = "writes/index.html";

/// One way to write: an action, its request, and a part of the line that it leaves in the ledger.
type Way = (&'static str, Value, String);

fn ways(rig: &Rig) -> Vec<Way> {
    let buttons = "fetch, put, patch, delete method:delete, request object:request, keepalive, form data:form-data, \
        large body:large, early fetch:early, method override:override, other host:other-host, redirect:redirected, xhr, \
        blocking xhr:blocking, beacon, socket:WS text, socket bytes:WS bytes, mutation, broken query:broken, \
        blank frame:blank-frame, worker, blob worker:blob-worker, broadcast, \
        Fetch in a frame:frame, Form in a frame:form-in-frame, Form of a frame:frame-form, Plain form:form, \
        script form:script-form, Form by its button:formmethod, Form in a new tab:form-in-tab, \
        script form in a tab:script-form-in-tab";
    // Firefox has no background sync and sends no pings. It lets no script into its workers. In a hidden tab, no
    // key presses a button and a list may get no scroll event.
    let in_chromium = ", service worker:service-worker, background sync:sync, shared worker:shared-worker, socket in a worker:WS from a worker";
    let buttons = format!("{buttons}{}", if rig.link.is_cdp() { in_chromium } else { "" });
    let press = |name: &str| json!({ "role": "button", "name": name, "force": true });
    let by_button = |way: &str| {
        let (name, line) = way.split_once(':').unwrap_or((way, way));
        ("click", press(name), line.to_owned())
    };
    let file = json!([{ "name": "a.txt", "base64": "YQ==" }]);
    let by_others = [
        ("click", json!({ "role": "button", "name": "fetch", "synthetic": true }), "fetch"),
        ("key", json!({ "text": "Shortcut", "key": "#" }), "key"),
        ("type", json!({ "text": "Draft", "value": "a" }), "input"),
        ("fill", json!({ "text": "Title", "value": "a" }), "change"),
        ("fill", json!({ "text": "Star", "value": true }), "tick"),
        ("select", json!({ "text": "Folder", "value": "Trash" }), "select"),
        ("upload", json!({ "text": "Attachment", "files": file }), "upload"),
        ("key", json!({ "text": "Pasted", "key": "Control+v" }), "paste"),
        ("hover", json!({ "text": "Hover" }), "hover"),
        ("drag", json!({ "from": { "selector": "#card" }, "to": { "selector": "#bin" } }), "drag"),
        ("batch", json!({ "steps": [{ "action": "click", "role": "button", "name": "patch" }] }), "patch"),
        ("script", json!({ "code": "await abb.click({ role: 'button', name: 'xhr' })" }), "xhr"),
        ("run", json!({ "playbook": "beacon" }), "beacon"),
        ("fill", json!({ "text": "Note", "value": "a", "submit": true }), "form"),
    ];
    let by_others = by_others.map(|(action, request, line)| (action, request, line.to_owned()));
    let in_chromium = [
        ("click", json!({ "text": "Link with a ping" }), "ping".to_owned()),
        ("key", json!({ "role": "button", "name": "put", "key": "Space" }), "put".to_owned()),
        ("scroll", json!({ "selector": "#list", "dir": "down" }), "scroll".to_owned()),
    ];
    let in_chromium = in_chromium.into_iter().filter(|_| rig.link.is_cdp());
    buttons.split(", ").map(by_button).chain(by_others).chain(in_chromium).collect()
}

async fn load(rig: &Rig) {
    rig.ok("navigate", json!({ "url": rig.site.url(PAGE) })).await;
    rig.ok("wait", json!({ "text": "Ready" })).await;
}

async fn press(rig: &Rig, name: &str) -> Value {
    rig.abb.call_as("tester", "click", json!({ "role": "button", "name": name, "force": true })).await.1
}

/// Until a reply has named a write to this address as one that did not leave.
async fn await_blocked(rig: &Rig, part: &str) {
    eventually(part, async || {
        let reply = rig.abb.call_as("tester", "hover", json!({ "selector": "h1" })).await.1.to_string();
        reply.split_once("blockedWrites")?.1.contains(part).then_some(())
    })
    .await;
}

async fn no_way_to_write(rig: &Rig) {
    rig.browser.cdp.open_behind(&rig.site.url(&format!("{PAGE}?leader"))).await;
    let playbook = json!({ "version": 1, "steps": [{ "action": "click", "role": "button", "name": "beacon" }] });
    std::fs::create_dir_all(rig.abb.home().join("playbooks")).unwrap();
    std::fs::write(rig.abb.home().join("playbooks/beacon.json"), playbook.to_string()).unwrap();
    rig.ok("clipboard", json!({ "value": "a" })).await;

    rig.set_level("127.0.0.1", "read").await;
    load(rig).await;
    assert!(ways(rig).len() >= 40);
    for (action, request, line) in ways(rig) {
        let reply = rig.abb.call_as("tester", action, request.clone()).await.1;
        assert_eq!(rig.site.ledger(), [""; 0], "{action} {request}");
        // A worker may send it only once the call has ended.
        if !line.contains("worker") {
            assert!(reply["ok"] == false && reply.to_string().contains("write_blocked"), "{request}: {reply}");
        } else if !reply.to_string().contains("blockedWrites") {
            await_blocked(rig, if line.starts_with("WS") { "ledger-socket" } else { &line }).await;
        }
    }
    let named = press(rig, "put").await;
    assert_eq!(
        [&named["error"], &named["method"], &named["url"]],
        ["write_blocked", "PUT", &rig.site.url("ledger?put")]
    );

    // At `full` each of these would take the person's focus.
    let file = json!([{ "name": "a.txt", "base64": "YQ==" }]);
    rig.ok("upload", json!({ "text": "File", "files": file })).await;
    for more in [
        json!({ "name": "Form with a file in a new tab" }),
        json!({ "name": "Form in a shadow root" }),
        json!({ "name": "Plain form", "modifiers": ["Shift"] }),
        json!({ "name": "Plain form", "modifiers": ["Control"] }),
    ] {
        rig.fails("click", more, "write_blocked").await;
    }
    for popup in ["popup", "sized popup"] {
        assert_has(&press(rig, popup).await["data"]["openedTabs"].to_string(), &["Sends as it loads"]);
    }
    press(rig, "dialog").await;
    rig.fails("dialog", json!({ "accept": true }), "write_blocked").await;
    for (late, line) in [("late", "?late"), ("late form", "?late-form"), ("retry", "?retry")] {
        press(rig, late).await;
        rig.ok("release", json!({})).await;
        await_blocked(rig, line).await;
    }
    press(rig, "on leaving").await;
    load(rig).await;
    assert_eq!(rig.site.ledger(), [""; 0]);

    assert_eq!(press(rig, "search").await["error"], "write_blocked");
    rig.abb.cli(&["allow", "127.0.0.1", "--pass", "POST /ledger/search"]).await;
    for (at, reads) in ["lookup", "search"].into_iter().enumerate() {
        rig.ok("click", json!({ "role": "button", "name": reads })).await;
        assert_has(&rig.site.ledger()[at], &[reads]);
    }
    assert_eq!(press(rig, "fetch").await["error"], "write_blocked");

    // The proof that each way is one.
    rig.set_level("127.0.0.1", "full").await;
    load(rig).await;
    for (action, request, line) in ways(rig) {
        let before = rig.site.ledger().len();
        let reply = rig.ok(action, request).await;
        eventually(&line, async || rig.site.ledger()[before..].iter().any(|each| each.contains(&line)).then_some(()))
            .await;
        if reply["navigated"] == true {
            load(rig).await;
        }
    }
}

async fn no_way_round(rig: &Rig) {
    rig.allow_cookies().await;
    rig.set_level("127.0.0.1", "read").await;
    load(rig).await;
    let (tab, post) = (rig.ok("url", json!({})).await["tabId"].take(), "fetch('/ledger', { method: 'POST' })");
    for (action, request) in [
        ("eval", json!({ "code": post })),
        ("eval", json!({ "code": post, "world": "isolated" })),
        ("eval", json!({ "code": post, "frameId": 1 })),
        ("wait", json!({ "js": post })),
        ("handoff", json!({ "message": "Look", "js": post })),
        ("cdp", json!({ "method": "Runtime.evaluate", "params": { "expression": post } })),
        ("replay", json!({ "id": 1, "url": "/ledger", "method": "POST", "body": "a" })),
        ("webmcp", json!({ "op": "call", "name": "send" })),
        ("session", json!({})),
        ("network", json!({ "op": "detail", "id": 1, "redact": false })),
        ("mock", json!({ "url": "ways.js", "body": post })),
        ("batch", json!({ "steps": [{ "action": "eval", "code": post }] })),
    ] {
        rig.fails(action, request, "permission_denied").await;
    }
    let overridden = json!({ "url": rig.site.url("ledger"), "headers": { "X-HTTP-Method-Override": "DELETE" } });
    for action in ["download", "grab", "save"] {
        rig.fails(action, overridden.clone(), "write_blocked").await;
    }
    assert!(Socket::try_connect(&rig.abb.devtools(&format!("agent=tester&tab={tab}"))).await.is_err());

    rig.ok("open", json!({ "url": rig.site.url_on("localhost", "shop.html") })).await;
    rig.ok("release", json!({})).await;
    let mut raw = Socket::in_tab(&rig.abb.devtools("agent=raw&tabs=granted")).await;
    raw.ok("Page.addScriptToEvaluateOnNewDocument", json!({ "source": "window.isInjected = true" })).await;
    raw.refused("Page.navigate", json!({ "url": rig.site.url(PAGE) }), "below level full").await;
    raw.refused("Network.getCookies", json!({ "urls": [rig.site.url("")] }), "below level full").await;
    let to = rig.site.url_on("localhost", &format!("redirect?to={}", rig.site.url("writes/sender.html?raw")));
    raw.ok("Page.navigate", json!({ "url": to })).await;
    rig.until("sender.html", "document.readyState === 'complete'").await;
    raw.refused("Runtime.evaluate", json!({ "expression": post }), "below level full").await;
    raw.refused("Input.insertText", json!({ "text": "a" }), "below level full").await;
    assert_eq!(rig.page("sender.html", "'isInjected' in window").await, false);
    assert_eq!(rig.site.ledger(), [""; 0]);
}

/// Code on a site at `full` does not get to one at `read`, and is otherwise free.
async fn other_sites(rig: &Rig) {
    rig.set_level("127.0.0.1", "read").await;
    rig.ok("open", json!({ "url": rig.site.url_on("localhost", "writes/mail.html") })).await;
    let ledger = rig.site.url("ledger");
    for code in [
        format!("await fetch('{ledger}', {{ method: 'POST', mode: 'no-cors' }})"),
        format!("await fetch('/redirect?to={ledger}', {{ method: 'POST', mode: 'no-cors' }})"),
        format!(
            "const socket = new WebSocket('{ledger}-socket'); await new Promise((open) => (socket.onopen = open)); await new Promise((sent) => setTimeout(sent, 50, socket.send('a')))"
        ),
    ] {
        rig.fails("eval", json!({ "code": code }), "write_blocked").await;
    }
    rig.fails("replay", json!({ "id": 1, "url": ledger, "method": "PUT", "body": "a" }), "write_blocked").await;
    rig.ok("mock", json!({ "url": "archive", "redirect": ledger })).await;
    rig.ok("click", json!({ "text": "Archive", "index": 0 })).await;
    assert_eq!(rig.site.ledger(), [""; 0]);
    assert_eq!(press(rig, "Go").await["ok"], true);
    assert_eq!(rig.site.ledger().len(), 1);
}

async fn the_persons_tabs(rig: &Rig) {
    rig.set_level("127.0.0.1", "read").await;
    rig.browser.cdp.open_behind(&rig.site.url(&format!("{PAGE}?theirs"))).await;
    rig.until("?theirs", "document.body.innerText.includes('Ready')").await;
    assert_has(&rig.read(json!({ "match": "?theirs" })).await, &["Ways to write"]);
    for (action, mut request) in [
        ("click", json!({ "text": "Star" })),
        ("fill", json!({ "text": "Title", "value": "a" })),
        ("key", json!({ "key": "#" })),
        ("hover", json!({ "text": "Hover" })),
        ("scroll", json!({ "selector": "#list" })),
        ("refresh", json!({})),
    ] {
        request["match"] = "?theirs".into();
        assert_has(text(&rig.fails(action, request, "permission_denied").await["hint"]), &["duplicate"]);
    }
    rig.ok("duplicate", json!({ "match": "?theirs" })).await;
    rig.ok("navigate", json!({ "url": rig.site.url(PAGE) })).await;
    assert_eq!(press(rig, "fetch").await["error"], "write_blocked");
    rig.page("?theirs", "WAYS.fetch(), WAYS.socket(), WAYS.worker(), WAYS['shared worker'](), 1").await;
    for line in ["POST fetch", "WS text", "POST worker", "POST shared-worker"] {
        eventually(line, async || rig.site.ledger().iter().any(|each| each.starts_with(line)).then_some(())).await;
    }
}

/// Sets off each kind of write that comes later.
async fn leave_writes_behind(rig: &Rig) {
    rig.set_level("127.0.0.1", "read").await;
    load(rig).await;
    for way in ["retry", "late", "late form", "late reload"] {
        press(rig, way).await;
    }
}

/// The page goes on trying, and is made to try more.
async fn assert_closed(rig: &Rig) {
    // Firefox lets no script into a worker, so there only an attached driver holds its writes.
    let worker = if rig.link.is_cdp() { "WAYS.worker()" } else { "0" };
    let ways = "WAYS.socket(), WAYS.xhr(), WAYS.beacon(), WAYS['script form']()";
    let more = format!("({ways}, {worker}, new Promise((end) => setTimeout(end, 2000, 'tried')))");
    assert_eq!(rig.page(PAGE, &more).await, "tried");
    assert_eq!(rig.site.ledger(), [""; 0]);
}

async fn stop_leaves_it_closed(rig: &Rig) {
    leave_writes_behind(rig).await;
    rig.abb.cli(&["pause"]).await;
    assert_closed(rig).await;
    rig.abb.cli(&["resume"]).await;
    rig.ok("hover", json!({ "selector": "h1" })).await;
    press(rig, "lookup").await;
    assert!(rig.site.ledger().len() == 1 && rig.site.ledger()[0].contains("lookup"), "{:?}", rig.site.ledger());
}

async fn death_leaves_it_closed(rig: &Rig) {
    leave_writes_behind(rig).await;
    rig.abb.kill().await;
    assert_closed(rig).await;
    rig.abb.cli(&["health"]).await;
    rig.await_browsers(1).await;
    assert_eq!(press(rig, "put").await["error"], "write_blocked");
}

async fn a_cut_link_leaves_it_closed(rig: &Rig) {
    rig.abb.cli(&["disconnect"]).await;
    let cable = Cable::lay(&rig.abb, &rig.browser).await;
    leave_writes_behind(rig).await;
    cable.is_held.send_replace(true);
    cable.cut();
    assert_closed(rig).await;
}

async fn no_input_without_a_debugger(rig: &Rig) {
    assert_eq!(rig.link, Link::Scripting);
    for level in ["read", "ask"] {
        rig.set_level("127.0.0.1", level).await;
        load(rig).await;
        assert_eq!(press(rig, "fetch").await["error"], "permission_denied");
    }
    assert_eq!(rig.site.ledger(), [""; 0]);
}

async fn no_input_under_a_service_worker(rig: &Rig) {
    rig.set_level("127.0.0.1", "read").await;
    rig.open(&format!("{PAGE}?served")).await;
    rig.until("?served", "Boolean(navigator.serviceWorker.controller)").await;
    assert_eq!(press(rig, "Plain form").await["error"], "permission_denied");
    assert_eq!(rig.site.ledger(), [""; 0]);
}

async fn bad_rules(rig: &Rig) {
    assert_has(&rig.abb.file("grants.json"), &["\"version\": 1"]);
    rig.abb.cli(&["allow", "127.0.0.1", "--level", "READ", "--pass", "post /search"]).await;
    let stored = rig.abb.file("grants.json");
    assert_has(&stored, &["\"version\": 2"]);
    for bad in [&["--level", "write"][..], &["--level", "full", "--pass", "POST"], &["--pass", "FETCH /a"]] {
        assert_eq!(rig.abb.try_cli(&[&["allow", "127.0.0.1", "new.example"], bad].concat()).await.code, 2);
    }
    assert_eq!(rig.abb.file("grants.json"), stored);
    rig.abb.cli(&["restart"]).await;
    assert_has(&rig.abb.cli(&["status"]).await, &["Level of 127.0.0.1: read", "Passes on 127.0.0.1: POST /search"]);
    let told = rig.abb.cli(&["allow", "127.0.0.1", "--unpass", "POST /search"]).await;
    assert!(told.contains("read") && !told.contains("Passes"), "{told}");
}
