//! The sites that agents wanted and did not get, for the person to allow or dismiss.

use std::sync::Mutex;

const MAX_KEPT: usize = 100;

#[derive(Clone)]
pub struct SiteRequest {
    pub host: String,
    /// The name of the agent that asked last.
    pub agent: String,
    pub times: u64,
    is_dismissed: bool,
}

/// In the order in which they were first made, so that none moves when an agent asks again.
#[derive(Default)]
pub struct SiteRequests(Mutex<Vec<SiteRequest>>);

impl SiteRequests {
    pub fn note(&self, host: String, agent: String) {
        let mut all = self.0.lock().unwrap();
        match all.iter_mut().find(|request| request.host == host) {
            Some(known) => (known.agent, known.times) = (agent, known.times + 1),
            None => all.push(SiteRequest { host, agent, times: 1, is_dismissed: false }),
        }
        let excess = all.len().saturating_sub(MAX_KEPT);
        all.drain(..excess);
    }

    /// It stays away though an agent asks again.
    pub fn dismiss(&self, host: &str) {
        self.0.lock().unwrap().iter_mut().for_each(|request| request.is_dismissed |= request.host == host);
    }

    /// Those that `is_answered` fits are forgotten, so that taking a grant back does not bring its request back.
    pub fn open(&self, is_answered: impl Fn(&str) -> bool) -> Vec<SiteRequest> {
        let mut all = self.0.lock().unwrap();
        all.retain(|request| !is_answered(&request.host));
        all.iter().filter(|request| !request.is_dismissed).cloned().collect()
    }
}
