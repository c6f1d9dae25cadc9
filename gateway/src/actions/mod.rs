//! The actions, declared by family, with `catalog` as the one list of them.
//!
//! A declaration gives an action's types, help, example and the facts that policy needs. Routes, OpenAPI, the CLI, the
//! MCP tools and the reference are all derived from that, so a new action is written once.

pub mod acting;
pub mod catalog;
pub mod development;
pub mod extract;
pub mod files;
pub mod ledger;
pub mod meta;
pub mod navigation;
pub mod person;
pub mod playbooks;
pub mod raw;
pub mod reading;
pub mod screenshot;
pub mod script;
pub mod script_help;
pub mod seeing;
pub mod sequence;
pub mod steps;
pub mod tabs;
pub mod traffic;
pub mod video;
