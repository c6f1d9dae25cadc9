//! The one way to a tab, for actions, raw CDP, popups and the dashboard alike.
//!
//! Whoever wants a tab holds an `Access`, whose methods check the site's grant and the tab's claim before they attach.
//! Nothing above this layer attaches to a tab, so a new surface cannot forget a rule.

pub mod ask;
pub mod attach;
pub mod calls;
pub mod choose;
pub mod grant;
pub mod marks;
pub mod paths;
pub mod popups;
pub mod raw_cdp;
pub mod revoke;
pub mod sites;
pub mod staging;
pub mod stop;
pub mod tabs;
pub mod teach;
pub mod video;
pub mod watch;
