//! Writes the extension out, paired with this gateway.

use std::path::PathBuf;

use cdp_recipes::{Result, Scripting};
use serde_json::json;

use crate::base::home::{Home, write_whole};
use crate::base::secret::{PAIRING, Secret};

/// The folder is hidden in a file chooser, so this names the keys that make it take a path. The folder follows.
pub fn how_to_load() -> String {
    let keys = match std::env::consts::OS {
        "macos" => "press Cmd+Shift+G",
        "windows" => "click the Folder box",
        _ => "press Ctrl+L",
    };
    format!(
        "Open chrome://extensions, switch on Developer mode and press Load unpacked. In the chooser {keys}, and paste this path:"
    )
}

pub const HOW_TO_PIN: &str = "Pin the extension: press the puzzle piece in the toolbar, then the pin beside Agent Browser Bridge. Its button shows when an agent works, and has Stop.";

pub fn folder(home: &Home) -> PathBuf {
    home.path("extension")
}

pub fn write(home: &Home, port: u16) -> Result<PathBuf> {
    let folder = folder(home);
    let pairing = json!({ "port": port, "secret": Secret::of(home, PAIRING)?.expose() }).to_string();
    let made = Scripting::files().into_iter().chain([("pairing.json", pairing)]);
    for (name, text) in abb_extension::FILES.iter().map(|(name, text)| (*name, (*text).to_owned())).chain(made) {
        write_whole(&folder.join(name), text.as_bytes())?;
    }
    abb_extension::ICONS.iter().try_for_each(|(name, png)| write_whole(&folder.join(name), png))?;
    Ok(folder)
}
