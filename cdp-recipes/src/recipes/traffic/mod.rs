//! TODO

pub mod console;
pub mod har;
pub mod mock;
pub mod network;
pub mod redact;
pub mod replay;
