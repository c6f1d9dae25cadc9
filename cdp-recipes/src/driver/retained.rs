//! The part of a tab's memory that drivers use. It passes from one driver to the next.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard};

use crate::driver::emulation::Emulation;
use crate::driver::timeline::{Event, Kind, Timeline};
use crate::driver::traffic::messages::{Level, Message};
use crate::driver::traffic::recording::{Choice, Traffic};

#[derive(Default)]
pub struct Retained {
    traffic: Mutex<Traffic>,
    pub timeline: Timeline,
    /// With the reader that asked for it.
    emulation: Mutex<(String, Emulation)>,
    /// The tab draws no frames, whatever the driver does.
    pub undrawn: AtomicBool,
}

impl Retained {
    /// Never held while a command is sent, whose reply may be handled at once.
    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap()
    }

    pub fn emulation(&self) -> Emulation {
        self.emulation.lock().unwrap().1.clone()
    }

    pub fn set_emulation(&self, reader: &str, emulation: Emulation) {
        *self.emulation.lock().unwrap() = (reader.to_owned(), emulation);
    }

    /// Mocks and an emulation last only while their readers pass.
    pub fn keep_overrides(&self, stays: impl Fn(&str) -> bool) {
        self.traffic().mocks.retain(&stays);
        let (reader, emulation) = &mut *self.emulation.lock().unwrap();
        if !stays(reader) {
            *emulation = Emulation::default();
        }
    }

    /// Keeps it for the console, and an error for the timeline too, unless that has it already.
    pub fn log(&self, message: Message, is_in_timeline: bool) {
        let mut traffic = self.traffic();
        if !traffic.console.is_new(&message) {
            return;
        }
        let kind = if message.source == "network" { Kind::Request } else { Kind::Error };
        let event = (message.level == Level::Error && !is_in_timeline)
            .then(|| Event::now(kind, &message.site, &message.text, message.url.as_deref().unwrap_or_default()));
        // The browser's clock may not be ours, so it counts only for what came before the debugger did.
        let earlier = Some(message.time).filter(|time| *time < traffic.console.heard_since);
        let id = (traffic.console_choice != Choice::Stopped).then(|| traffic.console.add(message));
        if let Some(event) = event {
            self.timeline.add(Event { time: earlier.unwrap_or(event.time), message: id, ..event });
        }
    }
}
