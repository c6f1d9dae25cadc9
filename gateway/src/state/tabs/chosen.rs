//! A tab together with the browser that it is in, whose grants decide what may be told of it.

use std::sync::Arc;

use cdp_recipes::Result;

use crate::policy::address::outline;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::link::Listing;
use crate::state::tabs::tab::Tab;

#[derive(Clone)]
pub struct Chosen {
    pub tab: Arc<Tab>,
    pub browser: Arc<Browser>,
    /// How many tabs fitted equally well, where it was more than one.
    pub matches: Option<usize>,
}

impl Chosen {
    pub fn new(tab: Arc<Tab>, browser: Arc<Browser>) -> Self {
        Self { tab, browser, matches: None }
    }

    /// An agent may use a blank tab that an agent opened.
    pub fn check(&self, url: &str) -> Result<()> {
        let is_blank = url.is_empty() || url == "about:blank";
        if is_blank && self.tab.opener().is_some() { Ok(()) } else { self.browser.check(url) }
    }

    /// The listing, less what may not be told of a site that is not granted.
    pub fn shown(&self, listing: Listing) -> (Listing, bool) {
        match self.check(&listing.url) {
            Ok(()) => (listing, true),
            Err(_) => (Listing { url: outline(&listing.url), title: String::new(), ..listing }, false),
        }
    }
}
