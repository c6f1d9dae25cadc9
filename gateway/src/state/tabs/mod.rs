//! TODO

pub mod attachment;
pub mod chosen;
pub mod ids;
pub mod registry;
pub mod tab;
