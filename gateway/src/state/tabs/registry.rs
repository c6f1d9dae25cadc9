//! The tab registry: lasting ids, and each agent's current tab.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cdp_recipes::{Code, Mark, Recording, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;

use crate::base::home::Home;
use crate::base::stored::{OnFailure, StoredFile};
use crate::state::browsers::browser::Browser;
use crate::state::browsers::link::Listing;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::ids::Ids;
use crate::state::tabs::tab::{Place, Tab};

const FILE: &str = "tabs.json";
/// Past these, the oldest are forgotten. They can only be of browsers and agents that are long gone.
const MAX_TABS: usize = 10_000;
const MAX_AGENTS: usize = 1000;
const MAX_UNTOLD_POPUPS: usize = 64;
/// An agent closes its tabs when it is done, and only then may the person wonder what they sent.
const MAX_CLOSED: usize = 5;
const CLOSED_LASTS: Duration = Duration::from_secs(3600);

/// Has the tab that the person has pinned for whichever agent comes next. No agent can have this name.
pub const NEXT_AGENT: &str = "\0next";

#[derive(Clone, Copy, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Current {
    Tab(u64),
    /// Whichever tab the person is looking at.
    Follow,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Registry {
    last_id: u64,
    tabs: BTreeMap<u64, Arc<Tab>>,
    /// Most recent last.
    current: Vec<(String, Current)>,
}

pub struct Tabs {
    file: StoredFile,
    ids: Ids,
    /// Tabs up to this id are from earlier runs.
    pub last_inherited: u64,
    registry: Mutex<Registry>,
    /// The newest first.
    closed: Mutex<VecDeque<Closed>>,
    pub opened: broadcast::Sender<Opened>,
}

/// What is kept of a closed tab that had a recording.
struct Closed {
    id: u64,
    browser: String,
    recording: Recording,
    at: Instant,
}

/// A popup that has become an agent's tab.
#[derive(Clone)]
pub struct Opened {
    pub opener: u64,
    pub chosen: Chosen,
}

impl Tabs {
    pub fn load(home: &Home) -> Result<Self> {
        let stored = home.load_or_set_aside::<Registry>(FILE)?.whole();
        let (ids, last_id) = Ids::load(home, stored.as_ref().map(|stored| stored.last_id))?;
        Ok(Self {
            file: StoredFile::new(home, FILE, OnFailure::Empty),
            ids,
            last_inherited: last_id,
            registry: Mutex::new(Registry { last_id, ..stored.unwrap_or_default() }),
            closed: Mutex::default(),
            opened: broadcast::Sender::new(MAX_UNTOLD_POPUPS),
        })
    }

    pub fn tell_opened(&self, opener: &Chosen, popup: &Chosen) {
        let _ = self.opened.send(Opened { opener: opener.tab.id, chosen: popup.clone() });
    }

    fn save(&self, registry: &mut Registry) {
        while registry.tabs.len() > MAX_TABS {
            registry.tabs.pop_first();
        }
        self.file.save(registry);
    }

    /// Claims and indicators change too often to be stored each time.
    pub fn store(&self) {
        self.save(&mut self.registry.lock().unwrap());
    }

    /// Comes before a reply, so that no id in it, and no current tab, means another tab after a crash.
    pub async fn stored(&self) {
        let _ = tokio::join!(self.ids.cover(self.last_id()), self.file.saved());
    }

    /// When the gateway ends.
    pub async fn close(&self) {
        self.store();
        self.detach_all().await;
        let _ = tokio::join!(self.ids.close(self.last_id()), self.file.saved());
    }

    /// Lists a browser's tabs, numbering the new ones and forgetting those that have closed.
    pub async fn list(&self, browser: &Browser) -> Result<Vec<(Arc<Tab>, Listing)>> {
        let known_before = self.last_id();
        let listings = browser.link.tabs().await?;
        let mut registry = self.registry.lock().unwrap();
        let mut by_name = HashMap::new();
        for tab in registry.tabs.values().rev() {
            let place = tab.place();
            by_name.extend(place.aliases.iter().chain([&place.key]).map(|name| (name.clone(), tab.clone())));
        }
        let (mut tabs, mut seen, mut changed) = (Vec::new(), HashSet::new(), false);
        for mut listing in listings {
            listing.title = Mark::removed_from(&listing.title);
            let place = Place {
                browser: browser.id.clone(),
                key: listing.key.clone(),
                aliases: std::mem::take(&mut listing.aliases),
            };
            let names = [&place.key].into_iter().chain(&place.aliases);
            let known = names.filter_map(|name| by_name.get(name)).find(|tab| !seen.contains(&tab.id)).cloned();
            let tab = known.unwrap_or_else(|| registry.add(Place::default()));
            changed |= std::mem::replace(&mut *tab.place(), place.clone()) != place;
            seen.insert(tab.id);
            tabs.push((tab, listing));
        }
        let is_closed =
            |id: &u64, tab: &mut Arc<Tab>| *id <= known_before && !seen.contains(id) && tab.browser() == browser.id;
        if registry.tabs.extract_if(.., is_closed).map(|(_, tab)| self.keep_recording(&tab)).count() > 0 || changed {
            self.save(&mut registry);
        }
        tabs.sort_by_key(|(tab, listing)| (listing.window_id, listing.index, tab.id));
        Ok(tabs)
    }

