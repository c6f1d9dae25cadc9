//! Files of rows: CSV, JSON and JSON Lines.

pub mod format;
pub mod read;
pub mod write;
