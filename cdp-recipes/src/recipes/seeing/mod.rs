//! TODO

pub mod inspect;
pub mod mark;
pub mod paint;
pub mod read;
pub mod screenshot;
pub mod snapshot;
pub mod veil;
pub mod wait;
