//! `home/` is a home folder as the release wrote it, after a person had used each thing that it stores.

use abb_tests::{Abb, assert_has};
use serde_json::{Value, json};

#[tokio::test]
async fn it_opens_whole() {
    let (abb, released) = (Abb::new(""), concat!(env!("CARGO_MANIFEST_DIR"), "/released/home"));
    assert_eq!(Abb::finish(&mut abb.shell(&format!("cp -R '{released}/.' \"$ABB_HOME\""))).await.code, 0);
    let as_released = |name: &str| std::fs::read_to_string(format!("{released}/{name}")).unwrap();
    let stored = |text: String| serde_json::from_str::<Value>(&text).unwrap();

    abb.cli(&["health"]).await;
    let status = abb.status().await;
    let grants = json!({ "allow": ["127.0.0.1", "*.example.com"], "deny": ["bank.example.com"], "files": true, "cookies": true });
    assert_eq!((&status["grants"], &status["stopped"]), (&grants, &stored(as_released("switch.json"))["stopped"]));
    assert_eq!(abb.call_as("ada", "tabs", json!({})).await.1["error"], "agent_stopped");
    assert_has(&abb.cli(&["playbooks"]).await, &["playbook for 127.0.0.1: run order (name?)"]);
    assert_has(&abb.cli(&["log"]).await, &["ada", "fill", "person", "pause"]);

    // Each of these stores a file again.
    for command in [&["resume"][..], &["allow", "new.example.org"], &["--agent", "other", "tabs"], &["stop"]] {
        abb.try_cli(command).await;
    }
    for name in ["config.toml", "token", "person.key", "pairing.key", "browsers.json", "playbooks/order.json"] {
        assert_eq!(abb.file(name), as_released(name), "{name}");
    }
    assert!(abb.file("audit.jsonl").starts_with(&as_released("audit.jsonl")));
    assert_eq!(stored(abb.file("grants.json"))["allow"], json!(["127.0.0.1", "*.example.com", "new.example.org"]));
    let (mut before, after) = (stored(as_released("tabs.json")), stored(abb.file("tabs.json")));
    // The release did not write this field.
    before["tabs"].as_object_mut().unwrap().values_mut().for_each(|tab| tab["temporary"] = false.into());
    assert_eq!((&before["tabs"], &before["current"]), (&after["tabs"], &after["current"]));
    assert!(after["lastId"].as_u64() >= before["lastId"].as_u64());
}
