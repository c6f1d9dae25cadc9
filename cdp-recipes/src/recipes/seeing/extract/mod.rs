//! Rows from a table, a grid or repeated cards, through to the list's end.

pub mod columns;
pub mod paging;
pub mod request;
