//! `emulate`.

use abb_tests::{Rig, assert_has, eventually, text};
use serde_json::{Value, json};

on_both_links!(a_phone_abroad("detach_after_ms = 500", &[]), pressing_on_a_phone, slow_and_offline, bad_requests);

/// Past `abb`, and by a session that emulates nothing.
async fn as_loaded(rig: &Rig) -> Value {
    rig.page("?own", "atLoad").await
}

async fn a_phone_abroad(rig: &Rig) {
    let persons = rig.browser.cdp.open_behind(&rig.site.url("phone.html?persons")).await;
    rig.open("phone.html?own&framed").await;
    let (before, persons_before) = (rig.truth("?own").await, rig.truth("?persons").await);
    rig.ok("emulate", json!({ "device": "pixel-7", "colorScheme": "dark", "reducedMotion": true })).await;
    let request =
        json!({ "locale": "de_de", "timezone": "asia/tokyo", "geolocation": { "latitude": 35.7, "longitude": 139.7 } });
    let told = rig.ok("emulate", request).await;
    assert_eq!(
        json!([told["device"], told["width"], told["locale"], told["timezone"]]),
        json!(["Pixel 7", 412, "de-DE", "Asia/Tokyo"])
    );
    let mut phone = rig.truth("?own").await;
    assert_has(text(&phone["agent"]), &["Android", "Mobile"]);
    let expected = json!({
        "width": 412, "viewport": 412, "scale": 2.625, "touch": true, "dark": true, "calm": true, "language": "de-DE",
        "number": "1.234,5", "zone": "Asia/Tokyo", "agent": phone["agent"], "online": true,
    });
    assert_eq!(phone, expected);
    assert_eq!(rig.page("?own", "place()").await, json!([35.7, 139.7]));
    assert_eq!(rig.truth("?persons").await, persons_before);
    assert_has(&rig.abb.cli(&["status"]).await, &["as Pixel 7, 412x915 at 2.625x with touch, dark"]);
    let dashboard = rig.browser.cdp.open_behind(rig.abb.cli(&["ui", "--no-open"]).await.trim()).await;
    rig.until("/ui", "/Pixel 7.*dark scheme.*Asia\\/Tokyo/.test(document.querySelector('.emulation').textContent)")
        .await;
    rig.browser.cdp.close(dashboard).await;

    // Another site is another process, and a new frame another session. A tab that emulates nothing loses its debugger meanwhile.
    rig.ok("navigate", json!({ "url": rig.site.url_on("localhost", "phone.html?own") })).await;
    assert_eq!(as_loaded(rig).await, expected);
    rig.ok("navigate", json!({ "url": rig.site.url("phone.html?own&framed") })).await;
    let served = rig.site.served("phone.html?inner").pop().unwrap();
    assert_eq!([served.header("user-agent"), served.header("sec-ch-ua-mobile")], [text(&phone["agent"]), "?1"]);
    assert!(served.header("accept-language").starts_with("de-DE"));
    let inner = rig.page("?inner", "place().then((at) => [atLoad.dark, atLoad.touch, atLoad.language, at])").await;
    assert_eq!(inner, json!([true, true, "de-DE", [35.7, 139.7]]));
    rig.abb.call_as("other", "open", json!({ "url": rig.site.url("shop.html") })).await;
    rig.await_detached("shop.html").await;
    assert_eq!(rig.truth("?own").await, expected);

    let tab = &told["tabId"];
    assert_eq!(
        rig.abb.call_as("other", "emulate", json!({ "tabId": tab, "reset": true })).await.1["error"],
        "tab_busy"
    );
    rig.abb.cli(&["pause"]).await;
    rig.await_detached("?own").await;
    assert_eq!(rig.truth("?own").await, before);
    rig.abb.cli(&["resume"]).await;
    rig.ok("emulate", json!({ "width": 500 })).await;
    (phone["width"], phone["viewport"]) = (500.into(), 500.into());
    assert_eq!(rig.truth("?own").await, phone);

    rig.ok("release", json!({})).await;
    eventually("it is undone", async || (rig.truth("?own").await == before).then_some(())).await;
    assert_eq!(
        rig.page("?own", "navigator.permissions.query({ name: 'geolocation' }).then(({ state }) => state)").await,
        "prompt"
    );
    assert!(rig.ok("emulate", json!({ "tabId": tab })).await.get("device").is_none());
    rig.abb
        .cli(&[
            "emulate",
            "iPhone SE",
            "--agent",
            "tester",
            "--tab-id",
            &tab.to_string(),
            "--geolocation",
            "-33.9,18.4",
        ])
        .await;
    assert_eq!(rig.page("?own", "place()").await, json!([-33.9, 18.4]));
    rig.abb.cli(&["take-back"]).await;
    eventually("it is undone", async || (rig.truth("?own").await == before).then_some(())).await;
    rig.browser.cdp.close(persons).await;
}

