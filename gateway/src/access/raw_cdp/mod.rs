//! TODO

pub mod checks;
pub mod client;
pub mod commands;
pub mod connection;
pub mod documents;
pub mod events;
pub mod gestures;
pub mod interception;
pub mod network;
pub mod requests;
pub mod scripts;
pub mod seen_tab;
pub mod session;
pub mod sessions;
pub mod stores;
pub mod tabs;
pub mod targets;
pub mod watch;
pub mod wire;
