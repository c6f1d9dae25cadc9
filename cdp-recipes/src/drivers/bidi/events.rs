//! Subscribes to one tab, and folds its events into its state.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;

use crate::base::clock::now;
use crate::base::error::{Code, Error, Result};
use crate::base::json::{clip, random_name, text};
use crate::driver::events::{Dialog, DownloadState, Frame};
use crate::driver::retained::Retained;
use crate::driver::scripts::QUIET_EXIT;
use crate::driver::settings::{Settings, Sites};
use crate::driver::state::{REQUEST, TabState};
use crate::drivers::bidi::tracker::{Bidi, BidiTab, Known, Tracker, contexts_of};

const EVENTS: &[&str] = &["browsingContext", "network", "log", "script.message"];

impl Tracker {
    pub fn new(
        bidi: Bidi,
        context: &str,
        memory: Arc<Retained>,
        sites: Arc<dyn Sites>,
        settings: Settings,
    ) -> Arc<Self> {
        let frames = vec![Frame::at(context.into(), None, String::new(), random_name().unwrap_or_default())];
        let known = Known { name: random_name().unwrap_or_default(), ..Known::default() }.into();
        let (state, (recording, own)) =
            (watch::Sender::new(TabState { frames, ..TabState::default() }), Default::default());
        let context = context.to_owned();
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            bidi,
            context,
            memory,
            sites,
            settings,
            state,
            known,
            recording,
            own,
        })
    }

    /// Sends a command about the tab as a whole.
    pub fn send(&self, method: &str, mut params: Value) -> impl Future<Output = Result<Value>> + use<> {
        params["context"] = self.context.clone().into();
        self.bidi.send(method, params)
    }

    pub async fn follow(self: Arc<Self>) -> Result<()> {
        let contexts = [&self.context];
        let subscribed = self.bidi.send("session.subscribe", json!({ "events": EVENTS, "contexts": contexts })).await;
        let gone = |error: Error| if error.code == Code::PageChanged { error.with_code(Code::TabGone) } else { error };
        let mut undo =
            vec![("session.unsubscribe", json!({ "subscriptions": [subscribed.map_err(gone)?["subscription"]] }))];
        if self.settings.quiet_exit {
            let script = json!({ "functionDeclaration": *QUIET_EXIT, "contexts": contexts, "sandbox": "abb-exit" });
            undo.extend(
                self.bidi
                    .send("script.addPreloadScript", script)
                    .await
                    .map(|added| ("script.removePreloadScript", added)),
            );
        }
        self.known.lock().unwrap().undo = undo;
        self.memory.traffic().console.expect_repeats();
        tokio::try_join!(self.read_frames(), self.apply_recording()).map(drop).map_err(gone)
    }

    pub async fn read_frames(&self) -> Result<()> {
        let ((done, read), this) = (oneshot::channel(), self.this.clone());
        self.bidi.send_then("browsingContext.getTree", json!({ "root": self.context }), move |tree| {
            let put = |tabs: Vec<BidiTab>| {
                let Some((this, tab)) = this.upgrade().zip(tabs.into_iter().next()) else { return };
                this.known.lock().unwrap().user_context.clone_from(&tab.user_context);
                this.state.send_modify(|state| put_tree(state, tab));
            };
            let _ = done.send(tree.and_then(contexts_of).map(put));
        });
        read.await.unwrap_or(Ok(()))
    }

    pub fn end(&self, reason: Error) {
        if self.state.borrow().ended.is_none() && self.is_recording() {
            self.memory.traffic().log.pause(now());
        }
        self.state.send_modify(|state| state.ended = state.ended.take().or(Some(reason)));
    }

    pub async fn detach(&self) {
        self.end(Code::PageChanged.error("The session left the tab."));
        self.forget_own();
        self.stop_collecting();
        let undo = {
            let known = &mut *self.known.lock().unwrap();
            [std::mem::take(&mut known.undo_holding), std::mem::take(&mut known.undo)].concat()
        };
        futures::future::join_all(undo.into_iter().map(|(method, params)| self.bidi.send(method, params))).await;
    }

    pub fn on_event(&self, method: &str, event: &Value) {
        match method.split_once('.').unwrap_or_default() {
            ("network", step) => self.on_network(step, event),
            ("log", _) => self.on_console(event),
            ("script", _) if event["channel"] == crate::drivers::bidi::writes::CHANNEL => self.on_write_in_page(event),
            ("script", _) => self
                .state
                .send_modify(|state| state.hear(text(&event["source"]["context"]), text(&event["data"]["value"]))),
            (_, "contextDestroyed") if event["context"] == self.context => {
                self.end(Code::TabGone.error("The tab was closed."))
            }
            (_, name) => {
                self.state.send_modify(|state| self.apply(state, name, event));
                self.follow_up(name, event);
            }
        }
    }

    /// No event tells of a page that comes back from the history's cache. It sends no request either.
    pub fn look_for_restored_page(self: Arc<Self>) {
        let progress = |this: &Self| {
            let navigations = this.state.borrow().navigations;
            (navigations, this.known.lock().unwrap().requested.clone())
        };
        let before = progress(&self);
        tokio::spawn(async move {
            for pause in [30, 40, 80, 160, 320, 640, 1280] {
                tokio::time::sleep(Duration::from_millis(pause)).await;
                if progress(&self) != before {
                    break;
                }
                let tree =
                    self.bidi.send("browsingContext.getTree", json!({ "root": self.context, "maxDepth": 0 })).await?;
                let url = text(&tree["contexts"][0]["url"]);
                let is_elsewhere = url.split('#').next() != self.state.borrow().main().url.split('#').next();
                if is_elsewhere && url.starts_with("http") && progress(&self) == before {
                    let arrival = json!({ "context": self.context, "navigation": random_name()?, "url": url });
                    self.state.send_modify(|state| {
                        self.apply(state, "navigationCommitted", &arrival);
                        state.end_work(&self.context);
                    });
                }
            }
            Result::<()>::Ok(())
        });
    }

    /// After a step of the main frame's navigation.
    fn follow_up(&self, name: &str, event: &Value) {
        let Some(this) = self.this.upgrade().filter(|_| event["context"] == self.context) else { return };
        match name {
            "navigationStarted" if event["navigation"] != self.known.lock().unwrap().requested => {
                this.look_for_restored_page()
            }
            // Early, since a library may keep the timer functions that it finds when it loads.
            "navigationCommitted" if self.site_of(&self.context).is_some() => {
                let main = self.state.borrow().main().clone();
                tokio::spawn(async move { this.install(&main).await });
            }
            _ => {}
        }
    }

    fn apply(&self, state: &mut TabState, name: &str, event: &Value) {
        let [key, url, navigation] = ["context", "url", "navigation"].map(|field| text(&event[field]));
        let mut known = self.known.lock().unwrap();
        let is_latest = known.latest.get(key).is_none_or(|latest| latest == navigation);
        let is_loaded = state.work.get(key).is_some_and(|load| load.answered);
        match name {
            "contextCreated" if event["parent"].is_null() => state.windows_opened += u64::from(key != self.context),
            "contextCreated" => {
                serde_json::from_value(event.clone()).into_iter().for_each(|frame| put_tree(state, frame))
            }
            "contextDestroyed" => state.remove_frame(key),
            "navigationStarted" => {
                state.begin_load(key);
                known.latest.retain(|key, _| state.frame(key).is_some());
                known.latest.insert(key.into(), navigation.into());
            }
            "navigationCommitted" => {
                let failed = ["about:neterror", "about:certerror", "about:blocked", "about:httpsonlyerror"]
                    .iter()
                    .any(|page| url.starts_with(page));
                // The error page has the address that was asked for in its own.
                let asked = url.split('&').find_map(|pair| pair.strip_prefix("u=")).filter(|_| failed);
                let url = asked.map_or(url.into(), |url| percent_encoding::percent_decode_str(url).decode_utf8_lossy());
                let parent = state.frame(key).and_then(|frame| frame.parent.clone());
                state.put_frame(Frame { failed, ..Frame::at(key.into(), parent, url.into(), navigation.into()) });
                state.committed(key);
                if failed {
                    state.end_work(key);
                }
                known.has_unread_frames |= key == self.context;
                known.installed.retain(|document, _| state.frames.iter().any(|frame| frame.document == *document));
                known.linked.retain(|child, _| state.frame(child).is_some());
            }
            "fragmentNavigated" | "historyUpdated" => {
                state.moved_within_document(key, url.into());
                if known.latest.get(key).is_some_and(|latest| latest == navigation) {
                    state.end_work(key);
                }
            }
            "domContentLoaded" | "load" if is_loaded && is_latest => {
                if name == "load" {
                    state.end_work(key)
                } else {
                    state.answer_work(key, REQUEST)
                }
                if key == self.context && state.site_of(&*self.sites, state.main()).is_some() {
                    self.note_load(name, event);
                }
            }
            "navigationFailed" | "navigationAborted" if is_latest => state.end_work(key),
            "userPromptOpened" => {
                let (message, default) = (clip(text(&event["message"]), 2000), text(&event["defaultValue"]).into());
                state.open_dialog(
                    &*self.sites,
                    Dialog {
                        kind: text(&event["type"]).into(),
                        message,
                        frame: key.into(),
                        default,
                        opened: Instant::now(),
                    },
                );
            }
            "userPromptClosed" => state.close_dialog(event["accepted"] == true, text(&event["userText"])),
            "downloadWillBegin" => {
                let in_reach = state.frame(key).and_then(|frame| state.site_of(&*self.sites, frame)).is_some();
                state.begin_download(
                    format!("{navigation} {url:.200}"),
                    url,
                    text(&event["suggestedFilename"]),
                    in_reach,
                );
                if is_latest {
                    state.end_work(key);
                }
            }
            "downloadEnd" => end_download(state, &format!("{navigation} {url:.200}"), event["filepath"].as_str()),
            _ => {}
        }
    }
}

fn end_download(state: &mut TabState, key: &str, path: Option<&str>) {
    state.end_work(key);
    if let Some(download) = state.downloads.iter_mut().find(|download| download.key == key) {
        download.state = if path.is_some() { DownloadState::Complete } else { DownloadState::Interrupted };
        download.bytes = path.and_then(|path| std::fs::metadata(path).ok()).map_or(0, |file| file.len());
        download.filename = path.map(str::to_owned);
        // The same link may be used again, and has no id of its own.
        download.key.clear();
    }
}

/// Adds what is not known. Of the rest, the events have told.
fn put_tree(state: &mut TabState, frame: BidiTab) {
    if state.frame(&frame.context).is_none_or(|known| known.url.is_empty()) {
        state.put_frame(Frame::at(frame.context.clone(), frame.parent, frame.url, random_name().unwrap_or_default()));
    }
    for child in frame.children.into_iter().flatten() {
        put_tree(state, BidiTab { parent: Some(frame.context.clone()), ..child });
    }
}
