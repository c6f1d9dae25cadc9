//! What every driver does to a tab's state, whichever events it learns from.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::Instant;
use url::Url;

use crate::base::error::{Error, Result};
use crate::base::json::{clip, decode};
use crate::driver::events::{Chooser, Dialog, Download, Frame, Popup, Work, origin_or_whole};
use crate::driver::failures::document_gone;
use crate::driver::holds::Holds;
use crate::driver::outcome::{Message, Outcome, Request};
use crate::driver::settings::Sites;
use crate::driver::timeline::{Event, Kind, Timeline};

// How long settling waits for each kind of work.
pub const MAIN_LOAD: Duration = Duration::from_secs(10);
pub const REQUEST: Duration = Duration::from_secs(2);
pub const REPLY_BODY: Duration = Duration::from_millis(300);
/// A download that ends within this is awaited.
const DOWNLOAD_WAIT: Duration = Duration::from_secs(2);
/// The work of a download that has been asked for, and not yet begun.
const DOWNLOAD_ASKED: &str = "download";
const MAX_DOWNLOADS: usize = 50;
const MAX_WORK: usize = 2000;
const MAX_POPUPS: usize = 10;
const MAX_OBSERVED: usize = 1000;

/// A page that goes into the history's cache never answers, so its reply is only awaited while the frame holds it.
pub fn while_held<T, Reply: Future<Output = Result<T>>>(
    state: &watch::Sender<TabState>,
    frame: &Frame,
    reply: Reply,
) -> impl Future<Output = Result<T>> + use<T, Reply> {
    let (mut state, frame) = (state.subscribe(), frame.clone());
    async move {
        tokio::select! {
            biased;
            reply = reply => reply,
            () = async { drop(state.wait_for(|state| !state.holds(&frame)).await) } => Err(document_gone()),
        }
    }
}

#[derive(Default)]
pub struct TabState {
    /// The main frame first; parents before their children.
    pub frames: Vec<Frame>,
    pub dialog: Option<Dialog>,
    /// Why the tab can no longer be driven.
    pub ended: Option<Error>,
    /// Navigations of the main frame, within a document too.
    pub navigations: u64,
    /// The HTTP status of the document with this id.
    pub status: Option<(String, u16)>,
    /// Loads by frame key, and requests by their id.
    pub work: HashMap<String, Work>,
    pub last_work: Option<Instant>,
    /// Since when a ping has gone unanswered.
    pub pinged: Option<Instant>,
    /// Windows that the page asked for and did not get.
    pub popups: Vec<Popup>,
    /// Those that came while `popups` was full.
    pub dropped_popups: u64,
    /// Windows that the page did open.
    pub windows_opened: u64,
    /// Mouse buttons that were sent down.
    pub presses: u64,
    /// Clicks and keys that the page has seen.
    pub inputs_seen: u64,
    /// The latest file chooser that the page asked for and did not get.
    pub chooser: Option<Chooser>,
    pub downloads: Vec<Download>,
    /// The latest dialog that could not be held open.
    pub dismissed: Option<Dialog>,
    pub outcome: Outcome,
    pub timeline: Timeline,
    pub holds: Holds,
    /// While the person's steps are watched: the events not yet taken, each with the site that it came from.
    pub observed: Option<Vec<(String, Value)>>,
    /// That of the agent who last gave input.
    pub clipboard: crate::driver::clipboard::Clipboard,
    /// What the page last put there, and when.
    pub copied: Option<(std::sync::Arc<crate::driver::clipboard::Clip>, Instant)>,
}

impl TabState {
    pub fn main(&self) -> &Frame {
        &self.frames[0]
    }

    pub fn frame(&self, key: &str) -> Option<&Frame> {
        self.frames.iter().find(|frame| frame.key == key)
    }

    pub fn holds(&self, frame: &Frame) -> bool {
        self.frame(&frame.key).is_some_and(|now| now.document == frame.document)
    }

    /// The main frame is on its way to another document. Calls into the page wait until it gets there.
    pub fn leaving(&self) -> bool {
        self.work.get(&self.main().key).is_some_and(|load| !load.answered)
    }

    pub fn begin_work(&mut self, key: String, patience: Duration) {
        let now = Instant::now();
        if self.work.len() >= MAX_WORK {
            self.work.retain(|_, work| work.until > now);
        }
        if self.work.len() < MAX_WORK {
            self.work.insert(key, Work { began: now, until: now + patience, answered: false });
        }
        self.last_work = Some(now);
    }

    pub fn answer_work(&mut self, key: &str, patience: Duration) {
        if let Some(work) = self.work.get_mut(key) {
            work.until = Instant::now() + patience;
            work.answered = true;
        }
    }

    pub fn resume_work(&mut self, key: &str) {
        if let Some(work) = self.work.get_mut(key) {
            let now = Instant::now();
            (work.began, work.until) = (now, now + (work.until - work.began));
        }
    }

    pub fn end_work(&mut self, key: &str) {
        if self.work.remove(key).is_some() {
            self.last_work = Some(Instant::now());
        }
    }

