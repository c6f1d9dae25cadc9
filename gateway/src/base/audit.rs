//! One line for each action: who did what where, and how it ended. Never page content or typed text.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use cdp_recipes::Result;
use serde_json::json;

use crate::base::home::Home;
use crate::base::log::LogFile;

pub const FILE: &str = "audit.jsonl";

/// In the dashboard.
const SHOWN: usize = 50;

#[derive(Clone)]
pub struct Audit {
    file: LogFile,
    latest: Arc<Mutex<VecDeque<String>>>,
}

/// Written when dropped, so a call that is abandoned is logged too.
pub struct Entry {
    audit: Audit,
    began: Instant,
    pub line: serde_json::Value,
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
        let stored = home.read(FILE).ok().flatten().unwrap_or_default();
        let latest = stored.lines().rev().take(SHOWN).map(str::to_owned).collect();
        Ok(Self { file: LogFile::open(home, FILE)?, latest: Arc::new(Mutex::new(latest)) })
    }

    /// Ends once the entries so far are in the file.
    pub async fn written(&self) {
        self.file.written().await;
    }

    /// The newest first.
    pub fn latest(&self) -> Vec<serde_json::Value> {
        self.latest.lock().unwrap().iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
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
        let mut latest = self.audit.latest.lock().unwrap();
        latest.truncate(SHOWN - 1);
        latest.push_front(line);
    }
}
