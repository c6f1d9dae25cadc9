//! One tab, as the Chromium driver holds it. The modules beside this one each add a concern to it.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use crate::base::geometry::Point;
use crate::driver::events::Frame;
use crate::driver::pointer::Button;
use crate::driver::settings::Settings;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::tracker::Tracker;

pub struct CdpDriver {
    pub(super) tracker: Arc<Tracker>,
    pub(super) settings: Settings,
    pub(super) casting: AtomicBool,
    pub(super) mouse: Mutex<Mouse>,
    pub(super) choosers_held: Mutex<Vec<Session>>,
    /// As the browser was last told.
    pub(crate) recording: AtomicBool,
}

impl CdpDriver {
    pub(super) fn main_frame(&self) -> Frame {
        self.tracker.state.borrow().main().clone()
    }

    pub(super) fn top(&self) -> &Session {
        &self.tracker.top
    }
}

#[derive(Default)]
pub struct Mouse {
    pub(crate) at: Point,
    pub(crate) held: Option<Button>,
    pub(crate) drag_entered: bool,
}
