//! Which tabs a client sees.

use std::sync::Arc;

use cdp_recipes::{Code, Result};
use futures::future::join_all;
use serde_json::json;

use crate::access::grant::Access;
use crate::access::raw_cdp::client::{Client, Next, after, answer, done};
use crate::access::raw_cdp::client_tab::{ClientTab, Scope};
use crate::access::raw_cdp::sites::WHOLE_CONTROL;
use crate::state::browsers::link::Listing;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::registry::Opened;
use crate::state::tabs::tab::Tab;

impl Client {
    /// Gives its target id.
    pub fn add_tab(&mut self, tab: ClientTab) -> String {
        let target = tab.info["targetId"].as_str().unwrap_or_default().to_owned();
        if !self.tabs.contains_key(&target) {
            self.tabs.insert(target.clone(), tab);
            self.tell_discovered(None, &target, "Target.targetCreated");
        }
        target
    }

    pub(super) fn describe_tab(&mut self, target: &str, url: &str, title: Option<&str>) {
        if self.tabs.get_mut(target).is_some_and(|tab| tab.describe(url, title)) {
            self.tell_discovered(None, target, "Target.targetInfoChanged");
        }
    }

    fn target_of(&self, tab_id: u64) -> Option<String> {
        self.tabs.iter().find(|(_, tab)| tab.chosen.tab.id == tab_id).map(|(target, _)| target.clone())
    }

    fn announce(&mut self, tabs: Vec<ClientTab>) -> Result<Next> {
        tabs.into_iter().for_each(|tab| drop(self.add_tab(tab)));
        self.attach_due(json!({}))
    }

    /// Of the browser's tabs, those that have come within the client's scope.
    pub fn join_new(&mut self, listed: Vec<(Arc<Tab>, Listing)>) -> impl Future<Output = Vec<ClientTab>> + use<> {
        let agent = self.access.agent().to_owned();
        let is_free = |tab: &Tab| tab.owner().is_none_or(|owner| owner == agent);
        self.tried.retain(|(id, url)| {
            listed.iter().any(|(tab, listing)| tab.id == *id && listing.url == *url && is_free(tab))
        });
        let mut joining = Vec::new();
        for (tab, listing) in listed {
            let chosen = Chosen::new(tab.clone(), self.browser.clone());
            let fits = match self.scope {
                Scope::Opened => false,
                Scope::Own => tab.belongs_to(&agent),
                Scope::Granted => self.sites.check(&listing.url).is_ok(),
            };
            if fits && is_free(&tab) && self.target_of(tab.id).is_none() && self.tried.insert((tab.id, listing.url)) {
                let (access, sites) = (self.access.clone(), self.sites.clone());
                joining.push(async move { Some(ClientTab::join(&access, &sites, chosen).await.ok()?.0) });
            }
        }
        async { join_all(joining).await.into_iter().flatten().collect() }
    }

    /// Commands in flight end first, so that they tell why.
    pub(super) fn stop(&mut self) {
        self.live.values().for_each(|live| live.session.forget());
        self.tried.clear();
        self.mailbox.send(|client| {
            client.tabs.keys().cloned().collect::<Vec<_>>().iter().for_each(|page| client.withdraw(page))
        });
    }

