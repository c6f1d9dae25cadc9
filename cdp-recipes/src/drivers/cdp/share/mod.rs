//! Lets several users share one relayed tab.
//!
//! Over a port, the gateway and each raw CDP client have a debugging session of their own. An extension gets only one
//! for each tab. So the relay keeps what each user has asked for, sends the browser the sum, and gives each user only
//! its own events.

pub mod children;
pub mod effects;
pub mod paused;
pub mod settings;
pub mod tab;
#[cfg(test)]
mod tests;
