//! TODO

pub mod chosen;
pub mod registry;
pub mod tab;
