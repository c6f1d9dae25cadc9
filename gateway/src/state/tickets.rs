//! How the dashboard comes to speak for the person: `abb ui` gets a ticket, and the page trades it for a seed.
//!
//! From the seed and the gateway's `run` the page makes its key. So a key ends with the run, which matters since another
//! program may take the port and be sent it. The seed is never sent, and so the page outlasts a restart.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::base::secret::{Secret, random_hex};

const TICKET_LASTS: Duration = Duration::from_secs(120);
const MAX_UNUSED: usize = 16;

pub struct Tickets {
    /// The newest first.
    unused: Mutex<Vec<(Secret, Instant)>>,
    person: Secret,
    port: u16,
    /// It is no secret, but cannot be foreseen.
    pub run: String,
}

impl Tickets {
    pub fn new(person: Secret, port: u16) -> Self {
        Self { unused: Mutex::default(), person, port, run: random_hex(16) }
    }

    pub fn issue(&self) -> String {
        let (ticket, mut unused) = (random_hex(32), self.unused.lock().unwrap());
        unused.insert(0, (Secret::new(&ticket), Instant::now()));
        unused.truncate(MAX_UNUSED);
        ticket
    }

    fn seed(&self, page: &str) -> Secret {
        self.person.proof("seed", self.port, page)
    }

    /// Gives a name for the page, and its seed.
    pub fn trade(&self, ticket: &str) -> Option<(String, Secret)> {
        let used = self.unused.lock().unwrap().extract_if(.., |(own, _)| own.is(ticket)).last();
        used.filter(|(_, issued)| issued.elapsed() < TICKET_LASTS)?;
        let page = random_hex(16);
        Some((page.clone(), self.seed(&page)))
    }

    pub fn opens(&self, key: &str) -> bool {
        key.split_once('.')
            .is_some_and(|(page, proof)| self.seed(page).proof("dashboard", self.port, &self.run).is(proof))
    }
}
