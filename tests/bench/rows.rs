//! What a script adds to an action, and how `extract` grows with its rows.

use std::time::Instant;

use abb_tests::Rig;
use serde_json::json;

use crate::{goal, measure, peak_megabytes};

const STEPS: usize = 200;

/// A batch runs the same steps with no engine between them.
pub async fn script(rig: &Rig) {
    rig.open("shop.html").await;
    let steps = json!({ "steps": vec![json!({ "action": "url" }); STEPS] });
    let code = json!({ "code": format!("for (let n = 0; n < {STEPS}; n++) await abb.url()") });
    let batch = measure("a batch of 200 actions", 9, async || drop(rig.ok("batch", steps.clone()).await)).await;
    let script = measure("a script of the same", 9, async || drop(rig.ok("script", code.clone()).await)).await;
    measure("an empty script", 21, async || drop(rig.ok("script", json!({ "code": "1" })).await)).await;
    goal("ms that a script adds to an action", (script - batch) / STEPS as f64, 1.0);
    goal("MB after that", crate::megabytes(rig), 20.0);
}

pub async fn extract(rig: &Rig) {
    let out = rig.abb.downloads().join("rows.csv");
    for (name, page) in [("pages of 1,000", "numbers&size=1000"), ("one table", "plain")] {
        let mut seconds = Vec::new();
        for rows in [10_000, 100_000] {
            let url = rig.site.url(&format!("lists.html?kind={page}&rows={rows}&bare"));
            rig.ok("navigate", json!({ "url": url, "waitMs": 120_000, "timeoutMs": 150_000 })).await;
            let (began, request) = (
                Instant::now(),
                json!({ "all": true, "limit": 1_000_000, "out": out, "waitMs": 0, "timeoutMs": 600_000 }),
            );
            let reply = rig.ok("extract", request).await;
            assert_eq!((&reply["count"], &reply["complete"]), (&json!(rows), &json!(true)), "{reply}");
            seconds.push(began.elapsed().as_secs_f64());
            println!(
                "  {rows} rows in {name}: {:.1} s, {:.1} MB at the peak",
                began.elapsed().as_secs_f64(),
                peak_megabytes(rig)
            );
        }
        goal("ten times the rows", seconds[1] / seconds[0], 12.0);
    }
}
