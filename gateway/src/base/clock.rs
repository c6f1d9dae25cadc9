//! Times in ms since 1970, as the popup and the dashboard have them too.

use std::time::SystemTime;

pub fn ms_of(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

pub fn now_ms() -> u64 {
    ms_of(SystemTime::now())
}
