//! TODO

pub mod agents;
pub mod browsers;
pub mod gateway;
pub mod playbooks;
pub mod questions;
pub mod switch;
pub mod tabs;
pub mod tickets;
