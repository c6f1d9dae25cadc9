//! TODO

pub mod multiplexer;
pub mod refusal;
pub mod session;
