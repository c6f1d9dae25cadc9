//! Playbooks: a site's routine as a file that `run` replays. See docs/playbooks.md.

pub mod format;
pub mod recorder;
pub mod store;
pub mod template;
