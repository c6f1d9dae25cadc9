//! Playbooks over rows, their ends, and the routines that ship.

use std::collections::BTreeSet;
use std::time::Duration;

use abb_tests::{Rig, assert_has, eventually, text};
use serde_json::{Value, json};

on_both_links!(a_recording_over_rows, killed_and_resumed, a_chat_and_its_sources, a_feed_and_an_inbox);

/// What reached the server.
fn sent(rig: &Rig) -> Vec<String> {
    rig.site.ledger().iter().map(|line| line["POST ".len()..].rsplit_once(" http").unwrap().0.to_owned()).collect()
}

fn file(rig: &Rig, name: &str, content: &str) -> String {
    let path = rig.abb.downloads().join(name);
    std::fs::write(&path, content).unwrap();
    path.display().to_string()
}

async fn record(rig: &Rig) {
    rig.ok("record", json!({ "op": "start" })).await;
    rig.ok("open", json!({ "url": rig.site.url("entry.html#/new") })).await;
    rig.fill("Name", "Ada").await;
    rig.select("Tea", "Sencha").await;
    rig.click("Save").await;
    rig.ok("record", json!({ "op": "stop", "name": "guest", "params": { "name": "Ada", "tea": "Sencha" } })).await;
    rig.ok("close", json!({})).await;
}

fn outcomes(reply: &Value) -> Vec<&str> {
    let outcome = |row| match Value::as_object(row).unwrap() {
        row if row.contains_key("earlier") => "earlier",
        row => row.get("error").map_or("ok", text),
    };
    reply["rows"].as_array().unwrap().iter().map(outcome).collect()
}

async fn a_recording_over_rows(rig: &Rig) {
    record(rig).await;
    let run = |more: Value| {
        let mut request = more;
        request["playbook"] = "guest".into();
        request
    };
    let forgotten = rig.fails("run", run(json!({ "params": { "name": "Bo" } })), "invalid_request").await;
    assert_has(text(&forgotten["message"]), &["`tea` is missing"]);
    for name in ["Nobody", "Twice"] {
        rig.fails("run", run(json!({ "params": { "name": name, "tea": "Oolong" } })), "unexpected_end").await;
    }
    let other_port = rig
        .ok(
            "script",
            json!({ "code": "(await abb.eval({ code: 'fetch(`/other-port`).then((r) => r.text())' })).value" }),
        )
        .await;
    let elsewhere = format!("http://127.0.0.1:{}/shop.html", text(&other_port["value"]));
    assert_eq!(rig.ok("navigate", json!({ "url": elsewhere })).await["playbooks"], Value::Null);
    assert_eq!(rig.ok("navigate", json!({ "url": rig.site.url("shop.html") })).await["playbooks"][0]["name"], "guest");
    rig.ok("close", json!({ "mine": true })).await;

    let lacking = file(rig, "lacking.csv", "name,tea\nBo,Oolong\nCy,\n");
    assert_has(
        text(&rig.fails("run", run(json!({ "each": lacking })), "invalid_request").await["message"]),
        &["Line 3"],
    );
    assert_eq!(sent(rig), ["Ada|Sencha"]);

    let rows = "\u{feff}NAME;Tea;Seat\r\nBo;Oolong;1\r\n;;\r\nCy;Coffee;2\r\nTwice;Oolong;3\r\n\"Di; Jr\";Sencha;4\r\nBo;Oolong;5\r\n";
    let each = file(rig, "guests.csv", rows);
    let (_, stopped) = rig.abb.call_as("tester", "run", run(json!({ "each": each }))).await;
    assert_eq!(json!([stopped["ok"], stopped["row"], stopped["remaining"]]), json!([false, 2, 3]), "{stopped}");
    rig.ok("close", json!({ "mine": true })).await;

    let (each, out) =
        (file(rig, "guests.csv", &rows.replace("Coffee", "Sencha")), rig.abb.downloads().join("done.jsonl"));
    let resume = run(json!({ "each": each, "resume": true, "continueOnError": true, "out": out }));
    let resumed = rig.fails("run", resume.clone(), "unexpected_end").await;
    assert_eq!(outcomes(&resumed), ["earlier", "ok", "unexpected_end", "ok", "ok"]);
    assert_eq!(resumed["ignoredColumns"], json!(["Seat"]));
    assert_has(&std::fs::read_to_string(&out).unwrap(), &["Di; Jr was added."]);
    assert_eq!(rig.ok("close", json!({ "mine": true })).await["closed"].as_array().unwrap().len(), 1);
    let again = rig.fails("run", resume, "outcome_unknown").await;
    assert_eq!(outcomes(&again), ["earlier", "earlier", "outcome_unknown", "earlier", "earlier"]);
    assert_eq!(sent(rig), ["Ada|Sencha", "Bo|Oolong", "Cy|Sencha", "Di; Jr|Sencha", "Bo|Oolong"]);
}

