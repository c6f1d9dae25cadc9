//! A session's frames and contexts, and which of them are granted.
//!
//! The tab's own driver knows these too, but its events come in no fixed order with this session's replies.

use std::collections::{BTreeMap, HashMap};

use cdp_recipes::Error;
use serde_json::Value;
use url::Url;

use crate::access::raw_cdp::wire::{OWN_WORLDS, cdp_error};
use crate::policy::address;

/// As many frames as a page can have. A longer chain of parents is a circle.
pub const MAX_FRAME_DEPTH: usize = 1000;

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
    pub parent: Option<String>,
    pub url: String,
    /// It is on its way to another document.
    pub leaving: bool,
}

pub struct Context {
    pub unique_id: String,
    pub frame: String,
    pub is_default: bool,
    pub origin: String,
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
