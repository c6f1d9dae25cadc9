//! How the dashboard comes to speak for the person: `abb ui` gets a ticket, and the page trades it for a key.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::base::secret::{Secret, random_hex};

const TICKET_LASTS: Duration = Duration::from_secs(120);
const MAX_KEPT: usize = 16;

/// The newest first.
#[derive(Default)]
pub struct Tickets {
    unused: Mutex<Vec<(Secret, Instant)>>,
    keys: Mutex<Vec<Secret>>,
}

impl Tickets {
    pub fn issue(&self) -> String {
        let (ticket, mut unused) = (random_hex(32), self.unused.lock().unwrap());
        unused.insert(0, (Secret::new(&ticket), Instant::now()));
        unused.truncate(MAX_KEPT);
        ticket
    }

    pub fn trade(&self, ticket: &str) -> Option<String> {
        let used = self.unused.lock().unwrap().extract_if(.., |(own, _)| own.is(ticket)).last();
        used.filter(|(_, issued)| issued.elapsed() < TICKET_LASTS)?;
        let (key, mut keys) = (random_hex(32), self.keys.lock().unwrap());
        keys.insert(0, Secret::new(&key));
        keys.truncate(MAX_KEPT);
        Some(key)
    }

    pub fn opens(&self, key: &str) -> bool {
        self.keys.lock().unwrap().iter().any(|own| own.is(key))
    }
}
