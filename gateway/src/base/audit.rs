//! One line for each action: who did what where, and how it ended. Never typed text, and of a page only what the person was asked about.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use cdp_recipes::Result;
use serde_json::{Value, json};

use crate::base::home::Home;
use crate::base::log::LogFile;

pub const FILE: &str = "audit.jsonl";

/// Stands in place of an agent in the lines of the person's own commands.
pub const PERSON: &str = "person";

const MAX_LATEST: usize = 50;

#[derive(Clone)]
pub struct Audit {
    file: LogFile,
    /// With the number of lines that this run has written.
    latest: Arc<Mutex<(VecDeque<Arc<Value>>, u64)>>,
}

/// Written when dropped, so a call that is abandoned is logged too.
pub struct Entry {
    audit: Audit,
    began: Instant,
    pub line: Value,
}

/// Whatever else was sent as a CDP method stays out of the log.
pub fn method_name(method: &str) -> &str {
    let is_name = method.len() <= 80
        && method.split('.').count() == 2
        && method.bytes().all(|byte| byte == b'.' || byte.is_ascii_alphanumeric());
    if is_name { method } else { "invalid" }
}

impl Audit {
    pub fn open(home: &Home) -> Result<Self> {
        let (stored, mut file) = (std::fs::read(home.path(FILE)).unwrap_or_default(), LogFile::open(home, FILE)?);
        // A line that a crash has torn would take the next one with it.
        if stored.last().is_some_and(|last| *last != b'\n') {
            let _ = file.write_all(b"\n");
        }
        let lines = stored.rsplit(|byte| *byte == b'\n').take(MAX_LATEST);
        let latest = lines.filter_map(|line| serde_json::from_slice(line).ok()).map(Arc::new).collect();
        Ok(Self { file, latest: Arc::new(Mutex::new((latest, 0))) })
    }

    /// Ends once the entries so far are in the file.
    pub async fn written(&self) {
        self.file.written().await;
    }

    /// The newest first.
    pub fn latest(&self) -> Vec<Arc<Value>> {
        self.latest.lock().unwrap().0.iter().cloned().collect()
    }

    pub fn count(&self) -> u64 {
        self.latest.lock().unwrap().1
    }

    pub fn begin(&self, agent: &str, surface: &str, action: &str) -> Entry {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let line = json!({ "v": 1, "time": time, "agent": agent, "via": surface, "action": action, "ok": false, "error": "abandoned" });
        Entry { audit: self.clone(), began: Instant::now(), line }
    }
}

impl Entry {
    pub fn end<T>(mut self, outcome: &Result<T>) {
        self.line["ok"] = outcome.is_ok().into();
        self.line["error"] = json!(outcome.as_ref().err().map(|error| error.name()));
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.line["ms"] = json!(self.began.elapsed().as_millis() as u64);
        if let Some(fields) = self.line.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let line = format!("{}\n", self.line);

        if let Err(cause) = self.audit.file.write_all(line.as_bytes()) {
            tracing::error!(%cause, "cannot write the audit log");
        }
        let (latest, count) = &mut *self.audit.latest.lock().unwrap();
        latest.truncate(MAX_LATEST - 1);
        latest.push_front(self.line.take().into());
        *count += 1;
    }
}
