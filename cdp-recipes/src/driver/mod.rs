//! What a browser must offer for the recipes to work: one trait for each concern, and the state and events that all
//! drivers share.
//!
//! Nothing here names a protocol. So a recipe is written once, and runs over CDP, BiDi and an extension's scripting.

pub mod capability;
pub mod clipboard;
pub mod code;
pub mod emulation;
pub mod events;
pub mod failures;
pub mod holds;
pub mod judge;
pub mod keys;
pub mod outcome;
pub mod pointer;
pub mod requests;
pub mod retained;
pub mod scripts;
pub mod settings;
pub mod state;
pub mod timeline;
pub mod traffic;
pub mod traits;
pub mod writes;
