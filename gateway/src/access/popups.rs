//! Makes the windows that a page asks for, or opens, into the agent's tabs.

use std::sync::{Arc, Mutex};

use cdp_recipes::{Call, Page, Popup, Result};
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::access::tabs::{LIST_POLL, LIST_WAIT};
use crate::pipeline::effects::Around;
use crate::pipeline::run::admit;
use crate::pipeline::work::Work;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::tab::Tab;

#[derive(Serialize, JsonSchema)]
pub struct OpenedTab {
    id: u64,
    url: String,
    title: String,
}

impl Work {
    /// Opens, in the background, the windows that the page asked for.
    pub async fn open_popups(&self, opener: &Chosen, page: &Page, around: &mut Around) {
        for popup in page.take_popups() {
            if let Err(error) = self.open_popup(opener, popup, around).await {
                tracing::warn!(code = error.code.name(), "a popup did not open");
            }
        }
    }

    /// Boxed, since loading it is a call that could open popups in turn.
    fn open_popup<'a>(&'a self, opener: &'a Chosen, popup: Popup, around: &'a mut Around) -> BoxFuture<'a, Result<()>> {
        let mut caller = self.caller.clone();
        caller.named = opener.tab.owner().or(caller.named);
        Box::pin(async move {
            let (work, _) = admit(&self.gateway, &caller, crate::actions::catalog::named("url")?, json!({}))?;
            let chosen = work.new_tab(&opener.browser, false).await?;
            work.put_in_group(&chosen, opener.tab.signs.lock().unwrap().group.clone());
            let (popup, downloads) = (&popup, &Mutex::new(Vec::new()));
            let load = |call: Arc<Call>| async move {
                let loaded = call.load_popup(popup).await;
                *downloads.lock().unwrap() = call.followed(false).await.downloads;
                loaded
            };
            let loaded = work.on_page(&chosen, load).await.unwrap_or_default();
            let text = |key: &str| loaded[key].as_str().map(str::to_owned);
            let url = text("url").unwrap_or_else(|| crate::policy::address::outline(popup.url()));
            let downloads = std::mem::take(&mut *downloads.lock().unwrap());
            let only_saved = !downloads.is_empty() && !url.starts_with("http");
            around.downloads.extend(downloads);
            if only_saved {
                // As the browser closes such a tab of its own.
                return work.close(&chosen).await;
            }
            self.gateway.tabs.tell_opened(opener, &chosen);
            around.opened_tabs.push(OpenedTab { id: chosen.tab.id, url, title: text("title").unwrap_or_default() });
            Ok(())
        })
    }

    /// Makes the windows that the page did open the agent's own.
    pub async fn adopt_windows(&self, opener: &Chosen) -> Vec<OpenedTab> {
        let began = Instant::now();
        loop {
            let mut tabs = self.gateway.tabs.list(&opener.browser).await.unwrap_or_default();
            tabs.retain(|(tab, listing)| {
                listing.opener == Some(opener.tab.key()) && tab.id > self.last_tab_id && tab.opener().is_none()
            });
            if !tabs.is_empty() || began.elapsed() > LIST_WAIT {
                let adopt = |(tab, listing): (Arc<Tab>, _)| {
                    let chosen = Chosen::new(
                        self.gateway.tabs.adopt(
                            &opener.browser,
                            &tab.key(),
                            self.agent(),
                            self.gateway.config.claim_time(),
                        ),
                        opener.browser.clone(),
                    );
                    self.gateway.tabs.tell_opened(opener, &chosen);
                    let (listing, _) = chosen.shown(listing);
                    OpenedTab { id: tab.id, url: listing.url, title: listing.title }
                };
                return tabs.into_iter().map(adopt).collect();
            }
            sleep(LIST_POLL).await;
        }
    }
}
