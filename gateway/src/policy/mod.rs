//! The rules that the pipeline applies.

pub mod address;
pub mod cdp_methods;
pub mod grants;
pub mod paths;
pub mod pattern;
pub mod risk;
