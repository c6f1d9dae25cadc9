//! Folds a tab's events into its state. Events are decoded into small structs that ignore what they don't name.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::Code;
use crate::base::json::{clip, decode};
use crate::driver::events::Dialog;
use crate::driver::failures::link_lost;
use crate::driver::state::{REPLY_BODY, REQUEST, TabState};
use crate::drivers::cdp::connection::multiplexer::{Listener, Session};
use crate::drivers::cdp::tracker::{REPORT_BINDING, Slot, Tracker, WireContext, WireFrame};
use crate::drivers::cdp::writes::WRITES_BINDING;

/// How long settling waits for a navigation that has only been asked for.
const NAVIGATION_ASKED: Duration = Duration::from_secs(1);

/// The fields that are read from any event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    frame: Option<WireFrame>,
    context: Option<Box<WireContext>>,
    request: Option<Box<Params>>,
    response: Option<Box<Params>>,
    data: Option<Value>,
    frame_id: String,
    parent_frame_id: String,
    loader_id: String,
    request_id: String,
    execution_context_unique_id: String,
    execution_context_id: i64,
    #[serde(rename = "type")]
    kind: String,
    url: String,
    reason: String,
    disposition: String,
    message: String,
    default_prompt: String,
    name: String,
    payload: String,
    status: u16,
    method: String,
    error_text: String,
    canceled: bool,
    result: bool,
    user_input: String,
}

impl Tracker {
    fn on_state_event(&self, session: &Session, method: &str, event: Params) {
        match method {
            "Inspector.detached" | "Inspector.targetCrashed" if *session != self.top => {
                self.drop_contexts(|context| context.session == *session);
                self.children.lock().unwrap().retain(|child| child != session);
                self.workers.lock().unwrap().retain(|worker| worker.session != *session);
                session.forget();
            }
            "Inspector.detached" if event.reason == "canceled_by_user" => {
                self.end(Code::AgentStopped.error("The person cancelled the browser's debugging bar."));
            }
            "Inspector.detached" => {
                self.end(Code::TabGone.error("The tab was closed, or the debugger had to leave it."))
            }
            "Inspector.targetCrashed" => self.end(Code::TabCrashed.error("The tab crashed.")),
            "Runtime.bindingCalled" if event.name == *WRITES_BINDING => {
                self.on_write_in_page(session, event.execution_context_id, &event.payload)
            }
            _ => {
                event.frame.iter().for_each(|frame| self.expect_site(&frame.url));
                let restored = method == "Page.frameNavigated" && event.kind == "BackForwardCacheRestore";
                self.state.send_modify(|state| self.apply(state, session, method, event));
                if restored {
                    self.reread_frames(session);
                }
            }
        }
    }

    fn note_outcome(&self, state: &mut TabState, method: &str, event: &Params) {
        let key = &*event.request_id;
        match (method, event.request.as_ref().or(event.response.as_ref())) {
            ("Network.requestWillBeSent", Some(request)) if matches!(&*event.kind, "Fetch" | "XHR" | "Document") => {
                let is_document = event.kind == "Document";
                state.note_request(&*self.sites, &event.frame_id, is_document, [key, &request.method, &request.url]);
            }
            ("Network.responseReceived", Some(response)) => state.end_request(key, Ok(response.status)),
            ("Network.loadingFailed", _) if !event.canceled => state.end_request(key, Err(&event.error_text)),
            _ => {}
        }
    }