    pub(super) fn review_tabs(&mut self) {
        let (agent, mut lost) = (self.access.agent(), Vec::new());
        for (target, tab) in &self.tabs {
            // An agent's own tab runs at full speed for as long as its client is there. The person's rests.
            let is_opened = self.outbox.is_some() && tab.chosen.tab.opener().as_deref() == Some(agent);
            if is_opened || Arc::strong_count(&tab.busy) > 1 {
                tab.wake();
            }
            let is_taken = match self.outbox {
                Some(_) => tab.chosen.tab.visit(agent, true).is_err(),
                None => tab.chosen.tab.owner().is_some_and(|owner| owner != agent),
            };
            lost.extend(is_taken.then(|| target.clone()));
        }
        lost.iter().for_each(|target| self.withdraw(target));
        let has_news = self.scope != Scope::Opened || !self.tabs.is_empty();
        if self.outbox.is_none()
            || !has_news
            || self.access.gateway.switch.check().is_err()
            || Arc::strong_count(&self.listing) > 1
        {
            return;
        }
        let (access, browser, ticket) = (self.access.clone(), self.browser.clone(), self.listing.clone());
        let known: Vec<_> = self
            .tabs
            .iter()
            .map(|(target, tab)| (target.clone(), tab.chosen.tab.id, tab.info["url"].clone()))
            .collect();
        let listed = async move { access.gateway.tabs.list(&browser).await };
        self.by_itself(after(listed, move |client, _, listed| {
            drop(ticket);
            for (target, id, url_before) in known {
                let has_stayed = client.tabs.get(&target).is_some_and(|tab| tab.info["url"] == url_before);
                match listed.iter().find(|(tab, _)| tab.id == id) {
                    Some((_, listing)) if has_stayed => {
                        client.describe_tab(&target, &listing.url, Some(&listing.title))
                    }
                    Some(_) => {}
                    None => client.withdraw(&target),
                }
            }
            let joining = client.join_new(listed);
            after(async { Ok(joining.await) }, |client, _, tabs| client.announce(tabs))
        }));
    }

    pub(super) fn popup_opened(&mut self, Opened { opener, chosen }: Opened) {
        let Some(opener) = self.target_of(opener).filter(|_| !self.watches.is_empty()) else { return };
        let (access, sites) = (self.access.clone(), self.sites.clone());
        let join = async move {
            let (mut tab, _) = ClientTab::join(&access, &sites, chosen).await?;
            (tab.info["openerId"], tab.claimed_for) = (opener.into(), Some(access.agent().into()));
            Ok(vec![tab])
        };
        self.by_itself(after(join, |client, _, tabs| client.announce(tabs)));
    }

    /// The page is loaded before the client hears of it, since nothing could hold it back over the relay.
    pub(super) fn create_tab(&mut self, access: &Arc<Access>, url: &str) -> Result<Next> {
        let url = crate::access::raw_cdp::checks::destination(
            access,
            &self.browser,
            if url.is_empty() { "about:blank" } else { url },
        )?;
        let (access, browser, takes_claim) = (access.again(), self.browser.clone(), self.outbox.is_some());
        let sites = self.sites.clone();
        let create = async move {
            let new = access.new_tab(&browser, false).await?;
            access.put_in_group(&new.chosen, None);
            sites.admit(&access, &new.chosen, &url, WHOLE_CONTROL).await?;
            let access = access.again();
            if url != "about:blank" {
                let url = &url;
                // As in the browser, a page that fails to load is still a tab.
                let _ = access.first_call(&new.chosen, |call| async move { call.navigate(url, None).await }).await;
            }
            let (mut tab, _) = ClientTab::join(&access, &sites, new.chosen.clone()).await?;
            new.keep();
            tab.claimed_for = takes_claim.then(|| access.agent().into());
            Ok(tab)
        };
        after(create, |client, _, tab| {
            let target = client.add_tab(tab);
            client.attach_due(json!({ "targetId": target }))
        })
    }

    fn chosen_for_writing(&self, target: &str) -> Result<Chosen> {
        let chosen = self.tabs.get(target).ok_or_else(crate::access::raw_cdp::wire::no_target)?.chosen.clone();
        chosen.tab.visit(self.access.agent(), true).map(|()| chosen)
    }

    pub(super) fn close_tab(&mut self, target: String) -> Result<Next> {
        let (chosen, access) = (self.chosen_for_writing(&target)?, self.access.again());
        let close = async move {
            access.enter(&chosen).await?;
            access.close(vec![chosen]).await
        };
        after(close, move |client, command, ()| {
            client.withdraw(&target);
            if command.method == "Page.close" { done() } else { answer(json!({ "success": true })) }
        })
    }

    pub(super) fn show_tab(&mut self, target: &str) -> Result<Next> {
        let (chosen, access) = (self.chosen_for_writing(target)?, self.access.again());
        if self.outbox.is_none() {
            return Err(Code::Unsupported
                .error("That would take the person's focus.")
                .with_hint("Use `activate` if they want it."));
        }
        if !self.may_take_focus {
            return done();
        }
        let show = async move {
            access.enter(&chosen).await?;
            chosen.browser.link.activate(&chosen.tab.key(), true).await
        };
        after(show, |_, _, ()| done())
    }
}
