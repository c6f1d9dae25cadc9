//! TODO

pub mod aim;
pub mod field;
pub mod lasting;
pub mod locate;
