//! The calls that are running, as the person is shown them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use cdp_recipes::Progress;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::base::clock::now_ms;
use crate::base::incoming::Transferred;

/// An agent counts as working for this long after a call, since it thinks between two.
const WORK_SHOWS: Duration = Duration::from_secs(4);

/// What a call learns as it goes.
#[derive(Default)]
pub struct Course {
    pub progress: Progress,
    /// 0 until it has one.
    pub tab_id: AtomicU64,
    pub transfer: Mutex<Weak<Transferred>>,
}

#[derive(Clone)]
pub struct RunningCall {
    pub agent: String,
    pub action: &'static str,
    /// In ms since 1970.
    pub began: u64,
    pub course: Arc<Course>,
}

#[derive(Default)]
struct Registry {
    last_number: u64,
    running: BTreeMap<u64, RunningCall>,
    last_end: Option<Instant>,
}

#[derive(Default)]
pub struct Calls(watch::Sender<Registry>);

/// The call is listed until this is dropped.
pub struct Listed(watch::Sender<Registry>, u64);

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.send_modify(|registry| {
            registry.running.remove(&self.1);
            registry.last_end = Some(Instant::now());
        });
    }
}

impl RunningCall {
    pub fn tab_id(&self) -> Option<u64> {
        Some(self.course.tab_id.load(Ordering::Relaxed)).filter(|id| *id > 0)
    }
}

impl Calls {
    pub fn list(&self, agent: &str, action: &'static str, course: Arc<Course>) -> Listed {
        let (call, mut number) = (RunningCall { agent: agent.into(), action, began: now_ms(), course }, 0);
        self.0.send_modify(|registry| {
            registry.last_number += 1;
            number = registry.last_number;
            registry.running.insert(number, call);
        });
        Listed(self.0.clone(), number)
    }

    /// The oldest first, so a script stands before its step.
    pub fn running(&self) -> Vec<RunningCall> {
        self.0.borrow().running.values().cloned().collect()
    }

    pub fn are_working(&self) -> bool {
        let registry = self.0.borrow();
        !registry.running.is_empty() || registry.last_end.is_some_and(|end| end.elapsed() < WORK_SHOWS)
    }

    /// Ends at the next begin or end after it was made.
    pub fn next_change(&self) -> impl Future<Output = ()> + use<> {
        let mut changes = self.0.subscribe();
        async move { drop(changes.changed().await) }
    }
}
