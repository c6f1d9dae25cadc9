//! What the caller decides for a page: which sites are granted, and how the tab is kept.

use futures::future::BoxFuture;
use url::Url;

use crate::base::error::Result;

/// Decides which documents may be read and acted on.
pub trait Sites: Send + Sync {
    /// `url` is an `http`, `https` or `file` address, or `about:blank` for a blank tab that has no creator.
    fn check(&self, url: &str) -> Result<()>;
    /// What may be told of an address that failed the check.
    fn outline(&self, url: &str) -> String;
    /// Whether the cookies of the sites that pass may be shown.
    fn check_cookies(&self) -> Result<()>;
    /// Whether the address is on this machine or a private network. If it also fails the check, it is not fetched.
    fn is_private<'a>(&'a self, url: &'a Url) -> BoxFuture<'a, bool>;
}

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Whether the page may leave without its `beforeunload` prompt, which would take the person's focus.
    pub quiet_exit: bool,
    /// Whether to keep a hidden tab at full speed. Without it everything works, at about a frame a second.
    pub screencast: bool,
    /// Whether to record requests without being asked.
    pub record: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { quiet_exit: false, screencast: true, record: false }
    }
}
