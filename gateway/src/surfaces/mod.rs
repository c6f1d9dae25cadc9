//! TODO

pub mod cli;
pub mod client;
pub mod devtools;
pub mod extension;
pub mod http;
pub mod mcp;
pub mod person;
pub mod protocol;
pub mod serve;
pub mod setup;
pub mod upkeep;
