//! The dashboard, by the display's own pointer and keyboard.

use std::io::Write;

use abb_tests::{Abb, Hand, McpClient, Rig, Socket, assert_has, eventually, text};
use rustix::process::Signal;
use serde_json::{Value, json};

on_both_links!(
    live_work("detach_after_ms = 1000", abb_tests::Rig::FOR_HANDS),
    one_press_has_one_effect("risk = 'ask'", abb_tests::Rig::FOR_HANDS),
    the_last_word_holds("", abb_tests::Rig::FOR_HANDS),
    history("risk = 'ask'", abb_tests::Rig::FOR_HANDS),
    sites_and_clients("", abb_tests::Rig::FOR_HANDS),
);

/// The colour in the middle of the first picture that fits.
async fn await_colour(rig: &Rig, selector: &str, channel: usize) {
    let look = format!(
        "(() => {{ const [image, canvas] = [document.querySelector('{selector}'), new OffscreenCanvas(9, 9).getContext('2d')];
           canvas.drawImage(image, 0, 0, 9, 9);
           return image.naturalWidth > 900 && [...canvas.getImageData(4, 6, 1, 1).data.slice(0, 3)].every((each, at) => each > 200 === (at === {channel})); }})()"
    );
    rig.until("/ui", &look).await;
}

async fn live_work(rig: &Rig) {
    let hand = rig.dashboard().await;
    let (mut claude, other) =
        (McpClient::connect(&rig.abb, "claude-code").await, McpClient::connect(&rig.abb, "<b>x").await);
    let twin = McpClient::connect(&rig.abb, "claude-code").await;
    for name in ["claude-code-2", "<b>x"] {
        hand.sees(name).await;
    }
    drop((other, twin));
    hand.sees_no("claude-code-2").await;

    claude.call("open", json!({ "url": rig.site.url("shop.html?access_token=hunter2hunter2") })).await;
    claude
        .call("eval", json!({ "code": "document.title = '<img src=x>'; document.body.style.background = '#f00'" }))
        .await;
    hand.sees("<img src=x>").await;
    await_colour(rig, ".picture img", 0).await;
    let told =
        [hand.text().await, rig.abb.cli(&["status"]).await, rig.abb.status().await["agents"][0]["tabs"].to_string()]
            .concat();
    assert_has(&told, &["access_token=REDACTED", "Agent: claude-code, which has tab"]);
    assert!(!told.contains("hunter2") && !told.contains("mcp-"), "{told}");

    // The person's pictures do not get into the agent's.
    rig.page("shop", "document.body.style.height = '2000px'").await;
    let mut shots = Vec::new();
    for _ in 0..6 {
        shots.push(rig.picture(json!({ "match": "shop", "full": true })).await);
    }
    assert!(shots[1..].iter().all(|shot| *shot == shots[1]));

    let watch = async {
        rig.until("/ui", "/Waiting for the page · [5-9] s/.test(document.body.innerText)").await;
        if rig.link.has_extension() {
            assert_eq!(rig.extension("chrome.action.getBadgeText({})").await, "ON");
        }
        rig.page("shop", "document.body.style.background = '#00f'").await;
        await_colour(rig, ".picture img", 2).await;
        assert_has(&rig.abb.cli(&["doctor"]).await, &["claude-code, which has tab", "is running wait"]);
        hand.press("Take back claude-code").await;
    };
    let (ended, ()) = tokio::join!(claude.call("wait", json!({ "text": "never", "timeoutMs": 60_000 })), watch);
    assert_has(&ended, &["The person has taken your tabs back"]);
    hand.sees("Could not wait for the page").await;
    assert_has(&claude.call("url", json!({})).await, &["missing_target"]);
    rig.await_detached("shop").await;

    // Nor does a dashboard that nobody looks at keep the debugger.
    rig.open("till.html").await;
    rig.until("/ui", "document.querySelector('.picture img').naturalWidth > 0").await;
    rig.browser.cdp.inflict("user.html", "Page.bringToFront", json!({})).await;
    rig.await_detached("till").await;
    hand.leave().await;
}

async fn is_stopped(rig: &Rig) -> bool {
    rig.abb.status().await["stopped"].is_object()
}

/// The person's own lines of the audit log, with this action.
async fn count_of(rig: &Rig, action: &str) -> usize {
    rig.abb.cli(&["log", "--agent", "person", "-n", "500"]).await.matches(&format!(" {action} ")).count()
}

