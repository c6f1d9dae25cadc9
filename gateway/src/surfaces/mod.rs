//! The ways in: HTTP, MCP, the CLI, raw CDP's socket, the extension's socket, the dashboard and set-up.
//!
//! Each turns its own wire format into a call on the layers below, and decides nothing about tabs or grants itself.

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
