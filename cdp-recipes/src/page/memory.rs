//! What is remembered of a tab while no driver is attached. The debugger leaves an idle tab, and an agent's refs,
//! snapshots and recordings must still be there at its next call.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use crate::driver::capability::DriverKind;
use crate::driver::retained::Retained;
use crate::driver::settings::Sites;
use crate::driver::timeline::{Event, Kind};
use crate::driver::traffic::exchange::Exchange;
use crate::driver::traffic::recording::Traffic;
use crate::page::refs::Refs;
use crate::page::views::Views;

/// A tab's refs, frame numbers, earlier snapshots, recordings and mocks. Keep one for the tab's life.
#[derive(Default)]
pub struct Memory {
    pub(crate) refs: Mutex<Refs>,
    pub(crate) views: Mutex<Views>,
    /// Held for each picture or print. One may resize the page or hide its frames, and its end undoes that under the next.
    pub(crate) capture: tokio::sync::Mutex<()>,
    pub(crate) retained: Arc<Retained>,
    /// The one whose names for frames the refs have.
    pub(crate) driver: Mutex<Option<DriverKind>>,
    /// Where the history begins, for a driver that cannot take the blank page out of it.
    pub(crate) first_entry: Mutex<Option<String>>,
    /// Mocks or a raw client may have put code into any of its documents.
    pub(crate) has_had_raw_access: AtomicBool,
    /// As the page told it before it emulated any device.
    pub(crate) chrome_version: OnceLock<String>,
    pub(crate) resume: Mutex<Option<Resume>>,
    pub(crate) frame_numbers: Mutex<(u32, HashMap<String, u32>)>,
}

impl Memory {
    /// Drops the snapshots, mocks and emulation that this reader holds.
    pub fn forget(&self, reader: &str) {
        self.views.lock().unwrap().forget(reader);
        self.retained.keep_overrides(|owner| owner != reader);
    }

    /// Whether this tab gave out that ref.
    pub fn has_ref(&self, name: &str) -> bool {
        self.refs.lock().unwrap().has(name)
    }

    /// Drops every mock and emulation but this reader's.
    pub fn keep_mocks_of(&self, reader: Option<&str>) {
        self.retained.keep_overrides(|owner| Some(owner) == reader);
    }

    /// What the tab emulates, as `emulate` tells it.
    pub fn emulation(&self) -> serde_json::Value {
        serde_json::json!(self.retained.emulation())
    }

    /// Puts an action that has taken this long into the timeline. `site` is the address whose grant the text takes.
    pub fn note_action(&self, took: Duration, site: &str, text: &str) {
        let event = Event::now(Kind::Action, site, text, "");
        self.retained.timeline.add(Event { time: event.time - took.as_secs_f64(), ..event });
    }

    /// Whether a granted page in this tab has requested exactly this address, as far as that was recorded.
    pub fn has_requested(&self, url: &str) -> bool {
        self.traffic().log.exchanges().iter().any(|exchange| exchange.request.url == url)
    }

    pub(crate) fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.retained.traffic()
    }
}

/// A tab's recording, with the grants by which it is read.
#[derive(Clone, Copy)]
pub struct TrafficView<'a> {
    pub retained: &'a Retained,
    pub sites: &'a Arc<dyn Sites>,
}

impl TrafficView<'_> {
    /// The recorded requests whose site is still granted.
    pub fn granted_exchanges(self) -> Vec<Exchange> {
        let mut all = self.retained.traffic().log.exchanges();
        let mut verdicts = HashMap::new();
        all.retain(|exchange| {
            let site = &exchange.request.site;
            *verdicts.entry(site.clone()).or_insert_with(|| self.sites.check(site).is_ok())
        });
        all
    }
}

/// How far a call had come that can go on under the next driver.
#[derive(Clone, Debug)]
pub enum Resume {
    /// Doing it all again repeats no input.
    Anew,
    /// Text was on its way to a field that held this.
    Entering(String),
    Loading,
}
