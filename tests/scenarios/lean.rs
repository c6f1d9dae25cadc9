//! What a reply leaves out, and that nothing needed is among it.

use abb_tests::{Rig, assert_has, ref_in, text};
use serde_json::json;

on_every_driver!(a_second_page_costs_less);
on_both_links!(no_cost_is_put_off);

async fn a_second_page_costs_less(rig: &Rig) {
    let opened = rig.ok("open", json!({ "url": rig.site.url("lists.html?kind=numbers"), "snapshot": true })).await;
    let first = text(&opened["snapshot"]);
    assert_has(
        first,
        &["- row: link \"SO-1\" [ref=", "| -1 | combobox [ref=", "16 more rows: extract", "button \"Save\""],
    );
    assert!(!first.contains("option") && !first.contains("SO-9"), "{first}");

    // The menu's refs last through one page after another.
    for page in ["2", "3"] {
        let next = rig.ok("click", json!({ "role": "link", "name": page })).await;
        assert_has(text(&next["changes"]), &["navigation \"Shop\" (as before, with the same refs)"]);
    }
    rig.fails("click", json!({ "ref": ref_in(first, "\"Save\"") }), "stale_ref").await;
    let cards = rig.ok("click", json!({ "ref": ref_in(first, "\"Teas\"") })).await;
    assert!(text(&cards["urlAfter"]).ends_with("kind=cards"), "{cards}");

    let small = rig.ok("snapshot", json!({ "maxTokens": 350 })).await;
    assert_has(text(&small["snapshot"]), &["Tea 1\"", "link \"次へ\"", "(cut: "]);
    let rest = rig.ok("snapshot", json!({ "cursor": small["cursor"] })).await;
    assert_has(text(&rest["snapshot"]), &["Tea 10\""]);

    rig.ok("navigate", json!({ "url": rig.site.url("lists.html?kind=numbers") })).await;
    assert_has(&rig.snapshot().await, &["- cell: -20\n", "- option \"Paid\"", "link \"Teas\""]);
}

async fn no_cost_is_put_off(rig: &Rig) {
    rig.open("lists.html?kind=cards").await;
    rig.ok("click", json!({ "text": "Basket", "snapshot": false })).await;
    let changes = rig.fill("Name", "Ada").await["changes"].take();
    assert!(text(&changes).contains(": Ada") && !text(&changes).contains("Send order"), "{changes}");
    // The page itself has still not been shown.
    assert_has(text(&rig.ok("snapshot", json!({})).await["snapshot"]), &["Send order"]);
}
