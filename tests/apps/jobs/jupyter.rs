//! JupyterLab: Lumino, CodeMirror 6 and xterm.js.

use abb_tests::{assert_has, text};
use serde_json::json;

use crate::app::App;

pub async fn jobs(app: &App<'_>) {
    let open = async |name: &str| app.act("click", json!({ "text": name, "clickCount": 2 })).await;
    app.go("lab", "long.py").await;

    app.job("a notebook cell and its traceback", async {
        open("work.ipynb").await;
        app.wait("Idle").await;
        app.surely("fill", json!({ "role": "textbox", "value": "def half(n):\n    return n / 0\nhalf(4)" })).await;
        app.key("Shift+Enter").await;
        app.wait("division by zero").await;
        assert_has(
            &app.read(json!({ "role": "feed" })).await,
            &["----> 2     return n / 0", "ZeroDivisionError: division by zero"],
        );
        app.key("Control+s").await;
        app.await_file("files/work.ipynb", "\"ename\": \"ZeroDivisionError\"").await;
    })
    .await;

    app.job("line 250 of a long file", async {
        open("long.py").await;
        app.wait("value_1 ").await;
        let whole = std::fs::read_to_string(app.path("files/long.py")).unwrap();
        assert_eq!(app.read(json!({ "role": "textbox" })).await, whole);
    })
    .await;

    app.job("a change to that line", async {
        let before = std::fs::read_to_string(app.path("files/long.py")).unwrap();
        app.surely("type", json!({ "role": "textbox", "replace": "_250 = 62500", "value": "_250 = 0" })).await;
        app.key("Control+s").await;
        app.await_file("files/long.py", &before.replace("_250 = 62500", "_250 = 0")).await;
    })
    .await;

    app.job("a file's new name", async {
        app.act("click", json!({ "text": "draft.txt", "button": "right" })).await;
        app.click("Rename").await;
        app.surely("type", json!({ "at": "caret", "value": "final", "submit": true })).await;
        app.await_file("files/final.txt", "To be renamed").await;
    })
    .await;

    app.job("a file dragged into a folder", async {
        app.surely("drag", json!({ "fromText": "old.txt", "toText": "archive" })).await;
        app.await_file("files/archive/old.txt", "To be moved").await;
    })
    .await;

    app.job("a terminal command", async {
        app.press("New Launcher").await;
        app.press("Terminal").await;
        app.act("wait", json!({ "selector": ".xterm-rows", "text": "@" })).await;
        app.surely(
            "type",
            json!({ "text": "Terminal input", "value": "echo $((6 * 7))x | tee ~/made.txt", "submit": true }),
        )
        .await;
        app.wait("42x").await;
        assert_has(text(&app.act("snapshot", json!({ "full": true })).await["snapshot"]), &["\\n42x"]);
        app.await_file("made.txt", "42x").await;
    })
    .await;
}
