//! Which of the browser's events a client hears. Whatever is not named here is dropped.

use serde_json::{Value, json};

use crate::access::raw_cdp::client::Client;
use crate::access::raw_cdp::documents::{origin_alone, text};

/// They hold ids and times only.
const HARMLESS: &[&str] = &[
    "Page.domContentEventFired",
    "Page.frameClearedScheduledNavigation",
    "Page.frameResized",
    "Page.frameSubtreeWillBeDetached",
    "Page.lifecycleEvent",
    "Page.loadEventFired",
    "Page.screencastVisibilityChanged",
    "Runtime.exceptionRevoked",
    "DOM.documentUpdated",
    "Debugger.resumed",
    "Inspector.targetCrashed",
    "Inspector.targetReloadedAfterCrash",
    "Inspector.workerScriptLoaded",
];
/// Their events do not say which frame they come from.
const OF_THE_PROCESS: &[&str] = &["Accessibility", "Audits", "CSS", "DOM", "Input", "Log", "Performance", "Profiler"];

enum Heard {
    AsItIs,
    Changed,
    No,
}

fn heard_if<T, E>(check: Result<T, E>) -> Heard {
    if check.is_ok() { Heard::AsItIs } else { Heard::No }
}

impl Client {
    pub(super) fn on_event(&mut self, seat: &str, method: &str, params: &str) {
        if !self.live.contains_key(seat) {
            return;
        }
        let domain = method.split('.').next().unwrap_or_default();
        let mut event = Value::Null;
        let heard = if HARMLESS.contains(&method) {
            Heard::AsItIs
        } else if domain == "Audits" && params.contains("NavigationEntryMarkedSkippable") {
            // It names the page before this one.
            Heard::No
        } else if OF_THE_PROCESS.contains(&domain) {
            heard_if(self.check_process(seat))
        } else {
            event = serde_json::from_str(params).unwrap_or_default();
            match domain {
                _ if !event.is_object() => Heard::No,
                "Page" => self.on_page_event(seat, method, &mut event),
                "Runtime" | "Debugger" => self.on_script_event(seat, method, &event, params),
                "Network" => return self.on_network_event(seat, method, event),
                "Fetch" => return self.on_paused(seat, method, event),
                "DOMStorage" => heard_if(self.check_storage_id(&event["storageId"])),
                _ => return self.on_target_event(seat, method, event),
            }
        };
        let Some(live) = self.live.get(seat) else { return };
        match heard {
            _ if (domain == "Page" && !live.hears_page && method != "Page.screencastFrame")
                || (domain == "Runtime" && !live.hears_runtime) => {}
            Heard::AsItIs => self.emit(seat, method, params),
            Heard::Changed => self.emit(seat, method, &event.to_string()),
            Heard::No => {}
        }
        if matches!(method, "Runtime.executionContextCreated" | "Page.frameStoppedLoading") {
            self.retry_waiting(seat);
        }
    }

    fn on_target_event(&mut self, seat: &str, method: &str, event: Value) {
        match method {
            "Target.attachedToTarget" => self.child_attached(seat, event),
            "Target.detachedFromTarget" => self.child_detached(seat, &event),
            "Inspector.detached" => {
                if let Some(page) = self.live.get(seat).filter(|live| live.child.is_none()).map(|live| live.tab.clone())
                {
                    self.withdraw(&page);
                }
            }
            _ => {}
        }
    }

    fn on_page_event(&mut self, seat: &str, method: &str, event: &mut Value) -> Heard {
        let id = text(&event["frameId"]).to_owned();
        let Some(documents) = self.live.get_mut(seat).map(|live| &mut live.documents) else { return Heard::No };
        let mut set_leaving =
            |leaving| documents.frames.get_mut(&id).into_iter().for_each(|frame| frame.leaving = leaving);
        match method {
            "Page.frameNavigated" => return self.navigated(seat, event),
            "Page.documentOpened" => {
                return if self.mask_frame(seat, &mut event["frame"]) { Heard::Changed } else { Heard::AsItIs };
            }
            "Page.frameAttached" => {
                documents.attached(&id, text(&event["parentFrameId"]));
                *event = json!({ "frameId": id, "parentFrameId": event["parentFrameId"] });
                return Heard::Changed;
            }
            "Page.frameDetached" => documents.remove(&id),
            "Page.frameStartedLoading" => set_leaving(true),
            "Page.frameStoppedLoading" => {
                set_leaving(false);
                documents.awaits_root &= id != documents.root;
            }
            "Page.frameStartedNavigating" | "Page.frameRequestedNavigation" | "Page.frameScheduledNavigation" => {
                set_leaving(true);
                return self.with_address(self.check_new_document(seat, &id, text(&event["url"])).is_ok(), event);
            }
            "Page.navigatedWithinDocument" => {
                documents.frames.get_mut(&id).into_iter().for_each(|frame| frame.url = text(&event["url"]).into());
                self.describe_if_top(seat, &id, text(&event["url"]));
                return self.with_address(self.check_frame(seat, Some(&id)).is_ok(), event);
            }
            "Page.javascriptDialogOpening" | "Page.javascriptDialogClosed" => {
                return self.on_dialog(seat, method, event);
            }
            "Page.fileChooserOpened" | "Page.downloadWillBegin" => {
                return heard_if(self.check_doer(seat, &event["frameId"]));
            }
            "Page.downloadProgress" => return heard_if(self.check_frame(seat, None)),
            "Page.windowOpen" => {
                self.window_opened(seat);
                return heard_if(self.check_process(seat));
            }
            "Page.screencastFrame" if self.check_tab(seat).is_err() => {
                self.post(seat, "Page.screencastFrameAck", json!({ "sessionId": event["sessionId"] }));
                return Heard::No;
            }
            "Page.screencastFrame" => {}
            _ => return Heard::No,
        }
        Heard::AsItIs
    }

