//! Gives a tab its driver, and lets go of it when the agent idles.

use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Capability, Code, Error, Level, Page, Result, Settings};
use futures::future::BoxFuture;
use tokio::time::{Instant, sleep_until, timeout};

use crate::access::grant::Access;
use crate::access::sites::TabSites;
use crate::base::cleanup::Cleanup;
use crate::policy::scope::Scope;
use crate::state::browsers::link::{Driven, Driving, Listing};
use crate::state::pairings::Pairing;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::tab::{AttachedPage, Tab};

/// An animated page costs a third of a core while awake, and waking takes two frames.
const REST_AFTER: Duration = Duration::from_secs(3);
const FIRST_ANSWER: Duration = Duration::from_millis(4200);

/// By the link's own driver, or else by the extension's scripting.
async fn drive(Chosen { tab, browser, .. }: &Chosen, driving: Driving) -> Result<Page> {
    let usual = async {
        if tab.drops.is_exceeded() {
            let error =
                Code::DebuggerBusy.error("The browser has dropped the debugger from this tab five times in a minute.");
            return Err(error.with_hint("Wait a minute, or work in another tab."));
        }
        once_ready(browser.link.drive(&tab.key(), driving.clone()).await?).await
    };
    let refusal = match usual.await {
        Err(error)
            if !matches!(
                error.code,
                Code::TabCrashed | Code::TabUnresponsive | Code::BrowserNotConnected | Code::AgentStopped
            ) =>
        {
            error
        }
        outcome => return outcome,
    };
    let why = match refusal.message.contains("different extension") || refusal.code == Code::TabGone {
        true => "Another extension's frame in this page, such as a password manager's, keeps the debugger out.",
        false => &refusal.message,
    };
    match browser.link.drive_by_script(&tab.key(), driving, why) {
        Some(driven) => once_ready(driven).await,
        None => Err(refusal),
    }
}

async fn once_ready((page, ready): Driven) -> Result<Page> {
    let silent = |_| Code::TabUnresponsive.error("The page does not answer. It may be busy, or showing a dialog.");
    let ready = async {
        ready.await?;
        page.follow_levels().await
    };
    let Err(error) = timeout(FIRST_ANSWER, ready).await.map_err(silent).flatten() else { return Ok(page) };
    let error = page.ended().unwrap_or(error);
    page.detach().await;
    Err(error)
}

/// Only a debugger would hear of these, or thaw a tab.
fn check_without_debugger(listing: &Listing) -> Result<()> {
    match (listing.discarded, listing.frozen) {
        (Some(true), _) => Err(discarded()),
        (_, Some(true)) => Err(Code::TabUnresponsive
            .error("The browser has frozen this tab, and only a debugger can thaw it unseen.")
            .with_hint("Pass autoActivate, or `refresh` it.")),
        _ => Ok(()),
    }
}

fn discarded() -> Error {
    Code::TabDiscarded.error("The browser has discarded this tab to save memory.")
}

fn in_use(tab: &Tab) -> Error {
    Code::TabBusy.error(format!("Another agent works in tab {}, and a paired one cannot share it.", tab.id))
}

impl Access {
    /// The tab's page, once grant and claim allow it. A tab that they refuse is never attached.
    pub async fn page(self: &Arc<Self>, chosen: &Chosen) -> Result<Arc<Page>> {
        self.progress.step("attaching to the tab");
        chosen.tab.attachment.settled().await;
        let page = match chosen.tab.live_page(&chosen.browser) {
            Some(page)
                if self.may_share(&chosen.tab, &page)?
                    && (page.driver_kind() == chosen.browser.link.driver()
                        || !self.takes_debugger_again(chosen).await?) =>
            {
                page
            }
            _ => self.attach(chosen).await?,
        };
        if !page.driver_kind().has(Capability::Lifecycle) {
            check_without_debugger(&self.enter(chosen).await?)?;
        }
        self.permit(chosen, &page.shown_url(), page.check_site())?;
        Ok(page)
    }

    /// A tab that a paired agent holds is held to its pairing, whoever looks at it.
    fn scope_in(&self, tab: &Tab) -> Option<Arc<Scope>> {
        let of_owner = || Some(self.gateway.pairings.active(&tab.owner()?)?.scope.clone());
        self.caller.scope().cloned().or_else(of_owner)
    }

