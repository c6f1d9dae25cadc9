//! The browser's errors.

use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Code, Error};
use crate::driver::failures::link_lost;

#[derive(Deserialize)]
pub struct Refusal {
    message: String,
    code: Option<i64>,
    data: Option<Value>,
}

impl Refusal {
    pub fn new(message: String) -> Self {
        Self { message, code: None, data: None }
    }

    /// The extension gets the protocol's error as JSON in its own message.
    pub fn verbatim(self) -> Error {
        let Self { message, code, data } = serde_json::from_str(&self.message).unwrap_or(self);
        Code::CdpError.error(message).with("cdpCode", code).with("data", data)
    }

    pub fn classified(self) -> Error {
        classify(self.message)
    }
}

/// Chrome's errors have no codes worth the name, only these phrases.
fn classify(message: String) -> Error {
    const PHRASES: &[(Code, &[&str])] = &[
        (Code::TabGone, &["no tab with", "no target with", "no target found", "detached while handling"]),
        (Code::TabCrashed, &["target crashed"]),
        (Code::DebuggerBusy, &["another debugger", "different extension", "debugger is not attached"]),
        (Code::RestrictedScheme, &["cannot access", "cannot attach", "cannot be scripted"]),
        (Code::NoDialog, &["no dialog is showing"]),
        (Code::BadUrl, &["invalid url"]),
        (Code::CaptureFailed, &["unable to capture"]),
        (Code::Unsupported, &["wasn't found", "not allowed"]),
        (
            Code::PageChanged,
            &[
                "context",
                "navigated or closed",
                "frame",
                "session with given id",
                "detached",
                "not attached to an active",
            ],
        ),
    ];
    // What an extension's calls get while its worker or its process is being stopped.
    if ["No SW", "No RPH"].contains(&&*message) {
        return link_lost();
    }
    let lower = message.to_lowercase();
    let known = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase)));
    known.map_or(Code::Internal, |(code, _)| *code).error(format!("The browser said: {message}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_worker_that_is_being_stopped_is_a_lost_link() {
        assert_eq!(
            crate::drivers::cdp::connection::refusal::classify("No SW".into()).code,
            crate::base::error::Code::BrowserNotConnected
        );
    }
}
