//! Takes access away: from every agent when the person presses Stop, and from one agent when it leaves.

use std::sync::Arc;

use cdp_recipes::Result;

use crate::access::marks::{unmark_all, update_indicators};
use crate::base::published::STOP_WANTED;
use crate::state::gateway::Gateway;

/// Stops every agent at once. Await `switch.saved` to know that it will last through a restart.
pub fn pause(gateway: &Arc<Gateway>, by: &str) {
    if gateway.switch.stop(by) {
        let gateway = gateway.clone();
        tokio::spawn(async move {
            unmark_all(&gateway, |tab, _| tab.page().is_some()).await;
            if gateway.switch.stopped().is_some() {
                gateway.tabs.detach_all().await;
            }
        });
    }
}

/// Takes up an `abb pause` that could not get through. It needs no file descriptor, of which there may be none left.
pub fn pause_if_wanted(gateway: &Arc<Gateway>) {
    if gateway.switch.stopped().is_none() && gateway.home.path(STOP_WANTED).exists() {
        pause(gateway, "`abb pause`");
    }
}

pub async fn resume(gateway: &Gateway) -> Result<()> {
    let _ = tokio::fs::remove_file(gateway.home.path(STOP_WANTED)).await;
    gateway.switch.resume();
    gateway.switch.saved().await
}

/// The agent's claims, marks, groups, mocks and overrides go; its tabs stay open.
pub fn let_go_of(gateway: &Arc<Gateway>, agent: &str) {
    let _ = gateway.agents.departures().send(agent.into());
    gateway.tabs.leave(agent);
    gateway.recorder.forget(agent);
    gateway.agents.drop_clipboard(agent);
    gateway.agents.forget(|name, _| name == agent);
    let (gateway, agent) = (gateway.clone(), agent.to_owned());
    tokio::spawn(async move {
        unmark_all(&gateway, |_, mark| mark.agent == agent).await;
        update_indicators(&gateway);
    });
}
