//! The state of a running gateway.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, RwLock};

use cdp_recipes::Result;
use tokio::sync::{Notify, watch};

use crate::base::audit::{Audit, Entry};
use crate::base::config::Config;
use crate::base::home::Home;
use crate::base::incoming::Transfers;
use crate::base::secret::{self, Secret};
use crate::policy::grants::Grants;
use crate::state::agents::Agents;
use crate::state::browsers::link::Listing;
use crate::state::browsers::registry::Browsers;
use crate::state::caller::Caller;
use crate::state::calls::Calls;
use crate::state::client_files::FileRequests;
use crate::state::extension_pairing::ExtensionPairing;
use crate::state::pairings::Pairings;
use crate::state::pictures::Pictures;
use crate::state::playbooks::recorder::Recorder;
use crate::state::questions::Questions;
use crate::state::switch::Switch;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::registry::{Tabs, gone};
use crate::state::teaching::Teaching;
use crate::state::tickets::Tickets;
use crate::state::vault::Vault;
use crate::state::videos::Videos;

pub struct Gateway {
    pub home: Home,
    pub config: Config,
    pub port: u16,
    pub token: RwLock<Secret>,
    pub person: Secret,
    pub extensions: ExtensionPairing,
    pub grants: Arc<Grants>,
    pub vault: Arc<Vault>,
    pub browsers: Arc<Browsers>,
    pub tabs: Tabs,
    pub audit: Audit,
    pub transfers: Transfers,
    pub agents: Agents,
    pub calls: Calls,
    pub recorder: Recorder,
    pub teaching: Teaching,
    pub pictures: Pictures,
    pub videos: Videos,
    pub switch: Switch,
    pub questions: Questions,
    pub tickets: Tickets,
    pub pairings: Pairings,
    pub file_requests: FileRequests,
    /// Connections that end now end because of the gateway.
    pub is_closing: AtomicBool,
    pub stop: Notify,
    changed: watch::Sender<()>,
}

impl Gateway {
    /// The tab as its browser lists it now.
    pub async fn listing(&self, chosen: &Chosen) -> Result<Listing> {
        let tabs = self.tabs.list(&chosen.browser).await?;
        tabs.into_iter()
            .find(|(tab, _)| tab.id == chosen.tab.id)
            .map(|(_, listing)| listing)
            .ok_or_else(|| gone(chosen.tab.id))
    }

    /// Begins an agent's line in the audit log.
    pub fn audit_call(&self, caller: &Caller, action: &str) -> Entry {
        let mut entry = self.audit.begin(caller.agent(), caller.surface, action);
        entry.line["client"] = self.agents.client_of(caller.agent()).into();
        entry
    }

    /// For a change that the badge shows, and that is no call, question, grant or Stop.
    pub fn tell_changed(&self) {
        self.changed.send_replace(());
    }

    /// Ends at the first such change, or one of those four, after it was made.
    pub fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let (call, mut switch) = (self.calls.next_change(), self.switch.changes());
        let [mut told, mut question, mut grant] =
            [self.changed.subscribe(), self.questions.changes(), self.grants.changes()];
        async move {
            tokio::select! {
                () = call => {}
                _ = switch.changed() => {}
                _ = told.changed() => {}
                _ = question.changed() => {}
                _ = grant.changed() => {}
            }
        }
    }

    pub fn open(home: Home, config: Config, port: u16) -> Result<Arc<Self>> {
        let grants = Arc::new(Grants::load(&home, port)?);
        let person = Secret::of(&home, secret::PERSON)?;
        Ok(Arc::new(Self {
            token: RwLock::new(Secret::of(&home, secret::TOKEN)?),
            person: person.clone(),
            extensions: ExtensionPairing::load(&home)?,
            browsers: Arc::new(Browsers::load(&home, grants.clone())?),
            vault: Vault::load(&home)?.into(),
            tabs: Tabs::load(&home)?,
            audit: Audit::open(&home)?,
            transfers: Transfers::default(),
            agents: Agents::default(),
            calls: Calls::default(),
            recorder: Recorder::default(),
            teaching: Teaching::default(),
            pictures: Pictures::load(&home)?,
            videos: Videos::default(),
            switch: Switch::load(&home)?,
            questions: Questions::default(),
            tickets: Tickets::new(person, port),
            pairings: Pairings::load(&home)?,
            file_requests: FileRequests::default(),
            is_closing: AtomicBool::new(false),
            stop: Notify::new(),
            changed: watch::Sender::default(),
            grants,
            home,
            config,
            port,
        }))
    }
}
