//! Input is sent once, the guard sees every press, and the person's clipboard stays theirs.

use abb_tests::Rig;
use serde_json::json;

on_every_driver!(terminals);

async fn terminals(rig: &Rig) {
    let command = |value: &str| json!({ "selector": "textarea", "value": value, "submit": true });
    for page in ["terminal.html?lag=0", "terminal.html?lag=200"] {
        rig.open(page).await;
        rig.page(page, "keys = []; addEventListener('keydown', ({ key }) => keys.push(key))").await;
        for action in ["type", "fill"] {
            assert_eq!(rig.ok(action, command("ls -l")).await["verified"], true, "{action} in {page}");
        }
        assert_eq!(rig.page(page, "[truth().ran, keys]").await, json!([["ls -l", "ls -l"], ["Enter", "Enter"]]));
    }

    // One that ignores a paste gets the text the other way. One that shows nothing still got it.
    let deaf = "addEventListener('paste', (event) => event.stopPropagation(), true)";
    rig.page("lag=200", &format!("{deaf}; out.hidden = true; out.after('Password:')")).await;
    assert_eq!(rig.ok("type", command("secret")).await["verified"], false);
    assert_eq!(rig.page("lag=200", "truth().ran").await, json!(["ls -l", "ls -l", "secret"]));

    rig.open("widget.html?xterm").await;
    rig.ok("type", command("echo one")).await;
    rig.ok("fill", command("echo two")).await;
    rig.ok("type", json!({ "selector": ".xterm", "value": "pwd", "method": "keys" })).await;
    assert_eq!(rig.page("xterm", "sent").await, "echo one\recho two\rpwd");
}
