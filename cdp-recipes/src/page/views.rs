//! The snapshots that each agent has been shown of a tab, against which the next one tells only what changed.

use std::collections::HashMap;
use std::sync::Arc;

/// Deeper nodes are not indented further.
const MAX_INDENT: usize = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    pub interactive: bool,
    pub boxes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line {
    pub depth: usize,
    /// Without the indent and the dash.
    pub text: String,
    pub reference: Option<u64>,
}

impl Line {
    pub fn shown(&self, outdent: usize) -> String {
        format!("{}- {}", "  ".repeat(self.depth.saturating_sub(outdent).min(MAX_INDENT)), self.text)
    }
}

const MAX_READERS: usize = 16;

/// What each reader has been shown.
#[derive(Default)]
pub struct Views {
    readers: HashMap<String, View>,
    serial: u64,
}

impl Views {
    pub fn forget(&mut self, reader: &str) {
        self.readers.remove(reader);
    }

    pub fn rename_document(&mut self, former: &str, now: &str) {
        let bases = self.readers.values_mut().filter_map(|view| view.base.as_mut());
        bases.filter(|base| base.document == former).for_each(|base| base.document = now.to_owned());
    }

    pub(crate) fn of(&mut self, reader: &str) -> &mut View {
        if self.readers.len() >= MAX_READERS && !self.readers.contains_key(reader) {
            let oldest = self.readers.values().map(|view| view.used).min();
            self.readers.retain(|_, view| Some(view.used) != oldest);
        }
        self.serial += 1;
        let view = self.readers.entry(reader.to_owned()).or_default();
        view.used = self.serial;
        view
    }
}

#[derive(Default)]
pub(crate) struct View {
    /// The last snapshot of the whole page, against which changes are told.
    pub(crate) base: Option<Base>,
    /// The last one that came in parts.
    pub(crate) paged: Option<(u64, Arc<[Line]>)>,
    pub(crate) used: u64,
}

#[derive(Clone)]
pub(crate) struct Base {
    pub(crate) document: String,
    pub(crate) style: Style,
    pub(crate) max_tokens: usize,
    pub(crate) lines: Arc<[Line]>,
}
