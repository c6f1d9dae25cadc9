//! Loading pages, and moving through history.

use std::time::Duration;

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use crate::base::error::{Code, Error, Result};
use crate::base::json::clip;
use crate::driver::capability::Capability;
use crate::driver::failures::no_such_page;
use crate::driver::state::TabState;
use crate::driver::traits::Destination;
use crate::page::context::Context;
use crate::page::functions::PageFn;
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

/// Works while a dialog is open, too.
pub async fn location(cx: &Context) -> Result<Location> {
    let granted = cx.page().check_site().is_ok();
    let title = if !granted {
        String::new()
    } else if !cx.page().look(TabState::leaving)
        && let Ok(Ok(title)) = timeout(TITLE_WAIT, cx.js(&cx.main_frame(), PageFn::Title, Value::Null)).await
    {
        title
    } else {
        // The browser refuses this between two documents, and the address is worth telling anyway.
        let history = cx.navigation().history().await.ok().flatten();
        history
            .and_then(|mut history| history.entries.drain(..).nth(history.current))
            .map(|entry| crate::page::marks::Mark::removed_from(&entry.title))
            .unwrap_or_default()
    };
    let granted = granted && cx.page().check_site().is_ok();
    Ok(Location { url: cx.page().shown_url(), title: if granted { clip(&title, 300) } else { String::new() }, granted })
}

/// `wait` bounds the wait for the load event; ten seconds by default.
pub async fn navigate(cx: &Context, url: &str, wait: Option<Duration>) -> Result<Navigated> {
    cx.page().sites.check(url)?;
    load(cx, Destination::Url { url, referrer: None }, Some(url), wait).await
}

/// Makes the current page the first of the tab's history.
pub async fn forget_history(cx: &Context) {
    if cx.can(Capability::ResetHistory) {
        return drop(cx.navigation().forget_history().await);
    }
    let key = history_key(cx).await;
    *cx.page().memory.first_entry.lock().unwrap() = key;
}

async fn history_key(cx: &Context) -> Option<String> {
    cx.js(&cx.main_frame(), PageFn::HistoryKey, Value::Null).await.ok()
}

pub async fn await_load(cx: &Context) -> Result<()> {
    let is_loaded = async || cx.js::<bool>(&cx.main_frame(), PageFn::IsLoaded, Value::Null).await;
    while !cx.across_navigation(is_loaded).await? {
        cx.next_change().await;
    }
    Ok(())
}

pub async fn refresh(cx: &Context) -> Result<Navigated> {
    load(cx, Destination::Reload, None, None).await
}

/// Goes back for a negative number.
pub async fn traverse(cx: &Context, steps: isize) -> Result<Navigated> {
    let history = cx.navigation().history().await?.filter(|_| cx.resumed().is_none());
    let Some(history) = history else {
        let first =
            cx.page().memory.first_entry.lock().unwrap().clone().filter(|_| steps < 0 && cx.resumed().is_none());
        if first.is_some() && first == history_key(cx).await {
            return Err(no_such_page(steps));
        }
        return load(cx, Destination::Steps(steps), None, None).await;
    };
    let entry = history.current.checked_add_signed(steps).and_then(|at| history.entries.get(at));
    let entry = entry.ok_or_else(|| no_such_page(steps))?;
    cx.page().sites.check(&entry.url)?;
    load(cx, Destination::Entry(entry.id), None, None).await
}

/// The status with which the server answered the page's own request.
fn answered_with(cx: &Context) -> Option<u16> {
    cx.page().look(|state| state.outcome.requests_since(cx.began()).rfind(|request| request.is_page)?.status)
}