    fn apply(&self, state: &mut TabState, session: &Session, method: &str, event: Params) {
        let is_main = event.frame_id == state.main().key;
        self.note_outcome(state, method, &event);
        match method {
            "Page.frameNavigated" => event.frame.into_iter().for_each(|frame| self.navigated(state, session, frame)),
            "Page.navigatedWithinDocument" => state.moved_within_document(&event.frame_id, event.url),
            "Page.frameAttached" => {
                self.slots().entry(event.frame_id).or_default().parent = Some(event.parent_frame_id)
            }
            // A swapped frame lives on in another process.
            "Page.frameDetached" if event.reason != "swap" && !is_main => {
                self.drop_children(state, &event.frame_id);
                self.slots().remove(&event.frame_id);
                state.remove_frame(&event.frame_id);
            }
            "Page.frameRequestedNavigation" if event.disposition == "currentTab" => {
                state.begin_work(event.frame_id, NAVIGATION_ASKED);
            }
            "Page.frameStartedNavigating" | "Page.frameStartedLoading" => state.begin_load(&event.frame_id),
            "Page.domContentEventFired" if *session == self.top && !state.leaving() => {
                state.answer_work(&state.main().key.clone(), REQUEST);
            }
            "Page.frameStoppedLoading" => state.end_work(&event.frame_id),
            "Page.javascriptDialogOpening" => {
                let by_url = || state.frames.iter().find(|frame| frame.url == event.url).map(|frame| frame.key.clone());
                let frame = if event.frame_id.is_empty() { by_url().unwrap_or_default() } else { event.frame_id };
                let (message, default, opened) =
                    (clip(&event.message, 2000), event.default_prompt, tokio::time::Instant::now());
                state.open_dialog(&*self.sites, Dialog { kind: event.kind, message, frame, default, opened });
            }
            "Page.javascriptDialogClosed" => state.close_dialog(event.result, &event.user_input),
            "Page.windowOpen" => state.windows_opened += 1,
            "Runtime.executionContextCreated" => {
                event.context.into_iter().for_each(|context| self.add_context(state, session, *context));
            }
            "Runtime.executionContextDestroyed" => {
                self.drop_contexts(|context| context.unique_id == event.execution_context_unique_id);
            }
            "Runtime.executionContextsCleared" => self.drop_contexts(|context| context.session == *session),
            "Runtime.bindingCalled" if event.name == *REPORT_BINDING => {
                let is_there = |slot: &Slot| {
                    slot.own_world
                        .as_ref()
                        .is_some_and(|world| world.id == event.execution_context_id && world.session == *session)
                };
                let frame = self.slots().iter().find(|(_, slot)| is_there(slot)).map(|(key, _)| key.clone());
                state.hear(&frame.unwrap_or_default(), &event.payload);
            }
            "Network.requestWillBeSent" if matches!(&*event.kind, "Fetch" | "XHR" | "Script" | "Stylesheet") => {
                state.begin_work(event.request_id, REQUEST);
            }
            "Network.responseReceived" if is_main && event.kind == "Document" => {
                state.status = event.response.map(|response| (event.loader_id, response.status));
            }
            "Network.responseReceived" => state.answer_work(&event.request_id, REPLY_BODY),
            // A document that was answered and then given up is about to be saved.
            "Network.loadingFailed"
                if event.canceled
                    && state.status.as_ref().is_some_and(|(id, status)| {
                        *id == event.request_id && *status == 200 && *id != state.main().document
                    }) =>
            {
                let asked = state.work.get(&state.main().key).map(|load| load.began);
                if state.downloads.last().is_none_or(|last| asked.is_some_and(|asked| last.began < asked)) {
                    state.expect_download();
                }
            }
            "Network.loadingFinished" | "Network.loadingFailed" => state.end_work(&event.request_id),
            "Input.dragIntercepted" => *self.drag_data.lock().unwrap() = event.data,
            _ => {}
        }
    }
}

/// `js/page/marks.js` reads the page's icon and sets one of its own. That is no part of what the page did.
fn is_about_a_mark(params: &str) -> bool {
    params.contains(r##""urlFragment":"#abb-mark""##) || params.contains("data:image/svg+xml;abb-mark,")
}

impl Listener for Tracker {
    fn event(&self, session: &Session, method: &str, params: &str) {
        if matches!(method, "Network.requestWillBeSent" | "Log.entryAdded")
            && (is_about_a_mark(params) || self.is_about_own_request(params))
        {
            return;
        }
        if self.service_worker_site(session).is_some() {
            return self.on_service_worker_event(session, method, params);
        }
        if method.starts_with("Network.") || method.ends_with("EventFired") {
            self.record(session, method, params);
            self.note_for_service_workers(method, params);
        }
        match method {
            "Target.attachedToTarget" => self.on_attached(session, params),
            "Fetch.requestPaused" => self.on_paused(session, params),
            "Fetch.authRequired" => self.on_auth_required(session, params),
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
                self.on_console(session, method, params)
            }
            "Page.fileChooserOpened" | "Page.downloadWillBegin" | "Page.downloadProgress" => {
                self.on_file_event(session, method, params)
            }
            "Tracing.tracingComplete" => self.on_trace_complete(params),
            "Page.screencastFrame" | "Network.dataReceived" => {}
            _ if method.ends_with("ExtraInfo") || method.starts_with("Network.webSocket") => {}
            _ => decode(params).into_iter().for_each(|event| self.on_state_event(session, method, event)),
        }
    }

    fn disconnected(&self) {
        self.end(link_lost());
    }
}
