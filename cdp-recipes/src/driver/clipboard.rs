//! An agent's own clipboard. The system's belongs to the person, so a page that copies or pastes in answer to an
//! agent's input gets this one in its place.

use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Result};

const MAX_CHARS: usize = 1_000_000;

#[derive(Debug, Default, Deserialize, Serialize, PartialEq)]
#[serde(default)]
pub struct Clip {
    pub text: String,
    html: String,
}

/// What one agent has copied. Its clones share it.
#[derive(Clone, Default)]
pub struct Clipboard(Arc<Mutex<Arc<Clip>>>);

impl Clipboard {
    pub fn text(&self) -> String {
        self.get().text.clone()
    }

    pub fn set_text(&self, text: String) -> Result<()> {
        if text.chars().count() > MAX_CHARS {
            return Err(Code::TooLarge.error(format!("The clipboard holds at most {MAX_CHARS} characters.")));
        }
        self.set(Clip { text, html: String::new() }.into());
        Ok(())
    }

    pub(crate) fn get(&self) -> Arc<Clip> {
        self.0.lock().unwrap().clone()
    }

    pub(crate) fn set(&self, clip: Arc<Clip>) {
        *self.0.lock().unwrap() = clip;
    }
}
