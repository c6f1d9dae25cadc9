//! Snapshots, reading, pictures and waiting.

use abb_tests::{Rig, assert_has, ref_in, text};
use serde_json::json;

on_every_driver!(increments, reading, large_pages);
on_both_links!(agrees_with_chrome, scrolling_and_page_tools("", &["--enable-features=WebMCP"]));

async fn increments(rig: &Rig) {
    let snapshot = rig.open("shop.html").await;
    assert_eq!(rig.ok("snapshot", json!({})).await["snapshot"], "(no changes)");
    rig.page("shop", "add.outerHTML = '<button>Fresh</button>'").await;
    let changed = rig.ok("snapshot", json!({})).await;
    assert_eq!(changed["incremental"], true);
    assert_has(text(&changed["snapshot"]), &["button \"Fresh\"", &format!("gone: {}", ref_in(&snapshot, "Add to"))]);
    assert_eq!(ref_in(&rig.snapshot().await, "textbox"), ref_in(&snapshot, "textbox"));
    let scoped = rig.ok("snapshot", json!({ "selector": "nav", "boxes": true })).await;
    assert!(
        text(&scoped["snapshot"]).contains("[box=32,32,") && !text(&scoped["snapshot"]).contains("Fresh"),
        "{scoped}"
    );
    let sent = rig
        .ok("fill", json!({ "text": "Name", "value": "Ada", "submit": true, "force": true, "snapshot": false }))
        .await;
    assert!(sent.get("changes").is_none());
    assert_eq!(rig.page("shop", "document.querySelector('p').textContent").await, "Thank you, Ada");
    assert_has(text(&rig.click("About tea").await["changes"]), &["heading \"About tea\"", "listitem: Green"]);
    assert!(!text(&rig.ok("snapshot", json!({ "interactive": true })).await["snapshot"]).contains("heading"));
}

async fn reading(rig: &Rig) {
    rig.open("article.html").await;
    let read = async |request| rig.ok("read", request).await;
    let whole = read(json!({})).await;
    assert!(
        text(&whole["text"]).starts_with("About tea\n\nTea is brewed from leaves 🍵.\n\nGreen\nBlack\nKind\tMinutes"),
        "{whole}"
    );
    assert!(!["Unseen", "Small print", "Shop"].iter().any(|words| text(&whole["text"]).contains(words)));
    let first = read(json!({ "maxChars": 38 })).await;
    let rest = read(json!({ "offset": first["nextOffset"] })).await;
    assert_eq!(format!("{}{}", text(&first["text"]), text(&rest["text"])), text(&whole["text"]));
    assert_has(
        text(&read(json!({ "format": "markdown" })).await["markdown"]),
        &["# About tea", "**brewed**", "/leaves)", "| Kind"],
    );
    assert_eq!(
        read(json!({ "format": "html", "selector": "ul" })).await["html"],
        "<ul><li>Green</li><li>Black</li></ul>"
    );
    assert_eq!(read(json!({ "format": "chat" })).await["text"], "Q: How hot?\n\nA: Eighty degrees.");
    assert_eq!(read(json!({ "selector": "#none", "waitMs": 0 })).await["selectorMatched"], false);
    let links = rig.ok("links", json!({ "selector": "nav" })).await;
    assert_eq!(
        (&links["links"][0]["href"], &links["links"][1]["visible"]),
        (&json!(rig.site.url("shop.html")), &json!(false))
    );
    rig.fails("links", json!({ "selector": "#none" }), "selector_not_found").await;

    rig.fails("wait", json!({ "text": "Unseen words", "timeoutMs": 300 }), "wait_timeout").await;
    rig.fails("wait", json!({}), "missing_condition").await;
    rig.page("article", "setTimeout(() => (location = 'shop.html'), 200)").await;
    rig.ok("wait", json!({ "url": "shop", "text": "Gift wrap", "js": "added.length === 0", "idleMs": 100 })).await;
    rig.ok("wait", json!({ "text": "Eighty", "state": "disappear" })).await;
    // A page that goes into the history's cache never answers what it was asked.
    let leaves = "new Promise(() => (location = 'shop.html?again'))";
    let left = rig.fails("eval", json!({ "code": leaves }), "page_changed").await;
    assert_eq!(left["delivered"], true);
    rig.ok("wait", json!({ "url": "again", "text": "Gift wrap" })).await;
    rig.page("shop", "document.body.innerHTML = '<input type=password>'").await;
    assert_eq!(read(json!({})).await["blocker"]["type"], "login");
    rig.page("shop", "document.body.innerHTML = '<div class=g-recaptcha>x</div>'").await;
    assert_eq!(rig.ok("inspect", json!({})).await["blocker"]["type"], "captcha");
}