/// Once with rows, and once with a script that loops over them by itself.
async fn killed_and_resumed(rig: &Rig) {
    const KILLS: usize = 4;
    record(rig).await;
    let names = |letter: char| Vec::from_iter((1..=12).map(|nth| format!("{letter}{nth}")));
    let rows = Value::from_iter(names('r').into_iter().map(|name| json!({ "name": name, "tea": "Oolong" })));
    let script = format!(
        "/* {{ \"params\": {{ \"names\": {{}} }} }} */ const rows = [];
        for (const name of params.names) await abb.once(name, async () => {{
          await abb.navigate({{ url: '{}' }});
          await abb.fill({{ text: 'Name', value: name }});
          await abb.click({{ text: 'Save', force: true }});
        }}).then(() => rows.push({{}}), (error) => rows.push({{ error: error.code }}));
        return {{ rows }};",
        rig.site.url("entry.html")
    );
    let by_rows = json!({ "playbook": "guest", "each": rows, "resume": true });
    let by_script = json!({ "playbook": file(rig, "guests.js", &script), "params": { "names": names('s') } });
    let mut random = fastrand::Rng::with_seed(15);
    for (letter, request) in [('r', by_rows), ('s', by_script)] {
        for _ in 0..KILLS {
            let before = sent(rig).len();
            let call =
                rig.abb.request(reqwest::Method::POST, "run").header("X-ABB-Agent", "tester").json(&request).send();
            let kill = async {
                eventually("a row is sent", async || (sent(rig).len() > before).then_some(())).await;
                tokio::time::sleep(Duration::from_millis(random.u64(..150))).await;
                rig.abb.kill().await;
            };
            let _ = tokio::join!(call, kill);
            rig.abb.cli(&["health"]).await;
            rig.await_browsers(1).await;
            if sent(rig).iter().filter(|row| row.starts_with(letter)).count() > 6 {
                break;
            }
        }
        let (_, last) = rig.abb.call_as("tester", "run", request).await;
        let outcomes = outcomes(last.pointer("/data/value").or(last.get("data")).unwrap_or(&last));
        let arrived: Vec<_> = sent(rig).iter().map(|row| row.split('|').next().unwrap().to_owned()).collect();
        assert_eq!(BTreeSet::from_iter(&arrived).len(), arrived.len(), "a row was sent twice: {arrived:?}");
        let unknown = outcomes.iter().filter(|outcome| **outcome == "outcome_unknown").count();
        assert!(outcomes.len() == 12 && unknown <= KILLS, "{last}");
        for (name, outcome) in names(letter).iter().zip(outcomes) {
            assert!(arrived.contains(name) || outcome == "outcome_unknown", "{name} is lost: {last}");
        }
    }
}

async fn shipped(rig: &Rig, name: &str, params: Value) -> Value {
    rig.ok("run", json!({ "playbook": name, "params": params })).await["value"].take()
}

async fn a_chat_and_its_sources(rig: &Rig) {
    let params = json!({ "url": rig.site.url("widget.html?deep-chat"), "question": "How long?", "answer": ".ai-message", "stableMs": "1200" });
    let value = shipped(rig, "ask-chat", params).await;
    assert_has(text(&value["answer"]), &["Brew it for **two** minutes."]);
    assert_eq!(value["sources"], json!([{ "text": "The tea book", "href": rig.site.url("article.html") }]));
    assert_eq!(sent(rig), ["How long?"]);

    let wall = json!({ "url": rig.site.url("lists.html?kind=wall&sivu=2"), "question": "Hello", "answer": "p" });
    let asking = rig.fails("run", json!({ "playbook": "ask-chat", "params": wall }), "script_error");
    let decline = async {
        let id = async || rig.abb.status().await["waiting"][0]["id"].as_str().map(str::to_owned);
        rig.abb.cli(&["decline", &eventually("the handoff", id).await]).await;
    };
    assert_has(text(&tokio::join!(asking, decline).0["message"]), &["shows a login"]);
    assert_eq!(rig.page("kind=wall", "document.querySelector('input').value").await, "");
}

async fn a_feed_and_an_inbox(rig: &Rig) {
    let feed = json!({ "url": rig.site.url("lists.html?kind=feed&size=12"), "max": 14, "delayMs": 0, "maxChars": 50 });
    let value = shipped(rig, "collect-feed", feed).await;
    assert_eq!((&value["hits"][13]["title"], &value["stoppedBy"]), (&json!("Tea 14"), &json!("limit")));
    assert!(!text(&value["hits"][13]["details"]).is_empty() && rig.site.served("article.html?tea=14").len() == 1);

    let mut inbox = json!({
        "url": rig.site.url("inbox.html"), "reply": "Hello {name}", "key": "name", "only": "taster", "max": 2, "delayMs": 0,
        "opened": "h2", "send": "button", "sent": "[role=log] p",
    });
    let dry = shipped(rig, "answer-inbox", inbox.clone()).await;
    assert_eq!((&dry["wouldSend"][1], sent(rig).len()), (&json!({ "to": "Cy", "text": "Hello Cy" }), 0));
    inbox["dryRun"] = "false".into();
    assert_eq!(shipped(rig, "answer-inbox", inbox.clone()).await["left"], 1);
    assert_eq!(shipped(rig, "answer-inbox", inbox).await["answeredBefore"], json!(["Ada", "Cy"]));
    assert_eq!(sent(rig), ["Ada|Hello Ada", "Cy|Hello Cy", "Di|Hello Di"]);
}
