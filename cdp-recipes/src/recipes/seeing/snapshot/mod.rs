//! The page as a tree of roles, names and refs: walked, rendered, compared with the last one, and cut to a budget.

pub mod budget;
mod compact;
pub mod diff;
mod landmarks;
mod outline;
pub mod render;
pub mod take;
pub mod tree;
