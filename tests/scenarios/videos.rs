//! `video`, and `screenshot` with `compare`.

use std::path::Path;

use abb_tests::{Rig, assert_has, eventually, text};
use image::RgbImage;
use serde_json::json;

on_both_links!(a_task_is_filmed, a_video_ends_by_itself);
by!([port, relay, firefox]: pictures_are_compared);

/// Each frame as a viewer shows it, and the ms of them all.
fn played(path: &Path) -> (Vec<RgbImage>, u64) {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let decoder = options.read_info(std::fs::File::open(path).unwrap()).unwrap();
    let (mut screen, mut ms) = (RgbImage::new(decoder.width().into(), decoder.height().into()), 0);
    let frames = decoder.into_iter().map(|frame| {
        let frame = frame.unwrap();
        for (nth, pixel) in (0..).zip(frame.buffer.chunks(4)) {
            let (x, y) = (
                u32::from(frame.left) + nth % u32::from(frame.width),
                u32::from(frame.top) + nth / u32::from(frame.width),
            );
            screen.put_pixel(x, y, [pixel[0], pixel[1], pixel[2]].into());
        }
        ms += 10 * u64::from(frame.delay);
        screen.clone()
    });
    (frames.collect(), ms)
}

fn count(frame: &RgbImage, colour: [u8; 3]) -> usize {
    frame.pixels().filter(|pixel| pixel.0.iter().zip(colour).all(|(own, wanted)| own.abs_diff(wanted) < 20)).count()
}

async fn a_task_is_filmed(rig: &Rig) {
    rig.open("phone.html?own&framed&denied").await;
    let out = rig.abb.downloads().join("task.gif");
    rig.fails("video", json!({ "op": "stop" }), "invalid_request").await;
    rig.ok("video", json!({ "op": "start" })).await;
    rig.fails("video", json!({ "op": "start" }), "invalid_request").await;
    assert_eq!(rig.abb.status().await["agents"][0]["takesVideo"], true);
    rig.ok("hover", json!({ "selector": "h1" })).await;
    rig.ok("eval", json!({ "code": "document.querySelector('iframe').scrollIntoView()" })).await;
    rig.click("Far").await;
    let at = rig.page("?own", "(({ x, y, width, height }) => [x + width / 2, y + height / 2].map(Math.floor))(far.getBoundingClientRect())").await;
    let denied = rig.site.url_on("denied.localhost", "phone.html?inner");
    rig.ok("navigate", json!({ "url": rig.site.url(&format!("redirect?to={denied}")) })).await;
    rig.ok("open", json!({ "url": rig.site.url("picture.svg") })).await;
    std::fs::create_dir(rig.abb.downloads().join("taken")).unwrap();
    std::fs::write(rig.abb.downloads().join("taken/file"), "").unwrap();
    let (_, refused) = rig
        .abb
        .call_as("tester", "video", json!({ "op": "stop", "out": rig.abb.downloads().join("taken/file/a.gif") }))
        .await;
    assert_eq!(refused["ok"], false);
    let saved = rig.ok("video", json!({ "op": "stop", "out": out })).await;

    let (frames, ms) = played(&out);
    assert_eq!(json!([saved["path"], saved["frames"], saved["ms"]]), json!([out, frames.len(), ms]));
    assert!(frames.iter().all(|frame| count(frame, [0, 255, 0]) == 0));
    let first = |fits: &dyn Fn(&RgbImage) -> bool| frames.iter().position(fits).expect("a frame fits");
    let (x, y) = (at[0].as_u64().unwrap() as u32, at[1].as_u64().unwrap() as u32);
    let order = [
        first(&|frame| (19_000..25_000).contains(&count(frame, [204; 3]))),
        first(&|frame| {
            count(frame, [255, 0, 0]) > 2000 && frame.get_pixel(x + 2, y + 8).0.iter().all(|shade| *shade < 60)
        }),
        first(&|frame| count(frame, [204; 3]) == frame.pixels().len()),
        first(&|frame| count(frame, [0x16, 0x65, 0x34]) > 60_000),
    ];
    assert!(order.is_sorted(), "{order:?}");
}

async fn a_video_ends_by_itself(rig: &Rig) {
    rig.open("shop.html").await;
    let has_ended = async || {
        eventually("it ends", async || (rig.abb.status().await["agents"][0]["takesVideo"] == false).then_some(())).await
    };
    let out = rig.abb.downloads().join("short.gif");
    rig.ok("video", json!({ "op": "start", "maxMs": 600, "out": out })).await;
    eventually("it is saved", async || out.exists().then_some(())).await;
    assert_has(&rig.abb.cli(&["video", "stop", "--agent", "tester"]).await, &["by maxMs", "short.gif"]);
    assert!(played(&out).1 >= 600);

    rig.ok("video", json!({ "op": "start" })).await;
    rig.abb.cli(&["pause"]).await;
    has_ended().await;
    rig.await_detached("shop.html").await;
    rig.abb.cli(&["resume"]).await;
    assert_eq!(rig.ok("video", json!({ "op": "stop" })).await["stoppedBy"], "person");

    rig.ok("video", json!({ "op": "start" })).await;
    rig.click("Add to basket").await;
    rig.ok("close", json!({})).await;
    assert!(played(Path::new(text(&rig.ok("video", json!({ "op": "stop" })).await["path"]))).0.len() > 1);
}

async fn pictures_are_compared(rig: &Rig) {
    rig.open("phone.html?own").await;
    let [png, jpeg, notes] = ["before.png", "before.jpg", "notes.png"].map(|name| rig.abb.downloads().join(name));
    rig.ok("screenshot", json!({ "out": png })).await;
    rig.ok("screenshot", json!({ "out": jpeg, "format": "jpeg" })).await;
    for earlier in [&png, &jpeg] {
        let same = rig.ok("screenshot", json!({ "compare": earlier })).await;
        assert_eq!(json!([same["changedShare"], same["changedBoxes"]]), json!([0.0, []]));
    }
    let spot = |x, y, side| {
        format!(
            "<p style=\"position: fixed; margin: 0; left: {x}px; top: {y}px; width: {side}px; height: {side}px; background: blue\"></p>"
        )
    };
    rig.page(
        "?own",
        &format!("document.body.insertAdjacentHTML('beforeend', '{}{}')", spot(500, 300, 10), spot(100, 200, 90)),
    )
    .await;
    let changed = rig.ok("screenshot", json!({ "compare": png, "out": png })).await;
    let boxes =
        json!([{ "x": 100, "y": 200, "width": 90, "height": 90 }, { "x": 500, "y": 300, "width": 10, "height": 10 }]);
    assert_eq!(changed["changedBoxes"], boxes);
    let pixels = changed["changedShare"].as_f64().unwrap()
        * changed["width"].as_f64().unwrap()
        * changed["height"].as_f64().unwrap();
    assert!((pixels - 8200.0).abs() < 2.0, "{pixels}");

    let taller = rig
        .abb
        .cli(&[
            "screenshot",
            "--full",
            "--compare",
            png.to_str().unwrap(),
            "--agent",
            "tester",
            notes.to_str().unwrap(),
        ])
        .await;
    assert_has(&taller, &["and the earlier one", "unscaled", &format!("at 0,{}", changed["height"])]);
    std::fs::write(&notes, "no picture").unwrap();
    for bad in [notes, rig.abb.downloads().join("absent.png")] {
        rig.fails("screenshot", json!({ "compare": bad }), "invalid_request").await;
    }
    rig.fails("screenshot", json!({ "compare": rig.abb.home().join("token") }), "path_not_allowed").await;
}
