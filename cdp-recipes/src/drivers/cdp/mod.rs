//! The Chrome DevTools Protocol: one multiplexer for every transport, and the driver on top of it.

pub mod awake;
pub mod bodies;
pub mod connection;
pub mod console;
pub mod driver;
pub mod events;
pub mod files;
pub mod input;
pub mod intercept;
pub mod network;
pub mod reveal;
pub mod runtime;
pub mod share;
pub mod socket;
pub mod tab;
pub mod targets;
pub mod tracker;
pub mod writes;