    fn load_patience(&self, frame: &str) -> Duration {
        if self.main().key == frame { MAIN_LOAD } else { REQUEST }
    }

    pub fn begin_load(&mut self, frame: &str) {
        self.begin_work(frame.to_owned(), self.load_patience(frame));
    }

    /// Gives the keys of those that went.
    pub fn drop_children(&mut self, parent: &str) -> HashSet<String> {
        let mut gone = HashSet::new();
        self.frames.retain(|frame| {
            let goes = frame.parent.as_ref().is_some_and(|own| own == parent || gone.contains(own));
            gone.extend(goes.then(|| frame.key.clone()));
            !goes
        });
        self.work.retain(|key, _| !gone.contains(key));
        gone
    }

    pub fn remove_frame(&mut self, key: &str) {
        self.drop_children(key);
        self.frames.retain(|frame| frame.key != key || frame.parent.is_none());
        self.end_work(key);
    }

    /// One whose parent is not known is left out.
    pub fn put_frame(&mut self, frame: Frame) {
        if !self.holds(&frame) {
            self.drop_children(&frame.key);
        }
        match self.frames.iter().position(|known| known.key == frame.key) {
            // A parent stands before its child, so that no frame can be its own ancestor.
            Some(at)
                if frame.parent.as_ref().is_some_and(|key| self.frames[..at].iter().all(|each| each.key != *key)) =>
            {
                self.frames[at] = Frame { parent: self.frames[at].parent.take(), ..frame }
            }
            Some(at) => self.frames[at] = frame,
            None if frame.parent.as_ref().is_some_and(|parent| self.frame(parent).is_some()) => self.frames.push(frame),
            None => {}
        }
    }

    /// The frame has a new document.
    pub fn committed(&mut self, key: &str) {
        if self.main().key == key {
            self.navigations += 1;
            self.work.retain(|other, _| other == key);
            self.holds.came_to(&self.frames[0].url);
            self.note_navigation(if self.main().failed { "failed to load" } else { "" });
        }
        self.answer_work(key, self.load_patience(key));
    }

    pub fn moved_within_document(&mut self, key: &str, url: String) {
        let has_moved = self.main().key == key && self.main().url != url;
        self.answer_work(key, REQUEST);
        if let Some(frame) = self.frames.iter_mut().find(|frame| frame.key == key) {
            frame.url = url;
        }
        if has_moved {
            self.navigations += 1;
            self.note_navigation("within the page to");
        }
    }

    fn note_navigation(&self, how: &str) {
        self.timeline.add(Event::now(Kind::Navigation, &self.site_address(self.main()), how, &self.main().url));
    }

    pub fn open_dialog(&mut self, sites: &dyn Sites, dialog: Dialog) {
        if let Some(site) = self.frame(&dialog.frame).and_then(|frame| self.site_of(sites, frame)) {
            self.timeline.add(Event::now(Kind::Dialog, &site, &format!("{} {:?}", dialog.kind, dialog.message), ""));
        }
        self.dialog = Some(dialog);
    }

    /// Takes a request's status, or the browser's word for why it has none.
    pub fn end_request(&mut self, key: &str, end: Result<u16, &str>) {
        if let Some(Request { method, url, site, .. }) = self.outcome.ended(key, end) {
            let cause = end.map_or_else(str::to_owned, |status| status.to_string());
            self.timeline.add(Event::now(Kind::Request, site, &format!("failed ({cause}): {method}"), url));
        }
    }

    /// True where none is under way yet, so that the caller should send one.
    pub fn begin_ping(&mut self) -> bool {
        self.pinged.is_none().then(|| self.pinged = Some(Instant::now())).is_some()
    }

    pub fn expect_download(&mut self) {
        self.begin_work(DOWNLOAD_ASKED.into(), DOWNLOAD_WAIT);
    }

    pub fn begin_download(&mut self, key: String, url: &str, suggested_name: &str, in_reach: bool) {
        self.end_work(DOWNLOAD_ASKED);
        if in_reach && self.downloads.iter().all(|known| known.key != key) {
            self.begin_work(key.clone(), DOWNLOAD_WAIT);
            self.timeline.add(Event::now(Kind::Download, &self.site_address(self.main()), suggested_name, ""));
            self.downloads.drain(..self.downloads.len().saturating_sub(MAX_DOWNLOADS));
            self.downloads.push(Download::begun(key, url.chars().take(2000).collect(), clip(suggested_name, 255)));
        }
    }

    fn observe(&mut self, frame: &str, event: impl FnOnce() -> Value) {
        if self.observed.as_ref().is_some_and(|events| events.len() < MAX_OBSERVED) {
            let event = (self.site_address(self.frame(frame).unwrap_or(self.main())), event());
            self.observed.get_or_insert_default().push(event);
        }
    }

    pub fn close_dialog(&mut self, accept: bool, text: &str) {
        let Some(Dialog { kind, frame, message, .. }) =
            self.dialog.take().filter(|dialog| dialog.kind != "beforeunload")
        else {
            return;
        };
        let value = (kind == "prompt" && accept).then_some(text);
        self.observe(
            &frame,
            || json!({ "kind": "step", "action": "dialog", "accept": accept, "label": message, "value": value }),
        );
    }

