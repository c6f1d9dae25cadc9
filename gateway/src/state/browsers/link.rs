//! What the gateway needs of any way to a browser.

use std::sync::Arc;

use async_trait::async_trait;
use cdp_recipes::replies::Download;
use cdp_recipes::{Code, DriverKind, Memory, Page, Result, Session, Settings, Sites};
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::Value;

/// A tab as its browser lists it. None is what the link cannot tell.
#[derive(Clone, Debug, Default, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// The link's own name for the tab; never that of another, in any run of the browser.
    #[serde(skip)]
    pub key: String,
    /// The keys by which it may be known already: from before a discard, or by the browser's other link.
    #[serde(skip)]
    pub aliases: Vec<String>,
    #[serde(skip)]
    pub opener: Option<String>,
    pub window_id: Option<i64>,
    pub index: Option<i64>,
    pub active: Option<bool>,
    pub pinned: Option<bool>,
    pub discarded: Option<bool>,
    pub frozen: Option<bool>,
    pub status: Option<String>,
    pub title: String,
    pub url: String,
}

/// What any driver starts from.
#[derive(Clone)]
pub struct Driving {
    pub memory: Arc<Memory>,
    pub sites: Arc<dyn Sites>,
    pub settings: Settings,
}

/// A page, and what to await before its first call.
pub type Driven = (Page, BoxFuture<'static, Result<()>>);

/// What is done to a browser's tabs from outside their pages.
#[async_trait]
pub trait Link: Send + Sync {
    fn kind(&self) -> &'static str;
    fn driver(&self) -> DriverKind {
        DriverKind::Cdp
    }
    /// Wakes and attaches nothing.
    async fn tabs(&self) -> Result<Vec<Listing>>;
    /// Fills in `window_id` where that costs more than the list.
    async fn place(&self, _tabs: &mut [Listing]) {}
    /// Two links that share one lead to the same browser.
    async fn target_ids(&self) -> Result<Vec<String>>;
    /// A blank tab in the background.
    async fn create(&self, own_window: bool) -> Result<String>;
    /// Whether a new window has the focus for a moment, though it was asked for in the background.
    fn new_window_takes_focus(&self) -> bool {
        false
    }

    /// A CDP session of the caller's own.
    async fn attach(&self, key: &str) -> Result<Session>;
    async fn drive(&self, key: &str, Driving { memory, sites, settings }: Driving) -> Result<Driven> {
        let (page, ready) = Page::attach(self.attach(key).await?, memory, sites, settings);
        Ok((page, Box::pin(ready)))
    }
    /// The way to a tab that takes no debugger, where the link has one.
    fn drive_by_script(&self, _key: &str, _driving: Driving, _why: &str) -> Option<Driven> {
        None
    }
    /// Before the connection is closed. With `quit`, the browser ends too.
    async fn shut_down(&self, _quit: bool) {}
    /// Closes without a `beforeunload` prompt.
    async fn close(&self, key: &str) -> Result<()>;
    async fn activate(&self, key: &str, focus_window: bool) -> Result<()>;
    /// Loads a tab again whose page cannot be asked.
    async fn revive(&self, key: &str) -> Result<()>;
    /// [`Link::revive`] for a page whose script has been told to end.
    async fn revive_hung(&self, key: &str) -> Result<()> {
        self.revive(key).await
    }
    async fn pin(&self, _key: &str, _pinned: bool) -> Result<()> {
        Err(Code::Unsupported.error("Pinning needs the extension."))
    }
    /// What the person is looking at, in a form for [`Link::put_back`].
    async fn front(&self) -> Result<Value>;
    async fn put_back(&self, front: &Value) -> Result<()>;
    /// A press in the tab that another window shows raises that window. Gives what to put back where that is so.
    fn displaced_by_press(&self, front: &Value, key: &str, opened_by_agent: bool) -> Option<Value>;
    /// The key of the tab that the person is looking at.
    async fn front_key(&self) -> Result<Option<String>> {
        Ok(self.tabs().await?.into_iter().find(|tab| tab.active == Some(true)).map(|tab| tab.key))
    }
    /// Comes before any input that may start one.
    fn expect_downloads(&self) {}
    /// Where the browser saves a download that a page began, once it can tell.
    async fn download_path(&self, download: &Download) -> Option<String>;
}
