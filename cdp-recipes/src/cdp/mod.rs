//! The Chrome DevTools Protocol: one multiplexer for every transport, and the driver on top of it.

mod awake;
mod bodies;
mod connection;
mod console;
mod driver;
mod events;
mod files;
mod input;
mod intercept;
mod network;
mod reveal;
mod runtime;
mod share;
mod socket;
mod targets;
mod tracker;

pub use connection::{Connection, Listener, Session};
pub(crate) use socket::open_acknowledging;

use self::driver::CdpDriver;
use crate::tracking::now;
