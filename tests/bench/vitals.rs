//! The same page's vitals in a hidden tab and in the one in front.

use abb_tests::{Link, Rig};
use serde_json::json;

use crate::median;

const LOADS: usize = 11;

pub async fn compare() {
    println!("Vitals, by port: median");
    let rig = Rig::start(Link::Port, "", &[]).await;
    rig.open("sluggish.html").await;
    let mut tabs = [
        ("hidden", rig.listed("sluggish").await["id"].take(), vec![]),
        ("in front", rig.listed("user.html").await["id"].take(), vec![]),
    ];
    rig.ok("navigate", json!({ "tabId": tabs[1].1, "url": rig.site.url("sluggish.html") })).await;
    for _ in 0..LOADS {
        for (_, tab, measured) in &mut tabs {
            rig.ok("vitals", json!({ "tabId": tab, "reload": true })).await;
            rig.ok("click", json!({ "tabId": tab, "text": "Sip" })).await;
            measured.push(rig.ok("vitals", json!({ "tabId": tab })).await);
        }
    }
    for (name, _, measured) in tabs {
        let figure = |vital: &str| median(measured.iter().map(|each| each[vital]["value"].as_f64().unwrap()).collect());
        println!(
            "  {name:<10}{}",
            ["lcp", "cls", "inp", "fcp", "ttfb"].map(|vital| format!("{vital} {}", figure(vital))).join(", ")
        );
    }
}
