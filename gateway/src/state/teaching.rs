//! The one recording of the person's own steps: while it runs, and how it ended.

use std::path::PathBuf;

use cdp_recipes::{Code, Result};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::watch;

use crate::state::playbooks::lesson::Gap;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// The page does not listen yet.
    #[default]
    Starting,
    Recording,
    /// The person has asked for that, and it is under way.
    Saving,
    Discarding,
    Ended,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Taught {
    pub name: String,
    pub tab_id: u64,
    pub site: String,
    pub stage: Stage,
    pub steps: usize,
    pub gaps: Vec<Gap>,
    /// Where it was saved.
    pub path: Option<PathBuf>,
    pub params: Vec<String>,
    /// The parameters that a run must give, since no value was kept: secrets and files.
    pub needs: Vec<String>,
    /// The body of the failure to save it.
    pub failure: Option<Value>,
}

#[derive(Default)]
pub struct Teaching(watch::Sender<Option<Taught>>);

impl Teaching {
    pub fn now(&self) -> Option<Taught> {
        self.0.borrow().clone()
    }

    pub fn is_running(&self) -> bool {
        self.0.borrow().as_ref().is_some_and(|taught| taught.stage != Stage::Ended)
    }

    pub fn begin(&self, taught: Taught) -> Result<()> {
        let is_free = |now: &Option<Taught>| now.as_ref().is_none_or(|now| now.stage == Stage::Ended);
        let is_begun = self.0.send_if_modified(|now| is_free(now).then(|| *now = Some(taught)).is_some());
        let running =
            || Code::QueueFull.error("A recording is running already.").with_hint("End it with `abb teach --save`.");
        is_begun.then_some(()).ok_or_else(running)
    }

    pub fn update(&self, change: impl FnOnce(&mut Taught)) {
        self.0.send_modify(|now| now.as_mut().map_or((), change));
    }

    /// Of one that has ended.
    pub fn forget(&self) {
        self.0.send_modify(|now| drop(now.take_if(|now| now.stage == Stage::Ended)));
    }

    /// Gives it once it has come to one of these stages.
    pub async fn until(&self, stages: &[Stage]) -> Option<Taught> {
        let has_come = |now: &Option<Taught>| now.as_ref().is_none_or(|now| stages.contains(&now.stage));
        self.0.subscribe().wait_for(has_come).await.ok()?.clone()
    }
}
