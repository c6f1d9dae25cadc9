//! One tab: who holds it, whose turn it is, and its page while the debugger is attached.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};
use std::time::{Duration, SystemTime};

use cdp_recipes::{Code, Memory, Page, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedMutexGuard, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use crate::policy::scope::Scope;
use crate::state::browsers::browser::Browser;
use crate::state::tabs::attachment::{Attachment, Detach};

const MAX_WAITING: usize = 256;
const DETACH_WAIT: Duration = Duration::from_secs(1);

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Tab {
    pub id: u64,
    #[serde(flatten)]
    place: Mutex<Place>,
    /// The agent that opened it.
    opener: Mutex<Option<String>>,
    claim: Mutex<Option<Claim>>,
    #[serde(rename = "signs")]
    pub indicators: Mutex<Indicators>,
    /// It serves one call, so one that is still there after a restart is closed.
    #[serde(rename = "temporary")]
    pub is_temporary: AtomicBool,
    /// The person's steps in it are being recorded, and an agent's would pass for theirs.
    #[serde(skip)]
    pub is_taught: AtomicBool,
    #[serde(skip)]
    pub memory: Arc<Memory>,
    /// Holds the time at which the last call ended.
    #[serde(skip)]
    turn: Arc<tokio::sync::Mutex<Option<Instant>>>,
    #[serde(skip)]
    places: OnceLock<Semaphore>,
    #[serde(skip)]
    pub attachment: Attachment<AttachedPage>,
    /// Has a copy for each raw CDP client that sees the tab.
    #[serde(skip)]
    holders: Arc<()>,
    #[serde(skip)]
    last_raw_call: Mutex<Option<Instant>>,
    #[serde(skip)]
    last_actor: Mutex<String>,
    #[serde(skip)]
    pub thaws: RateLimit,
    /// The times that the browser dropped the debugger.
    #[serde(skip)]
    pub drops: RateLimit,
}

/// A page, and the browser by whose grants it judges.
#[derive(Clone)]
pub struct AttachedPage {
    pub page: Arc<Page>,
    pub browser: Weak<Browser>,
    /// The pairing that it is held to as well.
    pub scope: Option<Arc<Scope>>,
}

impl Detach for AttachedPage {
    async fn detach(self) {
        let _ = timeout(DETACH_WAIT, self.page.detach()).await;
    }
}

/// It changes when the tab is discarded, or its browser is reached by another link.
#[derive(Clone, Default, Deserialize, Serialize, PartialEq)]
#[serde(default)]
pub struct Place {
    pub browser: String,
    pub key: String,
    pub aliases: Vec<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Claim {
    agent: String,
    last_call: SystemTime,
    lasts: Duration,
}

impl Claim {
    fn holds(&self) -> bool {
        self.last_call.elapsed().unwrap_or_default() < self.lasts
    }
}

/// What shows the person that an agent has the tab.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Indicators {
    pub mark: Option<Marked>,
    /// The group that it belongs in while its opener holds it, and whether it was put there.
    pub group: Option<String>,
    pub is_grouped: bool,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Marked {
    pub agent: String,
    /// Set where the agent asked for the mark.
    pub text: Option<String>,
    pub until: SystemTime,
    /// The agent held the tab, so the mark goes with its claim.
    pub is_claimed: bool,
}

/// Keeps the gateway from fighting the browser over a tab.
#[derive(Default)]
pub struct RateLimit(Mutex<Vec<Instant>>);

impl RateLimit {
    pub fn note(&self) {
        if !self.is_exceeded() {
            self.0.lock().unwrap().push(Instant::now());
        }
    }

    pub fn is_exceeded(&self) -> bool {
        let mut times = self.0.lock().unwrap();
        times.retain(|time| time.elapsed() < Duration::from_secs(60));
        times.len() >= 5
    }
}

/// The right to work in the tab.
pub struct Turn(OwnedMutexGuard<Option<Instant>>);

impl Drop for Turn {
    fn drop(&mut self) {
        *self.0 = Some(Instant::now());
    }
}

impl Tab {
    pub fn new(id: u64, place: Place) -> Self {
        Self { id, place: place.into(), ..Self::default() }
    }

    pub fn place(&self) -> MutexGuard<'_, Place> {
        self.place.lock().unwrap()
    }

    pub fn key(&self) -> String {
        self.place().key.clone()
    }

    pub fn browser(&self) -> String {
        self.place().browser.clone()
    }

    /// While it lasts.
    pub fn mark(&self) -> Option<Marked> {
        self.indicators.lock().unwrap().mark.clone().filter(|mark| mark.until > SystemTime::now())
    }

    /// When its holder last called, in ms since 1970.
    pub fn last_visit(&self) -> Option<u64> {
        Some(crate::base::clock::ms_of(self.claim.lock().unwrap().as_ref()?.last_call))
    }

    pub fn opener(&self) -> Option<String> {
        self.opener.lock().unwrap().clone()
    }

    pub fn set_opener(&self, agent: &str) {
        *self.opener.lock().unwrap() = Some(agent.to_owned());
    }

    pub fn owner(&self) -> Option<String> {
        self.claim.lock().unwrap().as_ref().filter(|claim| claim.holds()).map(|claim| claim.agent.clone())
    }

    /// Whether the agent opened it or holds it.
    pub fn belongs_to(&self, agent: &str) -> bool {
        [self.owner(), self.opener()].iter().flatten().any(|name| name == agent)
    }

    pub fn claim(&self, agent: &str, lasts: Duration) -> Result<()> {
        let mut claim = self.claim.lock().unwrap();
        self.refuse_rival(claim.as_ref(), agent)?;
        *claim = Some(Claim { agent: agent.to_owned(), last_call: SystemTime::now(), lasts });
        Ok(())
    }

    /// Renews the agent's own claim. A write is refused while another agent's lasts.
    pub fn visit(&self, agent: &str, writes: bool) -> Result<()> {
        if writes && self.is_taught.load(Ordering::Relaxed) {
            return Err(Code::TabBusy.error(format!("The person is recording their own steps in tab {}.", self.id)));
        }
        let mut claim = self.claim.lock().unwrap();
        match claim.as_mut() {
            Some(own) if own.agent == agent => own.last_call = SystemTime::now(),
            other if writes => self.refuse_rival(other.as_deref(), agent)?,
            _ => {}
        }
        if writes {
            agent.clone_into(&mut self.last_actor.lock().unwrap());
        }
        Ok(())
    }

    /// The agent in whose name the person is asked about the tab's writes.
    pub fn last_actor(&self) -> String {
        Some(self.last_actor.lock().unwrap().clone())
            .filter(|name| !name.is_empty())
            .or(self.opener())
            .unwrap_or_default()
    }

    fn refuse_rival(&self, claim: Option<&Claim>, agent: &str) -> Result<()> {
        match claim.filter(|claim| claim.agent != agent && claim.holds()) {
            Some(rival) => Err(Code::TabBusy
                .error(format!("Agent {:?} holds tab {}.", rival.agent, self.id))
                .with("owner", &rival.agent)),
            None => Ok(()),
        }
    }

    pub fn release(&self, agent: &str) -> bool {
        self.claim.lock().unwrap().take_if(|claim| claim.agent == agent).is_some()
    }

    /// Undoes the mocks and the emulation of whoever no longer holds it.
    pub fn follow_claim(&self) {
        self.memory.keep_mocks_of(self.owner().as_deref());
        self.page().inspect(|page| page.follow_memory());
    }

    /// Calls take turns in the order that they came. One whose deadline passes first never runs.
    pub async fn turn(&self, deadline: Instant) -> Result<Turn> {
        let places = self.places.get_or_init(|| Semaphore::new(MAX_WAITING));
        let _place = places
            .try_acquire()
            .map_err(|_| Code::QueueFull.error(format!("{MAX_WAITING} calls are waiting for this tab.")))?;
        let turn =
            timeout_at(deadline, self.turn.clone().lock_owned()).await.ok().filter(|_| Instant::now() < deadline);
        turn.map(Turn).ok_or_else(|| {
            Code::Timeout
                .error("Time ran out behind other calls on this tab. Nothing was done.")
                .with("delivered", false)
        })
    }

    /// Waits until no call runs. Gives when the last one ended, and keeps others out meanwhile.
    pub async fn quiet(&self) -> OwnedMutexGuard<Option<Instant>> {
        self.turn.clone().lock_owned().await
    }

    /// The debugger stays for as long as this lasts.
    pub fn hold(&self) -> Arc<()> {
        self.holders.clone()
    }

    pub fn is_held(&self) -> bool {
        Arc::strong_count(&self.holders) > 1
    }

    pub fn note_raw_call(&self) {
        *self.last_raw_call.lock().unwrap() = Some(Instant::now());
    }

    pub fn last_raw_call(&self) -> Option<Instant> {
        *self.last_raw_call.lock().unwrap()
    }

    pub fn page(&self) -> Option<Arc<Page>> {
        Some(self.attachment.get()?.page)
    }

    /// Its page, if that can be driven and judges by this browser's grants.
    pub fn live_page(&self, browser: &Arc<Browser>) -> Option<Arc<Page>> {
        let AttachedPage { page, browser: own, .. } = self.attachment.get()?;
        (page.ended().is_none() && own.as_ptr() == Arc::as_ptr(browser)).then_some(page)
    }

    pub fn is_attached_within(&self, scope: Option<&Arc<Scope>>) -> bool {
        self.attachment.get().is_some_and(|attached| attached.scope.as_ref().map(Arc::as_ptr) == scope.map(Arc::as_ptr))
    }

    pub async fn detach(&self) {
        if self.page().and_then(|page| page.ended()).is_some_and(|end| end.code == Code::TabGone) {
            self.drops.note();
        }
        self.attachment.detach().await;
    }
}