async fn large_pages(rig: &Rig) {
    rig.open("large.html").await;
    rig.click("Deepest").await;
    assert_eq!(rig.page("large", "pressed").await, true);
    assert_has(text(&rig.ok("read", json!({ "format": "markdown" })).await["markdown"]), &["Deepest"]);
    rig.ok("navigate", json!({ "url": rig.site.url("large.html?table") })).await;
    let first = rig.ok("snapshot", json!({ "full": true })).await;
    assert!(first["truncated"] == true && text(&first["snapshot"]).len() < 16_000, "{first:.300}");
    let second = rig.ok("snapshot", json!({ "cursor": first["cursor"] })).await;
    assert!(!text(&second["snapshot"]).contains("Row 0\n") && text(&second["snapshot"]).contains("Row 150\n"));
    assert_has(
        text(&rig.ok("find", json!({ "text": "Row 9999" })).await["snapshot"]),
        &["Row 9999", "button \"Open\""],
    );

    if !rig.can("screenshot").await {
        return;
    }
    rig.open("obstacles.html").await;
    rig.page(
        "obstacles",
        "far.style = 'display:block;margin-top:20000px;width:60px;height:30px;border:0;background:#0f0'",
    )
    .await;
    let tall = rig.picture(json!({ "full": true })).await;
    assert!(tall.enumerate_pixels().any(|(_, y, pixel)| y > 20_000 && pixel.0 == [0, 255, 0]));
    let element = rig.picture(json!({ "selector": "#tiny" })).await;
    assert!(element.dimensions() == (8, 8) && element.pixels().all(|pixel| pixel.0 == [0, 0, 255]));
    assert!(rig.picture(json!({ "annotate": true })).await.pixels().any(|pixel| pixel.0 == [220, 20, 90]));
    assert!(
        text(&rig.ok("screenshot", json!({ "format": "jpeg" })).await["dataUrl"])
            .starts_with("data:image/jpeg;base64,/9j/")
    );
    rig.fails("screenshot", json!({ "selector": "#none", "waitMs": 0 }), "element_not_found").await;
}

/// Each page is held to the mark by itself, so that the thousands of links of one cannot hide another's faults.
async fn agrees_with_chrome(rig: &Rig) {
    const ROLES: &str =
        "button link textbox searchbox combobox checkbox radio switch slider spinbutton listbox option tab treeitem";
    for page in
        ["fields.html", "shop.html", "widget.html?controls", "widget.html?form", "python/library/functions.html"]
    {
        rig.open(page).await;
        let ours = rig.ok("snapshot", json!({ "maxTokens": 0, "full": true })).await;
        let mut lines: Vec<_> = text(&ours["snapshot"])
            .lines()
            .map(|line| line.replace(" [filled]", "").replace(" [readonly]", ""))
            .collect();
        let session = rig.browser.cdp.attach(page).await;
        let tree = rig.browser.cdp.send(&session, "Accessibility.getFullAXTree", json!({})).await;
        let (mut count, mut missing) = (0, Vec::new());
        for node in tree["nodes"].as_array().unwrap().iter().filter(|node| node["ignored"] == false) {
            let role = text(&node["role"]["value"]);
            let name =
                node["name"]["value"].as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
            // The parts of the browser's own date picker are not in the page.
            let is_picker_part = page == "fields.html"
                && (role == "spinbutton" && name != "Amount" || name.starts_with("Show date picker"));
            if !ROLES.split(' ').any(|each| each == role) || is_picker_part {
                continue;
            }
            let mut line = if name.is_empty() { format!("- {role}") } else { format!("- {role} {}", json!(name)) };
            for state in ["checked", "pressed", "disabled", "expanded", "selected"] {
                let value = node["properties"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(|each| each["name"] == state)
                    .map(|each| each["value"]["value"].to_string());
                match value.as_deref().map(|value| value.trim_matches('"')) {
                    Some("true") => line += &format!(" [{state}]"),
                    Some("mixed") => line += &format!(" [{state}=mixed]"),
                    _ => {}
                }
            }
            count += 1;
            match lines.iter().position(|ours| {
                ours.trim_start().strip_prefix(&line).is_some_and(|rest| rest.is_empty() || rest.starts_with(" [ref"))
            }) {
                Some(at) => drop(lines.remove(at)),
                None => missing.push(line),
            }
        }
        assert!(
            count > 4 && missing.len() * 50 <= count,
            "{page}: of {count}, these differ: {missing:#?}\n{:.3000}",
            lines.join("\n")
        );
    }
}

async fn scrolling_and_page_tools(rig: &Rig) {
    rig.open("endless.html").await;
    let scrolled = rig.ok("scroll", json!({ "dir": "bottom" })).await;
    assert!(scrolled["moved"] == true && scrolled["grew"] == true && scrolled["atBottom"] == false, "{scrolled}");
    let found = rig.ok("scroll", json!({ "untilText": "Post 170." })).await;
    assert_eq!(rig.ok("read", json!({ "ref": found["ref"] })).await["text"], "Post 170.");
    let end = rig.ok("scroll", json!({ "untilText": "Post 999.", "waitMs": 300 })).await;
    assert!(end["found"] == false && end["atBottom"] == true);
    assert_eq!(rig.ok("webmcp", json!({})).await["tools"][0]["name"], "count");
    assert_eq!(
        rig.ok("webmcp", json!({ "op": "call", "name": "count", "args": { "plus": 1 } })).await["result"],
        json!({ "posts": 201 })
    );
}
