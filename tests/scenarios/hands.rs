//! Input as a person's hands give it: the press before the text, the key after it, and leaving the field.

use abb_tests::{Link, Rig, assert_has, ref_in, text};
use serde_json::{Value, json};

on_every_driver!(fields_and_lists, editing_inside_a_text, hard_to_hit, tab_past_the_last_stop);

async fn fields_and_lists(rig: &Rig) {
    rig.open("change.html").await;
    for (label, value) in [("Town", "c"), ("Alias", "a")] {
        rig.fill(label, value).await;
    }
    assert_eq!(rig.truth("change").await["town"], "c");
    rig.ok("type", json!({ "text": "Motto", "value": "b" })).await;
    rig.click("Next").await;
    assert_eq!(rig.truth("change").await, json!({ "alias": "a", "motto": "b", "town": "c", "next": 1 }));

    rig.open("suggest.html").await;
    assert_has(text(&rig.fill("Port", "Br").await["changes"]), &["option \"Bremen\" [ref="]);
    assert_eq!(rig.select("Port", "Bergen").await["verified"], true);
    let offered = rig.fill("River", "Da").await;
    rig.ok("click", json!({ "ref": ref_in(text(&offered["changes"]), "listitem \"Danube\"") })).await;
    assert_eq!(rig.truth("suggest").await["river"], "Danube");
    assert_eq!(rig.select("River", "Dart").await["verified"], true);
    assert_eq!(rig.truth("suggest").await, json!({ "port": "Bergen", "river": "Dart", "query": "" }));
    let refused =
        rig.fails("select", json!({ "text": "Port", "value": "Ber", "waitMs": 900 }), "no_element_matched").await;
    assert_eq!(refused["options"], json!(["Bergen Nord", "Bergen"]));

    rig.open("hands.html").await;
    assert_eq!(rig.fill("Digit 1", "123456").await["verified"], true);
    rig.abb.cli(&["select", "#labels", "bug", "idea", "--agent", "tester"]).await;
    let truth = rig.truth("hands").await;
    assert_eq!(json!([truth["code"], truth["labels"]]), json!(["123456", ["bug", "idea"]]));
    assert_eq!(rig.page("hands", "menu.hidden").await, true);
}

async fn editing_inside_a_text(rig: &Rig) {
    let replace = |label: &str, old: &str, new: &str| json!({ "text": label, "replace": old, "value": new });
    rig.open("editor.html").await;
    rig.fails("type", replace("Config", "d = 4", "x"), "no_text_matched").await;
    rig.fails("type", replace("Config", " = ", "x"), "ambiguous_text").await;
    assert_eq!(rig.truth("editor").await["config"], "a = 1\nb = 2\nc = 3");
    assert_eq!(rig.ok("type", replace("Config", "1\r\nb = 2", "1\nb = 50")).await["verified"], true);
    rig.ok("key", json!({ "key": "Shift+ArrowLeft", "repeat": 2 })).await;
    assert_has(&rig.snapshot().await, &["[selected text: \"50\"]"]);
    assert_eq!(rig.ok("type", json!({ "at": "caret", "value": "7" })).await["verified"], true);
    assert_eq!(rig.truth("editor").await["config"], "a = 1\nb = 7\nc = 3");

    rig.open("hands.html").await;
    assert_eq!(rig.ok("type", replace("Letter", "hello", "good day")).await["verified"], true);
    assert_eq!(rig.truth("hands").await["letter"], "<p>Dear <b>Ada</b>, good day.</p><p>Yours, Ada</p>");
}

/// The browser would give the keyboard to its own toolbar, and so take it from the person's tab.
async fn tab_past_the_last_stop(rig: &Rig) {
    rig.open("stops.html").await;
    let focus_after = async |from: &str, key: &str| {
        rig.ok("key", json!({ "text": from, "key": key })).await;
        rig.truth("stops").await
    };
    assert_eq!(focus_after("First", "Tab").await, "Open");
    // Chromium goes round by itself, by way of the body.
    let is_round =
        |focus: Value, end: &str| focus == end || (focus == "" && matches!(rig.link, Link::Port | Link::Relay));
    assert!(is_round(focus_after("First", "Shift+Tab").await, "Last"));
    assert!(is_round(focus_after("Last", "Tab").await, "First"));
    rig.click("Open").await;
    assert!(is_round(focus_after("Two", "Tab").await, "One"));
    // Firefox stops at the dialog too.
    rig.ok("key", json!({ "key": "Shift+Tab", "repeat": 4 })).await;
    assert_eq!(rig.page("stops", "document.querySelectorAll('span').length").await, 0);
}

async fn hard_to_hit(rig: &Rig) {
    rig.open("frozen.html").await;
    for words in ["Tucked under", "Far cell"] {
        rig.click(words).await;
    }
    assert_eq!(rig.truth("frozen").await, json!(["under", "cell"]));

    rig.open("modal.html").await;
    rig.click("Options").await;
    let snapshot = rig.snapshot().await;
    assert!(snapshot.starts_with("- dialog"), "{snapshot}");
    assert_has(snapshot.split_once("[behind the modal]").unwrap().1, &["textbox \"Behind\""]);
    for words in ["Pick", "More", "Deep"] {
        rig.click(words).await;
    }
    assert_eq!(rig.truth("modal").await["hits"], json!(["modal", "popover"]));

    assert_has(&rig.open("shapes.html").await, &["link \"Lake\"", "[hint: ring]"]);
    for words in ["Lake", "Coast", "Turned", "Large"] {
        // Firefox itself misplaces the pointer in a frame that is turned.
        let synthetic = words == "Turned" && rig.link == Link::Firefox;
        rig.ok("click", json!({ "text": words, "synthetic": synthetic })).await;
    }
    for selector in ["#ring", "#rule"] {
        rig.ok("click", json!({ "selector": selector })).await;
    }
    assert_eq!(
        rig.truth("shapes").await,
        json!({ "hits": ["lake", "coast", "turned", "ring", "rule"], "size": "Large" })
    );
    // The page has replaced `Event`, and its window still stays in the background.
    assert_eq!(rig.click("Window").await["openedTabs"][0]["title"], "Tea shop");
    assert_eq!(rig.ok("hover", json!({ "x": 38, "y": 60 })).await["target"]["tag"], "area");

    let names = "parentNode,matches,firstChild,nextSibling,localName,getAttribute,children,querySelectorAll,id,style";
    assert_has(&rig.open(&format!("clobber.html?names={names}")).await, &["form", "\"Field style\"", "\"Preview\""]);
    rig.ok("fill", json!({ "text": "Caption", "value": "Tea", "submit": true })).await;
    assert_has(&rig.read(json!({ "format": "raw" })).await, &["name=\"style\""]);
    assert_eq!(rig.truth("clobber").await, json!({ "sent": 1, "caption": "Tea" }));
}
