//! TODO

pub mod budget;
pub mod diff;
pub mod render;
pub mod take;
pub mod tree;
