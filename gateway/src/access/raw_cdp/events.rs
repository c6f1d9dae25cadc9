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

enum Verdict {
    AsItIs,
    Changed,
    No,
}

fn verdict_of<T, E>(check: Result<T, E>) -> Verdict {
    if check.is_ok() { Verdict::AsItIs } else { Verdict::No }
}

impl Client {
    pub(super) fn on_event(&mut self, session_id: &str, method: &str, params: &str) {
        if !self.live.contains_key(session_id) {
            return;
        }
        let domain = method.split('.').next().unwrap_or_default();
        let mut event = Value::Null;
        let heard = if HARMLESS.contains(&method) {
            Verdict::AsItIs
        } else if domain == "Audits" && params.contains("NavigationEntryMarkedSkippable") {
            // It names the page before this one.
            Verdict::No
        } else if OF_THE_PROCESS.contains(&domain) {
            verdict_of(self.check_process(session_id))
        } else {
            event = serde_json::from_str(params).unwrap_or_default();
            match domain {
                _ if !event.is_object() => Verdict::No,
                "Page" => self.on_page_event(session_id, method, &mut event),
                "Runtime" | "Debugger" => self.on_script_event(session_id, method, &event, params),
                "Network" => return self.on_network_event(session_id, method, event),
                "Fetch" => return self.on_paused(session_id, method, event),
                "DOMStorage" => verdict_of(self.check_storage_id(&event["storageId"])),
                _ => return self.on_target_event(session_id, method, event),
            }
        };
        let Some(live) = self.live.get(session_id) else { return };
        match heard {
            _ if (domain == "Page" && !live.hears_page && method != "Page.screencastFrame")
                || (domain == "Runtime" && !live.hears_runtime) => {}
            Verdict::AsItIs => self.emit(session_id, method, params),
            Verdict::Changed => self.emit(session_id, method, &event.to_string()),
            Verdict::No => {}
        }
        if matches!(method, "Runtime.executionContextCreated" | "Page.frameStoppedLoading") {
            self.retry_waiting(session_id);
        }
    }

    fn on_target_event(&mut self, session_id: &str, method: &str, event: Value) {
        match method {
            "Target.attachedToTarget" => self.child_attached(session_id, event),
            "Target.detachedFromTarget" => self.child_detached(session_id, &event),
            "Inspector.detached" => {
                if let Some(page) =
                    self.live.get(session_id).filter(|live| live.child.is_none()).map(|live| live.tab.clone())
                {
                    self.withdraw(&page);
                }
            }
            _ => {}
        }
    }

    fn on_page_event(&mut self, session_id: &str, method: &str, event: &mut Value) -> Verdict {
        let id = text(&event["frameId"]).to_owned();
        let Some(documents) = self.live.get_mut(session_id).map(|live| &mut live.documents) else { return Verdict::No };
        let mut set_leaving =
            |leaving| documents.frames.get_mut(&id).into_iter().for_each(|frame| frame.leaving = leaving);
        match method {
            "Page.frameNavigated" => return self.navigated(session_id, event),
            "Page.documentOpened" => {
                return if self.mask_frame(session_id, &mut event["frame"]) {
                    Verdict::Changed
                } else {
                    Verdict::AsItIs
                };
            }
            "Page.frameAttached" => {
                documents.attached(&id, text(&event["parentFrameId"]));
                *event = json!({ "frameId": id, "parentFrameId": event["parentFrameId"] });
                return Verdict::Changed;
            }
            "Page.frameDetached" => documents.remove(&id),
            "Page.frameStartedLoading" => set_leaving(true),
            "Page.frameStoppedLoading" => {
                set_leaving(false);
                documents.awaits_root &= id != documents.root;
            }
            "Page.frameStartedNavigating" | "Page.frameRequestedNavigation" | "Page.frameScheduledNavigation" => {
                set_leaving(true);
                return self.with_address(self.check_new_document(session_id, &id, text(&event["url"])).is_ok(), event);
            }
            "Page.navigatedWithinDocument" => {
                documents.frames.get_mut(&id).into_iter().for_each(|frame| frame.url = text(&event["url"]).into());
                self.describe_if_top(session_id, &id, text(&event["url"]));
                return self.with_address(self.check_frame(session_id, Some(&id)).is_ok(), event);
            }
            "Page.javascriptDialogOpening" | "Page.javascriptDialogClosed" => {
                return self.on_dialog(session_id, method, event);
            }
            "Page.fileChooserOpened" | "Page.downloadWillBegin" => {
                return verdict_of(self.check_doer(session_id, &event["frameId"]));
            }
            "Page.downloadProgress" => return verdict_of(self.check_frame(session_id, None)),
            "Page.windowOpen" => {
                self.window_opened(session_id);
                return verdict_of(self.check_process(session_id));
            }
            "Page.screencastFrame" if self.check_tab(session_id).is_err() => {
                self.post(session_id, "Page.screencastFrameAck", json!({ "sessionId": event["sessionId"] }));
                return Verdict::No;
            }
            "Page.screencastFrame" => {}
            _ => return Verdict::No,
        }
        Verdict::AsItIs
    }

