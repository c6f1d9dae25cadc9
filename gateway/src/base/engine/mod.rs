//! The JavaScript engine for scripts: QuickJS, in a child process of this same program.
//!
//! Some of the engine's own loops cannot be interrupted, and only a process can always be ended. The two sides
//! exchange one line of JSON for each message.

pub mod child;
pub mod messages;
pub mod run;
