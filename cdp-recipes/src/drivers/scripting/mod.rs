//! TODO

pub mod driver;
pub mod events;
