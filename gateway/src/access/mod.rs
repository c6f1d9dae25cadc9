//! TODO

pub mod ask;
pub mod attach;
pub mod calls;
pub mod choose;
pub mod grant;
pub mod marks;
pub mod paths;
pub mod popups;
pub mod raw_cdp;
pub mod stop;
pub mod tabs;
