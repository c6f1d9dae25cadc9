//! What the caller decides for a page: which sites are granted, and how the tab is kept.

use std::sync::Arc;

use futures::future::BoxFuture;
use url::Url;

use crate::base::error::{Code, Result};
use crate::base::known::KnownSecrets;
use crate::driver::writes::{HeldWrite, Level, Write};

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

    /// Whether an address that fails the check, and is not private, may be fetched whoever has made it up.
    fn fetches_any(&self) -> bool {
        true
    }

    /// Otherwise: whether another granted page than this one shows it, or has requested it.
    fn is_seen_elsewhere<'a>(&'a self, _url: &'a Url) -> BoxFuture<'a, bool> {
        Box::pin(async { false })
    }

    /// It takes any address, granted or not.
    fn level(&self, _url: &str) -> Level {
        Level::Full
    }

    /// Host patterns (`example.com`, `*.example.com` or `*`) with their levels, the narrowest first. Empty where
    /// every site is at `full`.
    fn levels(&self) -> Vec<(String, Level)> {
        Vec::new()
    }

    /// Whether a write goes though this site is below `full`.
    fn passes(&self, _site: &str, _write: &Write) -> bool {
        false
    }

    /// The person's yes or no, or None where they gave neither. Dropping the future withdraws the question.
    fn ask(&self, _write: HeldWrite) -> BoxFuture<'static, Option<bool>> {
        Box::pin(async { None })
    }

    fn has_secrets(&self) -> bool {
        false
    }

    /// The value to enter for this name, in a document of this address.
    fn secret<'a>(&'a self, _name: &'a str, _url: &'a str) -> BoxFuture<'a, Result<String>> {
        Box::pin(async { Err(Code::SecretNotAllowed.error("There are no secrets.")) })
    }

    /// Those that no reply may show. With an address, only those of its site.
    fn known_secrets(&self, _url: Option<&str>) -> Arc<KnownSecrets> {
        Arc::default()
    }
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
    /// Whether an agent opened the tab. At `read` no other takes input.
    pub is_agents: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { quiet_exit: false, screencast: true, record: false, is_agents: false }
    }
}
