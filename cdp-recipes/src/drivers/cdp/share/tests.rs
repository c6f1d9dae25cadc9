use proptest::prelude::*;
use serde_json::json;

use crate::drivers::cdp::share::effects::{Effect, Key, Verdict};
use crate::drivers::cdp::share::tab::{Awaited, SharedTab};

const TAB: &Key = &None;

fn shared() -> SharedTab {
    let mut tab = SharedTab::default();
    (1..=3).for_each(|user| tab.join(user));
    tab
}

fn effects(tab: &mut SharedTab) -> Vec<String> {
    let line = |effect| match effect {
        Effect::Send(_, method, params) => format!("{method} {params}"),
        Effect::Tell(_, user, method, _) => format!("{user} hears {method}"),
    };
    tab.effects.drain(..).map(line).collect()
}

#[test]
fn a_later_lane_is_told_the_contexts_that_still_live() {
    let mut tab = shared();
    tab.command(TAB, 1, "Runtime.enable", "{}");
    tab.command(TAB, 2, "Runtime.enable", "{}");
    for id in ["a", "b"] {
        let created = json!({ "context": { "uniqueId": id } }).to_string();
        assert_eq!(tab.event(TAB, "Runtime.executionContextCreated", &created), [1]);
    }
    tab.event(TAB, "Runtime.executionContextDestroyed", r#"{"executionContextUniqueId":"a"}"#);
    tab.replied(TAB, 2, Awaited::Contexts, "{}");
    assert_eq!(effects(&mut tab), ["2 hears Runtime.executionContextCreated"]);
    assert_eq!(tab.command(TAB, 1, "Runtime.disable", "{}"), Verdict::Done);
    assert_eq!(tab.event(TAB, "Runtime.consoleAPICalled", "{}"), [2]);
}

#[test]
fn a_frame_starts_once_every_lane_that_held_it_has_let_go_or_left() {
    let (mut tab, frame) = (shared(), Some("f".to_owned()));
    for user in [1, 2] {
        tab.command(TAB, user, "Target.setAutoAttach", r#"{"autoAttach":true,"waitForDebuggerOnStart":true}"#);
    }
    tab.event(TAB, "Target.attachedToTarget", r#"{"sessionId":"f","waitingForDebugger":true}"#);
    assert_eq!(tab.command(&frame, 1, "Runtime.runIfWaitingForDebugger", "{}"), Verdict::Done);
    assert!(matches!(tab.command(&frame, 3, "Page.enable", "{}"), Verdict::Refuse(_)));
    tab.leave(TAB, 2);
    assert_eq!(effects(&mut tab)[2], "Runtime.runIfWaitingForDebugger {}");
}

#[test]
fn a_request_goes_through_each_lane_that_wants_it_and_keeps_their_changes() {
    let mut tab = shared();
    for (user, pattern) in [(1, "*/a\\?*"), (2, "*.css"), (3, "*")] {
        tab.command(TAB, user, "Fetch.enable", &json!({ "patterns": [{ "urlPattern": pattern }] }).to_string());
    }
    tab.event(TAB, "Fetch.requestPaused", r#"{"requestId":"r","request":{"url":"http://h/a?b"}}"#);
    assert!(matches!(tab.command(TAB, 3, "Fetch.failRequest", r#"{"requestId":"r"}"#), Verdict::Refuse(_)));
    assert_eq!(tab.command(TAB, 1, "Fetch.continueRequest", r#"{"requestId":"r","method":"PUT"}"#), Verdict::Done);
    tab.leave(TAB, 3);
    let expected = [
        "1 hears Fetch.requestPaused",
        "3 hears Fetch.requestPaused",
        r#"Fetch.continueRequest {"requestId":"r","method":"PUT"}"#,
    ];
    assert_eq!(effects(&mut tab)[..3], expected);
}

proptest! {
    #![proptest_config(crate::base::json::seeded())]
    #[test]
    fn the_browser_holds_the_latest_setting_of_a_user_that_is_still_there(steps in prop::collection::vec((1..=3u32, 0..4usize), 0..20)) {
        const METHOD: &str = "Emulation.setTimezoneOverride";
        let (mut tab, mut browser, mut requested) = (shared(), json!(""), Vec::new());
        for (user, step) in steps {
            requested.retain(|(own, _)| *own != user);
            let zone = ["", "Asia/Tokyo", "UTC"].get(step);
            let verdict = zone.map(|zone| tab.command(TAB, user, METHOD, &json!({ "timezoneId": zone }).to_string()));
            if zone.is_none() {
                tab.leave(TAB, user);
                tab.join(user);
            }
            for effect in tab.effects.drain(..) {
                let Effect::Send(_, _, mut params) = effect else { unreachable!() };
                browser = params["timezoneId"].take();
            }
            if verdict == Some(Verdict::Pass) {
                browser = json!(zone);
            }
            requested.extend(zone.filter(|zone| !zone.is_empty()).map(|zone| (user, *zone)));
            prop_assert_eq!(&browser, requested.last().map_or("", |(_, zone)| zone));
        }
    }
}

#[test]
fn an_event_of_the_wrong_shape_is_harmless() {
    let mut tab = SharedTab::default();
    tab.join(1);
    for params in [r#"{"context":5}"#, r#"{"context":[]}"#, "[]", "7"] {
        for method in ["Runtime.executionContextCreated", "Runtime.executionContextDestroyed"] {
            assert!(tab.event(&None, method, params).iter().all(|user| *user == 1));
        }
    }
}
