//! A tab's recording: its requests, their bodies, its console and its mocks. Drivers feed it neutral events.

pub mod claims;
pub mod exchange;
pub mod log;
pub mod messages;
pub mod pattern;
pub mod recording;
pub mod rules;
pub mod spool;
