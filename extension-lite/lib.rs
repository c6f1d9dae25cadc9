//! The extension's files, for `abb extension` to write out.

/// Follows from the `key` in the manifest.
pub const ID: &str = "dlphdohcckbofghnjlmpogegdnddcclj";

macro_rules! files {
    ($($name:literal),*) => { &[$(($name, include_str!($name))),*] };
}

/// Each file's name and text.
pub const FILES: &[(&str, &str)] = files![
    "manifest.json",
    "worker.js",
    "link.js",
    "outbox.js",
    "pairing.js",
    "evaluate.js",
    "debugger.js",
    "flood.js",
    "forward.js",
    "scripting.js",
    "badge.js",
    "known.js",
    "ui/agents.js",
    "ui/press.js",
    "ui/question.js",
    "ui/shell.js",
    "ui/sign.js",
    "ui/sites.js",
    "ui/steps.js",
    "ui/style.css",
    "ui/teaching.js",
    "ui/view.js",
    "ui/words.js",
    "ui/words-history.js",
    "popup.html",
    "popup.css",
    "popup-sites.js",
    "popup.js"
];

/// The keys of the manifest that Firefox has in place of Chromium's, or beside them.
pub const FIREFOX_KEYS: &str = include_str!("firefox.json");

/// Each icon's name and PNG, the smallest first.
pub const ICONS: &[(&str, &[u8])] = &[
    ("icons/16.png", include_bytes!("icons/16.png")),
    ("icons/32.png", include_bytes!("icons/32.png")),
    ("icons/48.png", include_bytes!("icons/48.png")),
    ("icons/128.png", include_bytes!("icons/128.png")),
];
