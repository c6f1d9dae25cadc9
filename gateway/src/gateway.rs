//! The state of a running gateway.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, RwLock};

use cdp_recipes::Result;
use tokio::sync::Notify;

use crate::agents::Agents;
use crate::audit::Audit;
use crate::browsers::Browsers;
use crate::config::Config;
use crate::devtools::Lines;
use crate::home::Home;
use crate::incoming::Transfers;
use crate::person::{asks::Asks, switch::Switch, tickets::Tickets};
use crate::playbooks::recorder::Recorder;
use crate::policy::grants::Grants;
use crate::secret::{self, Secret};
use crate::tabs::Tabs;

pub struct Gateway {
    pub home: Home,
    pub config: Config,
    pub port: u16,
    pub token: RwLock<Secret>,
    pub person: Secret,
    pub pairing: Secret,
    pub grants: Arc<Grants>,
    pub browsers: Arc<Browsers>,
    pub tabs: Tabs,
    pub audit: Audit,
    pub transfers: Transfers,
    pub lines: Lines,
    pub agents: Agents,
    pub recorder: Recorder,
    pub switch: Switch,
    pub asks: Asks,
    pub tickets: Tickets,
    /// Connections that end now end because of the gateway.
    pub is_closing: AtomicBool,
    pub stop: Notify,
}

impl Gateway {
    /// The agent's claims, marks, groups, mocks and overrides go; its tabs stay open.
    pub fn let_go_of(self: &Arc<Self>, agent: &str) {
        self.lines.leave(agent);
        self.tabs.leave(agent);
        self.recorder.forget(agent);
        self.agents.drop_clipboard(agent);
        self.agents.forget(|name, _| name == agent);
        let (this, agent) = (self.clone(), agent.to_owned());
        tokio::spawn(async move {
            this.unmark_all(|_, mark| mark.agent == agent).await;
            this.tidy();
        });
    }

    pub fn open(home: Home, config: Config, port: u16) -> Result<Arc<Self>> {
        let grants = Arc::new(Grants::load(&home, port)?);
        Ok(Arc::new(Self {
            token: RwLock::new(Secret::of(&home, secret::TOKEN)?),
            person: Secret::of(&home, secret::PERSON)?,
            pairing: Secret::of(&home, secret::PAIRING)?,
            browsers: Arc::new(Browsers::load(&home, grants.clone())?),
            tabs: Tabs::load(&home)?,
            audit: Audit::open(&home)?,
            transfers: Transfers::default(),
            lines: Lines::default(),
            agents: Agents::default(),
            recorder: Recorder::default(),
            switch: Switch::load(&home)?,
            asks: Asks::default(),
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