    /// Takes in what a frame's page script has reported through `abbPopup`.
    pub fn hear(&mut self, frame: &str, report: &str) {
        #[derive(Deserialize)]
        struct Dismissed {
            r#type: String,
            message: String,
        }
        #[derive(Deserialize)]
        struct Copied {
            copied: std::sync::Arc<crate::driver::clipboard::Clip>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "lowercase")]
        enum Said {
            Message(Message),
            Withdrawn(String),
            Observed(Value),
        }
        let (frame, opened) = (frame.to_owned(), Instant::now());
        let report = &*crate::base::json::mend_surrogates(report);
        match decode(report) {
            Ok(Said::Message(message)) => {
                self.observe(
                    &frame,
                    || json!({ "kind": "said", "message": { "kind": message.kind, "text": message.text } }),
                );
                return self.outcome.said(frame, message);
            }
            Ok(Said::Observed(event)) => return self.observe(&frame, || event),
            Ok(Said::Withdrawn(text)) => return self.outcome.messages.retain(|message| message.text != text),
            Err(_) => {}
        }
        if let Ok(Copied { copied }) = decode(report) {
            self.clipboard.set(copied.clone());
            return self.copied = Some((copied, opened));
        }
        match (report, decode(report)) {
            ("download", _) => self.expect_download(),
            ("print", _) => self.outcome.printed = Some(opened),
            ("input", _) => self.inputs_seen += 1,
            ("chooser", _) => self.chooser = Some(Chooser { frame, node: Some(0), opened }),
            (_, Ok(Dismissed { r#type, message })) => {
                self.dismissed =
                    Some(Dialog { kind: clip(&r#type, 20), message, frame, default: String::new(), opened });
            }
            _ if self.popups.len() < MAX_POPUPS => {
                self.outcome.asked_for_tab = Some(opened);
                self.popups.extend(decode(report).ok())
            }
            _ => self.dropped_popups += u64::from(decode::<Popup>(report).is_ok()),
        }
    }

    /// Notes a request for the reply, if it may be seen. A document takes the grant of its own address.
    pub fn note_request(&mut self, sites: &dyn Sites, frame: &str, is_document: bool, [key, method, url]: [&str; 3]) {
        let site = self.frame(frame).and_then(|known| match is_document {
            true => self.site_of_document(sites, frame, known.parent.as_deref(), url),
            false => self.site_of(sites, known),
        });
        let is_page = is_document && self.main().key == frame;
        match site {
            Some(site) => self.outcome.sent([key, method, url], site, is_page),
            None => self.outcome.forget(key),
        }
    }

    /// The address whose grant covers what the frame does, if that is granted.
    pub fn site_of(&self, sites: &dyn Sites, frame: &Frame) -> Option<String> {
        check_frame(sites, self, frame).is_ok().then(|| self.site_address(frame))
    }

    /// A document takes the grant of its own address, as long as the frames around it are granted.
    pub fn site_of_document(&self, sites: &dyn Sites, frame: &str, parent: Option<&str>, url: &str) -> Option<String> {
        let around = || self.site_of(sites, self.frame(parent?)?);
        ((self.main().key == frame || around().is_some()) && sites.check(url).is_ok()).then(|| origin_or_whole(url))
    }

    pub fn site_address(&self, frame: &Frame) -> String {
        match (&frame.origin, frame.parent.as_ref().and_then(|key| self.frame(key))) {
            (Some(origin), _) => origin.clone(),
            (None, Some(parent)) if frame.url.starts_with("about:") => self.site_address(parent),
            _ => origin_or_whole(&frame.url),
        }
    }
}

/// A frame is within reach when it and every frame around it are.
pub(crate) fn check_frame(sites: &dyn Sites, state: &TabState, frame: &Frame) -> Result<()> {
    let parent = frame.parent.as_ref().and_then(|key| state.frame(key));
    if let Some(parent) = parent {
        check_frame(sites, state, parent)?;
    }
    if let Some(origin) = &frame.origin {
        sites.check(origin)?;
    }
    match Url::parse(&frame.url) {
        Ok(url) if url.scheme() == "blob" => sites.check(url.path()),
        Ok(url) if url.scheme() != "about" => sites.check(&frame.url),
        _ if frame.origin.is_some() || parent.is_some() => Ok(()),
        _ => sites.check("about:blank"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_frame_becomes_its_own_ancestor() {
        let frame =
            |key: &str, parent: Option<&str>| Frame::at(key.into(), parent.map(Into::into), String::new(), key.into());
        let mut state =
            TabState { frames: vec![frame("top", None), frame("child", Some("top"))], ..TabState::default() };
        state.put_frame(frame("top", Some("child")));
        state.put_frame(frame("child", Some("child")));
        assert_eq!(Vec::from_iter(state.frames.iter().map(|each| each.parent.as_deref())), [None, Some("top")]);
    }
}
