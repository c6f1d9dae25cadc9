//! TODO

pub mod autostart;
pub mod clients;
pub mod settings;
pub mod skill;
pub mod system;
