//! TODO

pub mod navigate;
pub mod popup;
