//! Writes the extension out, paired with this gateway.

use std::path::PathBuf;

use cdp_recipes::{Result, Scripting};
use serde_json::json;

use crate::base::home::{Home, write_whole};
use crate::base::secret::{PAIRING, Secret};

pub const HOW_TO_LOAD: &str =
    "Open chrome://extensions, switch on Developer mode, press Load unpacked and choose this folder:";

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
    Ok(folder)
}
