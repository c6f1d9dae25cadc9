//! Node-RED: jQuery UI, a drawing in SVG, and Monaco.

use abb_tests::{assert_has, text};
use serde_json::{Value, json};

use crate::app::App;

pub async fn jobs(app: &App<'_>) {
    let node = async |kind: &str| -> Value {
        app.api("flows").await.as_array().unwrap().iter().find(|node| node["type"] == kind).unwrap().clone()
    };
    let deploy = async || assert_has(&app.click("Deploy").await["messages"].to_string(), &["Successfully deployed"]);
    let edit = async |words: &str| {
        let [shape] = app.refs([words]).await;
        app.act("click", json!({ "ref": shape, "clickCount": 2, "waitMs": 10_000 })).await
    };
    app.go("", "Convert").await;

    app.job("a wired flow", async {
        app.surely("drag", json!({ "fromText": "debug", "toX": 750, "toY": 300 })).await;
        let ports =
            app.refs(["Start right port", "Convert left port", "Convert right port", "debug 1 left port"]).await;
        for ends in ports.chunks(2) {
            app.surely("drag", json!({ "fromRef": ends[0], "toRef": ends[1] })).await;
        }
        deploy().await;
        assert_eq!(node("inject").await["wires"], json!([["code"]]));
        assert_eq!(node("function").await["wires"], json!([[node("debug").await["id"]]]));
    })
    .await;

    app.job("a long function, read and changed", async {
        let (editor, before) =
            (json!({ "role": "textbox", "name": "Editor content", "waitMs": 20_000 }), node("function").await);
        edit("Convert node").await;
        assert_eq!(app.read(editor.clone()).await, before["func"]);
        let mut change = editor;
        (change["replace"], change["value"]) = ("'before'".into(), "'after'".into());
        app.surely("type", change).await;
        app.press("Done").await;
        deploy().await;
        assert_eq!(node("function").await["func"], text(&before["func"]).replace("'before'", "'after'"));
    })
    .await;

    app.job("a node's settings", async {
        edit("debug 1 node").await;
        app.fill(&[("Name", "Result"), ("system console", "true")]).await;
        app.press("Done").await;
        deploy().await;
        let debug = node("debug").await;
        assert_eq!(json!([debug["name"], debug["console"]]), json!(["Result", true]));
    })
    .await;

    app.job("a run of the flow, and its output", async {
        let [tab, button] = app.refs(["hint: bug", "Start left node"]).await;
        app.act("click", json!({ "ref": tab })).await;
        let reply = app.act("click", json!({ "ref": button, "waitMs": 10_000 })).await;
        assert_has(&reply["messages"].to_string(), &["Successfully injected"]);
        app.wait("\"after\"").await;
        app.await_file("server.log", "[debug:Result] after").await;
    })
    .await;
}
