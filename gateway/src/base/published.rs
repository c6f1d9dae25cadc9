//! The files by which the CLI finds a running gateway, and reaches one that does not answer.

use serde::{Deserialize, Serialize};

pub const PUBLISHED: &str = "gateway.json";

/// Held for as long as the gateway runs.
pub const LOCK: &str = "gateway.lock";

#[derive(Default, Deserialize, Serialize)]
pub struct Published {
    pub port: u16,
    pub pid: u32,
}

/// `abb pause` leaves this where the gateway does not answer. It stops the agents as soon as the gateway runs again.
pub const STOP_WANTED: &str = "stop.wanted";
