//! TODO

pub mod exchange;
pub mod log;
pub mod messages;
pub mod pattern;
pub mod recording;
pub mod rules;
pub mod spool;
