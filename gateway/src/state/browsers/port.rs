//! The link over a debugging port.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use cdp_recipes::replies::Download;
use cdp_recipes::{Code, Connection, Result, Session};
use chromiumoxide::cdp::browser_protocol::{browser, page, target};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use crate::policy::grants::Grants;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::discover;
use crate::state::browsers::downloads::PathsByKey;
use crate::state::browsers::endpoint::Endpoint;
use crate::state::browsers::link::{Link, Listing};

/// The person has this long to answer the browser's prompt.
const PROMPT_WAIT: Duration = Duration::from_secs(300);
/// A hosted service may have to start a browser first.
const REMOTE_WAIT: Duration = Duration::from_secs(60);
/// Asking costs a round trip a tab. A tab that moves to another window mostly changes its index too.
const WINDOW_TRUSTED: Duration = Duration::from_secs(3);
const ANSWER_WAIT: Duration = Duration::from_secs(3);

pub async fn connect(grants: &Arc<Grants>, endpoint: &Endpoint, url: &Url) -> Result<Browser> {
    let (wait, hint) = match endpoint.is_remote(url) {
        true => (REMOTE_WAIT, "Check the address and the headers, and that the service has a browser free."),
        false => (PROMPT_WAIT, discover::HOW_TO_ENABLE),
    };
    let origin = url.origin().ascii_serialization();
    let silent = |_| Code::BrowserNotConnected.error(format!("No browser answered at {origin}.")).with_hint(hint);
    let connection = timeout(wait, Connection::open_with(url.as_str(), endpoint.header_map()?))
        .await
        .map_err(silent)?
        .map_err(|error| error.with_hint(hint))?;
    let version = timeout(ANSWER_WAIT, connection.root().send::<Value, _>(browser::GetVersionParams::default())).await;
    let version = version.map_err(silent).flatten().inspect_err(|_| connection.close())?;
    let name =
        if version["product"].as_str().is_some_and(|product| product.starts_with("Edg")) { "edge" } else { "chrome" };
    let downloads = Arc::<PathsByKey>::default();
    connection.root().listen(downloads.clone());
    let link = PortLink {
        connection: connection.clone(),
        root: connection.root(),
        strip_targets: Mutex::default(),
        windows: Mutex::default(),
        downloads,
    };
    Ok(Browser::new(endpoint.id(), endpoint.name.clone().unwrap_or(name.into()), version, link, connection, grants))
}

/// A tab's window, with its index and the time when that was asked.
type Placed = (i64, Option<i64>, Instant);

struct PortLink {
    connection: Connection,
    root: Session,
    /// For each page, the `tab` target that tells its place in the tab strip.
    strip_targets: Mutex<HashMap<String, String>>,
    windows: Mutex<HashMap<String, Placed>>,
    downloads: Arc<PathsByKey>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Target {
    target_id: String,
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    title: String,
    url: String,
    opener_id: Option<String>,
    embedder_data: Value,
}

impl PortLink {
    async fn targets(&self, kinds: &[&str]) -> Result<Vec<Target>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            target_infos: Vec<Target>,
        }
        let filter: Vec<_> =
            kinds.iter().map(|kind| target::FilterEntry { exclude: None, r#type: Some((*kind).into()) }).collect();
        let reply: Reply =
            self.root.send(target::GetTargetsParams { filter: Some(target::TargetFilter::new(filter)) }).await?;
        Ok(reply.target_infos)
    }

    async fn run(&self, command: impl chromiumoxide::Command) -> Result<Value> {
        self.root.send(command).await
    }
}

#[async_trait]
impl Link for PortLink {
    fn kind(&self) -> &'static str {
        "port"
    }

    async fn tabs(&self) -> Result<Vec<Listing>> {
        let (mut pages, strip): (Vec<_>, Vec<_>) =
            self.targets(&["page", "tab"]).await?.into_iter().partition(|each| each.kind == "page");
        pages.retain(|page| page.subtype.is_none());
        let strip: HashMap<_, _> = strip.iter().map(|tab| (&tab.target_id, tab)).collect();
        // The protocol does not say which belong together, so they are paired while their address is theirs alone.
        let mut pairs = self.strip_targets.lock().unwrap();
        pairs.retain(|_, tab| strip.contains_key(tab));
        for page in pages.iter().filter(|page| !pairs.contains_key(&page.target_id)).collect::<Vec<_>>() {
            let free: Vec<_> = strip
                .values()
                .filter(|tab| tab.url == page.url && !pairs.values().any(|taken| *taken == tab.target_id))
                .collect();
            if let [only] = free[..] {
                pairs.insert(page.target_id.clone(), only.target_id.clone());
            }
        }
        let listing = |page: Target| {
            let data = pairs.get(&page.target_id).map_or(&Value::Null, |tab| &strip[tab].embedder_data);
            let (index, active, pinned) =
                (data["tabStripIndex"].as_i64(), data["tabActive"].as_bool(), data["tabPinned"].as_bool());
            Listing {
                key: page.target_id,
                opener: page.opener_id,
                title: page.title,
                url: page.url,
                index,
                active,
                pinned,
                ..Listing::default()
            }
        };
        Ok(pages.into_iter().map(listing).collect())
    }

