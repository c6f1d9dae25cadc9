//! From what a request names to one element that can be used: finding it, aiming at it, and reading it as a field.

pub mod aim;
pub mod field;
pub mod focus;
pub mod lasting;
pub mod locate;
pub mod refs;
