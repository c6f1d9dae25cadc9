//! Recipes that read a page: as a tree, as text or as a picture.

pub mod extract;
pub mod inspect;
pub mod mark;
pub mod observe;
pub mod outcome;
pub mod paint;
pub mod read;
pub mod screenshot;
pub mod snapshot;
pub mod veil;
pub mod wait;
