//! Runs a recipe in a tab: in its turn, and again where that is safe.

use std::sync::Arc;

use cdp_recipes::{Approval, Call, Code, Page, Result, Terms};
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::config::Risk;
use crate::pipeline::work::Work;
use crate::policy::risk::RiskGuard;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::tab::Tab;

const MAX_REATTACHES: usize = 2;

/// Without its own type, so that the binary has one copy of the pipeline and not one for each action.
type Recipe<'a> = dyn Fn(Arc<Call>) -> BoxFuture<'a, Result<Value>> + Send + Sync + 'a;

/// What one run of a recipe leaves for the next.
#[derive(Default)]
struct Earlier {
    /// It lost its driver at a point from which another can go on.
    resumes: bool,
    refused: Option<Approval>,
    approved: Vec<Approval>,
}

/// Gives back a claim that was taken for one call.
struct Lease<'a>(&'a Tab, &'a str);

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.0.release(self.1);
    }
}

impl Work {
    pub async fn on_page<T: Serialize, Done>(
        self: &Arc<Self>,
        chosen: &Chosen,
        recipe: impl Fn(Arc<Call>) -> Done + Send + Sync,
    ) -> Result<Value>
    where
        Done: Future<Output = Result<T>> + Send,
    {
        let as_json = |call| -> BoxFuture<'_, _> {
            let running = recipe(call);
            Box::pin(async { Ok(json!(running.await?)) })
        };
        self.run_in_turn(chosen, &as_json).await
    }

    async fn run_in_turn(self: &Arc<Self>, chosen: &Chosen, recipe: &Recipe<'_>) -> Result<Value> {
        let tab = &chosen.tab;
        tab.visit(self.agent(), self.action.facts.writes)?;
        let leased = self.common.lease && tab.owner().as_deref() != Some(self.agent());
        let _lease = if leased { self.claim(chosen).map(|()| Some(Lease(tab, self.agent())))? } else { None };
        let (mut earlier, mut reattaches) = (Earlier::default(), 0);
        loop {
            let turn = tab.turn(self.own_deadline()).await?;

            let error = match self.run_recipe(chosen, recipe, &mut earlier).await {
                Err(error) => error,
                done => return done,
            };
            // What may have arrived is never sent again.
            let is_untouched = !error.details().contains_key("delivered");
            earlier.resumes &= error.code == Code::TabGone;
            match error.code {
                Code::DestructiveActionBlocked if is_untouched && self.gateway.config.risk == Risk::Ask => {
                    drop(turn);
                    self.get_approval(chosen, error).await?;
                    earlier.approved.extend(earlier.refused.take());
                }
                Code::TabDiscarded | Code::TabUnresponsive if is_untouched && self.common.auto_activate => {
                    return self.run_while_shown(chosen, recipe).await;
                }
                Code::TabGone if self.has_outlived_debugger(chosen).await => {
                    let facts = self.action.facts;
                    if !(earlier.resumes || !facts.writes || (facts.presses && is_untouched))
                        || reattaches == MAX_REATTACHES
                    {
                        let mut dropped = error
                            .with_code(Code::DebuggerBusy)
                            .with_hint("Look at the page: the next call attaches again.");
                        dropped.message = "The browser dropped the debugger from the tab, which is still open.".into();
                        return Err(dropped);
                    }
                    reattaches += 1;
                }
                _ => return Err(error),
            }
        }
    }

    async fn run_while_shown(self: &Arc<Self>, chosen: &Chosen, recipe: &Recipe<'_>) -> Result<Value> {
        let link = &chosen.browser.link;
        let front = link.front().await?;
        link.activate(&chosen.tab.key(), false).await?;
        let outcome = match self.await_load(chosen).await {
            Ok(()) => self.run_recipe(chosen, recipe, &mut Earlier::default()).await,
            Err(error) => Err(error),
        };
        link.put_back(&front).await?;
        let mut data = outcome?;
        data["focusLost"] = true.into();
        Ok(data)
    }

    async fn run_recipe(
        self: &Arc<Self>,
        chosen: &Chosen,
        recipe: &Recipe<'_>,
        earlier: &mut Earlier,
    ) -> Result<Value> {
        let page = self.page(chosen).await?;
        self.action.check_driver(page.driver_kind(), &chosen.browser)?;
        let guard = Arc::new(RiskGuard { risk: self.gateway.config.risk, forced: self.forced() });
        let mut terms = Terms::new(self.agent(), self.own_deadline(), guard);
        (terms.resumes, terms.clipboard) = (earlier.resumes, self.gateway.agents.clipboard(self.agent()));
        terms.approved.clone_from(&earlier.approved);
        let call = Arc::new(page.begin(terms));
        let run = call.bounded(async {
            self.note_for_playbook(&page, &call).await;
            recipe(call.clone()).await
        });
        let mut outcome = if self.action.facts.acts {
            chosen.browser.expect_downloads();
            // After the input it may be too late to learn where the person was. A press is aimed first, so there
            // the question can go behind the aim.
            let front = chosen.browser.link.front();
            let (front, outcome) = if self.action.facts.presses {
                let (outcome, front) = tokio::join!(biased; run, front);
                (front, outcome)
            } else {
                tokio::join!(biased; front, run)
            };
            let around = self.put_right(chosen, &page, &call, front.ok()).await;
            async { Ok(self.report(chosen, &call, outcome?, around).await) }.await
        } else {
            run.await
        };
        if let (Ok(data), Some(copied)) = (&mut outcome, call.copied()) {
            crate::base::json::merge(data, json!({ "copied": copied }));
        }
        (earlier.resumes, earlier.refused) = (call.is_resumable(), call.refused());
        // Last, so that nothing of the reply waits behind it.
        self.mark_as_worked_in(&chosen.tab, &call);
        outcome
    }

    /// Where the agent is recording: the page's address, and lasting names for the step's refs.
    async fn note_for_playbook(&self, page: &Page, call: &Call) {
        let Some(mut draft) = self.draft.lock().unwrap().clone().filter(|draft| draft.url.is_none()) else { return };
        draft.url = Some(page.shown_url());
        draft.name_elements(call, !self.action.facts.quotes).await;
        *self.draft.lock().unwrap() = Some(draft);
    }
}
