//! The stop switch. It lasts through a restart, and only the person turns it back.
//!
//! A press may reach the gateway long after it was made, so each has its time, and the person's last word holds.

use std::sync::Mutex;
use std::time::SystemTime;

use cdp_recipes::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::base::clock::now_ms;
use crate::base::home::{Found, Home};
use crate::base::published::STOP_WANTED;
use crate::base::stored::{OnFailure, StoredFile};

const FILE: &str = "switch.json";

#[derive(Clone, Deserialize, Serialize)]
pub struct Stopped {
    pub by: String,
    pub time: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stored {
    pub stopped: Option<Stopped>,
    /// When the latest Stop or Resume was pressed, in ms since 1970.
    #[serde(default)]
    last_word: u64,
}

pub struct Switch {
    stopped: watch::Sender<Option<Stopped>>,
    last_word: Mutex<u64>,
    file: StoredFile,
}

/// A time that lies ahead is from before the clock was set back, and must not outlast a Stop.
fn unless_ahead(time: u64) -> u64 {
    if time > now_ms() { 0 } else { time }
}

impl Switch {
    pub fn load(home: &Home) -> Result<Self> {
        let file = StoredFile::new(home, FILE, OnFailure::Empty);
        let found = home.load_or_set_aside::<Stored>(FILE)?;
        let is_broken = matches!(found, Found::Broken);
        let Stored { stopped, last_word } = found.whole().unwrap_or_default();
        let switch = Self { stopped: watch::Sender::new(stopped), last_word: last_word.into(), file };
        // It may have held the person's Stop.
        is_broken.then(|| switch.stop("a switch.json that could not be read", None));
        Ok(switch)
    }

    /// For when no gateway runs. A file that cannot be read counts as Stop.
    pub fn is_stopped_in(home: &Home) -> bool {
        home.path(STOP_WANTED).exists() || !home.load::<Stored>(FILE).is_ok_and(|stored| stored.stopped.is_none())
    }

    /// It holds at once, even where it cannot be stored. False if that changes nothing. `at` is when it was pressed.
    pub fn stop(&self, by: &str, at: Option<u64>) -> bool {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        self.turn(Some(Stopped { by: by.into(), time }), at)
    }

    pub fn resume(&self, at: Option<u64>) {
        self.turn(None, at);
    }

    fn turn(&self, wanted: Option<Stopped>, at: Option<u64>) -> bool {
        let mut last_word = self.last_word.lock().unwrap();
        let at = at.unwrap_or(u64::MAX).min(now_ms());
        if at < unless_ahead(*last_word) {
            return false;
        }
        *last_word = at;
        let is_news =
            self.stopped.send_if_modified(|now| (now.is_some() != wanted.is_some()).then(|| *now = wanted).is_some());
        self.file.save(&Stored { stopped: self.stopped(), last_word: at });
        is_news
    }

    pub fn last_word(&self) -> u64 {
        unless_ahead(*self.last_word.lock().unwrap())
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
