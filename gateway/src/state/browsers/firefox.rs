//! The link to Firefox, over WebDriver BiDi.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use cdp_recipes::replies::Download;
use cdp_recipes::{Bidi, BidiTab, Code, DriverKind, Result, Session};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use crate::policy::grants::Grants;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::endpoint::Endpoint;
use crate::state::browsers::link::{Driven, Driving, Link, Listing};

/// Firefox answers only once it has started up.
const START_WAIT: Duration = Duration::from_secs(60);
const QUIT_WAIT: Duration = Duration::from_secs(15);

pub async fn connect(grants: &Arc<Grants>, endpoint: &Endpoint, url: &Url) -> Result<Browser> {
    let silent = |_| Code::BrowserNotConnected.error(format!("No Firefox answered at {url}."));
    let (bidi, told) = timeout(START_WAIT, Bidi::open(url.as_str())).await.map_err(silent)??;
    let product = format!("Firefox/{}", told["browserVersion"].as_str().unwrap_or_default());
    let (version, connection) = (json!({ "product": product, "userAgent": told["userAgent"] }), bidi.connection());
    let link = FirefoxLink { bidi, grants: grants.clone(), seen: Mutex::default() };
    Ok(Browser::new(endpoint.id(), "firefox".into(), version, link, connection, grants))
}

struct FirefoxLink {
    bidi: Bidi,
    grants: Arc<Grants>,
    /// The browser lists neither a tab's title nor whether it is shown. Only a granted page is asked for them.
    seen: Mutex<HashMap<String, Seen>>,
}

#[derive(Clone)]
struct Seen {
    url: String,
    title: String,
    is_shown: bool,
}

impl FirefoxLink {
    /// Without `afresh`, a page that has been asked at its present address is not asked again.
    async fn list(&self, afresh: bool) -> Result<Vec<Listing>> {
        let tabs = self.bidi.tabs().await?;
        let known = self.seen.lock().unwrap().clone();
        let look = async |tab: &BidiTab| {
            self.grants.check(&tab.url, None).ok()?;
            let known = known.get(&tab.context).filter(|seen| seen.url == tab.url).cloned();
            let glance = if afresh || known.is_none() { self.bidi.glance(tab).await } else { None };
            let seen = glance.map(|(title, is_shown)| Seen { url: tab.url.clone(), title, is_shown });
            Some((tab.context.clone(), seen.or(known)?))
        };
        let seen: HashMap<_, _> =
            join_all(tabs.iter().map(look).collect::<Vec<_>>()).await.into_iter().flatten().collect();
        let listing = |(at, tab): (usize, &BidiTab)| {
            let mut window = DefaultHasher::new();
            tab.client_window.hash(&mut window);
            let beside = |other: &&BidiTab| other.client_window == tab.client_window && other.context != tab.context;
            let all_others_are_hidden =
                || tabs.iter().filter(beside).all(|other| seen.get(&other.context).is_some_and(|seen| !seen.is_shown));
            Listing {
                key: tab.context.clone(),
                opener: tab.original_opener.clone(),
                window_id: Some((window.finish() >> 34) as i64),
                index: Some(tabs[..at].iter().filter(beside).count() as i64),
                active: seen
                    .get(&tab.context)
                    .map(|seen| seen.is_shown)
                    .or_else(|| all_others_are_hidden().then_some(true)),
                title: seen.get(&tab.context).map(|seen| seen.title.clone()).unwrap_or_default(),
                url: tab.url.clone(),
                ..Listing::default()
            }
        };
        let listings = tabs.iter().enumerate().map(listing).collect();
        *self.seen.lock().unwrap() = seen;
        Ok(listings)
    }

    async fn on_tab(&self, method: &str, key: &str) -> Result<()> {
        let gone = |error: cdp_recipes::Error| {
            if error.code == Code::PageChanged { error.with_code(Code::TabGone) } else { error }
        };
        self.bidi.send(&format!("browsingContext.{method}"), json!({ "context": key })).await.map(drop).map_err(gone)
    }
}

#[async_trait]
impl Link for FirefoxLink {
    fn kind(&self) -> &'static str {
        "bidi"
    }

    fn driver(&self) -> DriverKind {
        DriverKind::Bidi
    }

    async fn tabs(&self) -> Result<Vec<Listing>> {
        self.list(false).await
    }

    async fn place(&self, tabs: &mut [Listing]) {
        for fresh in self.list(true).await.unwrap_or_default() {
            if let Some(tab) = tabs.iter_mut().find(|tab| tab.key == fresh.key && tab.url == fresh.url) {
                (tab.title, tab.active) = (cdp_recipes::Mark::removed_from(&fresh.title), fresh.active);
            }
        }
    }

    async fn target_ids(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    async fn create(&self, own_window: bool) -> Result<String> {
        let wanted = json!({ "type": if own_window { "window" } else { "tab" }, "background": true });
        Ok(self.bidi.send("browsingContext.create", wanted).await?["context"].as_str().unwrap_or_default().to_owned())
    }

    fn new_window_takes_focus(&self) -> bool {
        true
    }

    async fn attach(&self, _: &str) -> Result<Session> {
        Err(Code::Unsupported.error("Firefox does not speak CDP.").with_hint("Use the actions, or a Chromium browser."))
    }

    async fn drive(&self, key: &str, Driving { memory, sites, settings }: Driving) -> Result<Driven> {
        let (page, ready) = self.bidi.attach(key, memory, sites, settings);
        Ok((page, Box::pin(ready)))
    }

    async fn shut_down(&self, quit: bool) {
        if quit
            && timeout(QUIT_WAIT, self.bidi.send("browser.close", json!({}))).await.is_ok_and(|closed| closed.is_ok())
        {
            let _ = timeout(QUIT_WAIT, self.bidi.connection().closed()).await;
        }
        self.bidi.end().await;
    }

    async fn close(&self, key: &str) -> Result<()> {
        self.on_tab("close", key).await
    }

    async fn activate(&self, key: &str, _focus_window: bool) -> Result<()> {
        self.seen.lock().unwrap().clear();
        self.on_tab("activate", key).await
    }

    async fn revive(&self, key: &str) -> Result<()> {
        self.on_tab("reload", key).await
    }

    /// This comes before every input, so as a rule only the tab that was last in front is asked.
    async fn front(&self) -> Result<Value> {
        let was_shown = |tab: &BidiTab| {
            self.seen.lock().unwrap().get(&tab.context).is_some_and(|seen| seen.is_shown && seen.url == tab.url)
        };
        if let Some(tab) = self.bidi.tabs().await?.into_iter().find(was_shown)
            && self.bidi.glance(&tab).await.is_some_and(|(_, is_shown)| is_shown)
        {
            return Ok(tab.context.into());
        }
        let has_granted_front = self.seen.lock().unwrap().values().any(|seen| seen.is_shown);
        Ok(self
            .list(has_granted_front)
            .await?
            .into_iter()
            .find(|tab| tab.active == Some(true))
            .map(|tab| tab.key)
            .into())
    }

    async fn front_key(&self) -> Result<Option<String>> {
        Ok(self.list(true).await?.into_iter().find(|tab| tab.active == Some(true)).map(|tab| tab.key))
    }

    async fn put_back(&self, front: &Value) -> Result<()> {
        let unknown = || Code::Unsupported.error("Firefox does not tell which tab was in front.");
        self.activate(front.as_str().ok_or_else(unknown)?, true).await
    }

    fn displaced_by_press(&self, _: &Value, _: &str, _: bool) -> Option<Value> {
        None
    }

    async fn download_path(&self, download: &Download) -> Option<String> {
        download.filename.clone()
    }
}
