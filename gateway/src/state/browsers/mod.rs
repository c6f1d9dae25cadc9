//! TODO

pub mod browser;
pub mod dial;
pub mod discover;
pub mod downloads;
pub mod endpoint;
pub mod extension;
pub mod firefox;
pub mod identity;
pub mod launch;
pub mod link;
pub mod port;
pub mod registry;
pub mod relay;
pub mod unpacked;
