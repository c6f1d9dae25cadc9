//! A PDF's text, from a tab, an address or a path, and PDFs that cannot be read.

use abb_tests::{Link, Rig, assert_has, pdf, text};
use serde_json::json;

on_both_links!(in_a_tab, on_the_disk);
by!([scripting, firefox]: without_a_debugger);

async fn in_a_tab(rig: &Rig) {
    rig.open("article.html").await;
    let printed = rig.ok("pdf", json!({})).await;
    assert_has(&rig.read(json!({ "from": printed["path"] })).await, &["Tea is brewed from leaves"]);

    assert_has(&rig.read(json!({ "from": rig.site.url("receipt.pdf") })).await, &["Total due: 42 euros"]);
    let private = rig.site.url_on("denied.localhost", "receipt.pdf");
    rig.fails("read", json!({ "from": private }), "permission_denied").await;
    assert_has(&rig.open("receipt.pdf").await, &["This is a PDF"]);
    let reply = rig.ok("read", json!({})).await;
    assert_eq!(
        json!([reply["text"], reply["pages"], reply["truncated"]]),
        json!(["[page 1]\nTotal due: 42 euros", 1, false])
    );
}

async fn on_the_disk(rig: &Rig) {
    let from = |bytes: Vec<u8>| {
        let path = rig.abb.downloads().join("some.pdf");
        std::fs::write(&path, bytes).unwrap();
        json!({ "from": path })
    };
    let mut long = from(pdf::numbered(2000));
    let first = rig.ok("read", long.clone()).await;
    assert!(first["pages"] == 2000 && first["truncated"] == true && first["nextOffset"] == 200_000);
    long["pages"] = "1999-".into();
    let last = rig.read(long.clone()).await;
    assert!(last.starts_with("[page 1999]\nLine 1 of page 1999") && last.contains("Line 40 of page 2000"));
    long["pages"] = 2001.into();
    rig.fails("read", long, "invalid_request").await;

    let drawing = "0 0 100 100 re f".to_owned();
    let mixed = rig
        .ok(
            "read",
            from(pdf::with_pages(&[drawing.clone(), "BT /None 1 Tf (a) Tj ET".into(), pdf::lines(["Tea".into()])], "")),
        )
        .await;
    assert_eq!(mixed["text"], "[page 1: no text, perhaps a scan]\n\n[page 2: it cannot be read]\n\n[page 3]\nTea");
    let key = "00".repeat(32);
    let locked = format!("/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>");
    for (bytes, cause) in [
        (pdf::with_pages(&[drawing], ""), "scan"),
        (pdf::with_pages(&[pdf::lines(["Tea".into()])], &locked), "password"),
        (pdf::numbered(3)[..900].to_vec(), "damaged"),
        (format!("%PDF-1.4\ntrailer {}", "[".repeat(200_000)).into_bytes(), "damaged"),
        (b"plain words".to_vec(), "not a PDF"),
    ] {
        assert_has(text(&rig.fails("read", from(bytes), "pdf_unreadable").await["message"]), &[cause]);
    }
    rig.fails("read", json!({ "from": "/etc/passwd" }), "path_not_allowed").await;
    assert_eq!(rig.read(from(pdf::saying("Still here"))).await, "[page 1]\nStill here");
}

async fn without_a_debugger(rig: &Rig) {
    let (url, path) = (rig.site.url("receipt.pdf"), rig.abb.downloads().join("some.pdf"));
    std::fs::write(&path, pdf::saying("Tea")).unwrap();
    assert_eq!(rig.read(json!({ "from": path })).await, "[page 1]\nTea");
    rig.ok("open", json!({ "url": url })).await;
    for request in [json!({}), json!({ "from": url })] {
        match rig.link {
            Link::Scripting => drop(rig.fails("read", request, "unsupported").await),
            _ => assert_eq!(rig.read(request).await, "[page 1]\nTotal due: 42 euros"),
        }
    }
}
