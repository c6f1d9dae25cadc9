//! The state of a running gateway.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, RwLock};

use cdp_recipes::Result;
use tokio::sync::Notify;

use crate::base::audit::Audit;
use crate::base::config::Config;
use crate::base::home::Home;
use crate::base::incoming::Transfers;
use crate::base::secret::{self, Secret};
use crate::policy::grants::Grants;
use crate::state::agents::Agents;
use crate::state::browsers::link::Listing;
use crate::state::browsers::registry::Browsers;
use crate::state::playbooks::recorder::Recorder;
use crate::state::questions::Questions;
use crate::state::switch::Switch;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::registry::{Tabs, gone};
use crate::state::tickets::Tickets;
use crate::state::vault::Vault;

pub struct Gateway {
    pub home: Home,
    pub config: Config,
    pub port: u16,
    pub token: RwLock<Secret>,
    pub person: Secret,
    pub pairing: Secret,
    pub grants: Arc<Grants>,
    pub vault: Arc<Vault>,
    pub browsers: Arc<Browsers>,
    pub tabs: Tabs,
    pub audit: Audit,
    pub transfers: Transfers,
    pub agents: Agents,
    pub recorder: Recorder,
    pub switch: Switch,
    pub questions: Questions,
    pub tickets: Tickets,
    /// Connections that end now end because of the gateway.
    pub is_closing: AtomicBool,
    pub stop: Notify,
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

    pub fn open(home: Home, config: Config, port: u16) -> Result<Arc<Self>> {
        let grants = Arc::new(Grants::load(&home, port)?);
        Ok(Arc::new(Self {
            token: RwLock::new(Secret::of(&home, secret::TOKEN)?),
            person: Secret::of(&home, secret::PERSON)?,
            pairing: Secret::of(&home, secret::PAIRING)?,
            browsers: Arc::new(Browsers::load(&home, grants.clone())?),
            vault: Vault::load(&home)?.into(),
            tabs: Tabs::load(&home)?,
            audit: Audit::open(&home)?,
            transfers: Transfers::default(),
            agents: Agents::default(),
            recorder: Recorder::default(),
            switch: Switch::load(&home)?,
            questions: Questions::default(),
            tickets: Tickets::default(),
            is_closing: AtomicBool::new(false),
            stop: Notify::new(),
            grants,
            home,
            config,
            port,
        }))
    }
}
