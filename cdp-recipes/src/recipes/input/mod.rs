//! Recipes that give a page input. Each sends it through the gate, waits for the page to settle, and looks for
//! evidence.

pub mod calendar;
pub mod click;
pub mod compare;
pub mod dialog;
pub mod drag;
pub mod entry;
pub mod eval;
pub mod fill;
pub mod native_list;
pub mod press;
pub mod raw;
pub mod scroll;
pub mod secret;
pub mod select;
pub mod slider;
pub mod submit;
pub mod tick;
pub mod typing;
pub mod webmcp;
