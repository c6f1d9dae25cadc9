//! Actions for those who build pages: `emulate`, `timeline` and `vitals`.

use std::path::PathBuf;
use std::sync::Arc;

use cdp_recipes::options::{Emulate, Vitals};
use cdp_recipes::replies::{Emulated, Measured};
use cdp_recipes::{Call, Capability, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::access::grant::Reach;
use crate::base::incoming::{place, save_as};
use crate::base::json::plain;
use crate::pipeline::declaration::Action;
use crate::pipeline::facts::Facts;
use crate::pipeline::text::{counted, each, emulation, lines, when};
use crate::pipeline::work::Work;

const VITALS_TIMEOUT_MS: u64 = 90_000;

pub fn actions() -> Vec<Action> {
    let measures = Facts { paths: &["out"], ..Facts::READS.needing(Capability::Profiling) };
    vec![
        Action::described::<_, Emulated, _, _>("emulate", Facts::WRITES.on(Reach::OwnTab).repeatable().needing(Capability::Emulation), emulate)
            .says("Give the tab a device, colour scheme, locale, time zone, place, slow network or CPU, for as long as you hold it.", r#"{"device":"Pixel 7","network":"slow-4g"}"#)
            .positional(&["device"])
            .guide(|| format!("Devices: {}. Each call adds to what is in force. `refresh` for a page that decides as it loads.", Emulate::devices()))
            .text(emulated_text),
        Action::recipe("timeline", Facts::READS.on(Reach::OwnTab), |call, input| async move { call.timeline(input).await })
            .says("List what happened in the tab, in order: actions, navigations, dialogs, downloads, errors and failed requests.", r#"{"limit":20}"#)
            .text(timeline_text),
        Action::described::<_, Traced, _, _>("vitals", Facts { writes: true, acts: true, repeatable: true, reach: Reach::OwnTab, ..measures }, vitals)
            .says("Measure the page's Core Web Vitals and long tasks, each with its cause.", r#"{"reload":true,"out":"trace.json"}"#)
            .positional(&["out"])
            .timeout_ms(VITALS_TIMEOUT_MS)
            .without("reload", measures, VITALS_TIMEOUT_MS)
            .text(vitals_text),
    ]
}

/// An emulation goes with the claim, so that none outlives an agent that has died.
async fn emulate(work: Arc<Work>, input: Emulate) -> Result<Value> {
    let input = &input;
    work.on_held_page(input.changes(), |call| async move { call.emulate(input.clone()).await }).await
}

#[derive(Deserialize, JsonSchema)]
struct Measure {
    #[serde(flatten)]
    vitals: Vitals,
    /// Write a trace for Chrome's Performance panel to this file: of the load, with `reload`
    out: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Traced {
    #[serde(flatten)]
    measured: Measured,
    /// Of the trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<PathBuf>,
}

async fn vitals(work: Arc<Work>, mut input: Measure) -> Result<Value> {
    input.vitals.traces = input.out.is_some();
    let (input, home) = (&input, &work.gateway.home);
    let recipe = |call: Arc<Call>| async move {
        let mut measured = call.vitals(input.vitals.clone()).await?;
        let Some(out) = &input.out else { return Ok(Traced { measured, path: None }) };
        let trace = std::mem::take(&mut measured.trace);
        let path = save_as(home, place(out), "trace.json", move |file| file.write_all(&trace)).await?;
        Ok(Traced { measured, path: Some(path) })
    };
    work.on_page(&work.choose().await?, recipe).await
}

fn emulated_text(data: &Value) -> String {
    let wider =
        data.get("pageWidth").map(|width| format!("(the page is {width} wide: it overflows, or has no viewport tag)"));
    let told = Some(emulation(data)).filter(|told| !told.is_empty());
    lines([told.unwrap_or("(nothing is emulated)".into()), wider.unwrap_or_default()])
}

fn timeline_text(data: &Value) -> String {
    let events = each(&data["events"], |event| {
        let time = plain(&event["time"]);
        // A line break in a page's words could pass for another event.
        let text = plain(&event["text"]).replace('\n', " ");
        format!("{} {} {} {text}", event["id"], time.split_once('T').unwrap_or_default().1, plain(&event["kind"]))
    });
    lines([
        if events.is_empty() { "(nothing has happened)".into() } else { events },
        counted(&data["omitted"], "more: raise limit, or page with sinceId"),
        counted(&data["dropped"], "older ones were dropped"),
    ])
}

fn script_text(script: &Value) -> String {
    let line = script.get("line").map(|line| format!(":{line}")).unwrap_or_default();
    let function = script.get("function").map(|name| format!("{} ", plain(name))).unwrap_or_default();
    format!("{function}{}{line}, by {}", plain(&script["url"]), plain(&script["invoker"]))
}

fn vitals_text(data: &Value) -> String {
    let whole = |number: &Value| number.as_f64().unwrap_or_default();
    let vital = |name: &str| {
        let (vital, unit) = (&data[name], if name == "cls" { "" } else { " ms" });
        if vital.is_null() {
            return format!("{name} none");
        }
        let on_device = vital.get("onDevice").map(|value| format!(" here, {value} on a device,")).unwrap_or_default();
        let parts = vital["parts"].as_object().map(|parts| {
            format!("({})", parts.iter().map(|(part, ms)| format!("{part} {ms}")).collect::<Vec<_>>().join(", "))
        });
        let at = vital.get("at").map(|at| format!("at {} ms", whole(at)));
        let named = ["event", "element", "url"].map(|key| vital.get(key).map(plain));
        let causes = named.into_iter().chain([at, parts, vital.get("script").map(script_text)]).flatten();
        causes.fold(
            format!("{name} {}{unit}{on_device} {}", whole(&vital["value"]), plain(&vital["rating"])),
            |line, cause| format!("{line} {cause}"),
        )
    };
    let tasks = each(&data["longTasks"], |task| {
        let cause = task.get("script").map_or("no script".into(), script_text);
        format!("long task {} ms at {} ms: {cause}", whole(&task["ms"]), whole(&task["at"]))
    });
    lines(["lcp", "cls", "inp", "fcp", "ttfb"].map(vital).into_iter().chain([
        tasks,
        when(&data["loadedHidden"], "(it loaded while hidden, and painted nothing: pass reload)"),
        when(&data["traceTruncated"], "(the trace reached its limit, and lacks its end)"),
        data.get("path").map(plain).unwrap_or_default(),
    ]))
}
