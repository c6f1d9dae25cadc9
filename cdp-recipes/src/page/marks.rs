//! The title prefix and icon dot that show the person which tab an agent works in.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::driver::events::Frame;

/// Stands on each side of a title's prefix.
const EDGE: char = '\u{2063}';

const RENEW_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mark {
    /// The title's prefix.
    pub text: Option<String>,
    /// Of the dot on the favicon, and of the cursor.
    pub rgb: u32,
    pub lasts: Duration,
}

impl Mark {
    pub fn new(text: Option<String>, rgb: u32, lasts: Duration) -> Self {
        Self { text, rgb, lasts }
    }

    /// A title as the browser lists it, less any prefix.
    pub fn removed_from(title: &str) -> String {
        match title.split_once(EDGE).and_then(|(before, rest)| Some((before, rest.split_once(EDGE)?.1))) {
            Some((before, after)) => format!("{before}{}", after.strip_prefix(' ').unwrap_or(after)),
            None => title.to_owned(),
        }
    }

    pub(crate) fn for_page(&self) -> Value {
        let text =
            self.text.as_ref().map(|text| text.replace(EDGE, "").split_whitespace().collect::<Vec<_>>().join(" "));
        json!({ "text": text, "color": format!("#{:06x}", self.rgb), "ttlMs": self.lasts.as_millis() as u64 })
    }
}

/// The last call's mark. Sent after each of a quick run of calls, it would hold up the next.
pub struct Posted {
    pub(crate) mark: Mark,
    pub(crate) document: String,
    pub(crate) at: Instant,
}

impl Posted {
    pub(crate) fn stands_for(&self, mark: &Mark, main: &Frame) -> bool {
        (&self.document, &self.mark.text, self.mark.rgb) == (&main.document, &mark.text, mark.rgb)
            && self.at.elapsed() < RENEW_AFTER.min(self.mark.lasts / 10)
    }
}
