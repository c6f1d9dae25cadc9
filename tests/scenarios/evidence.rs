//! `verified` comes from the thing that was acted on, once the page has had its say.

use abb_tests::{Rig, text};
use serde_json::json;

on_every_driver!(lists_that_refuse, masks);
by!([port, relay, firefox]: drags);

async fn lists_that_refuse(rig: &Rig) {
    rig.open("selects.html").await;
    let choices =
        [("Cycle", "Weekly", "Daily"), ("Plan", "Gold", "Basic"), ("Zone", "South", "North"), ("Zone", "East", "East")];
    for (label, value, kept) in choices {
        let reply = rig.select(label, value).await;
        assert_eq!(json!([reply["selected"], reply["verified"]]), json!([[kept], value == kept]), "{label}");
        assert_eq!(rig.truth("selects").await[label.to_lowercase()], kept);
    }
    rig.open("hands.html").await;
    for (label, value, is_taken) in [("Fruit", "Kiwi", false), ("Nut", "Cashew", true), ("Late", "Drop", false)] {
        assert_eq!(rig.select(label, value).await["verified"], is_taken, "{label}");
    }
    let truth = rig.truth("hands").await;
    assert_eq!(json!([truth["fruit"], truth["nut"]]), json!([null, "Cashew"]));
}

async fn masks(rig: &Rig) {
    rig.open("mask.html").await;
    let entries = [
        ("Phone", "555", false),
        ("Phone", "2025550100", true),
        ("Phone", "5551234567", true),
        ("Sort code", "445566", true),
        ("Amount", "12", false),
        ("Amount", "12.34", true),
    ];
    for (label, value, is_kept) in entries {
        let reply = rig.fill(label, value).await;
        assert_eq!(reply["verified"], is_kept, "{label} {value}: {reply}");
    }
    assert_eq!(rig.truth("mask").await, json!({ "phone": "5551234567", "sort": "44-55-66", "amount": "12.34" }));

    rig.open("widget.html?masks").await;
    for (name, value) in
        ["Masked", "IMask", "Inputmask"].into_iter().flat_map(|name| [(name, "2025550100"), (name, "5551234567")])
    {
        let reply = rig.fill(name, value).await;
        assert_eq!(reply["verified"], true, "{name}: {reply}");
        assert_eq!(rig.page("masks", &format!("models.{name}()")).await, value, "{name}");
    }
    let reply = rig.fill("Due", "2031-03-09").await;
    assert_eq!(json!([reply["value"], reply["verified"]]), json!(["09.03.2031", true]));
    assert_eq!(rig.page("masks", "models.Due()").await, "2031-03-09");
}

async fn drags(rig: &Rig) {
    let drag = async |from: &str, to: &str| rig.ok("drag", json!({ "fromText": from, "toText": to })).await;
    rig.open("board.html").await;
    for (card, to, list, position) in
        [("Wash", "Dry", "Todo", 2), ("Fold", "Done", "Done", 1), ("Dry", "Done", "Done", 2)]
    {
        let reply = drag(card, to).await;
        assert_eq!(
            json!([reply["verified"], reply["landed"]]),
            json!([true, { "in": list, "position": position }]),
            "{card}"
        );
    }
    // That column is full, and passes a card on to the next.
    let reply = drag("Wash", "Doing").await;
    assert_eq!(json!([reply["verified"], reply["landed"]["in"]]), json!([false, "Done"]));
    assert_eq!(rig.truth("board").await, json!({ "Todo": [], "Doing": ["Iron"], "Done": ["Fold", "Dry", "Wash"] }));

    rig.open("hands.html?clock").await;
    assert_eq!(drag("Stone", "Hole").await["verified"], false);
    assert_eq!(rig.fill("Volume", "37").await["verified"], true);
    assert_eq!(rig.truth("hands").await["volume"], 37);

    rig.open("graph.html").await;
    let wire = json!({ "fromSelector": "#out", "toSelector": "#inp", "path": [{ "x": 200, "y": 180 }] });
    rig.page("graph", "addEventListener('mousemove', ({ y }) => (window.lowest = Math.max(window.lowest ?? 0, y)))")
        .await;
    assert_eq!(rig.ok("drag", wire).await["verified"], true);
    assert_eq!(rig.page("graph", "[truth().wires, lowest]").await, json!([1, 180]));

    if rig.link.is_cdp() {
        rig.open("widget.html?masks").await;
        for (card, to, list) in [("Wash", "Dry", "Todo"), ("Fold", "Done", "Done"), ("Dry", "Doing", "Doing")] {
            let reply = drag(card, to).await;
            assert!(reply["verified"] == true && text(&reply["landed"]["in"]) == list, "{reply}");
        }
        assert_eq!(rig.page("masks", "models.board()").await, json!(["Wash", "Iron,Dry", "Fold"]));
    }
}
