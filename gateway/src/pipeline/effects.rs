//! Deals with what an action set off, and tells of it.

use cdp_recipes::replies::Download;
use cdp_recipes::{Call, Page};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::access::popups::OpenedTab;
use crate::base::json::merge;
use crate::pipeline::work::Work;
use crate::state::tabs::chosen::Chosen;

/// What followed outside the tab.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Around {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opened_tabs: Vec<OpenedTab>,
    /// The browser saves them where it saves the person's own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub downloads: Vec<Download>,
    /// The person's tab left the front for a moment, and was put back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    focus_lost: bool,
}

impl Work {
    /// Takes up new windows and downloads, and puts the person back at `front` if they were moved.
    pub(super) async fn put_right(&self, chosen: &Chosen, page: &Page, call: &Call, front: Option<Value>) -> Around {
        let (link, followed, mut around) = (&chosen.browser.link, call.followed(false).await, Around::default());
        if followed.windows_opened > 0 {
            around.opened_tabs = self.adopt_windows(chosen).await;
        }
        let raised =
            front.as_ref().filter(|_| followed.pressed).and_then(|front| link.displaced_by_press(front, &chosen.tab));
        around.focus_lost = raised.is_some()
            || (followed.took_focus && (followed.windows_opened == 0 || !around.opened_tabs.is_empty()));
        if let Some(front) = raised.or(front).filter(|_| around.focus_lost) {
            let _ = link.put_back(&front).await;
        }
        around.downloads = followed.downloads;
        self.open_popups(chosen, page, &mut around).await;
        for download in &mut around.downloads {
            download.filename = chosen.browser.download_path(download).await;
        }
        around
    }

    /// Adds what followed to an action's reply.
    pub(super) async fn report(&self, chosen: &Chosen, call: &Call, mut data: Value, around: Around) -> Value {
        // A reply that brings its own snapshot needs no changes.
        let with_changes = self.common.snapshot != Some(false) && data.get("snapshot").is_none();
        let mut followed = call.followed(with_changes).await;
        if followed.tab_closed && self.has_outlived_debugger(chosen).await {
            (followed.tab_closed, followed.unsettled) = (false, true);
        }
        merge(&mut data, json!(followed));
        merge(&mut data, json!(around));
        data
    }
}
