//! TODO

pub mod format;
pub mod recorder;
pub mod store;
pub mod template;