    pub(super) fn post(&self, session_id: &str, method: &str, params: Value) {
        self.live.get(session_id).inspect(|live| live.session.forward(method, params, |_| {}));
    }

    fn with_address(&self, is_granted: bool, event: &mut Value) -> Verdict {
        if !is_granted {
            event["url"] = origin_alone(text(&event["url"])).into();
        }
        Verdict::Changed
    }

    fn describe_if_top(&mut self, session_id: &str, frame: &str, url: &str) {
        if let Some(page) = self
            .live
            .get(session_id)
            .filter(|live| live.child.is_none() && live.documents.root == frame)
            .map(|live| live.tab.clone())
        {
            self.describe_tab(&page, url, None);
        }
    }

    fn navigated(&mut self, session_id: &str, event: &mut Value) -> Verdict {
        let Some(live) = self.live.get_mut(session_id) else { return Verdict::No };
        let frame = &event["frame"];
        live.documents.put(frame);
        self.tabs.get_mut(&live.tab).into_iter().for_each(|tab| tab.forget_arming());
        let url = [text(frame.get("unreachableUrl").unwrap_or(&frame["url"])), text(&frame["urlFragment"])].concat();
        self.describe_if_top(session_id, text(&frame["id"]), &url);
        // A restored page does not announce its frames again.
        if event["type"] == "BackForwardCacheRestore" {
            self.read_documents(session_id);
        }
        if self.mask_frame(session_id, &mut event["frame"]) { Verdict::Changed } else { Verdict::AsItIs }
    }

    /// Clients answer every dialog that they hear of, so that of a frame out of reach is left to the person.
    fn on_dialog(&mut self, session_id: &str, method: &str, event: &Value) -> Verdict {
        let opens = method == "Page.javascriptDialogOpening";
        let is_hidden = opens && {
            let by_address = || self.check_address(self.session_of(session_id)?, text(&event["url"]));
            self.check_doer(session_id, &event["frameId"])
                .or_else(|error| if error.code == cdp_recipes::Code::CdpError { by_address() } else { Err(error) })
                .is_err()
        };
        let was_hidden =
            self.live.get_mut(session_id).is_some_and(|live| std::mem::replace(&mut live.has_hidden_dialog, is_hidden));
        if is_hidden || (was_hidden && !opens) { Verdict::No } else { Verdict::AsItIs }
    }

    fn on_script_event(&mut self, session_id: &str, method: &str, event: &Value, params: &str) -> Verdict {
        let Some(documents) = self.live.get_mut(session_id).map(|live| &mut live.documents) else { return Verdict::No };
        let context = event.get("exceptionDetails").unwrap_or(event)["executionContextId"].as_i64();
        match (method, context) {
            ("Runtime.executionContextCreated", _) => {
                verdict_of(documents.add_context(&event["context"], params).then_some(()).ok_or(()))
            }
            ("Runtime.executionContextDestroyed", Some(id)) => {
                let is_known = documents
                    .contexts
                    .get(&id)
                    .is_some_and(|known| known.unique_id == event["executionContextUniqueId"]);
                verdict_of(is_known.then(|| documents.contexts.remove(&id)).ok_or(()))
            }
            ("Runtime.executionContextsCleared", _) => {
                documents.contexts.clear();
                Verdict::AsItIs
            }
            ("Debugger.paused", _) if self.check_process(session_id).is_err() => {
                self.post(session_id, "Debugger.resume", json!({}));
                Verdict::No
            }
            (_, Some(id)) => verdict_of(self.check_context(session_id, id)),
            (_, None) => verdict_of(self.check_process(session_id)),
        }
    }
}
