//! TODO

pub mod aim;
pub mod field;
pub mod focus;
pub mod lasting;
pub mod locate;
