//! Who is at work, and in which browser.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use cdp_recipes::{Clipboard, Code, Result};
use tokio::sync::broadcast;
use tokio::time::Instant;

const MAX_AGENTS: usize = 1000;
/// For this long an agent waits for its browser, and does not move to another.
const MID_TASK: Duration = Duration::from_secs(300);

struct Seen {
    agent: String,
    browser: String,
    at: Instant,
}

#[derive(Default)]
pub struct Agents {
    /// Most recent last.
    seen: Mutex<Vec<Seen>>,
    /// The one last used stands last.
    clipboards: Mutex<Vec<(String, Clipboard)>>,
    /// One for each process that stays connected under that name.
    staying: Mutex<Vec<String>>,
    /// When the last request or raw client ended. It has a copy for each that is under way.
    last_end: Arc<Mutex<Option<Instant>>>,
    /// Tells of each agent that leaves.
    departures: OnceLock<broadcast::Sender<String>>,
}

/// The gateway is not idle while one of these lasts.
pub struct Busy(Arc<Mutex<Option<Instant>>>);

impl Drop for Busy {
    fn drop(&mut self) {
        *self.0.lock().unwrap() = Some(Instant::now());
    }
}

impl Agents {
    pub fn note(&self, agent: &str, browser: &str) {
        let mut seen = self.seen.lock().unwrap();
        seen.retain(|each| each.agent != agent);
        seen.push(Seen { agent: agent.into(), browser: browser.into(), at: Instant::now() });
        let excess = seen.len().saturating_sub(MAX_AGENTS);
        seen.drain(..excess);
    }

    pub fn forget(&self, is_gone: impl Fn(&str, &str) -> bool) {
        self.seen.lock().unwrap().retain(|each| !is_gone(&each.agent, &each.browser));
    }

    pub fn clipboard(&self, agent: &str) -> Clipboard {
        let mut all = self.clipboards.lock().unwrap();
        let own = all.extract_if(.., |(name, _)| name == agent).last().map(|(_, own)| own).unwrap_or_default();
        all.push((agent.into(), own.clone()));
        let excess = all.len().saturating_sub(MAX_AGENTS);
        all.drain(..excess);
        own
    }

    pub fn drop_clipboard(&self, agent: &str) {
        self.clipboards.lock().unwrap().retain(|(name, _)| name != agent);
    }

    pub fn last_browser(&self, agent: &str) -> Option<String> {
        self.seen.lock().unwrap().iter().find(|each| each.agent == agent).map(|each| each.browser.clone())
    }

    pub fn recent_browser(&self, agent: &str) -> Option<String> {
        self.last_browser(agent).filter(|_| self.recent().iter().any(|name| name == agent))
    }

    pub fn recent(&self) -> Vec<String> {
        self.seen
            .lock()
            .unwrap()
            .iter()
            .filter(|each| each.at.elapsed() < MID_TASK)
            .map(|each| each.agent.clone())
            .collect()
    }

    pub fn arrive(&self, agent: &str) {
        self.staying.lock().unwrap().push(agent.into());
    }

    /// True if no other process stays under that name.
    pub fn depart(&self, agent: &str) -> bool {
        let mut staying = self.staying.lock().unwrap();
        staying.iter().position(|name| name == agent).map(|at| staying.swap_remove(at));
        staying.iter().all(|name| name != agent)
    }

    pub fn departures(&self) -> &broadcast::Sender<String> {
        self.departures.get_or_init(|| broadcast::Sender::new(MAX_AGENTS))
    }

    pub fn busy(&self) -> Busy {
        Busy(self.last_end.clone())
    }

    pub fn idle_for(&self) -> Duration {
        let since = *self.last_end.lock().unwrap().get_or_insert_with(Instant::now);
        if Arc::strong_count(&self.last_end) > 1 { Duration::ZERO } else { since.elapsed() }
    }
}

const MAX_AGENT_NAME: usize = 64;

pub fn check_agent_name(name: &str) -> Result<()> {
    if name.chars().count() > MAX_AGENT_NAME || name.contains(char::is_control) {
        return Err(
            Code::InvalidRequest.error(format!("An agent's name has at most {MAX_AGENT_NAME} printable characters."))
        );
    }
    Ok(())
}

/// No agent can have this name, since it is not printable.
const PERSON: &str = "\0person";

/// Someone who has shown the token.
#[derive(Clone)]
pub struct Caller {
    /// None for an HTTP request that names no agent.
    pub named: Option<String>,
    pub surface: &'static str,
    pub working_folder: Option<PathBuf>,
    /// The CLI, with the person's key: no roots hold for what is typed there.
    pub any_path: bool,
    /// The name under which `GET /progress` tells of its transfer.
    pub transfer: Option<String>,
}

impl Caller {
    /// For what the gateway does on the person's behalf.
    pub fn person() -> Self {
        Self { named: Some(PERSON.into()), surface: "gateway", working_folder: None, any_path: false, transfer: None }
    }

    pub fn is_person(&self) -> bool {
        self.agent() == PERSON
    }

    pub fn agent(&self) -> &str {
        self.named.as_deref().unwrap_or("default")
    }
}
