//! TODO

use std::sync::Arc;
use std::time::SystemTime;

use cdp_recipes::Result;

use crate::base::audit::FILE;
use crate::state::gateway::Gateway;
use crate::state::switch::{Stopped, Stored};

impl Gateway {
    /// It holds at once, even where it cannot be stored.
    pub fn pause(self: &Arc<Self>, by: &str) -> Result<()> {
        if self.switch.stopped().is_none() {
            let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            self.switch.0.send_replace(Some(Stopped { by: by.into(), time }));
            let this = self.clone();
            tokio::spawn(async move {
                this.unmark_all(|tab, _| tab.page().is_some()).await;
                if this.switch.stopped().is_some() {
                    this.tabs.detach_all().await;
                }
            });
        }
        self.home.store(FILE, &Stored { stopped: self.switch.stopped() })
    }

    pub fn resume(&self) -> Result<()> {
        self.home.store(FILE, &Stored::default()).map(|()| drop(self.switch.0.send_replace(None)))
    }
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
}
