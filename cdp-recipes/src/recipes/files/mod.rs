//! TODO

pub mod download;
pub mod fetch;
pub mod hls;
pub mod media;
pub mod pdf;
pub mod session;
pub mod transfer;
pub mod upload;
