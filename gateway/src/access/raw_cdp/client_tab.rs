//! A tab as one client sees it. While this lasts, the debugger stays in the tab.

use std::sync::Arc;

use cdp_recipes::{Mark, Result};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::access::grant::Access;
use crate::access::raw_cdp::session::OwnSession;
use crate::access::raw_cdp::sites::{ClientSites, WHOLE_CONTROL};
use crate::state::tabs::chosen::Chosen;

/// Beside the tab that its address names, and the popups of those that it sees.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scope {
    #[default]
    Opened,
    /// Its agent's.
    Own,
    /// Every granted one that no other agent holds.
    Granted,
}

pub struct ClientTab {
    pub chosen: Chosen,
    /// The browser's `TargetInfo`, less what may not be told.
    pub info: Value,
    pub gesture: Option<Gesture>,
    /// Has a copy for each command under way.
    pub busy: Arc<()>,
    /// Keeps the debugger in the tab.
    hold: Arc<()>,
    /// The agent whose claim ends with this.
    pub claimed_for: Option<String>,
}

impl Drop for ClientTab {
    fn drop(&mut self) {
        let is_last = Arc::strong_count(&self.hold) <= 2;
        if let Some(agent) = self.claimed_for.as_ref().filter(|_| is_last) {
            self.chosen.tab.release(agent);
        }
    }
}

impl ClientTab {
    /// Fails for a tab that does not answer: a client would wait for it for ever.
    pub async fn join(access: &Arc<Access>, sites: &ClientSites, chosen: Chosen) -> Result<(Self, OwnSession)> {
        let hold = chosen.tab.hold();
        sites.check_level(&access.raw_page(&chosen).await?.shown_url())?;
        let call = access.again().raw_call(&chosen).await?;
        call.bounded(call.admit_raw_access()).await?;
        let _ = access.unmark(&chosen).await;
        let attachment = OwnSession::to(&chosen).await?;
        let told: Value = attachment.call("Target.getTargetInfo", json!({})).await?;
        let [id, url, title, context] =
            ["targetId", "url", "title", "browserContextId"].map(|key| told["targetInfo"][key].clone());
        let info = json!({ "targetId": id, "type": "page", "attached": true, "canAccessOpener": false, "browserContextId": context });
        let mut tab = Self { chosen, info, gesture: None, busy: Arc::default(), hold, claimed_for: None };
        tab.describe(url.as_str().unwrap_or_default(), title.as_str().map(Mark::removed_from).as_deref());
        Ok((tab, attachment))
    }

    pub async fn join_named(access: &Arc<Access>, sites: &ClientSites, chosen: Chosen) -> Result<(Self, OwnSession)> {
        chosen.tab.visit(access.agent(), true)?;
        sites.admit(access, &chosen, &access.enter(&chosen).await?.url, WHOLE_CONTROL).await?;
        let (mut tab, attachment) = Self::join(access, sites, chosen).await?;
        if tab.chosen.tab.owner().is_none() {
            access.claim(&tab.chosen)?;
            tab.claimed_for = Some(access.agent().into());
        }
        Ok((tab, attachment))
    }

    /// True if that is news.
    pub fn describe(&mut self, url: &str, title: Option<&str>) -> bool {
        let before = self.info.clone();
        let url = if url.is_empty() { "about:blank" } else { url };
        if self.chosen.check(url).is_err() {
            (self.info["url"], self.info["title"]) =
                (crate::access::raw_cdp::documents::origin_alone(url).into(), "".into());
        } else {
            self.info["url"] = url.into();
            title.into_iter().for_each(|title| self.info["title"] = title.into());
        }
        self.info != before
    }

    pub fn wake(&self) {
        self.chosen.tab.note_raw_call();
        self.chosen.tab.page().inspect(|page| page.wake());
    }
}

/// The client's latest command that could have let the page open a window.
pub struct Gesture {
    pub at: Instant,
    /// False once a document has come that does not catch popups yet.
    pub is_armed: bool,
    pub access: Arc<Access>,
    /// Where the person was before it.
    pub front: Option<Value>,
}
