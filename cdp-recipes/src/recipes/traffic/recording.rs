//! A tab's recording by itself, for a reader who has no debugger on the tab, or whose tab has closed.

use std::sync::Arc;

use crate::base::error::Result;
use crate::driver::retained::Retained;
use crate::driver::settings::Sites;
use crate::page::memory::{Memory, TrafficView};
use crate::recipes::traffic::har::{Archive, Har, archive};
use crate::recipes::traffic::network::{Listed, Network, list_requests};

/// It keeps the requests of a tab, and nothing else of it. Secrets are masked, and `sites` decides what may be seen.
#[derive(Clone)]
pub struct Recording(Arc<Retained>);

impl Recording {
    /// None where no request has been recorded.
    pub fn of(memory: &Memory) -> Option<Self> {
        (memory.traffic().log.last_id > 0).then(|| Self(memory.retained.clone()))
    }

    /// Every request, as `network` lists them.
    pub fn requests(&self, sites: Arc<dyn Sites>) -> Result<Listed> {
        let (view, mut all) = (TrafficView { retained: &self.0, sites: &sites }, Network::default());
        all.limit = Some(usize::MAX);
        let is_recording = self.0.traffic().log.gaps.iter().all(|gap| gap.to.is_some());
        list_requests(view, &all, &view.granted_exchanges(), is_recording)
    }

    pub fn har(&self, sites: Arc<dyn Sites>) -> Result<Archive> {
        archive(TrafficView { retained: &self.0, sites: &sites }, &Har::default())
    }
}
