//! What joins `abb` to the rest of a person's machine: their AI clients, the skill, and starting at login.

pub mod autostart;
pub mod clients;
pub mod settings;
pub mod skill;
pub mod system;
