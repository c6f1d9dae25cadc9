//! TODO

pub mod click;
pub mod dialog;
pub mod drag;
pub mod eval;
pub mod fill;
pub mod press;
pub mod raw;
pub mod scroll;
pub mod select;
pub mod submit;
pub mod typing;
pub mod webmcp;
