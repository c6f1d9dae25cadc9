//! The short names, such as `e5`, by which agents point at elements.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Result};
use crate::driver::events::Frame;
use crate::driver::state::TabState;

/// Numbers are unique across tabs, so a ref from another tab can never name an element of this one.
static LAST_REF: AtomicU64 = AtomicU64::new(0);
/// The highest ref that this process has given out.
pub fn last_ref() -> u64 {
    LAST_REF.load(Ordering::Relaxed)
}

/// Makes every later ref higher than this. Pass an earlier run's [`last_ref`], and its refs are stale in this one.
pub fn skip_refs_to(last: u64) {
    LAST_REF.fetch_max(last, Ordering::Relaxed);
}

const MAX_REFS_A_TAB: usize = 300_000;

/// An element, as its frame's page script knows it.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, Hash, PartialEq, Eq)]
pub struct Handle {
    pub id: u64,
    pub epoch: u32,
}

#[derive(Clone, Debug)]
pub struct Element {
    pub frame: Frame,
    pub handle: Handle,
}

impl Element {
    /// The arguments of a page function that takes only the element.
    pub fn arg(&self) -> serde_json::Value {
        serde_json::json!({ "handle": self.handle })
    }
}

fn number_of(name: &str) -> Option<u64> {
    name.trim().trim_start_matches('@').trim_start_matches("ref=").strip_prefix(['e', 'E'])?.parse().ok()
}

#[derive(Default)]
pub struct Refs {
    /// The frame of each copy of the page scripts that has refs.
    frames: HashMap<u32, Frame>,
    numbers: HashMap<Handle, u64>,
    handles: BTreeMap<u64, Handle>,
}

impl Refs {
    pub fn number(&mut self, frame: &Frame, handle: Handle) -> u64 {
        if let Some(number) = self.numbers.get(&handle) {
            return *number;
        }
        if self.handles.len() >= MAX_REFS_A_TAB
            && let Some((_, oldest)) = self.handles.pop_first()
        {
            self.numbers.remove(&oldest);
        }
        let number = LAST_REF.fetch_add(1, Ordering::Relaxed) + 1;
        self.frames.entry(handle.epoch).or_insert_with(|| frame.clone());
        self.numbers.insert(handle, number);
        self.handles.insert(number, handle);
        number
    }

    /// From now on the element of `new` goes by `old`, which a reader knows from an earlier page.
    pub fn inherit(&mut self, new: u64, old: u64) {
        let Some(&handle) = self.handles.get(&new) else { return };
        if let Some(former) = self.handles.insert(old, handle) {
            self.numbers.remove(&former);
        }
        self.numbers.insert(handle, old);
    }

    pub fn element(&self, name: &str, state: &TabState) -> Result<Element> {
        let number = number_of(name).ok_or_else(|| {
            Code::InvalidRequest
                .error(format!("{name:?} is not a ref."))
                .with_hint("A ref looks like e5; take a snapshot.")
        })?;
        let found = self.handles.get(&number).and_then(|handle| {
            let frame = self.frames.get(&handle.epoch).filter(|frame| state.holds(frame))?;
            Some(Element { frame: state.frame(&frame.key)?.clone(), handle: *handle })
        });
        let stale =
            || Code::StaleRef.error(format!("e{number} is not from this tab's current page.")).with("ref", name);
        found.ok_or_else(stale)
    }

    pub fn has(&self, name: &str) -> bool {
        number_of(name).is_some_and(|number| self.handles.contains_key(&number))
    }

    pub fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    /// Gives the frame as it was known, if it has refs.
    pub fn rename_frame(&mut self, epoch: u32, frame: &Frame) -> Option<Frame> {
        self.frames.get_mut(&epoch).map(|known| std::mem::replace(known, frame.clone()))
    }

    /// Forgets the refs of documents that have gone.
    pub fn prune(&mut self, state: &TabState) {
        let before = self.frames.len();
        self.frames.retain(|_, frame| state.holds(frame));
        if self.frames.len() < before {
            self.numbers.retain(|handle, _| self.frames.contains_key(&handle.epoch));
            self.handles.retain(|_, handle| self.frames.contains_key(&handle.epoch));
        }
    }
}