/// A load that fails though its server has answered says so, since nothing is wrong with the address.
fn with_status(cx: &Context, error: Error) -> Error {
    let is_unexplained = error.code == Code::NavigationFailed && !error.details().contains_key("download");
    let Some(status) = answered_with(cx).filter(|_| is_unexplained) else { return error };
    let error = match status {
        401 | 407 => Code::AuthRequired.error(format!("The server asks for a name and a password (HTTP {status}).")),
        204 | 205 => Code::NavigationFailed
            .error(format!("The server answered {status}, which has no page, so the tab stayed where it was."))
            .with_hint("The request has arrived. Go on in the page that is there."),
        400.. => Code::NavigationFailed
            .error(format!("The server answered {status}, with no page."))
            .with_hint("Check the address, and that the person is logged in there."),
        _ => error,
    };
    error.with("status", status)
}

pub async fn load(
    cx: &Context,
    to: Destination<'_>,
    requested: Option<&str>,
    wait: Option<Duration>,
) -> Result<Navigated> {
    cx.unless_blocked(cx.answered().map(Ok)).await?;
    cx.before_acting(&cx.main_frame(), Some(if let Destination::Url { url, .. } = to { url } else { "" })).await?;
    cx.step("waiting for the server");
    let began = Instant::now();
    let wait = wait.unwrap_or(DEFAULT_LOAD_WAIT);
    let by = |wait: Duration| began + wait.min(cx.deadline().saturating_duration_since(began + REPLY_MARGIN));
    let (left, navigations) = cx.page().look(|state| (state.main().clone(), state.navigations));
    let is_loading = |state: &TabState| state.work.contains_key(&state.main().key);
    let committed = cx.unless_blocked(async {
        if cx.resumed().is_some() {
            return Ok(());
        }
        cx.resume_from(Some(Resume::Loading));
        // The browser's history would keep it.
        cx.post(&left, PageFn::HideMark, Value::Null);
        if let Err(error) = cx.navigation().navigate(to).await {
            // The browser's error page follows its refusal.
            cx.page().until(|state| !state.leaving()).await;
            return Err(error);
        }
        // Going to the same fragment again changes nothing; only its load tells that it is over.
        let ended = |state: &TabState| !is_loading(state) && state.last_work.is_some_and(|last| last > began);
        let is_same_place = requested == Some(&left.url) && left.url.contains('#');
        cx.page().until(|state| state.navigations != navigations || (is_same_place && ended(state))).await;
        Ok(())
    });
    let loaded = async {
        timeout_at(by(wait.max(MIN_ANSWER_WAIT)), committed).await.map_err(|_| {
            let error = Code::Timeout.error("The server has not answered yet. The tab goes on waiting for it.");
            error.with("waitTimedOut", true).with_hint("Use `wait`, or `navigate` again with a longer waitMs.")
        })??;
        cx.step("waiting for the page to load");
        let load = cx.unless_blocked(async {
            cx.page().until(|state| !is_loading(state)).await;
            cx.settle(&cx.main_frame()).await.map(drop)
        });
        timeout_at(by(wait), load).await.map_or(Ok(false), |load| load.map(|()| true))
    };
    let loaded = match loaded.await {
        Err(error) if error.code == Code::DialogOpen => true,
        loaded => loaded.map_err(|error| with_status(cx, error))?,
    };
    let (main, status) = cx.page().look(|state| (state.main().clone(), state.status.clone()));
    if main.failed {
        cx.check(&main).map_err(|error| with_status(cx, error))?;
    }
    let location = location(cx).await?;
    let arrived = cx.resumed().is_some() || cx.page().look(|state| state.navigations != navigations);
    let status = match status.filter(|(document, _)| *document == main.document) {
        None if !cx.can(Capability::Network) => cx.js(&main, PageFn::Status, Value::Null).await.ok(),
        told => told.map(|(_, status)| status),
    };
    Ok(Navigated {
        redirected: arrived && requested.is_some_and(|url| Url::parse(url).ok() != Url::parse(&main.url).ok()),
        status: status.filter(|_| location.granted),
        wait_timed_out: !loaded && cx.page().look(is_loading),
        location,
    })
}
