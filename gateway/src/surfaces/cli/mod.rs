//! TODO

pub mod actions;
pub mod commands;
pub mod doctor;
pub mod js_client;
pub mod live;
pub mod logs;
pub mod output;
pub mod person;
pub mod reference;
pub mod register;
pub mod setup;
pub mod start;
pub mod status;
pub mod wizard;
