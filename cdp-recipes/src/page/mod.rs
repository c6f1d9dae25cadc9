//! One page, and one call on it: frames, page scripts, the deadline, the gate for input, and settling.
//!
//! `Page` lasts as long as its driver is attached, and `Context` for one call. The driver is private to this layer, so
//! a recipe can do to a page only what `Context` offers.

pub mod ahead;
pub mod aimed;
pub mod attach;
pub mod attached;
pub mod clipboard;
pub mod context;
pub mod frames;
pub mod functions;
pub mod gate;
pub mod guard;
pub mod hang;
pub mod input;
pub mod levels;
pub mod marks;
pub mod memory;
pub mod refs;
pub mod resume;
pub mod scene;
pub mod scripts;
pub mod secrets;
pub mod settle;
pub mod terms;
pub mod views;
