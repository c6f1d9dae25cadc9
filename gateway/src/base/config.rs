//! `config.toml`.

use std::path::PathBuf;
use std::time::Duration;

use cdp_recipes::{Code, Result};
use serde::Deserialize;

use crate::base::home::{Home, write_whole};

const FILE: &str = "config.toml";

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub port: u16,
    pub risk: Risk,
    pub fetch: Fetch,
    pub driver: Driver,
    pub search_url: String,
    pub screencast: bool,
    pub detach_after_ms: u32,
    pub claim_ms: u32,
    pub marks: bool,
    pub idle_exit_ms: u64,
    pub browser_args: Vec<String>,
    pub files: Files,
}

/// How a browser with the extension is driven.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Driver {
    /// By the debugger wherever that can attach.
    Auto,
    Scripting,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Files {
    pub roots: Option<Vec<PathBuf>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            port: 18777,
            risk: Risk::Force,
            fetch: Fetch::Any,
            driver: Driver::Auto,
            search_url: "https://duckduckgo.com/?q=%s".into(),
            screencast: true,
            detach_after_ms: 30_000,
            claim_ms: 300_000,
            marks: true,
            idle_exit_ms: 0,
            browser_args: Vec::new(),
            files: Files::default(),
        }
    }
}

impl Config {
    pub fn claim_time(&self) -> Duration {
        Duration::from_millis(self.claim_ms.into())
    }

    pub fn detach_after(&self) -> Duration {
        Duration::from_millis(self.detach_after_ms.into())
    }

    /// Gives a home that has never been used the safer settings, which would break programs written without them.
    pub fn write_for_new_home(home: &Home) -> Result<()> {
        if [FILE, crate::base::secret::TOKEN].iter().any(|name| home.path(name).exists()) {
            return Ok(());
        }
        home.create()?;
        write_whole(&home.path(FILE), b"risk = \"strict\"\nfetch = \"seen\"\n")
    }

    pub fn load(home: &Home) -> Result<Self> {
        let text = home.read(FILE)?.unwrap_or_default();
        let mut config: Self = toml::from_str(&text).map_err(|cause| home.unreadable(FILE, cause))?;
        config.port = port_from_env()?.unwrap_or(config.port);
        for root in config.files.roots.iter_mut().flatten() {
            *root = crate::base::home::expand_home(root);
            if !root.is_absolute() {
                return Err(home.unreadable(FILE, format!("the root {} is not an absolute path", root.display())));
            }
        }
        Ok(config)
    }
}

pub fn port_from_env() -> Result<Option<u16>> {
    let Some(text) = std::env::var("ABB_PORT").ok().filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let invalid =
        |_| Code::InvalidConfig.error(format!("ABB_PORT is {text:?}.")).with_hint("Set it to a number up to 65535.");
    text.trim().parse().map(Some).map_err(invalid)
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    Force,
    Strict,
    Ask,
    Off,
}

/// Which addresses may be fetched from a host that is not granted.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Fetch {
    Any,
    /// Those that a granted page has shown or requested.
    Seen,
}
