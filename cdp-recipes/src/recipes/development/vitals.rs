//! How fast the page loaded and answered, and what held it up.

use std::collections::HashMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::base::json::{clip, is_false};
use crate::driver::traits::Destination;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::recipes::development::trace::{self, Trace};
use crate::recipes::navigation::navigate::load;
use crate::recipes::traffic::redact::redactor_for;
use crate::recipes::traffic::sources::Scripts;

/// How long nothing must have happened, and how long that is waited for, in ms.
const CALM_AFTER_LOAD: [u64; 2] = [1000, 10_000];
/// The browser tells of an interaction only once its frame is on the screen.
const CALM_AFTER_INPUT: [u64; 2] = [100, 300];
/// Left of the deadline for the trace and the source maps.
const REPLY_TIME: Duration = Duration::from_secs(10);
const MAX_URL: usize = 300;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Vitals {
    /// Load the page again, and measure that
    pub reload: bool,
    /// Also take a trace.
    #[serde(skip)]
    pub traces: bool,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Rating {
    Good,
    NeedsImprovement,
    Poor,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Vital {
    /// In ms, except for cls.
    value: f64,
    /// For cls: with the early shifts, which the browser leaves out on an emulated phone and counts on a real one.
    #[serde(skip_serializing_if = "Option::is_none")]
    on_device: Option<f64>,
    #[serde(skip_deserializing)]
    rating: Option<Rating>,
    /// What was painted, moved most, or was pressed.
    #[serde(skip_serializing_if = "Option::is_none")]
    element: Option<String>,
    /// The file that it waited for.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<String>,
    /// In ms since the load began.
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<f64>,
    /// The ms that it is made of, in order.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    parts: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    script: Option<Script>,
}

/// Where the function that the browser called begins: in its source, if there is a source map.
#[derive(Deserialize, Serialize, JsonSchema)]
struct Script {
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(skip_serializing)]
    offset: Option<usize>,
    #[serde(skip_serializing_if = "String::is_empty")]
    function: String,
    /// What called it, such as an element's listener or a timer.
    invoker: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct LongTask {
    at: f64,
    ms: f64,
    /// Absent where the time went into parsing, style or layout.
    #[serde(skip_serializing_if = "Option::is_none")]
    script: Option<Script>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Measured {
    lcp: Option<Vital>,
    cls: Option<Vital>,
    /// Null until something has been clicked or typed.
    inp: Option<Vital>,
    fcp: Option<Vital>,
    ttfb: Option<Vital>,
    /// The ten longest frames that blocked input.
    long_tasks: Vec<LongTask>,
    /// It loaded while hidden and without the debugger, so nothing was painted. Pass `reload`.
    #[serde(skip_serializing_if = "is_false")]
    loaded_hidden: bool,
    /// The page was still loading or changing, so the figures may yet grow.
    #[serde(skip_deserializing, skip_serializing_if = "is_false")]
    unsettled: bool,
    /// The trace reached its limit, and lacks its end.
    #[serde(skip_deserializing, skip_serializing_if = "is_false")]
    trace_truncated: bool,
    /// In the JSON that Chrome's Performance panel opens.
    #[serde(skip)]
    pub trace: Vec<u8>,
}

pub async fn vitals(cx: &Context, request: Vitals) -> Result<Measured> {
    let tracing = if request.traces { Some(trace::start(cx).await?) } else { None };
    let time_left = || cx.deadline().saturating_duration_since(Instant::now());
    let own_time = || time_left().saturating_sub(REPLY_TIME).max(time_left() / 2);
    if request.reload {
        load(cx, Destination::Reload, None, Some(own_time())).await?;
    }
    cx.step("waiting for the page to come to rest");
    let [quiet_ms, longest_ms] = if request.reload || request.traces { CALM_AFTER_LOAD } else { CALM_AFTER_INPUT };
    let measure = async || {
        let wait = json!({ "quietMs": quiet_ms, "longestMs": longest_ms.min(own_time().as_millis() as u64) });
        let is_calm: bool = cx.js(&cx.main_frame(), PageFn::AwaitCalm, wait).await?;
        Ok(Measured { unsettled: !is_calm, ..cx.js(&cx.main_frame(), PageFn::Vitals, Value::Null).await? })
    };
    let mut measured = cx.across_navigation(measure).await?;
    let redactor = redactor_for(cx.page().traffic(), true, &cx.page().traffic().granted_exchanges());
    let shown = |url: &str| clip(&redactor.url(url), MAX_URL);

    let trace = match tracing {
        Some(tracing) => Some(tracing.end().await?),
        None => None,
    };
    let Measured { lcp, cls, inp, fcp, ttfb, long_tasks, .. } = &mut measured;
    let mut causes: Vec<_> = long_tasks.iter_mut().filter_map(LongTask::rounded).collect();
    let limits = [[2500.0, 4000.0], [0.1, 0.25], [200.0, 500.0], [1800.0, 3000.0], [800.0, 1800.0]];
    for (vital, limits) in [lcp, cls, inp, fcp, ttfb].into_iter().zip(limits) {
        let Some(vital) = vital else { continue };
        vital.url = vital.url.as_deref().map(shown);
        causes.extend(vital.rated(limits));
    }
    let mut by_url = HashMap::<String, Vec<&mut Script>>::new();
    causes.into_iter().for_each(|cause| by_url.entry(cause.url.clone()).or_default().push(cause));
    let scripts = Scripts::new(cx).await;
    for (url, causes) in by_url {
        let file = scripts.load(&url, f64::INFINITY).await.flatten();
        for cause in causes {
            if let Some((file, at)) = file.as_ref().zip(cause.offset).map(|(file, at)| (file, file.position_of(at))) {
                cause.line = Some(at.0);
                if let Some(source) = file.source_of(at, &cause.function) {
                    (cause.url, cause.line, cause.function) = (source.url, Some(source.line), source.function);
                }
            }
            (cause.url, cause.invoker) = (shown(&cause.url), shown(&cause.invoker));
        }
    }
    if let Some(trace) = trace {
        let masking = tokio::task::spawn_blocking(move || trace.own_part(|text| redactor.url(text)));
        let Trace { json, is_truncated } = masking.await.map_err(|cause| Code::Internal.error(cause.to_string()))??;
        (measured.trace, measured.trace_truncated) = (json, is_truncated);
    }
    Ok(measured)
}

impl LongTask {
    fn rounded(&mut self) -> Option<&mut Script> {
        (self.at, self.ms) = (self.at.round(), self.ms.round());
        self.script.as_mut()
    }
}

impl Vital {
    /// `limits` are the most that is good, and the most that is not poor.
    fn rated(&mut self, [good, fair]: [f64; 2]) -> Option<&mut Script> {
        self.rating = Some(match self.on_device.unwrap_or(self.value) {
            value if value <= good => Rating::Good,
            value if value <= fair => Rating::NeedsImprovement,
            _ => Rating::Poor,
        });
        let per_unit = if good < 1.0 { 10_000.0 } else { 1.0 };
        let rounded = |value: f64| (value * per_unit).round() / per_unit;
        (self.value, self.on_device, self.at) =
            (rounded(self.value), self.on_device.map(rounded), self.at.map(f64::round));
        self.parts.values_mut().for_each(|ms| *ms = (ms.as_f64().unwrap_or_default().round() as u64).into());
        self.script.as_mut()
    }
}
