//! TODO

pub mod capability;
pub mod clipboard;
pub mod code;
pub mod events;
pub mod failures;
pub mod keys;
pub mod pointer;
pub mod requests;
pub mod retained;
pub mod scripts;
pub mod settings;
pub mod state;
pub mod traffic;
pub mod traits;
