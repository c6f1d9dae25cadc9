//! Recipes that move files out of a page and into it.

pub mod download;
pub mod fetch;
pub mod hls;
pub mod media;
pub mod pdf;
pub mod seen;
pub mod session;
pub mod transfer;
pub mod upload;
