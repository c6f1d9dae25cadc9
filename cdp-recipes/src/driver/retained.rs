//! The part of a tab's memory that drivers write to. It passes from one driver to the next.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard};

use crate::driver::traffic::recording::Traffic;

#[derive(Default)]
pub struct Retained {
    traffic: Mutex<Traffic>,
    /// The tab draws no frames, whatever the driver does.
    pub undrawn: AtomicBool,
}

impl Retained {
    /// Never held while a command is sent, whose reply may be handled at once.
    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap()
    }
}
