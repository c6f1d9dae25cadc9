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

/// Something that not every driver can do.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Capability {
    /// Takes screenshots and prints.
    Capture,
    /// Sees and steers requests, and hears the console.
    Network,
    /// Answers, changes or blocks the page's requests.
    Mocks,
    /// Holds a dialog open until it is answered.
    Dialogs,
    /// Gives input that the page cannot tell from a person's.
    TrustedInput,
    /// Hears that a tab was discarded, and thaws a frozen one.
    Lifecycle,
    /// Passes a caller's own CDP commands on.
    RawCdp,
    /// Takes earlier pages out of the tab's history.
    ResetHistory,
    /// Gives a frame the same name each time that it attaches.
    StableFrameNames,
    /// Keeps a write from leaving.
    HoldWrites,
    /// Sends a page's requests past its service worker, whose own it cannot tell from another tab's.
    BypassServiceWorker,
    /// Emulates a device, a place and a network.
    Emulation,
    /// Has a hidden tab paint as a shown one does, and traces it.
    Profiling,
}

impl DriverKind {
    pub const ALL: &[Self] = &[Self::Cdp, Self::Scripting, Self::Bidi];

    pub fn has(self, capability: Capability) -> bool {
        use Capability::*;
        match self {
            Self::Cdp => true,
            Self::Bidi => !matches!(
                capability,
                Mocks | RawCdp | ResetHistory | StableFrameNames | BypassServiceWorker | Emulation | Profiling
            ),
            Self::Scripting => capability == StableFrameNames,
        }
    }
}
