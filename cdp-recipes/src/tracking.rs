//! What every driver does to a tab's state, whichever events it learns from.

use std::collections::HashSet;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::driver::{Chooser, Dialog, Download, Frame, TabState, Work};
use crate::json::{clip, decode};
use crate::page::check_frame;
use crate::{Code, Error, Result, Sites};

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

pub fn document_gone() -> Error {
    Code::PageChanged.error("The page navigated during the call.")
}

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

pub fn link_lost() -> Error {
    Code::BrowserNotConnected.error("The link to the browser was lost.")
}

pub fn was_a_download() -> Error {
    Code::NavigationFailed
        .error("That address is a download, so the tab stayed where it was.")
        .with_hint("The browser saves it as it does any download. `save` would also tell where.")
        .with("download", true)
}

/// Seconds since 1970.
pub fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

impl Frame {
    pub(crate) fn at(key: String, parent: Option<String>, url: String, document: String) -> Self {
        let origin = url.starts_with("http").then(|| origin_or_whole(&url));
        Self { key, parent, url, origin, document, failed: false }
    }

    /// The address whose cookies it has. A blank document has its creator's.
    pub(crate) fn web_address(&self) -> &str {
        self.origin.as_ref().filter(|_| !self.url.starts_with("http")).unwrap_or(&self.url)
    }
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
        }
        self.answer_work(key, self.load_patience(key));
    }

    pub fn moved_within_document(&mut self, key: &str, url: String) {
        self.navigations += u64::from(self.main().key == key && self.main().url != url);
        self.answer_work(key, REQUEST);
        if let Some(frame) = self.frames.iter_mut().find(|frame| frame.key == key) {
            frame.url = url;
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
            self.downloads.drain(..self.downloads.len().saturating_sub(MAX_DOWNLOADS));
            self.downloads.push(Download::begun(key, url.chars().take(2000).collect(), clip(suggested_name, 255)));
        }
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
            copied: std::sync::Arc<crate::clipboard::Clip>,
        }
        let (frame, opened) = (frame.to_owned(), Instant::now());
        if let Ok(Copied { copied }) = decode(&crate::json::mend_surrogates(report)) {
            self.clipboard.set(copied.clone());
            return self.copied = Some((copied, opened));
        }
        match (report, decode(report)) {
            ("download", _) => self.expect_download(),
            ("input", _) => self.inputs_seen += 1,
            ("chooser", _) => self.chooser = Some(Chooser { frame, node: Some(0), opened }),
            (_, Ok(Dismissed { r#type, message })) => {
                self.dismissed =
                    Some(Dialog { kind: clip(&r#type, 20), message, frame, default: String::new(), opened });
            }
            _ if self.popups.len() < MAX_POPUPS => self.popups.extend(decode(report).ok()),
            _ => {}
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

    fn site_address(&self, frame: &Frame) -> String {
        match (&frame.origin, frame.parent.as_ref().and_then(|key| self.frame(key))) {
            (Some(origin), _) => origin.clone(),
            (None, Some(parent)) if frame.url.starts_with("about:") => self.site_address(parent),
            _ => origin_or_whole(&frame.url),
        }
    }
}

fn origin_or_whole(address: &str) -> String {
    let origin = url::Url::parse(address).map(|url| url.origin()).ok().filter(url::Origin::is_tuple);
    origin.map_or_else(|| address.to_owned(), |origin| origin.ascii_serialization())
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
