//! TODO

pub mod declaration;
pub mod dispatcher;
pub mod effects;
pub mod facts;
pub mod on_page;
pub mod run;
pub mod schema;
pub mod text;
pub mod validate;
pub mod work;
