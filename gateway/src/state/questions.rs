//! What agents wait for the person to do: approve a click, a write or code, or take a tab over for a moment.

use std::sync::{Arc, Mutex};

use cdp_recipes::{Code, HeldWrite, Result, Scene};
use serde::Serialize;
use tokio::sync::{oneshot, watch};

use crate::base::secret::random_hex;
use crate::policy::address::host;

const MAX_WAITING: usize = 100;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    /// Random, so that an answer to one from before a restart fits no other.
    pub id: String,
    /// approval (of a press), write, access (for code or the login) or handoff.
    pub kind: &'static str,
    pub agent: String,
    pub tab_id: u64,
    pub site: String,
    /// The button's label, the write's method and address, what the access is for, or the agent's message.
    pub text: String,
    #[serde(flatten)]
    pub scene: Option<Arc<Scene>>,
    #[serde(flatten)]
    pub write: Option<Arc<HeldWrite>>,
}

impl Question {
    pub fn new(kind: &'static str, agent: &str, tab_id: u64, site: String, text: &str) -> Self {
        let (id, agent, text) = (random_hex(3), agent.into(), text.into());
        Self { id, kind, agent, tab_id, site, text, scene: None, write: None }
    }

    pub fn about_write(agent: &str, tab_id: u64, write: HeldWrite) -> Self {
        let site = host(&write.site).unwrap_or_default();
        let plain = Self::new("write", agent, tab_id, site, &format!("{} {}", write.method, write.url));
        Self { scene: write.scene.clone(), write: Some(write.into()), ..plain }
    }

    /// What the audit log keeps of it: no query, no body and no code.
    pub fn summary(&self) -> String {
        const MAX_SUMMARY: usize = 120;
        let ends: &[char] = if self.kind == "write" { &['?', '#'] } else { &['\n'] };
        self.text.split(ends).next().unwrap_or_default().chars().take(MAX_SUMMARY).collect()
    }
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
                return Err(Code::QueueFull.error(format!("{MAX_WAITING} questions are waiting for the person.")));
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
        self.take(id).and_then(|waiting| waiting.send(yes).ok()).ok_or_else(gone)
    }

    pub fn get(&self, id: &str) -> Result<Question> {
        self.list().into_iter().find(|question| question.id == id).ok_or_else(gone)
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

fn gone() -> cdp_recipes::Error {
    Code::NotFound.error("No agent waits for that any more.").with_hint("`abb status` lists what waits.")
}
