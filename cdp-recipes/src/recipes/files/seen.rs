//! Keeps a fetch from carrying data to a host that is not granted, in an address that an agent has made up.

use serde_json::json;
use url::Url;

use crate::base::error::{Code, Result};
use crate::page::context::Context;
use crate::page::functions::PageFn;

/// The addresses of one fetch: the one that was asked for, and those to which its redirects and playlists lead.
#[derive(Default)]
pub struct Trail {
    first: Option<Url>,
    /// The first one is known to say nothing of the agent's, so neither do the others.
    is_clean: bool,
}

/// Whether a granted frame shows exactly this address, or has requested it.
pub async fn shows_address(cx: &Context, url: &Url) -> bool {
    let frames = cx.frames_in_reach(None).unwrap_or_default();
    let shown =
        cx.in_frames(&frames, |frame| cx.js::<bool>(frame, PageFn::ShowsAddress, json!({ "url": url.as_str() })));
    shown.await.unwrap_or_default().iter().any(|(_, is_shown)| *is_shown)
}

async fn is_seen(cx: &Context, url: &Url) -> bool {
    let (page, mut url) = (cx.page(), url.clone());
    url.set_fragment(None);
    page.memory.has_requested(url.as_str()) || shows_address(cx, &url).await || page.sites.is_seen_elsewhere(&url).await
}

impl Trail {
    /// `carries_more` is whether the request has a body, or headers of the agent's.
    pub async fn follow(&mut self, cx: &Context, url: &Url, carries_more: bool, is_granted: bool) -> Result<()> {
        let (sites, first) = (&cx.page().sites, &*self.first.get_or_insert_with(|| url.clone()));
        if is_granted || sites.fetches_any() {
            return Ok(());
        }
        let host = url.host_str().unwrap_or_default();
        // A granted site may redirect to wherever its address says, so that address must not be able to say much.
        let is_plain =
            || sites.check(first.as_str()).is_ok() && first.query().is_none() && !first.path().contains(host);
        self.is_clean = self.is_clean || is_plain() || is_seen(cx, first).await;
        let problem = match (carries_more, self.is_clean) {
            (true, _) => "so a fetch may send it no headers and no body",
            (_, false) => "and no granted page shows that address",
            _ => return Ok(()),
        };
        let hint = format!("Use an address exactly as a page has it, or ask the person to grant {host}.");
        let error = Code::PermissionDenied.error(format!("{host} is not granted, {problem} (fetch = \"seen\")."));
        Err(error.with("origin", url.origin().ascii_serialization()).with_hint(hint))
    }
}
