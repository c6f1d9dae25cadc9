//! Recipes that move a tab between pages.

pub mod navigate;
pub mod popup;
