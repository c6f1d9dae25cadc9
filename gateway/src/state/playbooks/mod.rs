//! Playbooks: a site's routine as a file that `run` replays. See docs/playbooks.md.

pub mod ending;
pub mod format;
pub mod lesson;
mod params;
pub mod recorder;
pub mod store;
pub mod template;
