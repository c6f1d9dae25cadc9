//! Each agent's video: one that is being taken, or one that has ended by itself and waits for `video stop`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cdp_recipes::{Code, Result};
use futures::future::{BoxFuture, Shared};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use crate::base::animation::Written;
use crate::state::tabs::chosen::Chosen;

const MAX_VIDEOS: usize = 8;

/// Why a video has ended before it was stopped.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    MaxMs,
    Size,
    /// They pressed Stop, or took the agent's tabs back.
    Person,
    AgentLeft,
}

pub struct Taken {
    pub written: Written,
    pub ending: Option<Ending>,
}

/// The tab in which the agent has just acted, and whom to tell once its picture is taken.
pub type Step = (Chosen, oneshot::Sender<()>);

#[derive(Clone)]
pub struct Video {
    /// Taking it away ends the video.
    pub steps: Option<mpsc::Sender<Step>>,
    pub taken: Shared<BoxFuture<'static, Result<Arc<Taken>>>>,
    /// The `out` of its start.
    pub out: Option<String>,
}

impl Video {
    fn is_running(&self) -> bool {
        self.steps.as_ref().is_some_and(|steps| !steps.is_closed())
    }
}

#[derive(Default)]
pub struct Videos(Mutex<HashMap<String, Video>>);

impl Videos {
    pub fn begin(&self, agent: &str, video: impl FnOnce() -> Video) -> Result<()> {
        let mut all = self.0.lock().unwrap();
        if all.contains_key(agent) {
            return Err(Code::InvalidRequest
                .error("You have a video already.")
                .with_hint("Save it with `video stop`."));
        }
        if all.len() >= MAX_VIDEOS && all.extract_if(|_, video| !video.is_running()).next().is_none() {
            let error = Code::QueueFull.error(format!("{MAX_VIDEOS} videos are being taken."));
            return Err(error.with_hint("Try again once one has ended."));
        }
        all.insert(agent.into(), video());
        Ok(())
    }

    /// Has the agent's video, if it takes one, show this tab now and from now on.
    pub async fn show_step(&self, agent: &str, chosen: &Chosen) {
        let Some(steps) = self.0.lock().unwrap().get(agent).and_then(|video| video.steps.clone()) else { return };
        let (sender, is_taken) = oneshot::channel();
        let _ = steps.send((chosen.clone(), sender)).await;
        let _ = is_taken.await;
    }

    pub fn is_taking(&self, agent: &str) -> bool {
        self.0.lock().unwrap().get(agent).is_some_and(Video::is_running)
    }

    pub fn end(&self, agent: &str) -> Option<Video> {
        let mut all = self.0.lock().unwrap();
        let video = all.get_mut(agent)?;
        video.steps = None;
        Some(video.clone())
    }

    pub fn forget(&self, agent: &str) {
        self.0.lock().unwrap().remove(agent);
    }
}
