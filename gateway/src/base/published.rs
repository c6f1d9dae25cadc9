//! TODO

use serde::{Deserialize, Serialize};

pub const PUBLISHED: &str = "gateway.json";

/// Held for as long as the gateway runs.
pub const LOCK: &str = "gateway.lock";

#[derive(Default, Deserialize, Serialize)]
pub struct Published {
    pub port: u16,
    pub pid: u32,
}
