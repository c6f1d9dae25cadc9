//! The stop switch. It lasts through a restart, and only the person turns it back.

use cdp_recipes::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::base::home::Home;

const FILE: &str = "switch.json";

#[derive(Clone, Deserialize, Serialize)]
pub struct Stopped {
    pub by: String,
    pub time: String,
}

#[derive(Default, Deserialize, Serialize)]
pub struct Stored {
    pub stopped: Option<Stopped>,
}

pub struct Switch(pub watch::Sender<Option<Stopped>>);

impl Switch {
    pub fn load(home: &Home) -> Result<Self> {
        Ok(Self(watch::Sender::new(home.load::<Stored>(FILE)?.stopped)))
    }

    pub fn stopped(&self) -> Option<Stopped> {
        self.0.borrow().clone()
    }

    pub fn changes(&self) -> watch::Receiver<Option<Stopped>> {
        self.0.subscribe()
    }

    pub fn check(&self) -> Result<()> {
        let refusal = |Stopped { by, time }| {
            Code::AgentStopped.error(format!("The person stopped all agents at {time}, by {by}."))
        };
        self.stopped().map(refusal).map_or(Ok(()), Err)
    }

    pub async fn thrown(&self) -> Error {
        let mut changes = self.changes();
        loop {
            if let Err(refusal) = self.check() {
                return refusal;
            }
            let _ = changes.changed().await;
        }
    }
}
