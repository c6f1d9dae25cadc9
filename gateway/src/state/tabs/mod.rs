//! The tabs of all browsers, under ids that last through restarts and are never reused.

pub mod attachment;
pub mod chosen;
pub mod ids;
pub mod registry;
pub mod tab;
