//! Wall-clock time, as recordings and page scripts count it.

use std::time::{Duration, SystemTime};

/// Seconds since 1970.
pub fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// Seconds since 1970, as ISO 8601.
pub(crate) fn iso_time(seconds: f64) -> String {
    let since = Duration::try_from_secs_f64(seconds.clamp(0.0, 2e11)).unwrap_or_default();
    humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + since).to_string()
}
