//! A session's frames and contexts, and which of them are granted.
//!
//! The tab's own driver knows these too, but its events come in no fixed order with this session's replies.

use std::collections::{BTreeMap, HashMap};

use cdp_recipes::{Code, Error, Result};
use serde_json::Value;
use url::Url;

use super::Client;
use super::seat::Live;
use super::wire::{cdp_error, no_session};
use crate::policy::address;

/// The isolated worlds in which the gateway's own page scripts run.
pub const OWN_WORLDS: &str = "abb-";
/// As many frames as a page can have. A longer chain of parents is a circle.
const MAX_FRAME_DEPTH: usize = 1000;

#[derive(Default)]
pub struct Documents {
    /// False while the frames or the contexts are being read.
    pub is_known: bool,
    pub root: String,
    /// The browser has answered a navigation, and not yet told of its document.
    pub awaits_root: bool,
    pub frames: HashMap<String, Frame>,
    pub contexts: BTreeMap<i64, Context>,
}

#[derive(Default)]
pub struct Frame {
    parent: Option<String>,
    pub url: String,
    /// It is on its way to another document.
    pub leaving: bool,
}

pub struct Context {
    pub unique_id: String,
    pub frame: String,
    pub is_default: bool,
    origin: String,
    /// The event that told of it.
    pub told: String,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// All that is told of an address that is not granted. Clients parse it, so it stays an address.
pub fn origin_alone(address: &str) -> String {
    match Url::parse(address).map(|url| url.origin()) {
        Ok(origin) if origin.is_tuple() => origin.ascii_serialization() + "/",
        _ => address::outline(address),
    }
}

pub fn no_context() -> Error {
    cdp_error(-32000, "Cannot find context with specified id")
}

fn no_frame() -> Error {
    cdp_error(-32000, "No frame for given id found")
}

impl Documents {
    /// Whether a command that is sent now would meet the documents that are known here.
    pub fn is_current(&self) -> bool {
        self.is_known && !self.awaits_root
    }

    pub fn put_tree(&mut self, tree: &Value) {
        self.root = text(&tree["frame"]["id"]).into();
        let mut trees = vec![tree];
        while let Some(tree) = trees.pop() {
            self.put(&tree["frame"]);
            trees.extend(tree["childFrames"].as_array().into_iter().flatten());
        }
    }

    pub fn put(&mut self, frame: &Value) {
        let id = text(&frame["id"]);
        self.remove(id);
        let url = text(frame.get("unreachableUrl").unwrap_or(&frame["url"])).to_owned();
        let parent = frame["parentId"].as_str().map(Into::into);
        if parent.is_none() {
            self.root = id.into();
        }
        self.awaits_root &= id != self.root;
        self.frames.insert(id.into(), Frame { parent, leaving: url.len() < 2, url });
    }

    pub fn attached(&mut self, id: &str, parent: &str) {
        self.frames.entry(id.into()).or_insert(Frame {
            parent: Some(parent.into()),
            url: String::new(),
            leaving: true,
        });
    }

    /// With the frames within it.
    pub fn remove(&mut self, id: &str) {
        self.frames.remove(id);
        let within = self.frames.iter().filter(|(_, frame)| frame.parent.as_deref() == Some(id));
        within.map(|(id, _)| id.clone()).collect::<Vec<_>>().iter().for_each(|id| self.remove(id));
    }

    /// False for a world that no client may use: an extension's, or the gateway's own.
    pub fn add_context(&mut self, context: &Value, told: &str) -> bool {
        let origin = text(&context["origin"]);
        let is_default = context["auxData"]["isDefault"] == true;
        let is_foreign =
            !is_default && (origin.contains("-extension:") || text(&context["name"]).starts_with(OWN_WORLDS));
        let Some(id) = context["id"].as_i64().filter(|_| !is_foreign) else { return false };
        let (unique_id, frame) = (text(&context["uniqueId"]).into(), text(&context["auxData"]["frameId"]).into());
        self.contexts.insert(id, Context { unique_id, frame, is_default, origin: origin.into(), told: told.into() });
        true
    }

    pub fn main_world(&self, frame: &str) -> Option<&Context> {
        self.contexts.values().rev().find(|context| context.is_default && context.frame == frame)
    }
}

impl Client {
    pub(super) fn seated(&self, seat: &str) -> Result<&Live> {
        self.live.get(seat).ok_or_else(no_session)
    }

    pub(super) fn check_address(&self, live: &Live, url: &str) -> Result<()> {
        self.tabs.get(&live.tab).ok_or_else(no_session)?.chosen.check(url)
    }

    /// In this session, else in another of the same page.
    fn find_frame<'a>(&'a self, live: &'a Live, id: &str) -> Option<(&'a Live, &'a Frame)> {
        let others = self.live.values().filter(|other| other.top == live.top);
        [live].into_iter().chain(others).find_map(|live| Some((live, live.documents.frames.get(id)?)))
    }

