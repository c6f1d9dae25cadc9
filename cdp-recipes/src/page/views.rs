//! The snapshots that each agent has been shown of a tab, against which the next one tells only what changed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// Deeper nodes are not indented further.
const MAX_INDENT: usize = 30;
const REF: &str = " [ref=e";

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
}

impl Line {
    pub fn shown(&self, outdent: usize) -> String {
        format!("{}- {}", "  ".repeat(self.depth.saturating_sub(outdent).min(MAX_INDENT)), self.text)
    }

    pub fn role(&self) -> &str {
        self.text.split([' ', ':']).next().unwrap_or_default()
    }

    /// In its quotes.
    pub fn name(&self) -> Option<&str> {
        let rest = self.text[self.role().len()..].strip_prefix(' ').filter(|rest| rest.starts_with('"'))?;
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<serde::de::IgnoredAny>();
        strings.next()?.ok().map(|_| &rest[..strings.byte_offset()])
    }

    /// A page's own words cannot look like one, since the renderer escapes them.
    pub fn refs(&self) -> impl Iterator<Item = u64> {
        self.text.split(REF).skip(1).filter_map(|rest| rest.split_once(']')?.0.parse().ok())
    }

    pub fn without_refs(&self) -> String {
        self.with_refs(|_| None)
    }

    /// With another ref in the place of each, or none.
    pub fn with_refs(&self, other: impl Fn(u64) -> Option<u64>) -> String {
        let mut parts = self.text.split(REF);
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (number, rest) in parts.filter_map(|part| part.split_once(']')) {
            text.extend(number.parse().ok().and_then(&other).map(|number| format!("{REF}{number}]")));
            text += rest;
        }
        text
    }
}

/// The index after the last descendant of the line at `at`.
pub fn subtree_end(lines: &[Line], at: usize) -> usize {
    lines[at + 1..].iter().position(|line| line.depth <= lines[at].depth).map_or(lines.len(), |count| at + 1 + count)
}

#[cfg(test)]
pub fn parsed(snapshot: &str) -> Vec<Line> {
    let lines = snapshot.lines().filter_map(|line| line.split_once("- "));
    lines.map(|(indent, text)| Line { depth: indent.len() / 2, text: text.into() }).collect()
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
    /// Those that it has been shown of this origin, the latest first.
    pub(crate) landmarks: (String, Vec<Vec<Line>>),
    pub(crate) used: u64,
}

#[derive(Clone)]
pub(crate) struct Base {
    pub(crate) document: String,
    pub(crate) style: Style,
    pub(crate) max_tokens: usize,
    /// One for each node.
    pub(crate) lines: Arc<[Line]>,
    /// The refs that were cut from what the reader got. None where the reader has not been told all its changes.
    pub(crate) unseen: Option<Arc<HashSet<u64>>>,
    /// A call without `changes` has acted since.
    pub(crate) is_behind: bool,
}