    async fn place(&self, tabs: &mut [Listing]) {
        {
            let mut known = self.windows.lock().unwrap();
            known.retain(|_, (.., asked)| asked.elapsed() < WINDOW_TRUSTED);
            for tab in tabs.iter_mut() {
                tab.window_id =
                    known.get(&tab.key).filter(|(_, index, _)| *index == tab.index).map(|(window, ..)| *window);
            }
        }
        let ask = async |tab: &mut Listing| {
            let window = self.run(browser::GetWindowForTargetParams { target_id: Some(tab.key.clone().into()) }).await;
            tab.window_id = window.ok().and_then(|window| window["windowId"].as_i64());
            self.windows
                .lock()
                .unwrap()
                .extend(tab.window_id.map(|id| (tab.key.clone(), (id, tab.index, Instant::now()))));
        };
        join_all(tabs.iter_mut().filter(|tab| tab.window_id.is_none()).map(ask).collect::<Vec<_>>()).await;
    }

    async fn target_ids(&self) -> Result<Vec<String>> {
        Ok(self.targets(&["page", "service_worker"]).await?.into_iter().map(|target| target.target_id).collect())
    }

    async fn create(&self, own_window: bool) -> Result<String> {
        let mut command = target::CreateTargetParams::new("about:blank");
        (command.background, command.new_window) = (Some(true), own_window.then_some(true));
        Ok(self.run(command).await?["targetId"].as_str().unwrap_or_default().to_owned())
    }

    async fn attach(&self, key: &str) -> Result<Session> {
        let reply =
            self.run(target::AttachToTargetParams { target_id: key.to_owned().into(), flatten: Some(true) }).await?;
        Ok(self.root.child(reply["sessionId"].as_str().unwrap_or_default()))
    }

    async fn shut_down(&self, quit: bool) {
        if quit {
            drop(self.root.send::<Value, _>(browser::CloseParams::default()));
            let _ = timeout(ANSWER_WAIT, self.connection.closed()).await;
        }
    }

    async fn close(&self, key: &str) -> Result<()> {
        self.run(target::CloseTargetParams::new(key.to_owned())).await.map(drop)
    }

    async fn activate(&self, key: &str, _focus_window: bool) -> Result<()> {
        self.run(target::ActivateTargetParams::new(key.to_owned())).await.map(drop)
    }

    async fn revive(&self, key: &str) -> Result<()> {
        let session = self.attach(key).await?;
        let reloaded = session.send::<Value, _>(page::ReloadParams::default()).await;
        session.detach().await;
        reloaded.map(drop)
    }

    fn expect_downloads(&self) {
        self.downloads.watch(&self.root);
    }

    async fn download_path(&self, download: &Download) -> Option<String> {
        self.downloads.path_of(download).await
    }

    async fn front(&self) -> Result<Value> {
        let tabs = self.targets(&["tab"]).await?;
        Ok(tabs.into_iter().filter(|tab| tab.embedder_data["tabActive"] == true).map(|tab| tab.target_id).collect())
    }

    /// The person may be in any window but one that an agent opened.
    fn displaced_by_press(&self, front: &Value, key: &str, opened_by_agent: bool) -> Option<Value> {
        let own = self.strip_targets.lock().unwrap().get(key).cloned().filter(|_| opened_by_agent)?;
        let (shown, others): (Vec<_>, Vec<_>) = front.as_array()?.iter().cloned().partition(|each| *each == own);
        (!shown.is_empty() && !others.is_empty()).then(|| others.into())
    }

    /// The protocol does not tell which window had the focus. A tab that was displaced is the best guess.
    async fn put_back(&self, front: &Value) -> Result<()> {
        let (now, before) = (self.front().await?, front.as_array().into_iter().flatten());
        let displaced = before.clone().find(|tab| !now.as_array().is_some_and(|now| now.contains(tab)));
        match displaced.or(before.clone().next()).and_then(Value::as_str) {
            Some(tab) => self.activate(tab, true).await,
            None => Err(Code::Unsupported.error("This browser does not tell which tab is in front.")),
        }
    }
}