/// A page that overflows makes the viewport larger than the screen, and one without a viewport tag is shrunk.
async fn pressing_on_a_phone(rig: &Rig) {
    rig.open("phone.html?own").await;
    rig.ok("emulate", json!({ "device": "iPhone 14" })).await;
    for (page, page_width, picture_width) in [("", None, 390), ("wide", Some(1200), 390), ("untagged", Some(980), 980)]
    {
        rig.ok("navigate", json!({ "url": rig.site.url(&format!("phone.html?own&framed&{page}")) })).await;
        assert_eq!(rig.ok("emulate", json!({})).await["pageWidth"], json!(page_width), "{page}");
        rig.click("Inner").await;
        assert_eq!(rig.page("?inner", "presses").await, 1, "{page}");
        rig.click("Far").await;
        let picture = rig.picture(json!({})).await;
        assert_eq!(picture.width(), picture_width, "{page}");
        let is_grey =
            |y| matches!(picture.get_pixel(picture_width - 2, y).0, [red @ 100..200, green, _] if red == green);
        assert!((0..picture.height()).filter(|y| is_grey(*y)).count() < 20, "{page} shows a scroll bar");
        let (x, y, _) = picture.enumerate_pixels().filter(|(.., pixel)| pixel.0 == [255, 0, 0]).last().expect(page);
        rig.ok("click", json!({ "x": x - 5, "y": y - 5 })).await;
        assert_eq!(rig.page("?own", "presses").await, 2, "{page}");
        assert_eq!(rig.picture(json!({ "text": "Far" })).await.get_pixel(5, 5).0, [255, 0, 0], "{page}");

        rig.ok("navigate", json!({ "url": rig.site.url(&format!("phone.html?own&framed&denied&{page}")) })).await;
        rig.page("?own", "document.querySelector('iframe').scrollIntoView({ block: 'center', inline: 'center' })")
            .await;
        for shot in [json!({}), json!({ "full": true })] {
            let picture = rig.picture(shot).await;
            let count = |colour: [u8; 3]| picture.pixels().filter(|pixel| pixel.0 == colour).count();
            assert!(count([0, 255, 0]) == 0 && count([204; 3]) > 15_000, "{page}");
        }
    }
}

async fn slow_and_offline(rig: &Rig) {
    rig.open("served/index.html?own").await;
    rig.page("?own", "controlled").await;
    rig.ok("emulate", json!({ "network": "offline" })).await;
    let from_a_worker = "new Promise((tell) => (new Worker(URL.createObjectURL(new Blob([
        `fetch('${origin}/api/json').then(() => 'came', () => 'failed').then(postMessage)`]))).onmessage = ({ data }) => tell(data)))";
    let tried =
        format!("Promise.all([navigator.onLine, text('/api/json'), text('/api/json?passed'), {from_a_worker}])");
    assert_eq!(rig.page("?own", &tried).await, json!([false, "failed", "failed", "failed"]));
    assert!(rig.site.served("/api/json").is_empty());
    assert_eq!(rig.page("user.html", "fetch('/api/json').then(({ status }) => status)").await, 200);
    rig.fails("refresh", json!({}), "navigation_failed").await;

    assert_eq!(rig.ok("emulate", json!({ "network": "Slow 4G", "cpuSlowdown": 8 })).await["latencyMs"], 563);
    rig.ok("refresh", json!({})).await;
    let timed = |work: &str| format!("(async (began) => (await {work}, performance.now() - began))(performance.now())");
    assert!(rig.page("?own", &timed("text('/api/json')")).await.as_f64() > Some(500.0));
    // Each slice of work is followed by seven of waiting.
    let share_at_work = "(() => { let [last, idle] = [performance.now(), 0];
        for (const end = last + 400; last < end;) { const now = performance.now(); idle += now - last > 0.5 ? now - last : 0; last = now; } return 1 - idle / 400; })()";
    assert!(rig.page("?own", share_at_work).await.as_f64() < Some(0.5));
    let told = rig.ok("emulate", json!({ "network": "online", "cpuSlowdown": 1 })).await;
    assert!(told.get("network").is_none() && told.get("cpuSlowdown").is_none(), "{told}");
}

async fn bad_requests(rig: &Rig) {
    rig.open("phone.html?own").await;
    let before = rig.truth("?own").await;
    for (request, near) in [
        (json!({ "device": "iphone 15 pro mx", "colorScheme": "dark" }), "iPhone 15 Pro Max"),
        (json!({ "timezone": "Berlin", "width": 300 }), "Near it: Europe/Berlin"),
        (json!({ "timezone": "America/New_Yrok" }), "America/New_York"),
        (json!({ "network": "slow" }), "slow-4g"),
        (json!({ "locale": "not a locale" }), "Unknown locale"),
        (json!({ "geolocation": { "latitude": 91, "longitude": 0 } }), "-90 to 90"),
        (json!({ "width": 0 }), "at least 50"),
    ] {
        assert_has(text(&rig.fails("emulate", request, "invalid_request").await["message"]), &[near]);
    }
    assert_eq!(rig.truth("?own").await, before);
    rig.set_level("127.0.0.1", "read").await;
    rig.ok("emulate", json!({ "colorScheme": "dark" })).await;
    rig.fails("emulate", json!({ "match": "user.html", "colorScheme": "dark" }), "permission_denied").await;
    assert_eq!(rig.page("user.html", "matchMedia('(prefers-color-scheme: dark)').matches").await, false);
}
