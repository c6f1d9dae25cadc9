//! Begins a call on a tab's page for what is no action: a raw CDP command, a mark, a popup's load, a view in the
//! dashboard.

use std::sync::Arc;

use cdp_recipes::{Call, Page, Result, Terms};
use tokio::time::{Duration, Instant};

use crate::access::grant::Access;
use crate::access::marks::Activity;
use crate::base::config::Risk;
use crate::policy::risk::RiskGuard;
use crate::state::tabs::chosen::Chosen;

const UNGUARDED: RiskGuard = RiskGuard { risk: Risk::Off, forced: false };
const TURN_WAIT: Duration = Duration::from_secs(10);

impl Access {
    /// The terms that every call of this caller has.
    pub fn terms(&self, deadline: Instant, guard: RiskGuard) -> Terms {
        let mut terms = Terms::new(self.agent(), deadline, Arc::new(guard));
        terms.clipboard = self.gateway.agents.clipboard(self.agent());
        (terms.progress, terms.waits_out_hangs) = (self.progress.clone(), self.waits_out_hangs);
        terms
    }

    /// It takes a turn only to attach.
    pub async fn raw_page(self: &Arc<Self>, chosen: &Chosen) -> Result<Arc<Page>> {
        chosen.tab.note_raw_call();
        let is_attached = chosen.tab.live_page(&chosen.browser).is_some();
        let _turn = if is_attached { None } else { Some(chosen.tab.turn(Instant::now() + TURN_WAIT).await?) };
        self.page(chosen).await
    }

    /// It runs beside the tab's other calls, and its presses are not guarded.
    pub async fn raw_call(self: &Arc<Self>, chosen: &Chosen) -> Result<Call> {
        Ok(self.unguarded_call(&self.raw_page(chosen).await?))
    }

    pub(super) fn unguarded_call(&self, page: &Arc<Page>) -> Call {
        if self.caller.is_person() { self.call_beside(page) } else { page.begin(self.terms(self.deadline, UNGUARDED)) }
    }

    /// It only watches, and leaves the cursor and an interrupted call's place as they are.
    pub(super) fn call_beside(&self, page: &Arc<Page>) -> Call {
        let mut terms = self.terms(self.deadline, UNGUARDED);
        terms.is_beside = true;
        page.begin(terms)
    }

    /// Gives a tab that has just been opened its first page.
    pub async fn first_call<T, Done>(
        self: &Arc<Self>,
        chosen: &Chosen,
        load: impl FnOnce(Arc<Call>) -> Done,
    ) -> Result<T>
    where
        Done: Future<Output = Result<T>>,
    {
        let _turn = chosen.tab.turn(self.deadline).await?;
        let call = Arc::new(self.unguarded_call(&self.page(chosen).await?));
        let outcome = call.bounded(load(call.clone())).await;
        self.mark_as_worked_in(&chosen.tab, &call, Activity::Reads);
        outcome
    }
}
