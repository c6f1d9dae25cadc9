//! Makes a page from each of the three drivers.

use std::sync::Arc;

use crate::base::error::Result;
use crate::driver::settings::{Settings, Sites};
use crate::drivers::bidi::tracker::Bidi;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::tab::CdpDriver;
use crate::drivers::scripting::driver::Scripting;
use crate::page::attached::Page;
use crate::page::memory::Memory;

impl Page {
    /// Takes over a debugging session of a tab. Await the future before the first call, or [`Page::detach`].
    pub fn attach(
        session: Session,
        memory: Arc<Memory>,
        sites: Arc<dyn Sites>,
        settings: Settings,
    ) -> (Self, impl Future<Output = Result<()>> + Send) {
        let (driver, ready) = CdpDriver::attach(session, memory.retained.clone(), sites.clone(), settings);
        (Self::driven_by(driver, memory, sites, settings), ready)
    }
}

impl Bidi {
    /// Like [`Page::attach`].
    pub fn attach(
        &self,
        context: &str,
        memory: Arc<Memory>,
        sites: Arc<dyn Sites>,
        settings: Settings,
    ) -> (Page, impl Future<Output = Result<()>> + Send + use<>) {
        let (driver, ready) = self.driver(context, memory.retained.clone(), sites.clone(), settings);
        (Page::driven_by(driver, memory, sites, settings), ready)
    }
}

impl Scripting {
    /// Like [`Page::attach`].
    pub fn attach(self, memory: Arc<Memory>, sites: Arc<dyn Sites>) -> (Page, impl Future<Output = Result<()>> + Send) {
        self.attach_with(memory, sites, Settings::default())
    }

    pub fn attach_with(
        self,
        memory: Arc<Memory>,
        sites: Arc<dyn Sites>,
        settings: Settings,
    ) -> (Page, impl Future<Output = Result<()>> + Send) {
        let (driver, ready) = self.driver(sites.clone());
        (Page::driven_by(driver, memory, sites, settings), ready)
    }
}