/// A later press is answered only after those before it.
async fn finish(hand: &Hand<'_>) {
    hand.press("Sites").await;
    hand.sees("Local files").await;
    hand.press("Live").await;
}

async fn one_press_has_one_effect(rig: &Rig) {
    let hand = rig.dashboard().await;
    for (nth, ms_apart) in [(1, 60), (2, 300)] {
        hand.press_twice("Stop all", ms_apart).await;
        hand.sees("Every agent is stopped, from the dashboard").await;
        rig.fails("tabs", json!({}), "agent_stopped").await;
        hand.press_twice("Let the agents", ms_apart).await;
        hand.sees("Stop all").await;
        finish(&hand).await;
        assert_eq!((count_of(rig, "pause").await, count_of(rig, "resume").await), (nth, nth));
    }
    hand.tab_to("Stop all").await;
    hand.keys(&["Return", "Return"]).await;
    hand.sees("Every agent is stopped").await;
    finish(&hand).await;
    assert!(is_stopped(rig).await);
    rig.abb.cli(&["resume"]).await;

    let order = async |agent: &str, after: Option<&str>| {
        rig.abb.call_as(agent, "open", json!({ "url": rig.site.url("shop.html") })).await;
        if let Some(earlier) = after {
            rig.question(earlier).await;
        }
        rig.abb.call_as(agent, "click", json!({ "text": "Send order", "timeoutMs": 60_000 })).await.1
    };
    let person = async {
        hand.sees("Waiting for you (3)").await;
        hand.press_twice("Approve (ada", 200).await;
        hand.sees("Waiting for you (2)").await;
        // It is answered elsewhere just as the person presses.
        hand.point("Approve (bob").await;
        tokio::join!(rig.answer("bob", &["decline"]), async {
            hand.sees_no("bob wants").await;
            hand.click(1, 0).await;
        });
        hand.press("Decline (cy").await;
    };
    let (ada, bob, cy, ()) =
        tokio::join!(order("ada", None), order("bob", Some("ada")), order("cy", Some("bob")), person);
    assert_eq!(json!([ada["ok"], bob["approval"], cy["approval"]]), json!([true, "declined", "declined"]));
    assert_eq!(rig.site.ledger().len(), 1);
    hand.leave().await;
}

async fn the_last_word_holds(rig: &Rig) {
    rig.abb.keep_port();
    let hand = rig.dashboard().await;
    rig.abb.cli(&["stop"]).await;
    hand.sees("If you press Stop now").await;
    hand.press("Stop all").await;
    hand.sees("You pressed Stop").await;
    rig.abb.cli(&["restart"]).await;
    hand.sees("Every agent is stopped, from the dashboard").await;
    rig.fails("tabs", json!({}), "agent_stopped").await;

    rig.abb.cli(&["stop"]).await;
    assert_has(&rig.abb.try_cli(&["status"]).await.text, &["not running. Every agent is stopped"]);
    hand.sees("The agents were stopped, and stay so").await;
    hand.press("Let the agents").await;
    rig.abb.cli(&["restart"]).await;
    hand.sees("No agent is working").await;
    assert!(!is_stopped(rig).await);

    // The page's Resume arrives after the terminal's Stop, and was pressed before it.
    rig.abb.cli(&["pause"]).await;
    hand.sees("from the terminal").await;
    rig.abb.signal(Signal::STOP);
    hand.sees("The gateway does not answer").await;
    hand.press("Let the agents").await;
    hand.sees("You let the agents go on").await;
    assert_has(&rig.abb.cli(&["pause"]).await, &["does not answer"]);
    let resumes = rig.abb.file("audit.jsonl").matches("\"resume\"").count();
    rig.abb.signal(Signal::CONT);
    eventually("the press arrives", async || (count_of(rig, "resume").await > resumes).then_some(())).await;
    hand.sees("Every agent is stopped").await;
    assert!(is_stopped(rig).await);

    for key in [&rig.abb.file("token"), &rig.abb.file("person.key"), "a.b"] {
        for route in ["ui/do/enter", "ui/do/resume"] {
            assert_eq!(Abb::send(rig.abb.bare(reqwest::Method::POST, route).header("X-ABB-Person", key)).await.0, 403);
        }
        let mut watcher = Socket::connect(&rig.abb.url("ui/watch").replacen("http", "ws", 1)).await;
        watcher.write(key).await;
        assert_eq!([watcher.read().await, watcher.read().await], [Some(json!(false)), None]);
    }
    hand.leave().await;
}

