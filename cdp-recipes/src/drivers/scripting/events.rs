//! Folds what the extension tells of a tab's navigations into its state.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::base::error::{Code, Error, Result};
use crate::base::json::decode;
use crate::driver::events::Frame;
use crate::driver::failures::link_lost;
use crate::driver::state::{REQUEST, TabState};
use crate::drivers::cdp::connection::multiplexer::{Listener, Session};

const MAIN: &str = "0";
const ABORTED: &str = "net::ERR_ABORTED";
/// Firefox tells only the numbers of its errors.
const FIREFOX_ERRORS: &[(&str, &str)] = &[
    ("Error code 2152398850", ABORTED),
    ("Error code 2152398861", "NS_ERROR_CONNECTION_REFUSED"),
    ("Error code 2152398862", "NS_ERROR_NET_TIMEOUT"),
    ("Error code 2152398878", "NS_ERROR_UNKNOWN_HOST"),
];

pub struct Watcher {
    pub state: watch::Sender<TabState>,
    session: Session,
    tab_id: i64,
    /// For each document, the scripts and the child frames that it has been given.
    notes: Mutex<HashMap<String, HashSet<String>>>,
    /// Where each frame is on its way to.
    bound_for: Mutex<HashMap<String, String>>,
    failure: Mutex<Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    frame_id: i64,
    parent_frame_id: i64,
    frame_type: String,
    document_id: String,
    document_lifecycle: Option<String>,
    url: String,
    error: String,
    error_occurred: bool,
    report: String,
}

impl Details {
    fn key(&self) -> String {
        if self.frame_type == "outermost_frame" { MAIN.into() } else { self.frame_id.to_string() }
    }

    /// Not a page that is loaded ahead, or kept in the history's cache.
    fn is_shown(&self) -> bool {
        self.document_lifecycle.as_ref().is_none_or(|phase| phase == "active")
    }

    fn frame(self) -> Frame {
        let (key, failed) = (self.key(), self.error_occurred || !self.error.is_empty());
        let parent = (key != MAIN).then(|| self.parent_frame_id.to_string());
        Frame { failed, ..Frame::at(key, parent, self.url, self.document_id) }
    }
}

impl Watcher {
    pub fn start(extension: &Session, tab_id: i64) -> Arc<Self> {
        let blank = Frame::at(MAIN.into(), None, "about:blank".into(), String::new());
        let state = watch::Sender::new(TabState { frames: vec![blank], ..TabState::default() });
        let (session, (notes, bound_for, failure)) = (extension.child(&format!("tab-{tab_id}")), Default::default());
        let this = Arc::new(Self { state, session, tab_id, notes, bound_for, failure });
        this.session.listen(this.clone());
        drop(this.ask("watch", json!([tab_id, true])));
        this
    }

    pub fn ask(&self, method: &str, params: Value) -> impl Future<Output = Result<Value>> + use<> {
        let reply = self.session.call(method, params);
        async {
            reply.await.map_err(|error| {
                match ["No document", "Invalid documentId", "error page"]
                    .iter()
                    .any(|words| error.message.contains(words))
                {
                    true => error.with_code(Code::PageChanged),
                    false => error,
                }
            })
        }
    }

    /// A load that began before the watch did.
    pub async fn read_load(self: Arc<Self>) -> Result<()> {
        let (done, read) = tokio::sync::oneshot::channel();
        let state = self.state.clone();
        self.session.forward("chrome.tabs.get", [self.tab_id], move |tab| {
            if tab.and_then(decode::<Value>).is_ok_and(|tab| tab["status"] == "loading") {
                state.send_modify(|state| {
                    state.begin_load(MAIN);
                    state.answer_work(MAIN, REQUEST);
                });
            }
            let _ = done.send(());
        });
        tokio::join!(read, self.read_frames()).1?;
        // Or else the blank page of a new tab would be taken for the one that it is sent to next.
        let mut state = self.state.subscribe();
        let is_ready = |state: &TabState| state.main().url.starts_with("http") || !state.work.contains_key(MAIN);
        let _ = tokio::time::timeout(REQUEST, state.wait_for(is_ready)).await;
        Ok(())
    }

    /// No event tells of a frame that goes, or of one that loads nothing.
    pub async fn read_frames(&self) -> Result<()> {
        let (done, read) = tokio::sync::oneshot::channel();
        let state = self.state.clone();
        self.session.forward("chrome.webNavigation.getAllFrames", [json!({ "tabId": self.tab_id })], move |reply| {
            let listed = reply.map(|frames| decode::<Vec<Details>>(frames).unwrap_or_default());
            let _ = done.send(listed.map(|listed| state.send_modify(|state| put_all(state, listed))));
        });
        let outcome = read.await.unwrap_or(Ok(()));
        let state = self.state.borrow();
        self.notes.lock().unwrap().retain(|document, _| state.frames.iter().any(|frame| frame.document == *document));
        outcome
    }

    /// True if that is new.
    pub fn note(&self, frame: &Frame, given: &str) -> bool {
        self.notes.lock().unwrap().entry(frame.document.clone()).or_default().insert(given.to_owned())
    }

    pub fn has_note(&self, frame: &Frame, given: &str) -> bool {
        self.notes.lock().unwrap().get(&frame.document).is_some_and(|notes| notes.contains(given))
    }

