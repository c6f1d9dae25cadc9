//! What only the person may do or see, from the terminal, the extension's popup or the dashboard.

pub mod commands;
mod sites;
pub mod views;
