//! The `cdp` action: a client without a socket. It is kept between an agent's calls on a tab, so that an override
//! or an object id lasts from one to the next.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cdp_recipes::{Code, Result};
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::access::raw_cdp::client::{Client, Mailbox};
use crate::access::raw_cdp::seen_tab::SeenTab;
use crate::access::raw_cdp::wire::{Asker, Command, Fields};
use crate::pipeline::work::Work;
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

/// By agent and tab id, with the time of the last call.
#[derive(Default)]
pub struct Lines(Mutex<HashMap<(String, u64), (Mailbox, Instant)>>);

impl Lines {
    /// Gives the result as JSON.
    pub async fn call(&self, work: &Arc<Work>, chosen: Chosen, method: String, params: Fields) -> Result<String> {
        if NEEDS_A_SOCKET.iter().any(|start| method.starts_with(start)) {
            let error = Code::Unsupported.error(format!("{method:.64} needs a connection that hears events."));
            return Err(error.with_hint("Connect to /devtools; `abb status` tells how. For requests there is `mock`."));
        }
        work.raw_page(&chosen).await?;
        let key = (work.agent().to_owned(), chosen.tab.id);
        let mailbox = match self.renew(&key) {
            Some(mailbox) => mailbox,
            None => self.open(work, chosen, key).await?,
        };
        let (reply, replied) = oneshot::channel();
        let command = Command {
            seat: String::new(),
            method,
            params,
            work: work.clone(),
            asker: Asker::Action(reply),
            tickets: Vec::new(),
        };
        mailbox.send(|client| client.accept(command));
        replied.await.map_err(|cause| Code::Internal.error(cause.to_string()))?
    }

    fn renew(&self, key: &(String, u64)) -> Option<Mailbox> {
        let mut lines = self.0.lock().unwrap();
        let (mailbox, last_call) = lines.get_mut(key)?;
        *last_call = Instant::now();
        Some(mailbox.clone())
    }

    async fn open(&self, work: &Arc<Work>, chosen: Chosen, key: (String, u64)) -> Result<Mailbox> {
        let (mut client, mut inbox) = Client::new(work.again()?, chosen.browser.clone());
        let (tab, session) = SeenTab::join(work, chosen).await?;
        let mailbox = {
            let mut lines = self.0.lock().unwrap();
            if let Some((other, _)) = lines.get(&key) {
                return Ok(other.clone());
            }
            lines.entry(key.clone()).or_insert((client.mailbox.clone(), Instant::now())).0.clone()
        };
        let target = client.add_tab(tab);
        client.seat_in_tab(String::new(), None, &target, session);
        let gateway = work.gateway.clone();
        let idle = gateway.config.detach_after();
        tokio::spawn(async move {
            loop {
                client.turn(&mut inbox).await;
                let mut lines = gateway.lines.0.lock().unwrap();
                let is_idle = lines.get(&key).is_none_or(|(_, last_call)| last_call.elapsed() > idle);
                if (is_idle || client.leaving) && Arc::strong_count(&client.pending) == 1 {
                    return drop(lines.remove(&key));
                }
            }
        });
        Ok(mailbox)
    }

    /// Undoes what the agent has set.
    pub fn leave(&self, agent: &str) {
        for ((owner, _), (mailbox, _)) in self.0.lock().unwrap().iter() {
            if owner == agent {
                mailbox.send(|client| client.leaving = true);
            }
        }
    }
}