    pub fn forget_notes(&self, frame: &Frame) {
        self.notes.lock().unwrap().remove(&frame.document);
    }

    pub fn take_failure(&self) -> Option<String> {
        self.failure.lock().unwrap().take()
    }

    fn end(&self, reason: Error) {
        self.state.send_modify(|state| state.ended = state.ended.take().or(Some(reason)));
        self.session.forget();
    }

    pub async fn stop(&self) {
        self.end(Code::PageChanged.error("The extension left the tab."));
        let _ = self.ask("watch", json!([self.tab_id, false])).await;
    }

    fn apply(&self, state: &mut TabState, method: &str, event: Details) {
        let (key, mut bound_for) = (event.key(), self.bound_for.lock().unwrap());
        match method {
            "onBeforeNavigate" => {
                state.begin_load(&key);
                bound_for.retain(|key, _| state.work.contains_key(key));
                bound_for.insert(key, event.url);
            }
            "onCommitted" => {
                // Firefox does not announce a load that it refuses at once.
                if key == MAIN && !state.work.contains_key(MAIN) && event.url.starts_with("http") {
                    state.begin_load(MAIN);
                }
                state.put_frame(event.frame());
                state.committed(&key);
            }
            "onErrorOccurred" => {
                let is_firefox = event.error.starts_with("Error code");
                let named = FIREFOX_ERRORS.iter().find(|(number, _)| *number == event.error);
                let error = named.map_or(&*event.error, |(_, name)| name).to_owned();
                let is_given_up = error == ABORTED;
                // Another navigation has taken this one's place.
                if is_given_up
                    && bound_for.get(&key) != Some(&event.url)
                    && state.frame(&key).is_some_and(|now| now.url == event.url)
                {
                    return;
                }
                if key == MAIN {
                    *self.failure.lock().unwrap() = Some(error);
                }
                // Firefox commits its error page only after this.
                if !is_given_up && !is_firefox {
                    state.put_frame(event.frame());
                    state.committed(&key);
                }
                state.end_work(&key);
            }
            "onHistoryStateUpdated" | "onReferenceFragmentUpdated" => {
                let is_own_load =
                    bound_for.get(&key) == Some(&event.url) && state.work.get(&key).is_some_and(|load| !load.answered);
                state.moved_within_document(&key, event.url);
                state.last_work = Some(tokio::time::Instant::now());
                if is_own_load {
                    state.end_work(&key);
                }
            }
            // That is the one sign of Firefox's error page, which it commits under the address that failed.
            "onDOMContentLoaded" if event.url.starts_with("about:") && event.url.contains("?e=") => {
                let shown = state.frame(&key).cloned();
                shown.into_iter().for_each(|frame| state.put_frame(Frame { failed: true, ..frame }));
                state.end_work(&key);
            }
            "onDOMContentLoaded" if !state.leaving() => state.answer_work(&key, REQUEST),
            "onCompleted" if state.work.get(&key).is_some_and(|load| load.answered) => state.end_work(&key),
            "report" if event.report.starts_with("request ") => {
                decode(&event.report["request ".len()..]).into_iter().for_each(|request| note(state, &key, request))
            }
            // The extension cannot tell which download is this tab's.
            "report" if event.report != "download" => state.hear(&key, &event.report),
            _ => {}
        }
    }
}

/// As `js/standalone/stand-in.js` tells of it: once as it is sent, and again with a status, which is 0 for a failure.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    id: u64,
    method: String,
    url: String,
    status: Option<u16>,
    #[serde(default)]
    is_cancelled: bool,
}

/// Only granted frames have the scripts that tell.
fn note(state: &mut TabState, frame: &str, request: Request) {
    let key = format!("{frame} {}", request.id);
    match request.status {
        None => {
            let site = state.site_address(state.frame(frame).unwrap_or(state.main()));
            state.outcome.sent([&key, &request.method, &request.url], site, false);
            return state.begin_work(key, REQUEST);
        }
        Some(0) if request.is_cancelled => {}
        Some(0) => state.end_request(&key, Err("The request failed.")),
        Some(status) => state.end_request(&key, Ok(status)),
    }
    state.end_work(&key);
}

fn put_all(state: &mut TabState, listed: Vec<Details>) {
    let mut frames: Vec<_> = listed.into_iter().filter(Details::is_shown).map(Details::frame).collect();
    // A parent has a lower number than its children.
    frames.sort_by_key(|frame| (frame.key.len(), frame.key.clone()));
    let gone = state.frames.iter().skip(1).filter(|known| frames.iter().all(|frame| frame.key != known.key));
    gone.map(|frame| frame.key.clone()).collect::<Vec<_>>().iter().for_each(|key| state.remove_frame(key));
    for mut frame in frames {
        // Firefox does not list that.
        frame.failed |= state.frame(&frame.key).is_some_and(|known| known.failed && known.document == frame.document);
        state.put_frame(frame);
    }
}

impl Listener for Watcher {
    fn event(&self, _: &Session, method: &str, params: &str) {
        match decode::<Details>(params) {
            _ if method == "gone" => self.end(Code::TabGone.error("The tab was closed.")),
            Ok(event) if event.is_shown() => self.state.send_modify(|state| self.apply(state, method, event)),
            _ => {}
        }
    }

    fn disconnected(&self) {
        self.end(link_lost());
    }
}
