//! Recipes for those who build pages: emulate a device, list what happened, and measure how fast it was.

pub mod emulate;
pub mod presets;
pub mod timeline;
pub mod trace;
pub mod vitals;
