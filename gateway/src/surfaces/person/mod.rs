//! TODO

pub mod commands;
pub mod views;
