//! Loading pages, and moving through history.

use std::time::Duration;

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use crate::base::error::{Code, Result};
use crate::base::json::clip;
use crate::driver::capability::DriverKind;
use crate::driver::failures::no_such_page;
use crate::driver::state::TabState;
use crate::driver::traits::{Destination, answered};
use crate::page::context::Call;
use crate::page::memory::Resume;

const DEFAULT_LOAD_WAIT: Duration = Duration::from_secs(10);
/// However short the wait for the load, a server gets this long to answer.
const MIN_ANSWER_WAIT: Duration = Duration::from_secs(1);
/// Longer than a page may be silent, so it matters only for one that became busy during the call.
const TITLE_WAIT: Duration = Duration::from_secs(5);
const REPLY_MARGIN: Duration = Duration::from_millis(100);

#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Location {
    /// The host alone where the site is not granted.
    pub url: String,
    pub title: String,
    pub granted: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Navigated {
    #[serde(flatten)]
    pub location: Location,
    pub redirected: bool,
    /// The HTTP status, where there was one.
    pub status: Option<u16>,
    /// The page is there, but was still loading.
    pub wait_timed_out: bool,
}

impl Call {
    /// Works while a dialog is open, too.
    pub async fn location(&self) -> Result<Location> {
        let granted = self.page.check_site().is_ok();
        let title = if !granted {
            String::new()
        } else if !self.page.look(TabState::leaving)
            && let Ok(Ok(title)) = timeout(TITLE_WAIT, self.js(&self.main_frame(), "title", Value::Null)).await
        {
            title
        } else {
            // The browser refuses this between two documents, and the address is worth telling anyway.
            let history = self.driver().history().await.ok().flatten();
            history
                .and_then(|mut history| history.entries.drain(..).nth(history.current))
                .map(|entry| crate::page::marks::Mark::removed_from(&entry.title))
                .unwrap_or_default()
        };
        let granted = granted && self.page.check_site().is_ok();
        Ok(Location {
            url: self.page.shown_url(),
            title: if granted { clip(&title, 300) } else { String::new() },
            granted,
        })
    }

    /// `wait` bounds the wait for the load event; ten seconds by default.
    pub async fn navigate(&self, url: &str, wait: Option<Duration>) -> Result<Navigated> {
        self.page.sites.check(url)?;
        self.go(Destination::Url { url, referrer: None }, Some(url), wait).await
    }

    /// Makes the current page the first of the tab's history.
    pub async fn forget_history(&self) {
        if self.driver().kind() == DriverKind::Cdp {
            return drop(self.driver().forget_history().await);
        }
        let key = self.history_key().await;
        *self.page.memory.first_entry.lock().unwrap() = key;
    }

    async fn history_key(&self) -> Option<String> {
        self.js(&self.main_frame(), "historyKey", Value::Null).await.ok()
    }

    pub async fn refresh(&self) -> Result<Navigated> {
        self.go(Destination::Reload, None, None).await
    }

    /// Goes back for a negative number.
    pub async fn traverse(&self, steps: isize) -> Result<Navigated> {
        let history = self.driver().history().await?.filter(|_| self.resumed.is_none());
        let Some(history) = history else {
            let first =
                self.page.memory.first_entry.lock().unwrap().clone().filter(|_| steps < 0 && self.resumed.is_none());
            if first.is_some() && first == self.history_key().await {
                return Err(no_such_page(steps));
            }
            return self.go(Destination::Steps(steps), None, None).await;
        };
        let entry = history.current.checked_add_signed(steps).and_then(|at| history.entries.get(at));
        let entry = entry.ok_or_else(|| no_such_page(steps))?;
        self.page.sites.check(&entry.url)?;
        self.go(Destination::Entry(entry.id), None, None).await
    }

    pub(crate) async fn go(
        &self,
        to: Destination<'_>,
        requested: Option<&str>,
        wait: Option<Duration>,
    ) -> Result<Navigated> {
        self.unless_blocked(answered(self.driver()).map(Ok)).await?;
        let began = Instant::now();
        let wait = wait.unwrap_or(DEFAULT_LOAD_WAIT);
        let by = |wait: Duration| began + wait.min(self.terms.deadline.saturating_duration_since(began + REPLY_MARGIN));
        let (left, navigations) = self.page.look(|state| (state.main().clone(), state.navigations));
        let is_loading = |state: &TabState| state.work.contains_key(&state.main().key);
        let committed = self.unless_blocked(async {
            if self.resumed.is_some() {
                return Ok(());
            }
            self.resume_from(Some(Resume::Loading));
            if let Err(error) = self.driver().navigate(to).await {
                // The browser's error page follows its refusal.
                self.page.until(|state| !state.leaving()).await;
                return Err(error);
            }
            // Going to the same fragment again changes nothing; only its load tells that it is over.
            let ended = |state: &TabState| !is_loading(state) && state.last_work.is_some_and(|last| last > began);
            let is_same_place = requested == Some(&left.url) && left.url.contains('#');
            self.page.until(|state| state.navigations != navigations || (is_same_place && ended(state))).await;
            Ok(())
        });
        let loaded = async {
            timeout_at(by(wait.max(MIN_ANSWER_WAIT)), committed).await.map_err(|_| {
                let error = Code::Timeout.error("The server has not answered yet. The tab goes on waiting for it.");
                error.with("waitTimedOut", true).with_hint("Use `wait`, or `navigate` again with a longer waitMs.")
            })??;
            let load = self.unless_blocked(async {
                self.page.until(|state| !is_loading(state)).await;
                self.settle(&self.main_frame()).await.map(drop)
            });
            timeout_at(by(wait), load).await.map_or(Ok(false), |load| load.map(|()| true))
        };
        let loaded = match loaded.await {
            Err(error) if error.code == Code::DialogOpen => true,
            loaded => loaded?,
        };
        let (main, status) = self.page.look(|state| (state.main().clone(), state.status.clone()));
        if main.failed {
            self.check(&main)?;
        }
        let location = self.location().await?;
        let arrived = self.resumed.is_some() || self.page.look(|state| state.navigations != navigations);
        let status = match status.filter(|(document, _)| *document == main.document) {
            None if self.driver().kind() == DriverKind::Scripting => self.js(&main, "status", Value::Null).await.ok(),
            told => told.map(|(_, status)| status),
        };
        Ok(Navigated {
            redirected: arrived && requested.is_some_and(|url| Url::parse(url).ok() != Url::parse(&main.url).ok()),
            status: status.filter(|_| location.granted),
            wait_timed_out: !loaded && self.page.look(is_loading),
            location,
        })
    }
}
