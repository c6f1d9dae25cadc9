//! What every layer needs and none decides: the home folder, the config, stored files, logs and clean-ups.

pub mod animation;
pub mod audit;
pub mod cleanup;
pub mod clock;
pub mod config;
pub mod engine;
pub mod history;
pub mod home;
pub mod http;
pub mod incoming;
pub mod json;
pub mod log;
pub mod pdf;
pub mod pixels;
pub mod process;
pub mod published;
pub mod reply;
pub mod rows;
pub mod secret;
pub mod stored;
pub mod tls;
pub mod version;
