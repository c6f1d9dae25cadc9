//! The sites that a call has been on. It ends, with no result, when the person takes one of them back.

use std::sync::{Arc, Mutex};

use cdp_recipes::{Error, Result};
use url::Url;

use crate::policy::grants::Grants;
use crate::state::browsers::browser::Browser;

/// Past this, the oldest are forgotten.
const MAX_SITES: usize = 100;

/// An origin, and the browser whose grants hold for it.
type Site = (Arc<Browser>, String);

/// Copies share one list.
#[derive(Clone, Default)]
pub struct Reached(Arc<Mutex<Vec<Site>>>);

impl Reached {
    /// One that is not granted now is left out.
    pub fn note(&self, browser: &Arc<Browser>, url: &str) {
        let origin = Url::parse(url).map(|url| url.origin()).ok().filter(url::Origin::is_tuple);
        let site = origin.map_or_else(|| url.into(), |origin| origin.ascii_serialization());
        let mut sites = self.0.lock().unwrap();
        if !sites.iter().any(|(own, known)| Arc::ptr_eq(own, browser) && *known == site) && browser.check(&site).is_ok()
        {
            sites.truncate(MAX_SITES);
            sites.insert(0, (browser.clone(), site));
        }
    }

    pub fn check(&self) -> Result<()> {
        self.0.lock().unwrap().iter().try_for_each(|(browser, site)| browser.check(site))
    }

    pub async fn until_revoked(&self, grants: &Grants) -> Error {
        let mut changes = grants.changes();
        loop {
            let _ = changes.changed().await;
            if let Err(refusal) = self.check() {
                return refusal;
            }
        }
    }
}
