//! What a user can rely on, through the built binary.

/// Runs each scenario in each of these ways. It may name a config and the arguments of a browser of its own.
macro_rules! by {
    ($ways:tt: $($scenario:ident $(($config:expr, $args:expr))?),* $(,)?) => { $(
        mod $scenario {
            fn run(link: abb_tests::Link) {
                let settings: &[(&str, &[&str])] = &[$(($config, $args),)? ("", &[])];
                abb_tests::pool::run(link, settings[0].0, settings[0].1, async |rig| super::$scenario(rig).await);
            }

            by!(@tests $ways);
        }
    )* };
    (@tests [$($way:ident),*]) => { $(
        #[test]
        fn $way() {
            run(by!(@link $way));
        }
    )* };
    (@link port) => { abb_tests::Link::Port };
    (@link relay) => { abb_tests::Link::Relay };
    (@link scripting) => { abb_tests::Link::Scripting };
    (@link firefox) => { abb_tests::Link::Firefox };
    (@link firefox_extension) => { abb_tests::Link::FirefoxExtension };
}

macro_rules! on_both_links {
    ($($scenarios:tt)*) => { by!([port, relay]: $($scenarios)*); };
}

macro_rules! on_every_driver {
    ($($scenarios:tt)*) => { by!([port, relay, scripting, firefox]: $($scenarios)*); };
}

/// The main scenarios also run by the extension in Firefox.
macro_rules! in_every_browser {
    ($($scenarios:tt)*) => { by!([port, relay, scripting, firefox, firefox_extension]: $($scenarios)*); };
}

mod acting;
mod agents_tools;
mod cdp_clients;
mod cdp_grants;
mod cdp_sharing;
mod dashboard;
mod delivery;
mod developing;
mod drivers;
mod emulating;
mod evidence;
mod extracting;
mod faults;
mod fetching;
mod files;
mod fuzz;
mod hands;
mod harm;
mod lean;
mod levels;
mod machine;
mod main_job;
mod manual;
mod mcp_clients;
mod mocking;
mod neighbours;
mod outcome;
mod pairing;
mod pdfs;
mod permissions;
mod person;
mod playbooks;
mod popup;
mod questions;
mod reading;
mod recording;
mod routines;
mod scripts;
mod secrets;
mod seeing;
mod service_workers;
mod setup;
mod stores;
mod strain;
mod tabs;
mod teaching;
mod unseen;
mod upgrades;
mod videos;
mod widgets;
mod windows;
