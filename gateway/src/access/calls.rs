//! The ways to a tab for what takes no turns: a raw CDP client's commands, marks, and the dashboard's views.

use std::sync::Arc;

use cdp_recipes::{Call, Page, Result, Terms};
use serde_json::json;
use tokio::time::{Duration, Instant};

use crate::access::choose::Choice;
use crate::base::config::Risk;
use crate::pipeline::run::admit;
use crate::pipeline::work::Work;
use crate::policy::risk::RiskGuard;
use crate::state::agents::Caller;
use crate::state::gateway::Gateway;
use crate::state::tabs::chosen::Chosen;

const TURN_WAIT: Duration = Duration::from_secs(10);

impl Work {
    /// It has the reach of `url`: a granted tab, or the agent's own wherever that has gone.
    pub fn for_raw_client(gateway: &Arc<Gateway>, caller: &Caller, choice: Choice) -> Result<Arc<Self>> {
        let request = json!({ "tabId": choice.tab_id, "browser": choice.browser, "profile": choice.profile });
        Ok(admit(gateway, caller, crate::actions::catalog::named("url")?, request)?.0)
    }

    /// For the same caller, with a deadline that starts now.
    pub fn again(&self) -> Result<Arc<Self>> {
        Self::for_raw_client(&self.gateway, &self.caller, Choice::default())
    }

    pub async fn raw_page(self: &Arc<Self>, chosen: &Chosen) -> Result<Arc<Page>> {
        chosen.tab.note_raw_call();
        let is_attached = chosen.tab.live_page(&chosen.browser).is_some();
        let _turn = if is_attached { None } else { Some(chosen.tab.turn(Instant::now() + TURN_WAIT).await?) };
        self.page(chosen).await
    }

    pub async fn raw_call(self: &Arc<Self>, chosen: &Chosen) -> Result<Call> {
        let ungraded = Arc::new(RiskGuard { risk: Risk::Off, forced: false });
        let mut terms = Terms::new(self.agent(), self.deadline, ungraded);
        terms.clipboard = self.gateway.agents.clipboard(self.agent());
        Ok(self.raw_page(chosen).await?.begin(terms))
    }
}
