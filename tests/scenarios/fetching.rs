//! `media`, `download`, `save` and `grab`, judged by hashes and by what the server was sent.

use std::path::Path;

use abb_fixtures::{file_bytes, hash};
use abb_tests::{Rig, assert_has, eventually, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

by!([port, relay, firefox]: past_referer_cors_and_csp, failures_leave_no_file, media_and_streams);
on_both_links!(each_hop_is_judged, names_and_roots);

fn hash_of(saved: &Value) -> String {
    hash(&std::fs::read(text(&saved["filename"])).unwrap())
}

fn files_in(folder: &Path) -> usize {
    std::fs::read_dir(folder).map_or(0, Iterator::count)
}

async fn log_in(rig: &Rig, host: &str) {
    let url = rig.site.url_on(host, "api/login");
    let target = rig.browser.cdp.open_behind(&url).await;
    let shown =
        async || rig.page(&url, "document.readyState === 'complete' && location.protocol === 'http:'").await == true;
    eventually("the login", async || shown().await.then_some(())).await;
    rig.browser.cdp.close(target).await;
}

async fn past_referer_cors_and_csp(rig: &Rig) {
    log_in(rig, "127.0.0.1").await;
    log_in(rig, "localhost").await;
    let tabs = async || rig.ok("tabs", json!({})).await["tabs"].as_array().unwrap().len();
    eventually("the logins' tabs close", async || (tabs().await == 1).then_some(())).await;
    let saved = rig.ok("save", json!({ "url": rig.site.url("file/a.zip?needs=cookie&seed=1") })).await;
    assert_eq!((hash_of(&saved), tabs().await), (hash(&file_bytes(1, 1000)), 1));
    assert_eq!(Path::new(text(&saved["filename"])), rig.abb.downloads().join("videos/a.zip"));

    rig.open("media.html").await;
    let got =
        rig.ok("download", json!({ "url": "file/b.bin?needs=cookie&seed=2", "headers": { "X-Tea": "Assam" } })).await;
    assert_eq!(BASE64_STANDARD.decode(text(&got["base64"])).unwrap(), file_bytes(2, 1000));
    assert_eq!((&got["filename"], rig.site.served("b.bin")[0].header("x-tea")), (&json!("b.bin"), "Assam"));
    assert_has(
        &rig.abb.cli(&["download", &rig.site.url_on("localhost", "api/gzip"), "--agent", "tester"]).await,
        &["2000 B", "tea tea"],
    );
    rig.fails("download", json!({ "url": "file/c?size=5000", "maxBytes": 4999 }), "too_large").await;

    let url = rig.site.url_on("localhost", "file/film.mp4?needs=referer&size=5000001&seed=3");
    assert_eq!(hash_of(&rig.ok("grab", json!({ "url": url })).await), hash(&file_bytes(3, 5_000_001)));
    let served = &rig.site.served("seed=3")[0];
    assert_eq!([served.header("referer"), served.header("origin")], [&rig.site.url("media.html"), ""]);
    assert_has(served.header("cookie"), &["sid=COOKIE-MARKER-1"]);
    let own_fetch = "fetch('/api/json').then(() => 'passed', () => 'blocked')";
    assert_eq!(rig.page("media.html", own_fetch).await, "blocked", "the page's own policy still holds");
    let blob = rig.page("media.html", "URL.createObjectURL(new Blob(['made here']))").await;
    match rig.link.is_cdp() {
        true => assert_eq!(hash_of(&rig.ok("grab", json!({ "url": blob })).await), hash(b"made here")),
        // In Firefox only the page could fetch it, and its policy forbids that.
        false => drop(rig.fails("grab", json!({ "url": blob }), "grab_failed").await),
    }
}

async fn each_hop_is_judged(rig: &Rig) {
    log_in(rig, "cdn.example").await;
    log_in(rig, "localhost").await;
    rig.open("shop.html?PATH").await;
    let by_way_of = |host: &str, to: &str| rig.site.url_on(host, &format!("redirect?to={to}"));
    let chain = by_way_of("localhost", &by_way_of("cdn.example", &rig.site.url_on("localhost", "file/end.bin")));
    for action in ["grab", "save"] {
        let saved = rig.ok(action, json!({ "url": chain, "headers": { "Authorization": "Bearer 1" } })).await;
        assert_eq!(hash_of(&saved), hash(&file_bytes(0, 1000)));
    }
    let hops = rig.site.served("end.bin");
    let sent: Vec<_> =
        hops.iter().map(|hop| ["cookie", "authorization"].map(|name| !hop.header(name).is_empty())).collect();
    assert_eq!(sent, [[true, true], [false, false], [true, false]].repeat(2));
    assert_eq!(hops[1].header("referer"), rig.site.url(""));

    let denied = rig.site.url_on("denied.localhost", "file/no.bin");
    for url in [denied.clone(), by_way_of("cdn.example", &denied), rig.abb.url("health")] {
        for action in ["download", "grab", "save"] {
            rig.fails(action, json!({ "url": url }), "permission_denied").await;
        }
    }
    assert!(rig.site.served("").iter().all(|served| served.url != denied));
    rig.fails("grab", json!({ "url": "file:///etc/hostname" }), "unsupported_scheme").await;
}

async fn failures_leave_no_file(rig: &Rig) {
    rig.open("shop.html").await;
    let folder = rig.abb.folder.path().join("out");
    let kept = rig.ok("grab", json!({ "url": "/file/a", "filename": folder.join("film.mp4") })).await;
    for (path, code) in [
        ("none.mp4", "http_404"),
        ("api/basic", "http_401"),
        ("file/a?needs=x-key", "http_403"),
        ("file/a?needs=cookie", "download_failed"),
        ("file/a?ends=broken&size=3000000", "interrupted"),
        ("file/a?ends=broken&size=3000000&length=4000000", "interrupted"),
        ("file/a?ends=never", "interrupted"),
    ] {
        for action in ["grab", "save"] {
            let wait_ms = path.ends_with("never").then_some(500);
            rig.fails(action, json!({ "url": rig.site.url(path), "filename": kept["filename"], "overwrite": true, "waitMs": wait_ms }), code).await;
        }
    }
    assert_eq!((files_in(&folder), hash_of(&kept)), (1, hash(&file_bytes(0, 1000))));
    rig.fails("grab", json!({ "url": "/file/a", "filename": folder.join("film.mp4/inside") }), "write_failed").await;

    // A caller that goes away leaves neither a part of a file nor a tab.
    let mut save = rig.abb.command(&["save", &rig.site.url("file/a?ends=never"), "out/endless.bin"]).spawn().unwrap();
    eventually("the transfer begins", async || (files_in(&folder) == 2).then_some(())).await;
    save.kill().await.unwrap();
    let tabs = async || rig.ok("tabs", json!({})).await["tabs"].as_array().unwrap().len();
    eventually("it is cleared away", async || (files_in(&folder) == 1 && tabs().await == 2).then_some(())).await;
}

async fn names_and_roots(rig: &Rig) {
    rig.open("shop.html").await;
    let (folder, videos) = (rig.abb.folder.path(), rig.abb.downloads().join("videos"));
    let grab = async |request: Value| Path::new(text(&rig.ok("grab", request).await["filename"])).to_owned();
    assert_eq!(grab(json!({ "url": "/file/a?seed=1", "filename": "a.bin" })).await, videos.join("a.bin"));
    assert_eq!(grab(json!({ "url": "/file/a?seed=2", "filename": "a.bin" })).await, videos.join("a (1).bin"));
    assert_eq!(std::fs::read(videos.join("a.bin")).unwrap(), file_bytes(1, 1000));
    grab(json!({ "url": "/file/a?seed=3", "filename": "a.bin", "overwrite": true })).await;
    assert_eq!(std::fs::read(videos.join("a.bin")).unwrap(), file_bytes(3, 1000));
    for (disposition, name) in
        [("filename=\"../../up.bin\"", "up.bin"), ("filename*=UTF-8''..%252F.%25C3%25A9.txt", "é.txt")]
    {
        assert_eq!(
            grab(json!({ "url": format!("/file/a?disposition=attachment;{disposition}") })).await,
            videos.join(name)
        );
    }
    std::os::unix::fs::symlink("/var", folder.join("link")).unwrap();
    std::os::unix::fs::symlink("/var/abb-none", folder.join("dangling")).unwrap();
    for path in ["../../var/a.bin", "link/a.bin", "dangling", "home/a.bin"].map(|path| folder.join(path)) {
        rig.fails("grab", json!({ "url": "/file/a", "filename": path, "overwrite": true }), "path_not_allowed").await;
        rig.fails("har", json!({ "out": path }), "path_not_allowed").await;
        rig.fails("pdf", json!({ "out": path }), "path_not_allowed").await;
    }
    rig.fails("grab", json!({ "url": "/file/a", "filename": ".profile" }), "path_not_allowed").await;
    rig.abb.cli(&["grab", "/file/a", ".hidden/", "--agent", "tester"]).await;
    assert!(folder.join(".hidden/a").is_file());
}

async fn media_and_streams(rig: &Rig) {
    rig.open("media.html").await;
    let media = rig.ok("media", json!({})).await;
    assert_eq!(media["counts"], json!({ "videos": 2, "streams": 2, "images": 1, "audios": 1 }), "{media}");
    assert_eq!([&media["videos"][0]["blob"], &media["videos"][1]["blob"]], [false, true]);
    assert_eq!([&media["images"][0]["w"], &media["images"][0]["alt"]], [&json!(320), &json!("A tea field")]);
    assert_eq!(media["streams"][1]["src"], rig.site.url("hls/master.m3u8?a=1&b=2"));
    let joined = rig.ok("grab", json!({ "url": media["streams"][1]["src"] })).await;
    assert_eq!(hash_of(&joined), hash(&[1, 2, 3].map(|seed| file_bytes(seed, 1000)).concat()));
    assert!(text(&joined["filename"]).ends_with("master.ts"));
    for url in [&media["streams"][0]["src"], &json!("hls/locked.m3u8")] {
        assert_has(text(&rig.fails("grab", json!({ "url": url }), "grab_failed").await["hint"]), &["ffmpeg"]);
    }
    rig.fails("grab", json!({ "url": media["videos"][1]["src"] }), "grab_failed").await;
    assert_has(
        text(&rig.fails("grab", json!({ "url": "hls/holed.m3u8" }), "http_404").await["message"]),
        &["Segment 2 of 2"],
    );
    assert_eq!(files_in(&rig.abb.downloads().join("videos")), 1);

    rig.open("shop.html").await;
    rig.ok(
        "eval",
        json!({ "code": "fetch('/file/play?type=application/vnd.apple.mpegurl').then((answer) => answer.text())" }),
    )
    .await;
    assert_eq!(rig.ok("media", json!({})).await["streams"][0]["type"], "hls");
}
