//! What has happened in a tab, in the order of time. It is kept whether or not requests are recorded, and outlives the debugger.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::json::clip;

const MAX_EVENTS: usize = 1000;
pub const MAX_TEXT: usize = 500;
const MAX_URL: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Action,
    Navigation,
    Dialog,
    Download,
    Error,
    /// One that failed.
    Request,
    /// Nothing was watched from here until the next call.
    Gap,
}

#[derive(Clone, Debug)]
pub struct Event {
    /// 0 until it is first read.
    pub id: u64,
    /// Seconds since 1970.
    pub time: f64,
    pub kind: Kind,
    pub text: String,
    /// It stands after the text, and is masked as an address.
    pub url: String,
    /// The address whose grant it takes. Empty for what tells nothing of a page.
    pub site: String,
    /// The id of the console's message that says the same.
    pub message: Option<u64>,
}

impl Event {
    pub fn now(kind: Kind, site: &str, text: &str, url: &str) -> Self {
        let (text, url, site) = (clip(text, MAX_TEXT), clip(url, MAX_URL), site.to_owned());
        Self { id: 0, time: crate::base::clock::now(), kind, text, url, site, message: None }
    }
}

#[derive(Clone, Default)]
pub struct Timeline(Arc<Mutex<Events>>);

#[derive(Clone, Default)]
pub struct Events {
    pub kept: VecDeque<Event>,
    pub last_id: u64,
    pub dropped: u64,
}

impl Timeline {
    /// An action is told of when it ends, and an old error when the debugger comes. Each goes to its place in time,
    /// but never before one that has been read, so that `sinceId` misses none.
    pub fn add(&self, mut event: Event) {
        let Events { kept, dropped, .. } = &mut *self.0.lock().unwrap();
        let before = kept.iter().rposition(|other| other.id > 0 || other.time <= event.time);
        event.time = before.map_or(event.time, |at| kept[at].time.max(event.time));
        kept.insert(before.map_or(0, |at| at + 1), event);
        if kept.len() > MAX_EVENTS {
            kept.pop_front();
            *dropped += 1;
        }
    }

    pub fn read(&self) -> Events {
        let events = &mut *self.0.lock().unwrap();
        for event in events.kept.iter_mut().filter(|event| event.id == 0) {
            events.last_id += 1;
            event.id = events.last_id;
        }
        events.clone()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn ids_and_times_rise_together_and_what_was_read_stays(steps in prop::collection::vec((0..50u8, any::<bool>()), 0..40)) {
            let (timeline, mut read) = (Timeline::default(), Vec::new());
            for (nth, (time, reads)) in steps.iter().enumerate() {
                timeline.add(Event { time: (*time).into(), ..Event::now(Kind::Error, "", &nth.to_string(), "") });
                if *reads {
                    let now: Vec<_> = timeline.read().kept.into_iter().map(|event| (event.id, event.text)).collect();
                    prop_assert!(now.starts_with(&read));
                    read = now;
                }
            }
            let all = Vec::from(timeline.read().kept);
            prop_assert_eq!(all.len(), steps.len());
            prop_assert!(all.windows(2).all(|pair| pair[0].id + 1 == pair[1].id && pair[0].time <= pair[1].time));
        }
    }
}
