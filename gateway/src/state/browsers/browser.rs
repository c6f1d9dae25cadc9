//! One browser profile, with its names and its grants.

use std::sync::{Arc, Mutex};

use cdp_recipes::replies::Download;
use cdp_recipes::{Code, Connection, Result};
use serde_json::Value;
use tokio::sync::watch;

use crate::policy::grants::{Grants, Permissions};
use crate::state::browsers::extension::Extension;
use crate::state::browsers::link::Link;
use crate::state::browsers::requests::SiteRequests;

pub struct Browser {
    pub id: String,
    pub name: String,
    /// As `Browser.getVersion` gives it.
    pub version: Value,
    pub link: Arc<dyn Link>,
    pub extension: Option<Arc<Extension>>,
    /// The profile's name in `abb launch`.
    pub launched_as: Option<String>,
    /// Its paths are another machine's.
    pub is_remote: bool,
    pub asked: SiteRequests,
    pub(super) identity: Mutex<Identity>,
    /// A port is not listed while an extension leads to the same browser.
    pub(super) is_hidden: watch::Sender<bool>,
    pub(super) connection: Connection,
    grants: Arc<Grants>,
}

/// What follows from the other browsers, and from what is remembered.
#[derive(Default)]
pub(super) struct Identity {
    pub label: String,
    /// Those of its other link.
    pub other_ids: Vec<String>,
    /// The last ones known of an extension that is away.
    pub kept_permissions: Option<Arc<Permissions>>,
}

impl Browser {
    pub fn new(
        id: String,
        name: String,
        version: Value,
        link: impl Link + 'static,
        connection: Connection,
        grants: &Arc<Grants>,
    ) -> Self {
        let (extension, launched_as, asked, identity, is_hidden) = Default::default();
        Self {
            id,
            name,
            version,
            link: Arc::new(link),
            extension,
            launched_as,
            is_remote: false,
            asked,
            identity,
            is_hidden,
            connection,
            grants: grants.clone(),
        }
    }

    pub fn label(&self) -> String {
        self.identity.lock().unwrap().label.clone()
    }

    /// Where the browser has the extension.
    pub fn permissions(&self) -> Option<Arc<Permissions>> {
        match &self.extension {
            Some(extension) => Some(extension.permissions.lock().unwrap().clone()),
            None => self.identity.lock().unwrap().kept_permissions.clone(),
        }
    }

    pub fn check(&self, url: &str) -> Result<()> {
        if self.is_remote && url.starts_with("file:") {
            let refusal = Code::Unsupported.error("This browser is on another machine, whose files are not these.");
            return Err(refusal.with_hint("Serve the file over HTTP, or give it to a page with `upload`."));
        }
        self.grants.check(url, self.permissions().as_deref())
    }

    pub fn check_cookies(&self) -> Result<()> {
        self.grants.check_cookies(self.permissions().as_deref())
    }

    /// Comes before any input that may start one. Another machine's paths would mean nothing here.
    pub fn expect_downloads(&self) {
        if !self.is_remote {
            self.link.expect_downloads();
        }
    }

    pub async fn download_path(&self, download: &Download) -> Option<String> {
        if self.is_remote { download.filename.clone() } else { self.link.download_path(download).await }
    }

    /// The grants, for a page script that must judge by itself.
    pub fn site_rules(&self) -> Value {
        self.grants.for_page(self.permissions().as_deref())
    }

    /// Ends when it is no longer listed.
    pub async fn closed(&self) {
        let mut is_hidden = self.is_hidden.subscribe();
        tokio::select! { () = self.connection.closed() => {}, () = async { drop(is_hidden.wait_for(|hidden| *hidden).await) } => {} }
    }

    pub fn fits(&self, browser: Option<&str>, profile: Option<&str>) -> bool {
        let identity = self.identity.lock().unwrap();
        let is = |wanted: Option<&str>, more: &[&str]| {
            let own = [&self.id, &identity.label].into_iter().chain(&identity.other_ids).map(String::as_str);
            wanted.is_none_or(|wanted| {
                own.chain(more.iter().copied()).any(|name| name.to_lowercase() == wanted.to_lowercase())
            })
        };
        is(browser, &[&self.name, &self.name.replace("chrome", "chromium")]) && is(profile, &[])
    }
}
