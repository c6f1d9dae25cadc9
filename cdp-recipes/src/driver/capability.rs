//! Which drivers there are, and what each can do. Code asks for a capability, never for a driver by name.

use serde::Serialize;

/// How a page is driven.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DriverKind {
    Cdp,
    /// An extension's `chrome.scripting`, with no debugger.
    Scripting,
    /// WebDriver BiDi.
    Bidi,
}
