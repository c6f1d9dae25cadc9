//! What a tab has only one of. The latest value holds, and when that is taken back, the one before it.

use serde_json::Value;

use crate::drivers::cdp::share::effects::{Out, UserId, Verdict, parse};

const SCREENCAST: &str = "Page.startScreencast";

/// A method; the method that undoes it, where that is another; and the parameters that do.
const UNDO: &[(&str, Option<&str>, &str)] = &[
    ("Emulation.setAutoDarkModeOverride", None, "{}"),
    ("Emulation.setCPUThrottlingRate", None, r#"{"rate":1}"#),
    ("Emulation.setDefaultBackgroundColorOverride", None, "{}"),
    ("Emulation.setDeviceMetricsOverride", Some("Emulation.clearDeviceMetricsOverride"), "{}"),
    ("Emulation.setEmitTouchEventsForMouse", None, r#"{"enabled":false}"#),
    ("Emulation.setEmulatedMedia", None, "{}"),
    ("Emulation.setEmulatedVisionDeficiency", None, r#"{"type":"none"}"#),
    ("Emulation.setFocusEmulationEnabled", None, r#"{"enabled":false}"#),
    ("Emulation.setGeolocationOverride", Some("Emulation.clearGeolocationOverride"), "{}"),
    ("Emulation.setIdleOverride", Some("Emulation.clearIdleOverride"), "{}"),
    ("Emulation.setLocaleOverride", None, "{}"),
    ("Emulation.setScriptExecutionDisabled", None, r#"{"value":false}"#),
    ("Emulation.setScrollbarsHidden", None, r#"{"hidden":false}"#),
    ("Emulation.setTimezoneOverride", None, r#"{"timezoneId":""}"#),
    ("Emulation.setTouchEmulationEnabled", None, r#"{"enabled":false}"#),
    ("Emulation.setUserAgentOverride", None, r#"{"userAgent":""}"#),
    ("Input.setInterceptDrags", None, r#"{"enabled":false}"#),
    ("Network.emulateNetworkConditions", None, UNTHROTTLED),
    ("Network.emulateNetworkConditionsByRule", None, r#"{"offline":false,"matchedNetworkConditions":[]}"#),
    ("Network.overrideNetworkState", None, UNTHROTTLED),
    ("Network.setBlockedURLs", None, r#"{"urls":[]}"#),
    ("Network.setBypassServiceWorker", None, r#"{"bypass":false}"#),
    ("Network.setCacheDisabled", None, r#"{"cacheDisabled":false}"#),
    ("Network.setExtraHTTPHeaders", None, r#"{"headers":{}}"#),
    ("Network.setUserAgentOverride", None, r#"{"userAgent":""}"#),
    ("Page.setBypassCSP", None, r#"{"enabled":false}"#),
    ("Page.setInterceptFileChooserDialog", None, r#"{"enabled":false}"#),
    ("Page.setLifecycleEventsEnabled", None, r#"{"enabled":false}"#),
    (SCREENCAST, Some("Page.stopScreencast"), "{}"),
];
const UNTHROTTLED: &str = r#"{"offline":false,"latency":0,"downloadThroughput":-1,"uploadThroughput":-1}"#;

/// The latest last.
#[derive(Default)]
pub struct Settings(Vec<Choice>);

struct Choice {
    user: UserId,
    method: &'static str,
    params: Value,
}

impl Settings {
    pub(super) fn command(&mut self, user: UserId, method: &str, params: &str, out: &mut Out) -> Verdict {
        let Some(&(setter, undoer, undo)) = UNDO.iter().find(|row| row.0 == method || row.1 == Some(method)) else {
            return Verdict::Pass;
        };
        let params = parse(params);
        if undoer.map_or_else(|| params == parse(undo), |undoer| undoer == method) {
            return if self.take_back(user, setter, out) { Verdict::Done } else { Verdict::Pass };
        }
        let was_set = self.ruling(setter).is_some();
        self.0.retain(|request| (request.user, request.method) != (user, setter));
        self.0.push(Choice { user, method: setter, params });
        if self.ruling(setter).is_some_and(|ruling| ruling.user != user) {
            return Verdict::Done;
        }
        if was_set {
            make_way(setter, out);
        }
        Verdict::Pass
    }

    pub(super) fn leave(&mut self, user: UserId, out: &mut Out) {
        for &(setter, undoer, undo) in UNDO {
            let had = self.0.iter().any(|request| (request.user, request.method) == (user, setter));
            if had && !self.take_back(user, setter, out) {
                out.send(undoer.unwrap_or(setter), parse(undo));
            }
        }
    }

    /// For the events that a setting brings about.
    pub(super) fn hearers(&self, event: &str) -> Option<Vec<UserId>> {
        let setter = match event {
            "Page.lifecycleEvent" => "Page.setLifecycleEventsEnabled",
            "Page.fileChooserOpened" => "Page.setInterceptFileChooserDialog",
            "Page.screencastFrame" => SCREENCAST,
            "Input.dragIntercepted" => "Input.setInterceptDrags",
            _ => return None,
        };
        Some(self.0.iter().filter(|request| request.method == setter).map(|request| request.user).collect())
    }

    /// A screencast that only keeps the tab awake gives way to one whose frames are wanted.
    fn ruling(&self, setter: &str) -> Option<&Choice> {
        let requested = self.0.iter().rev().filter(|request| request.method == setter);
        requested.min_by_key(|request| request.params["everyNthFrame"].as_u64().unwrap_or(1))
    }

    /// True if another user's setting now holds.
    fn take_back(&mut self, user: UserId, setter: &str, out: &mut Out) -> bool {
        let ruled = self.ruling(setter).is_some_and(|ruling| ruling.user == user);
        self.0.retain(|request| (request.user, request.method) != (user, setter));
        let Some(next) = self.ruling(setter) else { return false };
        if ruled {
            make_way(setter, out);
            out.send(setter, next.params.clone());
        }
        true
    }
}

fn make_way(setter: &str, out: &mut Out) {
    if setter == SCREENCAST {
        out.send("Page.stopScreencast", parse("{}"));
    }
}