async fn history(rig: &Rig) {
    rig.abb.cli(&["stop"]).await;
    let old = r#"{"v":1,"time":"2020-02-03T12:00:00.000Z","agent":"elder","via":"cli","action":"read","ok":true,"site":"old.test","ms":3}"#;
    let mut log = std::fs::OpenOptions::new().append(true).open(rig.abb.home().join("audit.jsonl")).unwrap();
    log.write_all(&[old.as_bytes(), b"\n{\"level\":\"info\"}\n{\"v\":1,\"time\":\"20\xff"].concat()).unwrap();
    rig.abb.cli(&["restart"]).await;
    rig.await_browsers(1).await;
    let hand = rig.dashboard().await;
    rig.open("till.html").await;
    assert!(!rig.abb.home().join("pictures").exists());
    hand.press("History").await;
    hand.press("Keep a picture").await;
    rig.until("/ui", "document.querySelector('[type=checkbox]').checked").await;

    let mut codex = McpClient::connect(&rig.abb, "codex").await;
    codex.call("open", json!({ "url": rig.site.url_on("localhost", "shop.html") })).await;
    codex.call("eval", json!({ "code": "document.body.style.background = '#0f0'; await fetch('/missing'); await fetch('/api/json'); 1" })).await;
    tokio::join!(codex.call("click", json!({ "text": "Send order" })), rig.answer("Send order", &["decline"]));
    codex.call("close", json!({})).await;
    drop(codex);
    let mut raw = Socket::connect(&rig.abb.devtools("agent=raw")).await;
    for _ in 0..30 {
        raw.ok("Browser.getVersion", json!({})).await;
    }

    hand.sees("could not be read, and were skipped: 2.").await;
    hand.press("raw").await;
    hand.sees("Sent 30 raw commands").await;
    hand.press("codex").await;
    hand.sees("You declined codex's press of “Send order” on localhost, in the terminal").await;
    hand.sees("Could not click an element on localhost: the press was not approved").await;
    rig.page("/ui", "[...document.querySelectorAll('.shot')].at(-1).scrollIntoView({ block: 'center' })").await;
    await_colour(rig, ".step.bad .shot img", 1).await;
    hand.press("Requests of tab").await;
    rig.until(
        "/ui",
        "document.querySelector('tbody tr').innerText.includes('404') && document.body.innerText.includes('/api/json')",
    )
    .await;
    hand.press("Export HAR").await;
    let saved = || {
        std::fs::read_dir(rig.abb.downloads())
            .unwrap()
            .flatten()
            .find(|file| file.file_name().to_string_lossy().ends_with(".har"))
    };
    let har =
        eventually("the export", async || serde_json::from_slice::<Value>(&std::fs::read(saved()?.path()).ok()?).ok())
            .await;
    assert_has(&har["log"]["entries"].to_string(), &["/api/json", "Sencha"]);
    hand.press("History").await;
    hand.press("Erase the pictures").await;
    hand.press("Yes, erase").await;
    hand.sees_no("Pictures kept").await;
    assert_eq!(std::fs::read_dir(rig.abb.home().join("pictures")).unwrap().count(), 0);

    let runs = async |names: Value| {
        rig.until(
            "/ui",
            &format!(
                "String([...document.querySelectorAll('.summary b')].map((each) => each.innerText).filter((name) => name !== 'You')) === String({names})"
            ),
        )
        .await;
    };
    for (list, option, name) in
        [("Agent", "tester", "tester"), ("Site", "localhost", "codex"), ("Outcome", "Only what f", "codex")]
    {
        hand.choose(list, option).await;
        runs(json!([name])).await;
        hand.keys(&["Home"]).await;
        hand.sees("Sent 30 raw commands").await;
    }
    hand.choose("Day", "").await;
    hand.keys(&["End"]).await;
    runs(json!(["elder"])).await;

    let logged = async |args: &[&str]| {
        let mut command = rig.abb.command(&[&["log", "--json"], args].concat());
        let told: Value = Abb::finish(command.env("ABB_AGENT", "nobody")).await.text.parse().unwrap();
        assert_eq!(told["data"]["skipped"], 2, "{told}");
        Value::from_iter(told["data"]["entries"].as_array().unwrap().iter().map(|entry| text(&entry["action"])))
    };
    assert_eq!(
        logged(&["--agent", "CODEX", "--since", "1h"]).await,
        json!(["open", "eval", "answer", "click", "close"])
    );
    assert_eq!(logged(&["--failed", "--site", "http://localhost/x"]).await, json!(["click"]));
    assert_eq!(logged(&["--site", "test", "--since", "2020-02-01"]).await, json!(["read"]));
    assert_eq!(logged(&["--site", "test", "--since", "2020-02-05 08:00"]).await, json!([]));
    assert_eq!(rig.abb.try_cli(&["log", "--since", "lately"]).await.code, 2);
    hand.leave().await;
}

