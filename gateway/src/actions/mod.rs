//! TODO

pub mod acting;
pub mod catalog;
pub mod files;
pub mod meta;
pub mod navigation;
pub mod person;
pub mod playbooks;
pub mod raw;
pub mod seeing;
pub mod steps;
pub mod tabs;
pub mod traffic;
