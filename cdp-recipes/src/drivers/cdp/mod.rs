//! The Chrome DevTools Protocol: one multiplexer for every transport, and the driver on top of it.

pub mod awake;
pub mod bodies;
pub mod connection;
pub mod console;
pub mod driver;
pub mod emulation;
pub mod events;
pub mod files;
pub mod input;
pub mod intercept;
pub mod network;
pub mod parts;
pub mod reveal;
pub mod runtime;
pub mod service_workers;
pub mod share;
pub mod socket;
pub mod streams;
pub mod tab;
pub mod targets;
pub mod tracing;
pub mod tracker;
pub mod writes;
