//! The browser's trace of a tab.

use chromiumoxide::cdp::browser_protocol::{io, tracing};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::oneshot;

use crate::base::error::{Code, Result};
use crate::base::json::decode;
use crate::driver::failures::link_lost;
use crate::driver::traits::Trace;
use crate::drivers::cdp::streams::Stream;
use crate::drivers::cdp::tracker::Tracker;

/// In the browser's own format, which is about a third of the JSON. It stops when this is full.
const BUFFER_KB: u64 = 16 << 10;
const MAX_JSON_BYTES: usize = 256 << 20;
/// Without screenshots, which would show frames that are not granted.
const CATEGORIES: &[&str] = &[
    "blink.console",
    "blink.user_timing",
    "devtools.timeline",
    "disabled-by-default-devtools.timeline",
    "disabled-by-default-devtools.timeline.frame",
    "disabled-by-default-devtools.timeline.stack",
    "disabled-by-default-v8.cpu_profiler",
    "latencyInfo",
    "loading",
    "v8",
    "v8.execute",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Complete {
    stream: String,
    data_loss_occurred: bool,
}

impl Tracker {
    pub async fn start_trace(&self) -> Result<()> {
        let config = json!({
            "recordMode": "recordUntilFull", "traceBufferSizeInKb": BUFFER_KB,
            "includedCategories": CATEGORIES, "excludedCategories": ["*"],
        });
        self.trace.lock().unwrap().is_on = true;
        let started =
            self.top.call("Tracing.start", json!({ "transferMode": "ReturnAsStream", "traceConfig": config }));
        started.await.map(|IgnoredAny| ()).map_err(|error| match error.message.contains("already been started") {
            true => Code::DebuggerBusy
                .error("The browser takes one trace at a time, and another is under way.")
                .with_hint("Try again in a moment, or leave `out` out."),
            false => error,
        })
    }

    pub async fn end_trace(&self) -> Result<Trace> {
        let (sender, complete) = oneshot::channel();
        *self.trace.lock().unwrap() = Default::default();
        self.trace.lock().unwrap().reader = Some(sender);
        self.top.run(tracing::EndParams::default()).await?;
        let (mut stream, is_truncated) = complete.await.map_err(|_| link_lost())?;
        let mut json = Vec::new();
        while let Some(part) = stream.next_part().await? {
            json.extend(part);
            if json.len() > MAX_JSON_BYTES {
                return Err(Code::TooLarge.error(format!("The trace has over {} MiB.", MAX_JSON_BYTES >> 20)));
            }
        }
        Ok(Trace { json, is_truncated })
    }

    pub fn discard_trace(&self) {
        if std::mem::take(&mut *self.trace.lock().unwrap()).is_on {
            self.top.post(tracing::EndParams::default());
        }
    }

    pub fn on_trace_complete(&self, params: &str) {
        let Ok(Complete { stream, data_loss_occurred }) = decode(params) else { return };
        let stream = Stream::new(self.top.clone(), io::StreamHandle::new(stream));
        let reader = self.trace.lock().unwrap().reader.take();
        reader.map(|reader| reader.send((stream, data_loss_occurred)).is_ok());
    }
}
