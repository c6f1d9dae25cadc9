//! TODO

pub mod bidi;
pub mod cdp;
pub mod scripting;
