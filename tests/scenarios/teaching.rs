//! The person shows a job once, with a real pointer and keyboard, and a playbook repeats it.

use std::process::Stdio;

use abb_tests::{Rig, assert_has, eventually};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

on_both_links!(
    a_form_and_its_rows("", abb_tests::Rig::FOR_HANDS),
    across_pages_without_a_secret("", abb_tests::Rig::FOR_HANDS)
);

/// The person's own tab, in front.
async fn visit(rig: &Rig, path: &str) {
    rig.browser.cdp.send("", "Target.createTarget", json!({ "url": rig.site.url(path) })).await;
    rig.until(path, "document.readyState === 'complete' && document.hasFocus()").await;
}

async fn await_banner(rig: &Rig, part: &str, is_shown: bool) {
    rig.until(part, &format!("Boolean(document.querySelector('abb-banner')?.matches(':popover-open')) === {is_shown}"))
        .await;
}

fn playbook(rig: &Rig, name: &str) -> Value {
    rig.abb.file(&format!("playbooks/{name}.json")).parse().unwrap()
}

/// By the popup where there is one, and else by the terminal.
async fn a_form_and_its_rows(rig: &Rig) {
    visit(rig, "shop.html?mine").await;
    let mut terminal = None;
    if rig.link.has_extension() {
        let popup = rig.popup().await;
        popup.press("Name of the playbook").await;
        popup.write("order\n").await;
        rig.await_badge("REC").await;
        popup.keys(&["Escape"]).await;
    } else {
        let mut teach = rig.abb.command(&["teach", "order"]);
        terminal =
            teach.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().ok();
    }
    await_banner(rig, "?mine", true).await;
    rig.fails("click", json!({ "match": "?mine", "text": "Add to basket" }), "tab_busy").await;
    let hand = rig.hand("?mine");
    hand.press("Name").await;
    hand.write("Adx").await;
    hand.keys(&["BackSpace", "a", "Tab", "s"]).await;
    hand.press("Gift wrap").await;
    hand.press("Send order").await;
    hand.sees("Thank you, Ada").await;
    if let Some(mut terminal) = terminal {
        terminal.stdin.as_mut().unwrap().write_all(b"\n").await.unwrap();
        let told = String::from_utf8(terminal.wait_with_output().await.unwrap().stdout).unwrap();
        assert_has(&told, &["Saved order, with 4 steps", "the columns name, tea"]);
    } else {
        let popup = rig.popup().await;
        popup.press("Finish and save").await;
        popup.sees("abb run order").await;
        popup.keys(&["Escape"]).await;
    }
    await_banner(rig, "?mine", false).await;
    let saved = playbook(rig, "order");
    assert_eq!(saved["params"], json!({ "name": { "example": "Ada" }, "tea": { "default": "Sencha" } }));
    assert_eq!(json!([saved["steps"][4]["role"], saved["steps"][4]["name"]]), json!(["button", "Send order"]));
    hand.leave().await;

    rig.ok("run", json!({ "playbook": "order" })).await;
    rig.ok("run", json!({ "playbook": "order", "each": [{ "Name": "Bo", "Tea": "Oolong" }, { "Name": "Cy" }] })).await;
    rig.fails("run", json!({ "playbook": "order", "each": [{ "Tea": "Assam" }] }), "invalid_request").await;
    let orders =
        ["name=Ada&tea=s&gift=on", "name=Ada&tea=s&gift=on", "name=Bo&tea=Oolong&gift=on", "name=Cy&tea=s&gift=on"];
    assert_eq!(rig.site.ledger().len(), orders.len());
    rig.site.ledger().iter().zip(orders).for_each(|(got, order)| assert_has(got, &[order]));
}

async fn across_pages_without_a_secret(rig: &Rig) {
    rig.browser.cdp.open_behind(&rig.site.url_on("denied.localhost", "till.html")).await;
    let tab = eventually("the tab", async || rig.listed("denied").await["id"].as_u64()).await;
    assert_eq!(rig.abb.try_cli(&["teach", "x", "--tab", &tab.to_string()]).await.code, 4);
    visit(rig, "lesson.html?access_token=first-secret").await;
    let mut teach = rig.abb.command(&["teach", "lesson"]);
    let terminal = teach.stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    await_banner(rig, "lesson.html", true).await;
    let hand = rig.hand("lesson.html");
    hand.press("Password").await;
    hand.write("second-secret").await;
    hand.press("Show").await;
    hand.press("Password").await;
    hand.keys(&["End", "exclam", "Return"]).await;
    rig.until("lesson.html", "location.hash === '#in' && Boolean(document.querySelector('abb-banner'))").await;
    hand.press("Tea").await;
    hand.write("oo").await;
    hand.sees("Oolong").await;
    hand.keys(&["Return"]).await;
    hand.press("Note").await;
    hand.write("one").await;
    hand.keys(&["shift+Return", "t", "w", "o", "Return"]).await;
    hand.press("Delete").await;
    eventually("the page asks", async || {
        (rig.abb.call_as("tester", "read", json!({ "match": "lesson.html" })).await.1["error"] == "dialog_open")
            .then_some(())
    })
    .await;
    hand.answer_dialog().await;
    hand.sees("Deleted").await;
    rig.abb.cli(&["teach", "--save"]).await;
    let told = String::from_utf8(terminal.wait_with_output().await.unwrap().stdout).unwrap();
    assert_has(&told, &["--params access_token=… --params password=…"]);
    let everything =
        [rig.abb.file("playbooks/lesson.json"), rig.abb.file("audit.jsonl"), rig.abb.file("gateway.log"), told]
            .concat();
    assert!(!everything.contains("-secret"), "{everything}");
    hand.leave().await;

    let shown = rig.site.ledger();
    assert_eq!(playbook(rig, "lesson")["params"]["tea"], json!({ "example": "Oolong" }), "{}", playbook(rig, "lesson"));
    rig.fails("run", json!({ "playbook": "lesson" }), "invalid_request").await;
    rig.ok("run", json!({ "playbook": "lesson", "params": { "access_token": "x", "password": "second-secret!" } }))
        .await;
    assert_eq!(rig.site.ledger()[3..], shown, "{}", playbook(rig, "lesson"));
}