    /// A page judges by one pairing or none. For another it is attached anew, unless that would cut into someone's work.
    fn may_share(&self, tab: &Tab, page: &Page) -> Result<bool> {
        if tab.is_attached_within(self.scope_in(tab).as_ref()) {
            return Ok(true);
        }
        if self.caller.pairing.is_none() {
            // Attached anew, it would let go of the writes that a pairing's level holds.
            let is_its =
                |pairing: &Arc<Pairing>| pairing.check().is_ok() && tab.is_attached_within(Some(&pairing.scope));
            return Ok(
                self.caller.is_person() || (page.holds_writes() && self.gateway.pairings.list().iter().any(is_its))
            );
        }
        let is_in_use = tab.is_held() || tab.owner().is_some_and(|owner| owner != self.agent());
        if is_in_use { Err(in_use(tab)) } else { Ok(false) }
    }

    /// Whether what kept the debugger out has gone.
    async fn takes_debugger_again(&self, chosen: &Chosen) -> Result<bool> {
        if chosen.tab.drops.is_exceeded() {
            return Ok(false);
        }
        self.enter(chosen).await?;
        let (link, key) = (chosen.browser.link.clone(), chosen.tab.key());
        let trial = async move {
            link.attach(&key).await?.detach().await;
            Ok::<_, Error>(())
        };
        Ok(Cleanup::new(trial).run().await.is_ok())
    }

    async fn attach(self: &Arc<Self>, chosen: &Chosen) -> Result<Arc<Page>> {
        let tab = &chosen.tab;
        tab.detach().await;
        tab.follow_claim();
        let listing = self.enter(chosen).await?;
        self.gateway.switch.check()?;
        if listing.discarded == Some(true) {
            return Err(discarded());
        }
        // Attaching thaws it.
        if listing.frozen == Some(true) {
            if tab.thaws.is_exceeded() {
                return Err(Code::TabUnresponsive.error("The tab has frozen again after five thaws in a minute."));
            }
            tab.thaws.note();
        }
        let mut settings = Settings::default();
        (settings.quiet_exit, settings.screencast) = (tab.opener().is_some(), self.gateway.config.screencast);
        (settings.record, settings.is_agents) = (tab.opener().is_some(), tab.opener().is_some());
        let scope = self.scope_in(tab);
        let sites = Arc::new(TabSites::of(&self.gateway, chosen, scope.clone()));
        let driving = Driving { memory: tab.memory.clone(), sites, settings };
        loop {
            let (access, driven, kept, driving) = (self.again(), chosen.clone(), chosen.clone(), driving.clone());
            let scope = scope.clone();
            let connect = async move {
                Ok(AttachedPage {
                    page: Arc::new(drive(&driven, driving).await?),
                    browser: Arc::downgrade(&driven.browser),
                    scope,
                })
            };
            let adopt = move |attached: AttachedPage| drop(tokio::spawn(access.keep(kept, attached.page)));
            match tab.attachment.attach(connect, adopt).await {
                // In short tries, so that a caller who gives up leaves no long one in the next call's way.
                Err(error)
                    if error.code == Code::TabUnresponsive
                        && self.waits_out_hangs
                        && Instant::now() < self.deadline => {}
                // Another call's attach came first.
                Ok(_) if self.caller.pairing.is_some() && !tab.is_attached_within(self.caller.scope()) => {
                    return Err(in_use(tab));
                }
                attached => return attached.map(|attached| attached.page),
            }
        }
    }

    /// Between calls: opens the popups that come late, rests the page, and in the end detaches.
    fn keep(self: Arc<Self>, chosen: Chosen, page: Arc<Page>) -> BoxFuture<'static, ()> {
        let detach_after = self.gateway.config.detach_after();
        Box::pin(async move {
            loop {
                let quiet = chosen.tab.quiet().await;
                let last_call = (*quiet).max(chosen.tab.last_raw_call()).unwrap_or_else(Instant::now);
                if !chosen.tab.page().is_some_and(|now| Arc::ptr_eq(&now, &page)) {
                    return;
                }
                self.open_popups(&chosen, &page, Instant::now()).await;
                // Once the debugger has left, the page can send nothing, not even what a rule lets pass.
                let is_holding = page.holds_writes() && page.level() < Level::Full;
                let is_needed = page.needs_debugger()
                    || chosen.tab.is_held()
                    || (is_holding && last_call.elapsed() < self.gateway.config.claim_time());
                let is_stopped = self.gateway.switch.check().is_err() && chosen.tab.mark().is_none();
                if page.ended().is_some() || is_stopped || (last_call.elapsed() >= detach_after && !is_needed) {
                    return chosen.tab.detach().await;
                }
                if last_call.elapsed() >= REST_AFTER {
                    page.rest();
                }
                drop(quiet);
                let due =
                    [last_call + REST_AFTER, last_call + detach_after].into_iter().filter(|due| *due > Instant::now());
                tokio::select! {
                    () = sleep_until(due.chain([Instant::now() + REST_AFTER]).min().unwrap_or(last_call)) => {}
                    () = page.needs_attention() => {}
                }
            }
        })
    }
}
