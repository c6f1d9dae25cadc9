//! What agents wait for the person to do: approve a click, or take a tab over for a moment.

use std::sync::Mutex;

use cdp_recipes::{Code, Result};
use serde::Serialize;
use tokio::sync::{oneshot, watch};

const MAX_WAITING: usize = 100;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// Random, so that an answer to one from before a restart fits no other.
    pub id: String,
    /// approval or handoff.
    pub kind: &'static str,
    pub agent: String,
    pub tab_id: u64,
    pub site: String,
    /// The button's label, or the agent's message.
    pub text: String,
}

#[derive(Default)]
pub struct Questions {
    waiting: Mutex<Vec<(Question, oneshot::Sender<bool>)>>,
    changed: watch::Sender<()>,
}

/// Takes the ask back however its call ends.
struct Waiting<'a>(&'a Questions, String);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.take(&self.1);
    }
}

impl Questions {
    /// Gives the person's yes or no.
    pub async fn ask(&self, ask: Question) -> Result<bool> {
        let ((sender, answer), _asked) = (oneshot::channel(), Waiting(self, ask.id.clone()));
        {
            let mut waiting = self.waiting.lock().unwrap();
            if waiting.len() >= MAX_WAITING {
                return Err(Code::QueueFull.error(format!("{MAX_WAITING} calls are waiting for the person.")));
            }
            waiting.push((ask, sender));
        }
        self.changed.send_replace(());
        Ok(answer.await.unwrap_or(false))
    }

    fn take(&self, id: &str) -> Option<oneshot::Sender<bool>> {
        let taken = self.waiting.lock().unwrap().extract_if(.., |(ask, _)| ask.id == id).last();
        self.changed.send_replace(());
        taken.map(|(_, sender)| sender)
    }

    pub fn answer(&self, id: &str, yes: bool) -> Result<()> {
        let gone =
            || Code::NotFound.error("No agent waits for that any more.").with_hint("`abb status` lists what waits.");
        self.take(id).and_then(|waiting| waiting.send(yes).ok()).ok_or_else(gone)
    }

    pub fn list(&self) -> Vec<Question> {
        self.waiting.lock().unwrap().iter().map(|(ask, _)| ask.clone()).collect()
    }

    pub fn concern(&self, tab_id: u64) -> bool {
        self.waiting.lock().unwrap().iter().any(|(ask, _)| ask.tab_id == tab_id)
    }

    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }
}
