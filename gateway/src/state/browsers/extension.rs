//! One connected extension: the `chrome.*` calls that it forwards, and what it has said unasked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use cdp_recipes::{Code, Connection, Result};
use serde_json::{Value, json};

use crate::policy::grants::Permissions;
use crate::state::browsers::downloads::EndsInOrder;
use crate::state::browsers::link::Link;

const MAX_REMEMBERED: usize = 100;

/// A browser as its debugging port leads to it.
pub struct PortOfBrowser {
    pub id: String,
    pub launched_as: Option<String>,
    pub link: Arc<dyn Link>,
}

pub struct Extension {
    pub connection: Connection,
    pub version: String,
    /// Tab ids start again with the browser, and so does this.
    pub run_id: String,
    pub permissions: Mutex<Arc<Permissions>>,
    pub downloads: EndsInOrder,
    /// A tab, and the one that opened it. `openerTabId` is missing for a popup window.
    pub openers: Latest<(Value, Value)>,
    /// A tab, and the one whose place it took when that was discarded.
    pub replaced: Latest<(Value, Value)>,
    pub errors: Latest<String>,
    /// The same browser by its debugging port, where that is connected too.
    pub twin: Mutex<Option<Arc<PortOfBrowser>>>,
    /// One at a time, so that two tabs of an agent do not each make a group.
    grouping: tokio::sync::Mutex<()>,
}

/// The newest first.
pub struct Latest<T>(Mutex<VecDeque<T>>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone + PartialEq> Latest<T> {
    pub fn note(&self, item: T) {
        let mut items = self.0.lock().unwrap();
        items.retain(|known| *known != item);
        items.push_front(item);
        items.truncate(MAX_REMEMBERED);
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().iter().cloned().collect()
    }
}

impl Extension {
    pub fn new(connection: Connection, version: String, run_id: String, permissions: Permissions) -> Self {
        let (downloads, openers, replaced, errors, twin, grouping) = Default::default();
        Self {
            connection,
            version,
            run_id,
            permissions: Mutex::new(permissions.into()),
            downloads,
            openers,
            replaced,
            errors,
            twin,
            grouping,
        }
    }

    pub async fn chrome(&self, method: &str, args: Value) -> Result<Value> {
        self.connection.root().call(&format!("chrome.{method}"), args).await
    }

    /// For the extension itself. Nothing waits for its answer.
    pub fn tell(&self, method: &str, params: Value) {
        self.connection.root().forward(method, params, |_| {});
    }

    pub fn key(&self, tab_id: &Value) -> String {
        format!("{}:{tab_id}", self.run_id)
    }

    pub fn tab_id(&self, key: &str) -> Result<i64> {
        let id = key.strip_prefix(&self.run_id).and_then(|rest| rest.strip_prefix(':')?.parse().ok());
        id.ok_or_else(|| Code::TabGone.error("The browser has restarted since."))
    }

    pub fn twin(&self) -> Option<Arc<PortOfBrowser>> {
        self.twin.lock().unwrap().clone()
    }

    /// Without a title, takes the tab out of its group.
    pub async fn group(&self, key: &str, title: Option<&str>) -> Result<()> {
        let (tab_id, _turn) = (self.tab_id(key)?, self.grouping.lock().await);
        let Some(title) = title else { return self.chrome("tabs.ungroup", json!([tab_id])).await.map(drop) };
        let window = self.chrome("tabs.get", json!([tab_id])).await?["windowId"].clone();
        // A query's title would be a pattern.
        let groups = self.chrome("tabGroups.query", json!([{ "windowId": window }])).await?;
        if let Some(group) = groups.as_array().into_iter().flatten().find(|group| group["title"] == title) {
            return self.chrome("tabs.group", json!([{ "tabIds": tab_id, "groupId": group["id"] }])).await.map(drop);
        }
        let group = self
            .chrome("tabs.group", json!([{ "tabIds": tab_id, "createProperties": { "windowId": window } }]))
            .await?;
        self.chrome("tabGroups.update", json!([group, { "title": title }])).await.map(drop)
    }
}
