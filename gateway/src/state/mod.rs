//! What a running gateway knows: its browsers, tabs and agents, the stop switch, and the questions that wait for the
//! person.
//!
//! This layer holds and stores facts. Who may act on them is decided in `access`.

pub mod agents;
pub mod browsers;
pub mod caller;
pub mod calls;
pub mod client_files;
pub mod extension_pairing;
pub mod gateway;
pub mod ledger;
pub mod pairings;
pub mod pictures;
pub mod playbooks;
pub mod questions;
pub mod switch;
pub mod tabs;
pub mod teaching;
pub mod tickets;
pub mod vault;
pub mod videos;
