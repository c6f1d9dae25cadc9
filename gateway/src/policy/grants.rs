//! Which sites the person has granted.

use std::collections::BTreeSet;
use std::sync::RwLock;

use cdp_recipes::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::home::Home;
use crate::base::stored::{OnFailure, StoredFile};
use crate::policy::pattern::{Pattern, origin_covers, origin_parts};
use crate::policy::{address, paths};

const FILE: &str = "grants.json";

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Rules {
    pub allow: Vec<Pattern>,
    pub deny: Vec<Pattern>,
    pub files: bool,
    /// None until the person has allowed or denied it here.
    pub cookies: Option<bool>,
}

impl Rules {
    pub fn allow(&mut self, pattern: Pattern) {
        self.deny.retain(|each| *each != pattern);
        self.allow.retain(|each| *each != pattern);
        self.allow.push(pattern);
    }

    /// Also takes back every narrower grant, so that it always narrows.
    pub fn deny(&mut self, pattern: Pattern) {
        self.allow.retain(|each| !pattern.covers(each.as_str()));
        self.deny.retain(|each| *each != pattern);
        self.deny.push(pattern);
    }

    /// The narrowest rule that covers the host decides.
    fn verdict(&self, host: &str) -> Option<bool> {
        let narrowest =
            |patterns: &[Pattern]| patterns.iter().filter(|each| each.covers(host)).map(Pattern::narrowness).max();
        let (allowed, denied) = (narrowest(&self.allow), narrowest(&self.deny));
        allowed.or(denied).map(|_| allowed > denied)
    }
}

/// What the person has given the extension, in a browser that has it.
#[derive(Default, Deserialize, Serialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Permissions {
    pub origins: Vec<String>,
    pub permissions: Vec<String>,
    file_access: bool,
}

fn missing(what: &str, message: &str) -> Error {
    Code::PermissionNotGranted.error(message).with("missing", [what])
}

fn files_not_granted() -> Error {
    missing("files", "Local files are not granted.").with_hint("Ask the person to run `abb allow --files`.")
}

pub struct Grants {
    home: Home,
    rules: RwLock<Rules>,
    /// Held through a change, so that two do not undo each other. Checks never wait for it.
    changing: tokio::sync::Mutex<()>,
    file: StoredFile,
    /// The gateway's own port, and debugging ports.
    closed_ports: RwLock<BTreeSet<u16>>,
}

impl Grants {
    pub fn load(home: &Home, own_port: u16) -> Result<Self> {
        Ok(Self {
            home: home.clone(),
            rules: RwLock::new(home.load(FILE)?),
            changing: Default::default(),
            file: StoredFile::new(home, FILE, OnFailure::Keep),
            closed_ports: RwLock::new([own_port].into()),
        })
    }

    pub fn rules(&self) -> Rules {
        self.rules.read().unwrap().clone()
    }

    /// A change that cannot be stored is not made.
    pub async fn change(&self, change: impl FnOnce(&mut Rules)) -> Result<()> {
        let _one_at_a_time = self.changing.lock().await;
        let mut changed = self.rules();
        change(&mut changed);
        self.file.save(&changed);
        self.file.saved().await.map(|()| *self.rules.write().unwrap() = changed)
    }

    pub fn close_port(&self, port: u16) {
        self.closed_ports.write().unwrap().insert(port);
    }

    /// In the form that `access/raw_cdp/js/granted.js` takes.
    pub fn for_page(&self, extension: Option<&Permissions>) -> serde_json::Value {
        let Rules { allow, deny, .. } = self.rules();
        let mut hosts: Vec<_> =
            deny.iter().map(|pattern| (pattern, false)).chain(allow.iter().map(|pattern| (pattern, true))).collect();
        hosts.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.narrowness()));
        let origins =
            extension.map(|given| given.origins.iter().filter_map(|origin| origin_parts(origin)).collect::<Vec<_>>());
        serde_json::json!({ "hosts": hosts, "origins": origins, "loopback": address::LOOPBACK_HOSTS, "closedPorts": *self.closed_ports.read().unwrap() })
    }

    pub fn check_files(&self) -> Result<()> {
        if self.rules.read().unwrap().files { Ok(()) } else { Err(files_not_granted()) }
    }

    pub fn check_cookies(&self, extension: Option<&Permissions>) -> Result<()> {
        let remedy = match (self.rules.read().unwrap().cookies, extension) {
            (Some(true), None) => return Ok(()),
            (Some(false), _) | (_, None) => "Ask the person to run `abb allow --cookies`.",
            (_, Some(extension)) if extension.permissions.iter().any(|name| name == "cookies") => return Ok(()),
            _ => "Ask the person to press \"Allow reading cookies\" in the Agent Browser Bridge extension's popup.",
        };
        Err(missing("cookies", "Cookies are not granted.").with_hint(remedy))
    }

    pub fn check(&self, address: &str, extension: Option<&Permissions>) -> Result<()> {
        let shown = address::outline(address);
        let denied = |message: String| Code::PermissionDenied.error(message).with("origin", &shown);
        let url = Url::parse(address.strip_prefix("blob:").unwrap_or(address))
            .map_err(|_| denied("The tab has no address yet.".into()))?;
        let may_see_files = self.rules.read().unwrap().files;
        match url.scheme() {
            "http" | "https" => {}
            "file" if !may_see_files => return Err(files_not_granted()),
            "file" if extension.is_some_and(|extension| !extension.file_access) => {
                return Err(missing("files", "The extension may not see local files.").with_hint(
                    "Ask the person to switch on \"Allow access to file URLs\" in the extension's details at chrome://extensions.",
                ));
            }
            "file" if url.to_file_path().is_ok_and(|path| !paths::is_private(&self.home, &path)) => return Ok(()),
            "file" => {
                return Err(Code::PathNotAllowed.error("That file is out of reach.").with_hint("Use another file."));
            }
            "about" | "data" => {
                return Err(denied(format!("{shown} belongs to no granted site."))
                    .with_hint("Open a tab of your own with `open`."));
            }
            _ => return Err(Code::RestrictedScheme.error(format!("{shown} pages cannot be used."))),
        }
        let denied = |message| denied(message).with("origin", url.origin().ascii_serialization());
        if url.port_or_known_default().is_some_and(|port| self.closed_ports.read().unwrap().contains(&port))
            && address::is_loopback(&url)
        {
            return Err(
                denied("The gateway and debugging ports are never granted.".into()).with_hint("Use another address.")
            );
        }
        let remedy = match (self.rules.read().unwrap().verdict(&shown), extension.map(|extension| &extension.origins)) {
            (Some(true), None) => return Ok(()),
            (Some(true) | None, Some(origins)) if origins.iter().any(|origin| origin_covers(origin, &url)) => {
                return Ok(());
            }
            (Some(false), _) | (_, None) => format!("Ask the person to run `abb allow {shown}`."),
            _ => "Ask the person to allow it in the Agent Browser Bridge extension's popup.".into(),
        };
        Err(denied(format!("{shown} is not granted.")).with_hint(remedy))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn deny_always_narrows(history in prop::collection::vec((any::<bool>(), "\\*|(\\*\\.)?([ab]\\.){0,2}test"), 1..12), host in "([ab]\\.){0,3}test") {
            let mut rules = Rules::default();
            for (allows, text) in history {
                let (pattern, before) = (Pattern::try_from(text).unwrap(), rules.verdict(&host));
                if allows {
                    rules.allow(pattern);
                } else {
                    rules.deny(pattern.clone());
                    prop_assert_eq!(rules.verdict(&host), if pattern.covers(&host) { Some(false) } else { before });
                }
            }
        }
    }
}
