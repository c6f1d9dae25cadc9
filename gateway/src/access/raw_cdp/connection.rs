//! The `cdp` action: a client without a socket. It is kept between an agent's calls on a tab, so that an override
//! or an object id lasts from one to the next.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cdp_recipes::{Code, Result};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::access::grant::Access;
use crate::access::raw_cdp::client::{Client, Mailbox};
use crate::access::raw_cdp::client_tab::ClientTab;
use crate::access::raw_cdp::sites::ClientSites;
use crate::access::raw_cdp::wire::{Command, Fields, ReplyTo};
use crate::state::tabs::chosen::Chosen;

/// Each would leave something waiting for an answer to an event, or gives a session that nothing could use.
const NEEDS_A_SOCKET: &[&str] = &[
    "Fetch.",
    "Debugger.",
    "Page.startScreencast",
    "Target.attach",
    "Target.setAutoAttach",
    "Target.setDiscover",
    "Browser.close",
    "Browser.setDownload",
];

/// Each with the time of its last call.
#[derive(Clone, Default)]
pub struct Connections(Arc<Mutex<HashMap<AgentAndTab, (Mailbox, Instant)>>>);

type AgentAndTab = (String, u64);

impl Connections {
    /// Gives the result as JSON. At `ask`, the person is asked about each command, in the words of `description`.
    pub async fn call(
        &self,
        access: &Arc<Access>,
        chosen: Chosen,
        method: String,
        params: Fields,
        description: Result<String>,
    ) -> Result<String> {
        if NEEDS_A_SOCKET.iter().any(|start| method.starts_with(start)) {
            let error = Code::Unsupported.error(format!("{method:.64} needs a connection that hears events."));
            return Err(error.with_hint("Connect to /devtools; `abb status` tells how. For requests there is `mock`."));
        }
        let (url, sites) = (access.raw_page(&chosen).await?.shown_url(), ClientSites::new(access, &chosen.browser));
        sites
            .admit(access, &chosen, &url, &if sites.needs_approval(&url) { description? } else { String::new() })
            .await?;
        let key = (access.agent().to_owned(), chosen.tab.id);
        let mailbox = match self.renew(&key) {
            Some(mailbox) => mailbox,
            None => self.open(access, &sites, chosen, key).await?,
        };
        let (reply, replied) = oneshot::channel();
        let command = Command {
            session_id: String::new(),
            method,
            params,
            access: access.clone(),
            reply_to: ReplyTo::Action(reply),
            tickets: Vec::new(),
        };
        mailbox.send(|client| {
            client.sites = sites;
            client.accept(command)
        });
        replied.await.map_err(|cause| Code::Internal.error(cause.to_string()))?
    }

    fn renew(&self, key: &AgentAndTab) -> Option<Mailbox> {
        let mut open = self.0.lock().unwrap();
        let (mailbox, last_call) = open.get_mut(key)?;
        *last_call = Instant::now();
        Some(mailbox.clone())
    }

    async fn open(
        &self,
        access: &Arc<Access>,
        sites: &ClientSites,
        chosen: Chosen,
        key: AgentAndTab,
    ) -> Result<Mailbox> {
        let (mut client, mut inbox) = Client::new(access.again(), chosen.browser.clone());
        let (tab, session) = ClientTab::join(access, sites, chosen).await?;
        let mailbox = {
            let mut open = self.0.lock().unwrap();
            if let Some((other, _)) = open.get(&key) {
                return Ok(other.clone());
            }
            open.entry(key.clone()).or_insert((client.mailbox.clone(), Instant::now())).0.clone()
        };
        let target = client.add_tab(tab);
        client.add_tab_session(String::new(), None, &target, session);
        let (this, idle) = (self.clone(), access.gateway.config.detach_after());
        let mut departures = access.gateway.agents.departures().subscribe();
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    () = client.turn(&mut inbox) => {}
                    // What the agent has set is undone when it leaves.
                    Ok(agent) = departures.recv() => client.leaving |= agent == key.0,
                }
                let mut open = this.0.lock().unwrap();
                let is_idle = open.get(&key).is_none_or(|(_, last_call)| last_call.elapsed() > idle);
                if (is_idle || client.leaving) && Arc::strong_count(&client.pending) == 1 {
                    return drop(open.remove(&key));
                }
            }
        });
        Ok(mailbox)
    }
}
