//! What another program must be told in order to start this `abb`: its path and its environment.

use std::path::PathBuf;

use cdp_recipes::{Code, Result};

/// The name under which other programs know it.
pub const NAME: &str = "agent-browser-bridge";

/// This binary. A link to it on the `PATH` is preferred, since a package manager keeps that through upgrades.
pub fn program() -> Result<String> {
    let own = crate::base::process::program()?.to_owned();
    let is_this = |found: &PathBuf| found.is_absolute() && found.canonicalize().ok() == own.canonicalize().ok();
    Ok(which::which("abb").ok().filter(is_this).unwrap_or(own).to_string_lossy().into())
}

/// What a program with a bare environment needs in order to find this gateway.
pub fn environment(home: &crate::base::home::Home) -> Vec<(&'static str, String)> {
    let folder = (variable("ABB_HOME").or(variable("XDG_CONFIG_HOME"))).map(|_| home.folder().to_owned());
    let set = [("ABB_HOME", folder), ("ABB_PORT", variable("ABB_PORT"))];
    set.into_iter().filter_map(|(name, value)| Some((name, value?.to_string_lossy().into()))).collect()
}

pub fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn user_folder() -> Result<PathBuf> {
    dirs::home_dir().ok_or_else(|| Code::InvalidConfig.error("There is no home folder.").with_hint("Set HOME."))
}
