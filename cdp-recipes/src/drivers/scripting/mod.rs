//! The driver for a tab that takes no debugger. It works through the extension's `chrome.scripting`.

pub mod driver;
pub mod events;
