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
    "flood.js",
    "forward.js",
    "scripting.js",
    "badge.js",
    "words.js",
    "question.js",
    "popup.html",
    "popup.css",
    "popup.js"
];