    pub(super) fn post(&self, seat: &str, method: &str, params: Value) {
        self.live.get(seat).inspect(|live| live.session.forward(method, params, |_| {}));
    }

    fn with_address(&self, is_granted: bool, event: &mut Value) -> Heard {
        if !is_granted {
            event["url"] = origin_alone(text(&event["url"])).into();
        }
        Heard::Changed
    }

    fn describe_if_top(&mut self, seat: &str, frame: &str, url: &str) {
        if let Some(page) = self
            .live
            .get(seat)
            .filter(|live| live.child.is_none() && live.documents.root == frame)
            .map(|live| live.tab.clone())
        {
            self.describe_tab(&page, url, None);
        }
    }

    fn navigated(&mut self, seat: &str, event: &mut Value) -> Heard {
        let Some(live) = self.live.get_mut(seat) else { return Heard::No };
        let frame = &event["frame"];
        live.documents.put(frame);
        self.tabs.get_mut(&live.tab).into_iter().for_each(|tab| tab.forget_arming());
        let url = [text(frame.get("unreachableUrl").unwrap_or(&frame["url"])), text(&frame["urlFragment"])].concat();
        self.describe_if_top(seat, text(&frame["id"]), &url);
        // A restored page does not announce its frames again.
        if event["type"] == "BackForwardCacheRestore" {
            self.read_documents(seat);
        }
        if self.mask_frame(seat, &mut event["frame"]) { Heard::Changed } else { Heard::AsItIs }
    }

    /// Clients answer every dialog that they hear of, so that of a frame out of reach is left to the person.
    fn on_dialog(&mut self, seat: &str, method: &str, event: &Value) -> Heard {
        let opens = method == "Page.javascriptDialogOpening";
        let is_hidden = opens && {
            let by_address = || self.check_address(self.seated(seat)?, text(&event["url"]));
            self.check_doer(seat, &event["frameId"])
                .or_else(|error| if error.code == cdp_recipes::Code::CdpError { by_address() } else { Err(error) })
                .is_err()
        };
        let was_hidden =
            self.live.get_mut(seat).is_some_and(|live| std::mem::replace(&mut live.has_hidden_dialog, is_hidden));
        if is_hidden || (was_hidden && !opens) { Heard::No } else { Heard::AsItIs }
    }

    fn on_script_event(&mut self, seat: &str, method: &str, event: &Value, params: &str) -> Heard {
        let Some(documents) = self.live.get_mut(seat).map(|live| &mut live.documents) else { return Heard::No };
        let context = event.get("exceptionDetails").unwrap_or(event)["executionContextId"].as_i64();
        match (method, context) {
            ("Runtime.executionContextCreated", _) => {
                heard_if(documents.add_context(&event["context"], params).then_some(()).ok_or(()))
            }
            ("Runtime.executionContextDestroyed", Some(id)) => {
                let is_known = documents
                    .contexts
                    .get(&id)
                    .is_some_and(|known| known.unique_id == event["executionContextUniqueId"]);
                heard_if(is_known.then(|| documents.contexts.remove(&id)).ok_or(()))
            }
            ("Runtime.executionContextsCleared", _) => {
                documents.contexts.clear();
                Heard::AsItIs
            }
            ("Debugger.paused", _) if self.check_process(seat).is_err() => {
                self.post(seat, "Debugger.resume", json!({}));
                Heard::No
            }
            (_, Some(id)) => heard_if(self.check_context(seat, id)),
            (_, None) => heard_if(self.check_process(seat)),
        }
    }
}
