//! Actions, navigations, dialogs, downloads, errors and failed requests, in one list.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::clock::iso_time;
use crate::base::error::Result;
use crate::base::json::{clip, is_zero};
use crate::driver::timeline::{Event, Events, Kind, MAX_TEXT};
use crate::driver::traffic::messages::Message;
use crate::page::context::Context;
use crate::recipes::traffic::console::cut_to_limit;
use crate::recipes::traffic::redact::redactor_for;
use crate::recipes::traffic::stacks::point_at_sources;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timeline {
    /// Only events with a higher id
    pub since_id: Option<u64>,
    /// At most this many (100): the latest, or with sinceId the next
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
struct Told {
    id: u64,
    /// ISO 8601.
    time: String,
    kind: Kind,
    text: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Happened {
    events: Vec<Told>,
    /// How many more there are than `limit` let through.
    #[serde(skip_serializing_if = "is_zero")]
    omitted: u64,
    /// Pass it as `sinceId` to go on.
    last_id: u64,
    /// Older events that made room.
    #[serde(skip_serializing_if = "is_zero")]
    dropped: u64,
}

pub async fn timeline(cx: &Context, request: Timeline) -> Result<Happened> {
    let (page, sites) = (cx.page(), &cx.page().sites);
    let Events { kept, mut last_id, dropped } = page.memory.retained.timeline.read();
    let granted = |event: Event| match event.kind {
        _ if event.site.is_empty() || sites.check(&event.site).is_ok() => Some(event),
        Kind::Navigation => {
            Some(Event { text: "to a site that is not granted:".into(), url: sites.outline(&event.url), ..event })
        }
        _ => None,
    };
    let mut events: Vec<_> =
        kept.into_iter().filter(|event| Some(event.id) > request.since_id).filter_map(granted).collect();
    let omitted = cut_to_limit(&mut events, (request.since_id, request.limit), |event| event.id, &mut last_id) as u64;

    let is_told = |message: &&Message| events.iter().any(|event| event.message == Some(message.id));
    let mut messages: Vec<_> = page.memory.traffic().console.kept.iter().filter(is_told).cloned().collect();
    point_at_sources(cx, &mut messages).await;
    let redactor = redactor_for(page.traffic(), true, &page.traffic().granted_exchanges());
    let told = |event: Event| {
        let (text, url) = match messages.iter().find(|message| event.message == Some(message.id)) {
            Some(message) => (&message.text, message.url.as_ref().map(|url| (url, message.line))),
            None => (&event.text, Some((&event.url, None))),
        };
        // The stack is the console's to tell.
        let text = redactor.text(text.split("\n    at ").next().unwrap_or_default());
        let url = url.map(|(url, line)| redactor.url(url) + &line.map(|line| format!(":{line}")).unwrap_or_default());
        let text = format!("{} {}", clip(&text, MAX_TEXT), clip(&url.unwrap_or_default(), MAX_TEXT));
        Told { id: event.id, time: iso_time(event.time), kind: event.kind, text: text.trim().into() }
    };
    Ok(Happened { events: events.into_iter().map(told).collect(), omitted, last_id, dropped })
}
