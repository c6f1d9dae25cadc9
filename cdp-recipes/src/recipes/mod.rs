//! TODO

pub mod files;
pub mod input;
pub mod navigation;
pub mod seeing;
pub mod traffic;
