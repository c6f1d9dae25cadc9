//! Finds out where the browser saved a download. It is only watched, so the person's settings hold.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::time::Duration;

use cdp_recipes::replies::{Download, DownloadState};
use cdp_recipes::{Listener, Session};
use chromiumoxide::cdp::browser_protocol::browser::{SetDownloadBehaviorBehavior, SetDownloadBehaviorParams};
use serde_json::Value;
use tokio::sync::watch;

const MAX_REMEMBERED: usize = 200;
/// The tab and the browser each tell of the end, one just after the other.
const TELL_WAIT: Duration = Duration::from_millis(500);

/// Over a port, the browser tells each path under the debugger's own id for it.
#[derive(Default)]
pub struct PathsByKey {
    paths: watch::Sender<VecDeque<(String, String)>>,
    watching: OnceLock<()>,
}

impl Listener for PathsByKey {
    fn event(&self, _: &Session, method: &str, params: &str) {
        if method == "Browser.downloadProgress"
            && let Ok(told) = serde_json::from_str::<Value>(params)
            && let Some((key, path)) = told["guid"].as_str().zip(told["filePath"].as_str())
        {
            self.paths.send_modify(|paths| {
                paths.truncate(MAX_REMEMBERED);
                paths.push_front((key.into(), path.into()));
            });
        }
    }
}

impl PathsByKey {
    /// The default behaviour moves nothing, but it relaxes the browser's checks (see docs/security.md). So it is
    /// put off until an agent acts.
    pub fn watch(&self, browser: &Session) {
        self.watching.get_or_init(|| {
            let mut command = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Default);
            command.events_enabled = Some(true);
            drop(browser.send::<Value, _>(command));
        });
    }

    pub async fn path_of(&self, download: &Download) -> Option<String> {
        let find =
            |paths: &VecDeque<(String, String)>| Some(paths.iter().find(|(key, _)| *key == download.key)?.1.clone());
        let wait = if download.state == DownloadState::Complete { TELL_WAIT } else { Duration::ZERO };
        let mut changes = self.paths.subscribe();
        find(&*tokio::time::timeout(wait, changes.wait_for(|paths| find(paths).is_some())).await.ok()?.ok()?)
    }
}

/// The extension knows a download by another id than the debugger does. But the browser tells both of its end
/// in one breath, so among the downloads of one address it is the one whose end came next to the debugger's.
#[derive(Default)]
pub struct EndsInOrder(std::sync::Mutex<VecDeque<(Value, u64)>>);

impl EndsInOrder {
    pub fn note(&self, id: Value, message: u64) {
        let mut ends = self.0.lock().unwrap();
        ends.truncate(MAX_REMEMBERED);
        ends.push_front((id, message));
    }

    /// `items` are the latest of `chrome.downloads.search`.
    pub fn path_of(&self, download: &Download, items: &[Value]) -> Option<String> {
        let is_at = |item: &&Value| {
            ["finalUrl", "url"].iter().any(|key| item[key].as_str().is_some_and(|url| url.starts_with(&download.url)))
        };
        let items = items.iter().filter(is_at);
        let item = if download.state == DownloadState::InProgress {
            match items.filter(|item| item["state"] == "in_progress").collect::<Vec<_>>()[..] {
                [only] => only,
                _ => return None,
            }
        } else {
            let ends = self.0.lock().unwrap();
            let own = download.ended_at_message;
            let distance = |item: &Value| {
                ends.iter().find(|(id, _)| *id == item["id"]).map(|(_, at)| (*at < own, at.abs_diff(own)))
            };
            let complete =
                items.filter(|item| item["state"] == "complete" && download.state == DownloadState::Complete);
            complete.filter_map(|item| Some((distance(item)?, item))).min_by_key(|(distance, _)| *distance)?.1
        };
        item["filename"].as_str().filter(|path| !path.is_empty()).map(str::to_owned)
    }
}
