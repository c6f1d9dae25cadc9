//! Input, snapshots and tokens.

use abb_tests::{Rig, pdf, ref_in, text, tokens};
use serde_json::{Value, json};

use crate::{goal, measure, measure_beside, megabytes, peak_megabytes};

const CLICKS: usize = 100;
/// What any snapshot must do: style, box and text of each element.
const PLAIN_WALK: &str = "(() => { const rows = []; for (const el of document.querySelectorAll('*')) { const style = getComputedStyle(el);
    if (style.display === 'none' || style.visibility === 'hidden') continue; const box = el.getBoundingClientRect();
    rows.push([el.localName, el.getAttribute('role'), box.width > 0, el.firstChild?.nodeValue]); } return JSON.stringify(rows); })()";

/// A hidden tab at full speed, by raw CDP. Gives its session.
async fn raw_tab(rig: &Rig) -> String {
    let cdp = &rig.browser.cdp;
    cdp.open_behind(&rig.site.url("shop.html?raw")).await;
    let session = cdp.attach("?raw").await;
    abb_tests::eventually("it loads", async || cdp.eval(&session, "added.length").await.as_u64()).await;
    let screencast =
        json!({ "format": "jpeg", "quality": 1, "maxWidth": 16, "maxHeight": 16, "everyNthFrame": 1_000_000 });
    cdp.send_all(
        &session,
        &[
            ("Page.enable", json!({})),
            ("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })),
            ("Page.startScreencast", screencast),
        ],
    )
    .await;
    cdp.eval(&session, "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))").await;
    session
}

/// Locates, clicks, waits for one frame and reads the count of clicks.
async fn raw_click(rig: &Rig, session: &str) -> Value {
    let cdp = &rig.browser.cdp;
    let at = cdp.eval(session, "(({ x, y }) => [x + 9, y + 9])(add.getBoundingClientRect())").await;
    let event = |kind| {
        let button = if kind == "mouseMoved" { "none" } else { "left" };
        ("Input.dispatchMouseEvent", json!({ "type": kind, "x": at[0], "y": at[1], "button": button, "clickCount": 1 }))
    };
    cdp.send_all(session, &["mouseMoved", "mousePressed", "mouseReleased"].map(event)).await;
    cdp.eval(session, "new Promise((done) => requestAnimationFrame(() => done(added.length)))").await
}

pub async fn small_page(rig: &Rig) {
    goal("idle gateway, MB", megabytes(rig), 20.0);
    let (cdp, raw, snapshot) = (&rig.browser.cdp, raw_tab(rig).await, rig.open("shop.html?abb").await);
    let (button, field) = (ref_in(&snapshot, "Add to"), ref_in(&snapshot, "textbox"));
    let call = |action, request: Value| async move || drop(rig.ok(action, request.clone()).await);

    let floor = async || drop(raw_click(rig, &raw).await);
    let ratio = measure_beside("click, with changes", CLICKS, call("click", json!({ "ref": button })), floor).await;
    for tab in ["?abb", "?raw"] {
        assert_eq!(rig.page(tab, "added.length").await, CLICKS + 1);
    }
    goal("click / floor", ratio, if rig.link.has_extension() { 1.5 } else { 1.2 });
    measure("click, without", CLICKS, call("click", json!({ "ref": button, "snapshot": false }))).await;
    measure("fill, with changes", 50, call("fill", json!({ "ref": field, "value": "Ada" }))).await;
    let floor = async || assert_eq!(cdp.eval(&raw, "1 + 1").await, 2);
    measure_beside("eval", 50, call("eval", json!({ "code": "1 + 1" })), floor).await;
    measure("snapshot", 50, call("snapshot", json!({ "full": true }))).await;
    goal("gateway after these, MB", megabytes(rig), 20.0);
    let floor = async || drop(cdp.send(&raw, "Page.captureScreenshot", json!({ "optimizeForSpeed": true })).await);
    measure_beside("screenshot", 40, call("screenshot", json!({})), floor).await;
}

pub async fn large_page(rig: &Rig) {
    rig.open("python/library/stdtypes.html").await;
    let session = rig.browser.cdp.attach("stdtypes").await;
    let whole = async || {
        let request = json!({ "full": true, "maxTokens": 0, "timeoutMs": 120_000 });
        assert_eq!(rig.ok("snapshot", request).await["truncated"], false)
    };
    let walk = async || drop(rig.browser.cdp.eval(&session, PLAIN_WALK).await);
    goal("snapshot / walk", measure_beside("full snapshot, 17,000 elements", 10, whole, walk).await, 2.5);
    let with_unseen = async || {
        let request = json!({ "full": true, "maxTokens": 0, "timeoutMs": 120_000, "includeHidden": true });
        rig.ok("snapshot", request).await;
    };
    goal("without unseen text / with", measure_beside("the same", 20, whole, with_unseen).await, 1.15);
    let once = measure("the same, alone", 10, whole).await;
    goal("tokens of a default snapshot", tokens(&rig.snapshot().await).await.into(), 4000.0);
    let before = megabytes(rig);
    rig.page("stdtypes", "document.body.innerHTML = document.body.innerHTML.repeat(10); document.body.offsetHeight")
        .await;
    goal("ten times the page / the page", measure("full snapshot, ten times that", 5, whole).await / once, 12.0);
    println!("  gateway, MB: {before:.1} after the page, {:.1} at most for ten times that", peak_megabytes(rig));
    rig.ok("close", json!({})).await;
}

pub async fn documents(rig: &Rig) {
    let path = rig.abb.downloads().join("long.pdf");
    std::fs::write(&path, pdf::numbered(100)).unwrap();
    let read = async || assert!(rig.read(json!({ "from": path, "maxChars": 0 })).await.contains("of page 100"));
    goal("a PDF of 100 pages, ms", measure("a PDF of 100 pages", 10, read).await, 2000.0);
    for (page, name) in [("editors", "codemirror"), ("monaco", "monaco")] {
        rig.open(&format!("widget.html?{page}")).await;
        rig.page(page, r"setLongText(Array.from({ length: 5000 }, (_, at) => `line ${at};`).join('\n'))").await;
        let read = async || assert_eq!(rig.read(json!({ "selector": format!("#{name}") })).await.lines().count(), 5000);
        goal("5,000 lines, ms", measure(&format!("5,000 lines in {name}"), 10, read).await, 2000.0);
    }
    rig.open("editor.html?5000").await;
    let read = async || assert_eq!(rig.read(json!({ "text": "Long file" })).await.lines().count(), 5000);
    goal("5,000 lines, ms", measure("5,000 lines by scrolling", 10, read).await, 2000.0);
}

pub async fn form_task(rig: &Rig) {
    let mut transcript = String::new();
    let mut step = async |args: &[&str]| {
        let output = rig.abb.cli(args).await;
        transcript += &format!("abb {}\n{output}", args.join(" "));
        output
    };
    step(&["open", &rig.site.url("widget.html?form")]).await;
    let snapshot = step(&["snapshot"]).await;
    step(&["fill", &ref_in(&snapshot, "textbox"), "Ada"]).await;
    step(&["select", &ref_in(&snapshot, "combobox"), "Norway"]).await;
    step(&["click", &ref_in(&snapshot, "checkbox")]).await;
    assert!(step(&["click", &ref_in(&snapshot, "SUBMIT"), "--force"]).await.contains("Welcome, Ada from Norway"));
    assert_eq!(text(&rig.page("?form", "submitted.terms && submitted.country").await), "Norway");
    goal("tokens of the form task", tokens(&transcript).await.into(), 400.0);
}
