//! The driver for Firefox, over WebDriver BiDi.

pub mod console;
pub mod driver;
pub mod events;
pub mod input;
pub mod intercept;
pub mod network;
pub mod script;
pub mod session;
pub mod tracker;
pub mod writes;
