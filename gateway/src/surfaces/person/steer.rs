//! The person gives an agent a tab of theirs, and takes it back.

use std::sync::Arc;

use cdp_recipes::{Code, Result};
use serde_json::Value;

use crate::access::choose::{Choice, front_tab};
use crate::access::stop;
use crate::base::json::plain;
use crate::state::agents::check_agent_name;
use crate::state::gateway::Gateway;
use crate::state::tabs::registry::{Current, NEXT_AGENT};
use crate::surfaces::person::state::state_now;

/// Makes the tab in front an agent's current one, or has the agent follow whichever is in front. Without an agent, the tab
/// goes to the next one that calls without naming a tab.
pub async fn steer(gateway: &Gateway, agent: Option<&str>, browser: Option<String>, follows: bool) -> Result<()> {
    agent.map(check_agent_name).transpose()?;
    let front = front_tab(gateway, &Choice { browser, ..Choice::default() }, agent.unwrap_or(NEXT_AGENT)).await?;
    let Some(agent) = agent else {
        front.check(&gateway.listing(&front).await?.url)?;
        gateway.tabs.set_current(NEXT_AGENT, Some(Current::Tab(front.tab.id)));
        return Ok(());
    };
    if !follows {
        front.check(&gateway.listing(&front).await?.url)?;
        front.tab.claim(agent, gateway.config.claim_time())?;
    }
    gateway.agents.note(agent, &front.browser.id);
    gateway.tabs.set_current(agent, Some(if follows { Current::Follow } else { Current::Tab(front.tab.id) }));
    Ok(())
}

/// From the agent with this name or id, or from all. Gives those agents as they were.
pub async fn take_back(gateway: &Arc<Gateway>, named: Option<&str>) -> Result<Vec<Value>> {
    let mut agents: Vec<Value> = serde_json::from_value(state_now(gateway).await["agents"].take()).unwrap_or_default();
    let known = agents.iter().map(|agent| plain(&agent["name"])).collect::<Vec<_>>().join(", ");
    if let Some(named) = named {
        let is = |agent: &Value, key: &str| plain(&agent[key]).to_lowercase() == named.trim().to_lowercase();
        let key = if agents.iter().any(|agent| is(agent, "id")) { "id" } else { "name" };
        agents.retain(|agent| is(agent, key));
        if agents.is_empty() {
            let hint = if known.is_empty() { "No agent is here.".into() } else { format!("These are here: {known}.") };
            return Err(Code::NotFound.error(format!("There is no agent {named:.64?}.")).with_hint(hint));
        }
    }
    for agent in &agents {
        stop::take_back(gateway, &plain(&agent["id"]));
    }
    Ok(agents)
}
