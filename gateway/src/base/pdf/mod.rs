//! A PDF's text.

pub mod child;
pub mod extract;
mod lines;
mod prepare;
