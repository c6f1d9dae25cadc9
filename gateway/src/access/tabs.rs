//! Opens, watches and closes tabs, from outside their pages.

use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Call, Code, Result};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use crate::pipeline::work::Work;
use crate::state::browsers::browser::Browser;
use crate::state::tabs::chosen::Chosen;

/// How long a window that the page opened, or a tab that was closed, may take to show in the browser's list.
pub(super) const LIST_WAIT: Duration = Duration::from_secs(2);
pub(super) const LIST_POLL: Duration = Duration::from_millis(10);
/// A tab that is closing has left the list by then.
const CLOSING_WAIT: Duration = Duration::from_millis(400);

impl Work {
    /// A blank background tab that belongs to the agent.
    pub async fn new_tab(&self, browser: &Arc<Browser>, own_window: bool) -> Result<Chosen> {
        let key = browser.link.create(own_window).await?;
        Ok(Chosen::new(
            self.gateway.tabs.adopt(browser, &key, self.agent(), self.gateway.config.claim_time()),
            browser.clone(),
        ))
    }

    /// By default, the agent's own.
    pub fn put_in_group(&self, chosen: &Chosen, title: Option<String>) {
        chosen.tab.signs.lock().unwrap().group = Some(title.unwrap_or_else(|| format!("abb: {}", self.agent())));
        self.gateway.regroup(&chosen.tab);
    }

    /// As far as the link can tell, and for a few seconds at most.
    pub async fn await_load(&self, chosen: &Chosen) -> Result<()> {
        let until = self.deadline.min(Instant::now() + 5 * LIST_WAIT);
        while Instant::now() < until
            && chosen.listing(&self.gateway).await?.status.is_some_and(|status| status != "complete")
        {
            sleep(5 * LIST_POLL).await;
        }
        Ok(())
    }

    /// The browser gives one reason for a tab that closed, and for one that it will no longer let be debugged.
    pub async fn has_outlived_debugger(&self, chosen: &Chosen) -> bool {
        let began = Instant::now();
        while chosen.listing(&self.gateway).await.is_ok() {
            if began.elapsed() > CLOSING_WAIT {
                return true;
            }
            sleep(LIST_POLL).await;
        }
        false
    }

    /// Skips the queue, so that a tab that hangs can still be closed.
    pub async fn close(&self, chosen: &Chosen) -> Result<()> {
        chosen.tab.detach().await;
        // The browser would keep a group that ends with its last tab, as a saved one.
        let signs = std::mem::take(&mut *chosen.tab.signs.lock().unwrap());
        if let Some(extension) = chosen.browser.extension.as_ref().filter(|_| signs.is_grouped) {
            let _ = extension.group(&chosen.tab.key(), None).await;
        }
        let began = Instant::now();
        let gone = async {
            while began.elapsed() < LIST_WAIT {
                match chosen.listing(&self.gateway).await {
                    Ok(_) => sleep(LIST_POLL).await,
                    // Closing the last tab ends the browser.
                    Err(_) => return Ok(()),
                }
            }
            Err(Code::TabUnresponsive
                .error("The tab is still open.")
                .with_hint("It may be asking the person whether to leave."))
        };
        let closing = async {
            chosen.browser.link.close(&chosen.tab.key()).await?;
            std::future::pending().await
        };
        tokio::select! { biased; refused = closing => refused, gone = gone => gone }
    }

    /// Runs a recipe in a blank tab that lasts only for the call, and that the reply does not name.
    pub async fn in_blank_tab<T: Serialize, Done>(
        self: &Arc<Self>,
        browser: &Arc<Browser>,
        recipe: impl Fn(Arc<Call>) -> Done + Send + Sync,
    ) -> Result<Value>
    where
        Done: Future<Output = Result<T>> + Send,
    {
        // In a task of its own, so that the tab is closed after a call that was abandoned too.
        let ((opened, tab), (finished, done)) = (oneshot::channel(), oneshot::channel::<()>());
        let (work, browser) = (self.clone(), browser.clone());
        let keeper = tokio::spawn(async move {
            let chosen = work.new_tab(&browser, false).await;
            drop((opened.send(chosen.clone()), done.await));
            work.close(&chosen?).await
        });
        let chosen = tab.await.map_err(|cause| Code::Internal.error(cause.to_string()))??;
        let touched = self.touched.lock().unwrap().clone();
        let outcome = self.on_page(&chosen, recipe).await;
        *self.touched.lock().unwrap() = touched;
        drop(finished);
        let _ = keeper.await;
        outcome
    }
}
