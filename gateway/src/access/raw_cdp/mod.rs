//! Raw CDP, for Playwright, Puppeteer and the `cdp` action.
//!
//! The gateway plays the browser to each client, and shows it only its own tabs and the granted sites. `client` holds a
//! client's state and its loop; the other modules each add the rules for one group of commands or events.

pub mod checks;
pub mod client;
pub mod client_tab;
pub mod commands;
pub mod connection;
pub mod documents;
pub mod events;
pub mod gestures;
pub mod interception;
pub mod network;
pub mod requests;
pub mod scripts;
pub mod session;
pub mod sessions;
pub mod sites;
pub mod stores;
pub mod tabs;
pub mod targets;
pub mod watch;
pub mod wire;
