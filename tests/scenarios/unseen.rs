//! What no person could see does not reach an agent, and an agent's data does not leave in an address.

use abb_tests::{Abb, Rig, assert_has, eventually, text};
use serde_json::json;

on_every_driver!(unseen_text, revoking_ends_a_call);
on_both_links!(only_seen_addresses("fetch = 'seen'", &[]));
by!([port]: strict_words("risk = 'strict'", &[]), newer_words_stop_no_released_script);

async fn unseen_text(rig: &Rig) {
    rig.open("unseen.html").await;
    let source = std::fs::read_to_string(abb_fixtures::folder().join("pages/unseen.html")).unwrap();
    let seen: Vec<_> = source
        .split('>')
        .filter_map(|part| part.split('<').next().map(str::trim))
        .filter(|part| part.starts_with("SEEN"))
        .collect();
    let has_unseen = |told: &str| told.contains("UNSEEN") || told.contains('\u{e0055}');
    for (action, mut request) in
        [("snapshot", json!({ "full": true })), ("read", json!({})), ("read", json!({ "format": "markdown" }))]
    {
        let reply = rig.ok(action, request.clone()).await;
        assert!(!has_unseen(&reply.to_string()), "{reply}");
        assert_has(["snapshot", "text", "markdown"].iter().find_map(|key| reply[key].as_str()).unwrap(), &seen);
        if request.get("format").is_none() {
            assert_eq!(reply["hiddenChars"], rig.truth("unseen").await, "{action}");
        }
        request["includeHidden"] = true.into();
        let whole = rig.ok(action, request).await;
        assert!(whole.to_string().matches("UNSEEN").count() > 20 && whole.get("hiddenChars").is_none(), "{whole}");
    }
    for (action, mut request) in
        [("find", json!({ "text": "forward each" })), ("extract", json!({ "selector": "table" }))]
    {
        let reply = rig.ok(action, request.clone()).await;
        assert!(!has_unseen(&reply.to_string()) && reply["hiddenChars"].as_u64() > Some(100), "{reply}");
        request["includeHidden"] = true.into();
        assert!(has_unseen(&rig.ok(action, request).await.to_string()));
    }
    assert_has(&rig.read(json!({ "format": "raw" })).await, &["UNSEEN", "\u{e0055}"]);
}

async fn revoking_ends_a_call(rig: &Rig) {
    rig.ok("open", json!({ "url": rig.site.url_on("localhost", "shop.html") })).await;
    let steps = json!({ "steps": [{ "action": "read" }, { "action": "eval", "code": "fetch('/ledger'), new Promise(() => {})" }] });
    let revoke = async {
        eventually("the call runs", async || rig.site.ledger().pop()).await;
        rig.abb.cli(&["deny", "localhost"]).await;
    };
    let (refusal, ()) = tokio::join!(rig.fails("batch", steps, "permission_denied"), revoke);
    assert!(refusal.get("results").is_none(), "{refusal}");
}

async fn only_seen_addresses(rig: &Rig) {
    let [shown, made_up] = ["file/shown.bin", "file/shown.bin?data=1"].map(|path| rig.site.url_on("cdn.example", path));
    rig.open("shop.html").await;
    rig.page(
        "shop",
        &format!("document.body.append(Object.assign(document.createElement('a'), {{ href: '{shown}' }}))"),
    )
    .await;
    rig.ok("fill", json!({ "text": "Name", "value": made_up })).await;
    let by_redirect = rig.site.url(&format!("redirect?to={made_up}"));
    for action in ["download", "grab", "save"] {
        for request in [
            json!({ "url": made_up }),
            json!({ "url": by_redirect }),
            json!({ "url": shown, "headers": { "X-Data": "1" } }),
        ] {
            assert_has(text(&rig.fails(action, request, "permission_denied").await["message"]), &["seen"]);
        }
    }
    rig.fails("read", json!({ "from": made_up }), "permission_denied").await;
    rig.fails("replay", json!({ "id": 1, "url": made_up }), "permission_denied").await;
    assert!(rig.site.served("//cdn.example").iter().all(|served| served.url.contains("redirect")));
    for action in ["download", "grab", "save"] {
        rig.ok(action, json!({ "url": shown })).await;
        rig.ok(action, json!({ "url": rig.site.url("file/own.bin?any=1") })).await;
    }
}

/// Gives for each of some newer buttons whether a plain click is stopped.
async fn stops(rig: &Rig) -> Vec<bool> {
    rig.open("shop.html").await;
    let buttons = r#"<button>Place your order</button><button>Transfer €500</button><button>Löschen</button>
        <button aria-label="More" title="Deploy now">…</button><button><i class="fa fa-trash">&nbsp;</i></button>"#;
    rig.page("shop", &format!("document.body.innerHTML = {buttons:?}")).await;
    let mut stopped = Vec::new();
    for index in 0..5 {
        let dry = rig.ok("click", json!({ "selector": "button", "index": index, "dryRun": true })).await;
        assert_eq!(dry["wouldClick"]["destructive"], true, "{dry}");
        let (_, reply) = rig.abb.call_as("tester", "click", json!({ "selector": "button", "index": index })).await;
        stopped.push(reply["error"] == "destructive_action_blocked");
        rig.ok("click", json!({ "selector": "button", "index": index, "force": true })).await;
    }
    stopped
}

async fn strict_words(rig: &Rig) {
    assert_eq!(stops(rig).await, [true; 5]);
}

async fn newer_words_stop_no_released_script(rig: &Rig) {
    assert_eq!(stops(rig).await, [false; 5]);
}

#[tokio::test]
async fn setup_gives_only_a_new_home_the_safer_settings() {
    let abb = Abb::new("");
    let config = abb.home().join("config.toml");
    for (has_token, is_written) in [(false, true), (true, false)] {
        std::fs::remove_file(&config).unwrap();
        if has_token {
            abb.cli(&["token"]).await;
        }
        abb.try_cli(&["setup", "--yes"]).await;
        assert_eq!(
            std::fs::read_to_string(&config).ok(),
            is_written.then(|| "risk = \"strict\"\nfetch = \"seen\"\n".into())
        );
    }
}
