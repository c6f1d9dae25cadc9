//! TODO

pub mod children;
pub mod effects;
pub mod paused;
pub mod settings;
pub mod tab;
#[cfg(test)]
mod tests;
