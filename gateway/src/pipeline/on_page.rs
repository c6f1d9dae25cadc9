//! Runs a recipe in a tab: in its turn, and again where that is safe.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cdp_recipes::{Approval, Call, Capability, Code, Delivery, DriverKind, Error, Level, Page, Result, Scene};
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::cleanup::Cleanup;
use crate::base::config::Risk;
use crate::base::json::plain;
use crate::pipeline::facts::Facts;
use crate::pipeline::work::Work;
use crate::policy::risk::RiskGuard;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::unpacked::Family;
use crate::state::tabs::chosen::Chosen;

const MAX_REATTACHES: usize = 2;

/// Without its own type, so that the binary has one copy of the pipeline and not one for each action.
type Recipe<'a> = dyn Fn(Arc<Call>) -> BoxFuture<'a, Result<Value>> + Send + Sync + 'a;

/// What one run of a recipe leaves for the next.
#[derive(Default)]
struct Earlier {
    /// It lost its driver at a point from which another can go on.
    resumes: bool,
    refused: Option<Approval>,
    scene: Option<Arc<Scene>>,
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
        // Boxed, since the futures of all its callers would hold it, and they nest deeply.
        Box::pin(self.run_in_turn(chosen, &as_json)).await
    }

    /// [`Work::on_page`] in the chosen tab, for a recipe that may change what lasts only while the agent holds that tab.
    pub async fn on_held_page<T: Serialize, Done>(
        self: &Arc<Self>,
        changes: bool,
        recipe: impl Fn(Arc<Call>) -> Done + Send + Sync,
    ) -> Result<Value>
    where
        Done: Future<Output = Result<T>> + Send,
    {
        let (chosen, recipe) = (&self.choose().await?, &recipe);
        let holding = |call| async move {
            if changes && chosen.tab.owner().as_deref() != Some(self.agent()) {
                chosen.tab.visit(self.agent(), true)?;
                self.claim(chosen)?;
            }
            recipe(call).await
        };
        self.has_changed_tab.store(changes, Ordering::Relaxed);
        self.on_page(chosen, holding).await
    }

    async fn run_in_turn(self: &Arc<Self>, chosen: &Chosen, recipe: &Recipe<'_>) -> Result<Value> {
        let tab = &chosen.tab;
        tab.visit(self.agent(), self.facts.writes)?;
        let leased = self.common.lease && tab.owner().as_deref() != Some(self.agent());
        leased.then(|| self.claim(chosen)).transpose()?;
        scopeguard::defer! {
            leased.then(|| tab.release(self.agent()));
        }
        let (mut earlier, mut reattaches) = (Earlier::default(), 0);
        loop {
            self.progress.step("waiting behind other calls on the tab");
            let turn = tab.turn(self.own_deadline()).await?;

            let error = match self.run_recipe(chosen, recipe, &mut earlier).await {
                Err(error) => error,
                done => return done,
            };
            // What may have arrived is never sent again.
            let is_untouched = self.progress.delivery() == Delivery::NotSent;
            earlier.resumes &= error.code == Code::TabGone;
            match error.code {
                Code::DestructiveActionBlocked if is_untouched && self.gateway.config.risk == Risk::Ask => {
                    drop(turn);
                    let label = error.details().get("target").map(|target| plain(&target["text"])).unwrap_or_default();
                    self.have_approved(chosen, ("approval", &label), error, &mut earlier).await?;
                }
                Code::PermissionDenied if is_untouched && earlier.refused.is_some() => {
                    drop(turn);
                    earlier.scene = None;
                    self.have_approved(chosen, ("access", &self.description()?), error, &mut earlier).await?;
                }
                Code::TabDiscarded | Code::TabUnresponsive if is_untouched && self.common.auto_activate => {
                    return self.run_while_shown(chosen, recipe).await;
                }
                Code::TabGone if self.has_outlived_debugger(chosen).await => {
                    let facts = self.facts;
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
                Code::StaleRef => return Err(self.with_tab_of_ref(chosen, error)),
                _ => return Err(error),
            }
        }
    }

    async fn have_approved(
        self: &Arc<Self>,
        chosen: &Chosen,
        (kind, text): (&'static str, &str),
        refusal: Error,
        earlier: &mut Earlier,
    ) -> Result<()> {
        self.enter(chosen).await?;
        let mut question = self.question(chosen, kind, text);
        // It may be that of a frame.
        refusal.details().get("site").into_iter().for_each(|site| question.site = plain(site));
        question.scene = earlier.scene.take();
        self.get_approval(chosen, question, refusal).await?;
        self.approved.lock().unwrap().extend(earlier.refused.take());
        Ok(())
    }

    /// A ref that is stale here may be good in the tab that it came from.
    fn with_tab_of_ref(&self, chosen: &Chosen, mut error: Error) -> Error {
        let name = error.details().get("ref").map(plain).unwrap_or_default();
        let mut others = self.gateway.tabs.all().into_iter().filter(|tab| tab.id != chosen.tab.id);
        let Some(tab) = others.find(|tab| tab.memory.has_ref(&name)) else { return error };
        error.message = format!("{name} is from tab {}, and this is tab {}.", tab.id, chosen.tab.id);
        error.with("refTabId", tab.id).with_hint(format!("Pass tabId {0}, or `use` tab {0}.", tab.id))
    }

    async fn run_while_shown(self: &Arc<Self>, chosen: &Chosen, recipe: &Recipe<'_>) -> Result<Value> {
        let link = chosen.browser.link.clone();
        let front = link.front().await?;
        let put_back = Cleanup::new(async move { link.put_back(&front).await });
        chosen.browser.link.activate(&chosen.tab.key(), false).await?;
        let outcome = match self.await_load(chosen).await {
            Ok(()) => self.run_recipe(chosen, recipe, &mut Earlier::default()).await,
            Err(error) => Err(error),
        };
        put_back.run().await?;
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
        self.check_driver(self.facts, page.driver_kind(), &chosen.browser)?;
        // There the recipe itself waits for the person, while the page waits for its answer.
        let is_at_ask =
            |site: &String| self.gateway.grants.level_within(self.caller.scope().map(Arc::as_ref), site) == Level::Ask;
        let deadline =
            if self.facts.writes && page.sites().iter().any(is_at_ask) { self.deadline } else { self.own_deadline() };
        let mut terms = self.terms(deadline, RiskGuard { risk: self.gateway.config.risk, forced: self.forced() });
        (terms.resumes, terms.approved) = (earlier.resumes, self.approved.lock().unwrap().clone());
        let call = Arc::new(page.begin(terms));
        let run = call.bounded(Box::pin(async {
            self.note_for_playbook(&page, &call).await;
            if self.facts.acts {
                call.expect_changes(self.wants_changes()).await;
            }
            recipe(call.clone()).await
        }));
        // A write that has not left explains any other failure.
        let run = Box::pin(async {
            let outcome = run.await;
            if self.facts.writes { call.check_writes().await.and(outcome) } else { outcome }
        });
        let mut outcome =
            if self.facts.acts { self.run_with_effects(chosen, &page, &call, run).await } else { run.await };
        if let (Ok(data), Some(copied)) = (&mut outcome, call.copied()) {
            crate::base::json::merge(data, json!({ "copied": copied }));
        }
        (earlier.resumes, earlier.refused, earlier.scene) = (call.is_resumable(), call.refused(), call.scene());
        // Last, so that nothing of the reply waits behind it.
        self.mark_as_worked_in(&chosen.tab, &call, self.facts.activity());
        outcome
    }

    /// For an action that fetches only now and then.
    pub fn check_can_fetch(&self, browser: &Browser) -> Result<()> {
        self.check_driver(self.facts.needing(Capability::Network), browser.link.driver(), browser)
    }

    fn check_driver(&self, facts: Facts, driver: DriverKind, browser: &Browser) -> Result<()> {
        let (problem, remedy) = match browser.extension {
            _ if facts.suits(driver) => return Ok(()),
            _ if facts.suits(browser.link.driver()) => (
                "none can attach to this tab now, as when a password manager has its frame there",
                "Try again once that frame has gone, or ask the person to connect this browser by port too: `abb connect`.",
            ),
            Some(_) if browser.name == Family::Firefox.name() => (
                "Firefox gives an extension none",
                "Use a Chromium browser for this, or ask the person for `abb launch --browser firefox`.",
            ),
            Some(_) => (
                "config.toml has driver = \"scripting\"",
                "Ask the person to take that line out, and to run `abb restart`.",
            ),
            None => ("Firefox does not speak CDP", "Use a Chromium browser for this."),
        };
        Err(Code::Unsupported.error(format!("`{}` needs the debugger, and {problem}.", self.name)).with_hint(remedy))
    }

    /// Where the agent is recording: the page's address, and lasting names for the step's refs.
    async fn note_for_playbook(&self, page: &Page, call: &Call) {
        let Some(mut draft) = self.draft.lock().unwrap().clone().filter(|draft| draft.url.is_none()) else { return };
        let mut url = page.shown_url().into();
        self.gateway.vault.known(None).mask_json(&mut url);
        draft.url = Some(plain(&url));
        draft.name_elements(call, !self.facts.quotes).await;
        *self.draft.lock().unwrap() = Some(draft);
    }
}
