//! The three drivers, each with its transport.

pub mod bidi;
pub mod cdp;
pub mod scripting;
