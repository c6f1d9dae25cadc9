//! TODO

pub mod describe;
pub mod devtools;
pub mod guard;
pub mod person;
pub mod router;
pub mod wire;
