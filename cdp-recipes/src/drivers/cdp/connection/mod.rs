//! Commands, replies and events over one connection, whether that is a browser's socket or the extension's relay.

pub mod multiplexer;
pub mod refusal;
pub mod session;