    fn check_around<'a>(&'a self, mut live: &'a Live, mut id: &'a str, mut frame: &'a Frame) -> Result<()> {
        // The outermost refusal stands, since what lies within it may not even be named.
        let mut verdict = Ok(());
        for _ in 0..MAX_FRAME_DEPTH {
            let told = live
                .child
                .as_ref()
                .filter(|_| id == live.documents.root)
                .map(|child| text(&child.info["parentFrameId"]));
            let Some(parent) = frame.parent.as_deref().or(told) else { return verdict };
            ((live, frame), id) = (self.find_frame(live, parent).ok_or_else(no_frame)?, parent);
            verdict = self.check_document(live, id, frame).and(verdict);
        }
        Err(no_frame())
    }

    /// A frame is within reach when it and every frame around it are.
    fn check_frame_of(&self, live: &Live, id: &str) -> Result<()> {
        let (live, frame) = self.find_frame(live, id).ok_or_else(no_frame)?;
        self.check_around(live, id, frame)?;
        self.check_document(live, id, frame)
    }

    fn check_document(&self, live: &Live, id: &str, frame: &Frame) -> Result<()> {
        let origin =
            live.documents.main_world(id).map(|context| &context.origin).filter(|origin| origin.starts_with("http"));
        origin.map_or(Ok(()), |origin| self.check_address(live, origin))?;
        match &*frame.url {
            url if url.len() > 1 && !url.starts_with("about:") => self.check_address(live, url),
            _ if origin.is_some() || frame.parent.is_some() || live.child.is_some() => Ok(()),
            _ => self.check_address(live, "about:blank"),
        }
    }

    /// Without an id, the session's own frame or worker.
    pub(super) fn check_frame(&self, seat: &str, id: Option<&str>) -> Result<()> {
        let live = self.seated(seat)?;
        match live.child.as_ref().and_then(|child| child.worker_site.as_ref()) {
            Some(site) => self.check_address(live, site),
            None => self.check_frame_of(live, id.filter(|id| !id.is_empty()).unwrap_or(&live.documents.root)),
        }
    }

    /// Every frame that shares the session's process.
    pub(super) fn check_process(&self, seat: &str) -> Result<()> {
        let documents = &self.seated(seat)?.documents;
        if !documents.is_known {
            return Err(Code::PageChanged.error("The page navigated during the call."));
        }
        self.check_frame(seat, None)?;
        documents.frames.keys().try_for_each(|id| self.check_frame(seat, Some(id))).map_err(|refusal| {
            let hint = format!(
                "This method would reach that frame too. Use an objectId or Runtime.evaluate. {}",
                refusal.hint()
            );
            refusal.with_hint(hint)
        })
    }

    pub(super) fn check_context(&self, seat: &str, id: i64) -> Result<()> {
        let live = self.seated(seat)?;
        if live.child.as_ref().is_some_and(|child| child.worker_site.is_some()) {
            return self.check_frame(seat, None);
        }
        let context = live.documents.contexts.get(&id).ok_or_else(no_context)?;
        if context.origin.starts_with("http") {
            self.check_address(live, &context.origin)?;
        }
        self.check_frame_of(live, &context.frame)
            .map_err(|error| if error.code == Code::CdpError { no_context() } else { error })
    }

    /// An object's id is those of its isolate, its context and itself, joined by dots.
    pub(super) fn check_object(&self, seat: &str, id: &str) -> Result<()> {
        match id.split('.').collect::<Vec<_>>()[..] {
            [_, context, _] => self.check_context(seat, context.parse().map_err(|_| no_context())?),
            _ => Err(cdp_error(-32000, "Invalid remote object id")),
        }
    }

    /// A document on its way takes the grant of its own address, as long as the frames around it are granted.
    pub(super) fn check_new_document(&self, seat: &str, frame: &str, url: &str) -> Result<()> {
        let live = self.seated(seat)?;
        match self.find_frame(live, frame) {
            Some((owner, known)) => self.check_around(owner, frame, known)?,
            None if live.documents.frames.is_empty() => {}
            None => self.check_process(seat)?,
        }
        if url.starts_with("about:") { Ok(()) } else { self.check_address(live, url) }
    }

    /// What a frame did. Where the browser names none, every frame of the session must be granted.
    pub(super) fn check_doer(&self, seat: &str, frame: &Value) -> Result<()> {
        match frame.as_str().filter(|id| !id.is_empty()) {
            Some(id) => self.check_frame(seat, Some(id)),
            None => self.check_process(seat),
        }
    }

    pub(super) fn site_of_worker(&self, seat: &str, info: &Value) -> Option<String> {
        let (live, url) = (self.live.get(seat)?, text(&info["url"]));
        let is_own_granted = url.len() > 1 && self.check_address(live, url).is_ok();
        if info.get("parentFrameId").is_some() || !is_own_granted {
            self.check_doer(seat, &info["parentFrameId"]).ok()?;
        }
        let maker = || {
            Some(
                live.documents
                    .main_world(info["parentFrameId"].as_str().unwrap_or(&live.documents.root))?
                    .origin
                    .clone(),
            )
        };
        if is_own_granted { Some(url.into()) } else { maker().or_else(|| live.child.as_ref()?.worker_site.clone()) }
    }

    /// Leaves of a `Page.Frame` that is out of reach only its ids and its origin. True if it is.
    pub(super) fn mask_frame(&self, seat: &str, frame: &mut Value) -> bool {
        let is_hidden = self.check_frame(seat, frame["id"].as_str()).is_err();
        if let Some(fields) = frame.as_object_mut().filter(|_| is_hidden) {
            fields.retain(|key, _| !["urlFragment", "name"].contains(&key.as_str()));
            for (_, url) in fields
                .iter_mut()
                .filter(|(key, url)| ["url", "unreachableUrl"].contains(&key.as_str()) && text(url).len() > 1)
            {
                *url = origin_alone(text(url)).into();
            }
        }
        is_hidden
    }
}
