//! What the caller of a call decides: its deadline, its clipboard, and what may be pressed.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::base::error::Result;
use crate::base::progress::Progress;
use crate::driver::clipboard::Clipboard;

/// What a click or a key is about to press.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Pressable {
    pub tag: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub href: Option<String>,
    pub is_link: bool,
    pub is_button_like: bool,
    /// Its text, value, `aria-label` and accessible name.
    #[serde(skip_serializing)]
    pub labels: Vec<String>,
    /// Its `title`, and what its icon is called.
    #[serde(skip_serializing)]
    pub hints: Vec<String>,
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub(crate) handle: Option<crate::page::refs::Handle>,
}

/// Has the last word before anything is pressed.
pub trait Guard: Send + Sync {
    fn is_destructive(&self, target: &Pressable) -> bool;
    fn permit(&self, target: &Pressable) -> Result<()>;

    /// Whether the person is asked about what it refuses. See [`crate::Call::scene`].
    fn asks(&self) -> bool {
        false
    }

    /// Whether a snapshot should warn that a plain press would be refused.
    fn needs_force(&self, target: &Pressable) -> bool {
        self.is_destructive(target)
    }
}

/// Stands for what was refused: one element in one document, or full access to one site. See [`crate::Call::refused`].
#[derive(Clone, PartialEq)]
pub struct Approval(pub(super) String);

#[non_exhaustive]
pub struct Terms {
    /// Snapshots are incremental for each reader by itself.
    pub reader: String,
    pub deadline: Instant,
    pub guard: Arc<dyn Guard>,
    /// It goes on with the tab's last call. See [`crate::Call::is_resumable`].
    pub resumes: bool,
    /// Elements that may be pressed though the guard refuses them.
    pub approved: Vec<Approval>,
    /// Stands in for the system's during the call.
    pub clipboard: Clipboard,
    /// Pass a copy of your own to learn the step and the delivery of a call that you cut short.
    pub progress: Progress,
    /// A page that is silent gets until the deadline, and not only four seconds.
    pub waits_out_hangs: bool,
    /// Another call may be running in the tab, and this one leaves it as it is: its cursor, and the point from which it can resume.
    pub is_beside: bool,
}

impl Terms {
    pub fn new(reader: impl Into<String>, deadline: Instant, guard: Arc<dyn Guard>) -> Self {
        Self {
            reader: reader.into(),
            deadline,
            guard,
            resumes: false,
            approved: Vec::new(),
            clipboard: Default::default(),
            progress: Progress::default(),
            waits_out_hangs: false,
            is_beside: false,
        }
    }
}
