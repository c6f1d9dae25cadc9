//! The stop switch. It lasts through a restart, and only the person turns it back.

use std::time::SystemTime;

use cdp_recipes::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::base::home::{Found, Home};
use crate::base::stored::{OnFailure, StoredFile};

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

pub struct Switch {
    stopped: watch::Sender<Option<Stopped>>,
    file: StoredFile,
}

impl Switch {
    pub fn load(home: &Home) -> Result<Self> {
        let switch = Self { stopped: watch::Sender::default(), file: StoredFile::new(home, FILE, OnFailure::Empty) };
        match home.load_or_set_aside::<Stored>(FILE)? {
            // It may have held the person's Stop.
            Found::Broken => drop(switch.stop("a switch.json that could not be read")),
            found => drop(switch.stopped.send_replace(found.whole().and_then(|stored| stored.stopped))),
        }
        Ok(switch)
    }

    /// It holds at once, even where it cannot be stored. False if the agents were stopped already.
    pub fn stop(&self, by: &str) -> bool {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let is_news = self.stopped.send_if_modified(|stopped| {
            stopped.is_none().then(|| *stopped = Some(Stopped { by: by.into(), time })).is_some()
        });
        self.file.save(&Stored { stopped: self.stopped() });
        is_news
    }

    pub fn resume(&self) {
        self.stopped.send_replace(None);
        self.file.save(&Stored::default());
    }

    pub async fn saved(&self) -> Result<()> {
        self.file.saved().await
    }

    pub fn stopped(&self) -> Option<Stopped> {
        self.stopped.borrow().clone()
    }

    pub fn changes(&self) -> watch::Receiver<Option<Stopped>> {
        self.stopped.subscribe()
    }

    pub fn check(&self) -> Result<()> {
        let refusal = |Stopped { by, time }| {
            Code::AgentStopped.error(format!("The person stopped all agents at {time}, by {by}."))
        };
        self.stopped().map(refusal).map_or(Ok(()), Err)
    }

    pub async fn until_stopped(&self) -> Error {
        let mut changes = self.changes();
        loop {
            if let Err(refusal) = self.check() {
                return refusal;
            }
            let _ = changes.changed().await;
        }
    }
}
