//! `timeline`, `vitals`, and errors that point at their source.

use std::process::Stdio;

use abb_tests::{Rig, assert_has, eventually, node, text};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

on_both_links!(
    vitals_agree_with_web_vitals,
    a_trace_has_only_the_tab,
    a_vite_application_is_mended,
    maps_that_do_not_help
);
by!([port, relay, firefox]: timeline);

fn events(timeline: &Value) -> Vec<String> {
    let events = timeline["events"].as_array().unwrap().iter();
    events.map(|event| format!("{} {}", text(&event["kind"]), text(&event["text"]))).collect()
}

async fn timeline(rig: &Rig) {
    rig.open("shop.html?token=sesame-1234").await;
    let buttons =
        "document.body.innerHTML += `<button onclick='fetch(\"/absent\").then(() => nothing.here)'>Break</button>
        <button onclick='confirm(\"Sure?\")'>Ask</button> <a href='/file/notes.bin' download>Notes</a>`";
    rig.page("shop.html", buttons).await;
    rig.fill("Name", "Ada Lovelace").await;
    rig.click("Break").await;
    rig.click("Ask").await;
    rig.ok("dialog", json!({ "accept": true })).await;
    rig.click("Notes").await;
    rig.fails("click", json!({ "text": "Nowhere", "waitMs": 0 }), "no_element_matched").await;
    let denied = rig.site.url_on("denied.localhost", "private.html?hidden");
    rig.ok("navigate", json!({ "url": rig.site.url(&format!("redirect?to={denied}")) })).await;

    let all = rig.ok("timeline", json!({})).await;
    let mut told = events(&all);
    told.retain(|event| !event.contains("favicon"));
    let expected = [
        "action open",
        "navigation http://127.0.0.1",
        "action fill \"Name\"",
        "action click \"Break\"",
        "request failed (404): GET http://127.0.0.1",
        "error Uncaught",
        "action click \"Ask\"",
        "dialog confirm \"Sure?\"",
        "action dialog",
        "action click \"Notes\"",
        "download notes",
        "action click \"Nowhere\" failed: no_element_matched",
        "action navigate",
        "navigation to a site that is not granted: denied.localhost",
    ];
    assert!(
        told.len() == expected.len() && told.iter().zip(expected).all(|(told, start)| told.starts_with(start)),
        "{told:#?}"
    );
    assert!(["sesame", "Lovelace", "private"].iter().all(|secret| !all.to_string().contains(secret)), "{all}");
    let first = rig.ok("timeline", json!({ "sinceId": 0, "limit": 3 })).await;
    let rest = rig.ok("timeline", json!({ "sinceId": first["lastId"] })).await;
    assert_eq!([events(&first), events(&rest)].concat(), events(&all));
    assert_eq!(events(&rig.ok("timeline", json!({ "limit": 1 })).await), told[told.len() - 1..]);
    rig.abb.cli(&["deny", "127.0.0.1"]).await;
    assert!(!rig.ok("timeline", json!({})).await.to_string().contains("Sure?"));
}

async fn vitals_agree_with_web_vitals(rig: &Rig) {
    rig.open("sluggish.html").await;
    assert!(rig.ok("vitals", json!({ "reload": true })).await["inp"].is_null());
    for button in ["Sip", "Brew"] {
        rig.click(button).await;
        let vitals = rig.ok("vitals", json!({})).await;
        let agrees = async || {
            let reference = rig.page("sluggish.html", "reference").await;
            let differs = |name: &str| Some((vitals[name]["value"].as_f64()? - reference[name].as_f64()?).abs());
            let limits = [("lcp", 0.5), ("cls", 0.0001), ("inp", 0.5), ("fcp", 0.5), ("ttfb", 0.5)];
            limits.iter().all(|(name, limit)| differs(name).is_some_and(|by| by <= *limit)).then_some(())
        };
        // The package reports once the page is idle.
        eventually(&format!("web-vitals has {vitals}"), agrees).await;
        assert_has(text(&vitals["inp"]["element"]), &[button]);
    }
    let told = rig.abb.cli(&["vitals", "--agent", "tester"]).await;
    let line = |start: &str| told.lines().find(|line| line.starts_with(start)).unwrap();
    assert_has(line("lcp"), &["img#hero \"A star\"", "turtle-star.png", "loadDelay"]);
    assert_has(line("cls"), &["needs-improvement body"]);
    assert_has(line("inp"), &["button#brew", "brewSlowly", "sluggish.js:11"]);
    assert_has(line("fcp"), &["/slow?ms=200&token=REDACTED"]);
    assert_has(&told, &["showAdvert", "sluggish.js:16, by TimerHandler:setTimeout"]);

    rig.ok("emulate", json!({ "device": "Moto G Power" })).await;
    let shift = rig.ok("vitals", json!({ "reload": true })).await["cls"].take();
    assert!(shift.get("onDevice").unwrap_or(&shift["value"]).as_f64() > Some(0.05), "{shift}");

    rig.browser.cdp.open_behind(&rig.site.url("shop.html?unseen")).await;
    rig.until("?unseen", "Boolean(window.added) && document.readyState === 'complete'").await;
    let unseen = rig.ok("vitals", json!({ "match": "?unseen" })).await;
    assert!(unseen["loadedHidden"] == true && unseen["lcp"].is_null() && unseen["ttfb"].is_object(), "{unseen}");
    assert!(rig.ok("vitals", json!({ "match": "?unseen", "reload": true })).await["lcp"]["value"].is_number());
}

async fn a_trace_has_only_the_tab(rig: &Rig) {
    rig.open("sluggish.html?framed").await;
    rig.page(
        "user.html",
        "void (window.busy = setInterval(function thePersonsOwn() { fetch('/api/json?persons'); }, 50))",
    )
    .await;
    let out = rig.abb.downloads().join("load.json");
    assert_eq!(rig.ok("vitals", json!({ "reload": true, "out": out })).await["path"], json!(out));
    rig.page("user.html", "clearInterval(busy)").await;
    let trace = std::fs::read_to_string(&out).unwrap();
    assert_has(
        &trace,
        &["TracingStartedInBrowser", "largestContentfulPaint::Candidate", "LayoutShift", "ProfileChunk", "showAdvert"],
    );
    for private in ["thePersonsOwn", "persons", "user.html", "stranger", "sesame"] {
        assert!(!trace.contains(private), "{:?}", trace.lines().find(|line| line.contains(private)));
    }
    assert!(serde_json::from_str::<Value>(&trace).unwrap()["traceEvents"].as_array().unwrap().len() > 100);

    rig.ok("navigate", json!({ "url": rig.site.url("sluggish.html?flooding") })).await;
    rig.page("?flooding", "void setInterval(() => { for (let nth = 0; nth < 100; nth++) console.timeStamp(String(Math.random()).repeat(500)); })").await;
    let cut = rig.ok("vitals", json!({ "out": out })).await;
    assert_eq!(cut["traceTruncated"], true, "{cut}");
    assert!(std::fs::read_to_string(&out).unwrap().ends_with("]}\n"));
    rig.fails("vitals", json!({ "out": "/etc/trace.json" }), "path_not_allowed").await;
}

/// Its one fault shows only on a phone.
async fn a_vite_application_is_mended(rig: &Rig) {
    for mode in ["built", "development"] {
        let root = rig.abb.folder.path().join(mode);
        let mut vite = node("vite.mjs");
        let mut vite =
            vite.arg(mode).arg(&root).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let url = BufReader::new(vite.stdout.take().unwrap()).lines().next_line().await.unwrap().expect("Vite starts");
        rig.ok("open", json!({ "url": url })).await;
        rig.ok("emulate", json!({ "device": "iPhone 15" })).await;
        rig.ok("wait", json!({ "text": "Your cart", "timeoutMs": 30_000 })).await;
        rig.click("Check stock").await;
        rig.click("Add up").await;
        let before = rig.abb.downloads().join("before.png");
        rig.ok("screenshot", json!({ "out": before })).await;
        // The error is that of the file as it ran, whatever the server has by now.
        let (file, fault) = (root.join("src/prices.ts"), "item.price.cents");
        let mended =
            format!("// Mended.\n{}", std::fs::read_to_string(&file).unwrap().replace(fault, "item.price?.cents ?? 0"));
        std::fs::write(file, mended).unwrap();

        let logged = rig.ok("console", json!({ "level": "warning" })).await;
        let [warning, error] = &logged["messages"].as_array().unwrap()[..] else { panic!("{mode}: {logged}") };
        assert_eq!(json!([error["url"], error["line"]]), json!([format!("{url}src/prices.ts"), 9]), "{error}");
        assert_has(text(&error["code"]), &[fault]);
        assert_has(text(&error["text"]), &["src/prices.ts:9:", "at dispatchDiscreteEvent ("]);
        assert_has(text(&warning["stack"]), &["src/prices.ts:15:"]);
        assert_eq!(rig.ok("console", json!({ "level": "warning" })).await["messages"], logged["messages"]);
        assert_has(
            &events(&rig.ok("timeline", json!({})).await).join("\n"),
            &["(reading 'cents') http", "src/prices.ts:9"],
        );
        // The built one has its small functions inlined.
        if mode == "development" {
            assert_has(text(&error["text"]), &["at totalOf (", "at addUp (", "src/Cart.jsx:8:"]);
            rig.ok("refresh", json!({})).await;
            rig.click("Add up").await;
            assert_has(text(&rig.page(&url, "document.body.innerText").await), &["Total: 450"]);
            let after = rig.ok("screenshot", json!({ "compare": before })).await;
            assert!(
                after["changedShare"].as_f64() > Some(0.0) && after["changedShare"].as_f64() < Some(0.05),
                "{}",
                after["changedShare"]
            );
        }
        rig.ok("close", json!({})).await;
    }
}

async fn maps_that_do_not_help(rig: &Rig) {
    rig.browser.cdp.open_behind(&rig.site.url("shop.html?persons")).await;
    rig.until("?persons", "Boolean(window.added) && document.readyState === 'complete'").await;
    let elsewhere = rig.site.url_on("localhost", "file/lure.js");
    rig.browser
        .cdp
        .send("", "Storage.setCookies", json!({ "cookies": [{ "name": "login", "value": "1", "url": elsewhere }] }))
        .await;
    let faults = format!(
        "new Promise((onload) => document.body.append(Object.assign(document.createElement('script'), {{ src: 'unmapped.js', onload }})))
            .then(() => console.error('at gone (' + origin + '/absent.js:3:4) at ' + location.href + ':1:1 at {elsewhere}:1:1'))"
    );
    rig.page("?persons", &faults).await;
    let logged = rig.ok("console", json!({ "match": "?persons", "level": "error" })).await.to_string();
    assert_has(&logged, &["No map fits", "unmapped.js:1:7", "at gone (", "absent.js:3:4"]);
    assert!(!logged.contains("generated"));
    assert_eq!(rig.site.served("shop.html?persons").len(), 1);
    assert_eq!(rig.site.served("lure.js")[0].header("cookie"), "");
    let told = events(&rig.ok("timeline", json!({ "match": "?persons" })).await).join("\n");
    assert!(
        told.contains("error Uncaught Error: No map fits")
            && !told.contains("absent.js\n")
            && !told.ends_with("absent.js"),
        "{told}"
    );
    assert_eq!(rig.site.served("absent.js").len(), 1);

    // A page that hangs can fetch nothing, and its console is still told.
    rig.page("?persons", "console.error('at ' + origin + '/late.js:1:1')").await;
    rig.abb.call_as("tester", "eval", json!({ "match": "?persons", "code": "for (;;);", "timeoutMs": 500 })).await;
    rig.fails("snapshot", json!({ "match": "?persons" }), "tab_unresponsive").await;
    assert_has(&rig.ok("console", json!({ "match": "?persons" })).await.to_string(), &["late.js:1:1"]);
}
