//! Recipes on a tab's recording: list, export, replay and mock requests, and read the console.

pub mod console;
pub mod har;
pub mod mock;
pub mod network;
pub mod recording;
pub mod redact;
pub mod replay;
pub mod sources;
pub mod stacks;
