//! The requests that a service worker makes for the agent's tab, and for the person's.

use abb_tests::{Rig, assert_has, eventually, text};
use serde_json::{Value, json};

on_both_links!(only_the_tabs_own_are_recorded);

/// Their queries, once there are this many.
async fn by_worker(rig: &Rig, count: usize) -> Vec<String> {
    let query = |row: &Value| Some(text(&row["url"]).split_once('?')?.1.to_owned());
    eventually("the worker's requests are recorded", async || {
        let listed = rig.ok("network", json!({ "filter": "/api/" })).await;
        let rows = listed["requests"].as_array().unwrap().iter().filter(|row| row["byServiceWorker"] == true);
        Some(rows.filter_map(query).collect::<Vec<_>>()).filter(|queries| queries.len() >= count)
    })
    .await
}

async fn only_the_tabs_own_are_recorded(rig: &Rig) {
    let each_way = |who: &str| {
        format!("Promise.all(['passed', 'moved', 'stale', 'rebuilt'].map((way) => text(`/api/json?${{way}}={who}`)))")
    };
    // The person's own tab is of another site, so the worker serves no other.
    rig.ok("open", json!({ "url": rig.site.url_on("localhost", "served/index.html?own") })).await;
    rig.page("?own", "controlled").await;
    rig.page("?own", &each_way("alone")).await;
    let mut queries = by_worker(rig, 4).await;
    queries.sort();
    assert_eq!(queries, ["behind=alone", "passed=alone", "stale=alone", "unlinked=alone"]);
    let behind = &rig.ok("network", json!({ "filter": "behind" })).await["requests"][0];
    let detail = rig.ok("network", json!({ "op": "detail", "id": behind["id"] })).await;
    assert_eq!(json!([detail["method"], detail["request"]["body"]]), json!(["POST", "for alone"]));
    assert_has(&detail["response"].to_string(), &["the page's own request has it"]);

    rig.browser.cdp.open_behind(&rig.site.url_on("localhost", "served/index.html?persons")).await;
    rig.until("?persons", "controlled").await;
    for is_restarted in [false, true] {
        rig.ok("network", json!({ "op": "clear" })).await;
        if is_restarted {
            // A request that reached it while it was being ended would be lost with it.
            let (cdp, worker) = (&rig.browser.cdp, rig.site.url_on("localhost", "served/service.js"));
            let (session, target) = (cdp.attach(&worker).await, cdp.target(&worker).await);
            cdp.send(&session, "Inspector.enable", json!({})).await;
            cdp.event_after(
                "",
                "Target.closeTarget",
                json!({ "targetId": target["targetId"] }),
                "Inspector.targetCrashed",
            )
            .await;
            cdp.send("", "Target.detachFromTarget", json!({ "sessionId": session })).await;
        }
        rig.page("?persons", &format!("void (window.done = {})", each_way("person"))).await;
        rig.page("?own", &each_way("agent")).await;
        assert!(!rig.page("?persons", "done").await.to_string().contains("failed"));
        let mut queries = by_worker(rig, 3).await;
        queries.sort();
        assert_eq!(queries, ["behind=agent", "passed=agent", "stale=agent"]);
        assert!(!rig.ok("har", json!({})).await.to_string().contains("person"));
    }
}
