//! The page as a tree of roles, names and refs: walked, rendered, compared with the last one, and cut to a budget.

pub mod budget;
pub mod diff;
pub mod render;
pub mod take;
pub mod tree;
