//! What every layer needs, and what needs no browser: errors, a call's progress, evidence, JSON, headers and secrets.

pub mod address;
pub mod clock;
pub mod error;
pub mod evidence;
pub mod fields;
pub mod geometry;
pub mod headers;
pub mod json;
pub mod known;
pub mod markup;
pub mod progress;
pub mod secrets;
