//! Downloads that the page starts, file choosers that it opens, and printing.

use std::io::Write;
use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::page;
use serde::Deserialize;
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::base::json::decode;
use crate::driver::events::{Chooser, DownloadState};
use crate::driver::traits::Layout;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::streams::Stream;
use crate::drivers::cdp::tab::CdpDriver;
use crate::drivers::cdp::tracker::Tracker;

/// With every byte there, the browser still checks the file and writes its history.
const FINISH_WAIT: Duration = Duration::from_secs(6);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    frame_id: String,
    guid: String,
    url: String,
    suggested_filename: String,
    received_bytes: f64,
    total_bytes: f64,
    state: String,
    backend_node_id: Option<i64>,
    stream: String,
}

impl Tracker {
    pub fn on_file_event(&self, session: &Session, method: &str, params: &str) {
        let Ok(event) = decode::<Params>(params) else { return };
        let in_reach = self.site_of(session, &event.frame_id).is_some();
        self.state.send_modify(|state| match method {
            "Page.fileChooserOpened" => {
                state.chooser =
                    Some(Chooser { frame: event.frame_id, node: event.backend_node_id, opened: Instant::now() });
            }
            "Page.downloadWillBegin" => {
                state.begin_download(event.guid, &event.url, &event.suggested_filename, in_reach)
            }
            _ => {
                let Some(download) = state.downloads.iter_mut().find(|download| download.key == event.guid) else {
                    return;
                };
                download.bytes = event.received_bytes as u64;
                if event.state != "inProgress" && download.state == DownloadState::InProgress {
                    download.state =
                        if event.state == "completed" { DownloadState::Complete } else { DownloadState::Interrupted };
                    download.ended_at_message = session.messages_received();
                    state.end_work(&event.guid);
                } else if event.received_bytes > 0.0 && event.received_bytes == event.total_bytes {
                    state.answer_work(&event.guid, FINISH_WAIT);
                }
            }
        });
    }
}

impl CdpDriver {
    /// The system's own chooser would take the person's focus, and stay until they close it.
    pub(super) fn hold_back_choosers(&self, on: bool) {
        let before = std::mem::replace(
            &mut *self.choosers_held.lock().unwrap(),
            if on { self.tracker.frame_sessions() } else { Vec::new() },
        );
        let changed = if on {
            self.tracker.frame_sessions().into_iter().filter(|session| !before.contains(session)).collect()
        } else {
            before
        };
        for session in changed {
            session.post(page::SetInterceptFileChooserDialogParams::new(on));
        }
    }

    pub(super) async fn print_to(&self, layout: &Layout, out: &mut (dyn Write + Send)) -> Result<()> {
        let command = page::PrintToPdfParams {
            landscape: Some(layout.landscape),
            print_background: Some(layout.background),
            scale: Some(layout.scale),
            paper_width: Some(layout.inches.0),
            paper_height: Some(layout.inches.1),
            transfer_mode: Some(page::PrintToPdfTransferMode::ReturnAsStream),
            ..Default::default()
        };
        let failed = |error: crate::base::error::Error| {
            if error.code == Code::Internal { error.with_code(Code::CaptureFailed) } else { error }
        };
        let handle = self.top().send::<Params, _>(command).await.map_err(failed)?.stream;
        let mut stream = Stream::new(self.top().clone(), handle.into());
        while let Some(part) = stream.next_part().await? {
            out.write_all(&part).map_err(crate::base::error::unwritten)?;
        }
        Ok(())
    }
}