    fn keep_recording(&self, tab: &Tab) {
        if let Some(recording) = Recording::of(&tab.memory).filter(|_| !tab.is_temporary.load(Ordering::Relaxed)) {
            let mut closed = self.closed.lock().unwrap();
            closed.push_front(Closed { id: tab.id, browser: tab.browser(), recording, at: Instant::now() });
            closed.truncate(MAX_CLOSED);
        }
    }

    pub fn drop_old_recordings(&self) {
        self.closed.lock().unwrap().retain(|closed| closed.at.elapsed() < CLOSED_LASTS);
    }

    /// Of an open tab or a closed one, with the id of its browser.
    pub fn recording(&self, id: u64) -> Option<(Recording, String)> {
        if let Ok(tab) = self.by_id(id) {
            return Some((Recording::of(&tab.memory)?, tab.browser()));
        }
        let closed = self.closed.lock().unwrap();
        closed.iter().find(|closed| closed.id == id).map(|closed| (closed.recording.clone(), closed.browser.clone()))
    }

    /// Records that this agent opened the tab, and gives it the claim.
    pub fn adopt(&self, browser: &Browser, key: &str, agent: &str, claim_time: Duration) -> Arc<Tab> {
        let mut registry = self.registry.lock().unwrap();
        let known = registry.tabs.values().find(|tab| tab.place().key == key).cloned();
        let tab = known.unwrap_or_else(|| {
            registry.add(Place { browser: browser.id.clone(), key: key.into(), aliases: Vec::new() })
        });
        tab.set_opener(agent);
        let _ = tab.claim(agent, claim_time);
        self.save(&mut registry);
        tab
    }

    pub fn by_id(&self, id: u64) -> Result<Arc<Tab>> {
        let registry = self.registry.lock().unwrap();
        registry.tabs.get(&id).cloned().ok_or_else(|| match (1..=registry.last_id).contains(&id) {
            true => gone(id),
            false => Code::NoTabMatched.error(format!("There is no tab {id}.")),
        })
    }

    pub fn last_id(&self) -> u64 {
        self.registry.lock().unwrap().last_id
    }

    pub fn all(&self) -> Vec<Arc<Tab>> {
        self.registry.lock().unwrap().tabs.values().cloned().collect()
    }

    pub fn current(&self, agent: &str) -> Option<Current> {
        self.registry.lock().unwrap().current.iter().find(|(name, _)| name == agent).map(|(_, current)| *current)
    }

    pub fn all_current(&self) -> Vec<(String, Current)> {
        self.registry.lock().unwrap().current.clone()
    }

    pub fn followers(&self) -> Vec<String> {
        let registry = self.registry.lock().unwrap();
        registry
            .current
            .iter()
            .filter(|(_, current)| *current == Current::Follow)
            .map(|(agent, _)| agent.clone())
            .collect()
    }

    /// An agent that has no current tab takes the one that was pinned for the next agent.
    pub fn current_or_pinned(&self, agent: &str, claim_time: Duration) -> Option<Current> {
        self.current(agent).or_else(|| {
            let Current::Tab(id) = self.current(NEXT_AGENT)? else { return None };
            self.set_current(NEXT_AGENT, None);
            self.by_id(id).ok()?.claim(agent, claim_time).ok()?;
            self.set_current(agent, Some(Current::Tab(id)));
            Some(Current::Tab(id))
        })
    }

    pub fn set_current(&self, agent: &str, current: Option<Current>) {
        let mut registry = self.registry.lock().unwrap();
        registry.current.retain(|(name, _)| name != agent);
        registry.current.extend(current.map(|current| (agent.to_owned(), current)));
        let excess = registry.current.len().saturating_sub(MAX_AGENTS);
        registry.current.drain(..excess);
        self.save(&mut registry);
    }

    /// Its claims go; its tabs stay open.
    pub fn leave(&self, agent: &str) {
        for tab in self.all() {
            tab.release(agent);
            tab.memory.forget(agent);
            tab.follow_claim();
        }
        self.set_current(agent, None);
    }

    pub async fn detach_all(&self) {
        futures::future::join_all(self.all().iter().map(|tab| tab.detach())).await;
    }
}

impl Registry {
    fn add(&mut self, place: Place) -> Arc<Tab> {
        self.last_id += 1;
        self.tabs.entry(self.last_id).or_insert(Arc::new(Tab::new(self.last_id, place))).clone()
    }
}

pub fn gone(id: u64) -> cdp_recipes::Error {
    Code::TabGone.error(format!("Tab {id} has been closed.")).with("tabId", id)
}
