//! One call, from its request to its audit line, and the type of a declaration.
//!
//! Every surface runs actions through `run`, so validation, the stop switch, deadlines, the guard and the audit log
//! hold for all of them alike.

pub mod declaration;
pub mod dispatcher;
pub mod effects;
pub mod facts;
pub mod on_page;
pub mod run;
pub mod schema;
#[cfg(test)]
mod tests;
pub mod text;
pub mod timeline;
pub mod typescript;
pub mod validate;
pub mod work;