async fn may_open(rig: &Rig, host: &str) -> bool {
    rig.abb.call_as("tester", "open", json!({ "url": rig.site.url_on(host, "till.html") })).await.1["ok"] == true
}

async fn sites_and_clients(rig: &Rig) {
    let (hand, has_extension) = (rig.dashboard().await, rig.link.has_extension());
    assert!(!may_open(rig, "a.localhost").await && !may_open(rig, "b.localhost").await);
    hand.sees("tester asked for b.localhost").await;
    if has_extension {
        hand.sees("Allow it in the extension's popup").await;
        hand.press_twice("Dismiss a.localhost", 150).await;
    } else {
        hand.press_twice("Allow a.localhost", 150).await;
    }
    hand.sees("Waiting for you (1)").await;
    hand.press("Dismiss b.localhost").await;
    hand.sees_no("Waiting for you").await;
    assert_eq!([may_open(rig, "a.localhost").await, may_open(rig, "b.localhost").await], [!has_extension, false]);
    assert_eq!(rig.abb.status().await["badge"]["waiting"], 0);

    hand.press("Sites").await;
    let enter = async |typed: &str, press: &str| {
        rig.until("/ui", "document.querySelector('[name=pattern]').select(), true").await;
        hand.write(typed).await;
        hand.press(press).await;
    };
    enter("<b> b", "Allow").await;
    hand.sees("That is no site.").await;
    enter("https://c.localhost/login?token=hunter2", "Allow").await;
    hand.sees(if has_extension { "c.localhost is not allowed in" } else { "c.localhost" }).await;
    assert_eq!(may_open(rig, "c.localhost").await, !has_extension);
    assert_eq!(rig.abb.cli(&["allow", "c.localhost"]).await.contains("This has no effect yet"), has_extension);
    assert!(!rig.abb.file("audit.jsonl").contains("hunter2"));
    hand.press(if has_extension { "Remove c.localhost" } else { "Revoke c.localhost" }).await;
    eventually("the rule goes", async || (!rig.abb.cli(&["status"]).await.contains("c.localhost,")).then_some(()))
        .await;

    hand.choose("Level of localhost", "Read").await;
    eventually("the level", async || rig.abb.cli(&["doctor"]).await.contains("Level of localhost: read").then_some(()))
        .await;
    hand.keys(&["End"]).await;
    hand.sees("Are you sure?").await;
    hand.keys(&["Escape"]).await;
    rig.until("/ui", "document.activeElement.value === 'read'").await;

    rig.abb.cli(&["allow", "kept.test"]).await;
    enter("*", "Deny").await;
    hand.sees("That also ended these grants:").await;
    hand.sees("No site yet").await;
    assert_has(&hand.text().await, &["kept.test"]);
    assert_has(&rig.abb.try_cli(&["doctor"]).await.text, &["No site is granted", "Denied: *"]);
    hand.press("Remove All sites").await;
    if has_extension {
        hand.press("Yes, allow it").await;
    }
    hand.sees_no("Denied").await;
    assert_eq!(may_open(rig, "127.0.0.1").await, has_extension);
    assert_has(&rig.abb.try_cli(&["deny", "--remove", "*"]).await.text, &["There is no rule to deny *"]);

    let settings = rig.abb.user().join(".cursor/mcp.json");
    std::fs::create_dir(settings.parent().unwrap()).unwrap();
    std::fs::write(&settings, r#"{"mcpServers":{"agent-browser-bridge":{"command":"/gone/abb"}}}"#).unwrap();
    assert_has(&rig.abb.cli(&["setup", "--list", "--client", "cursor"]).await, &["broken"]);
    hand.press("AI clients").await;
    hand.sees("It starts /gone/abb, which is not there.").await;
    for (press, has_abb) in
        [("Repair abb in cursor", true), ("Remove abb in cursor", false), ("Add abb in cursor", true)]
    {
        hand.press(press).await;
        rig.until("/ui", &format!("document.body.innerText.includes('Has abb') === {has_abb}")).await;
        assert_eq!(std::fs::read_to_string(&settings).unwrap().contains(Abb::program().to_str().unwrap()), has_abb);
    }
    hand.leave().await;
}
