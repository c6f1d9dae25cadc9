//! What the person may see of an agent's tab: its picture, and its recorded requests.

use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Code, Page, Recording, Result, Sites};
use serde_json::json;
use tokio::time::timeout;

use crate::access::choose::tab_by_id;
use crate::access::grant::Access;
use crate::access::sites::TabSites;
use crate::state::caller::Caller;
use crate::state::gateway::Gateway;
use crate::state::tabs::chosen::Chosen;

/// A page that is busy draws no picture, and must not hold up those of the other tabs.
const PICTURE_WAIT: Duration = Duration::from_secs(2);
const THUMBNAIL_QUALITY: Option<u8> = Some(60);

/// The viewport as a data address, taken beside any call that runs there. With a quality it is a JPEG.
pub(super) async fn picture_beside(access: &Access, page: &Arc<Page>, quality: Option<u8>) -> Result<String> {
    let shot = json!({ "format": if quality.is_some() { "jpeg" } else { "png" }, "quality": quality });
    let (call, shot) = (access.call_beside(page), serde_json::from_value(shot).expect("the request is fixed"));
    let taken = timeout(PICTURE_WAIT, call.bounded(Box::pin(call.screenshot(shot)))).await;
    Ok(taken.map_err(|_| Code::TabUnresponsive.error("The page is busy."))??.data_url)
}

/// Only a tab that an agent holds is attached for it.
pub async fn live_picture(gateway: &Arc<Gateway>, id: u64) -> Result<String> {
    gateway.switch.check()?;
    let chosen = tab_by_id(gateway, id).await?;
    let is_in_use =
        chosen.tab.owner().is_some() || gateway.calls.running().iter().any(|call| call.tab_id() == Some(id));
    if !is_in_use {
        return Err(Code::NotFound.error("No agent holds that tab."));
    }
    let access = Access::new(gateway, &Caller::person());
    picture_beside(&access, &access.raw_page(&chosen).await?, THUMBNAIL_QUALITY).await
}

/// Keeps a picture of the tab for the history, and gives its name.
pub async fn keep_picture(gateway: &Arc<Gateway>, chosen: &Chosen) -> Option<String> {
    let page = chosen.tab.page().filter(|_| gateway.switch.stopped().is_none())?;
    let taken = picture_beside(&Access::new(gateway, &Caller::person()), &page, THUMBNAIL_QUALITY).await.ok()?;
    let pictures = gateway.pictures.clone();
    tokio::task::spawn_blocking(move || pictures.keep(&taken)).await.ok()?
}

/// With the grants by which to read it. It needs no debugger, so it works while the agents are stopped.
pub async fn recording(gateway: &Arc<Gateway>, id: u64) -> Result<(Recording, Arc<dyn Sites>)> {
    let none = || Code::RequestNotFound.error("No request of that tab is kept.");
    let (recording, browser) = gateway.tabs.recording(id).ok_or_else(none)?;
    let browser = gateway.browsers.fitting(Some(&browser), None).await?.remove(0);
    Ok((recording, Arc::new(TabSites::of(gateway, &Chosen::new(Arc::default(), browser), None))))
}
