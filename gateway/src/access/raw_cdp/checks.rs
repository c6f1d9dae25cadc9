//! Whether the frame, context or address that a client names is granted.

use std::sync::Arc;

use cdp_recipes::{Code, Error, Result};
use serde_json::Value;
use url::Url;

use crate::access::grant::Access;
use crate::access::raw_cdp::client::Client;
use crate::access::raw_cdp::documents::{Frame, MAX_FRAME_DEPTH, no_context, origin_alone, text};
use crate::access::raw_cdp::session::ClientSession;
use crate::access::raw_cdp::wire::{cdp_error, no_session};
use crate::state::browsers::browser::Browser;

fn no_frame() -> Error {
    cdp_error(-32000, "No frame for given id found")
}

/// The address as the browser is to get it, if it may be gone to.
pub fn destination(access: &Access, browser: &Arc<Browser>, typed: &str) -> Result<String> {
    let url = Url::parse(typed).map_err(|_| cdp_error(-32000, "Cannot navigate to invalid URL"))?;
    let url = if url.scheme() == "file" { access.address(typed)? } else { url };
    access.permit_address(browser, url.as_str()).map(|()| url.into())
}

impl Client {
    pub(super) fn session_of(&self, session_id: &str) -> Result<&ClientSession> {
        self.live.get(session_id).ok_or_else(no_session)
    }

    pub(super) fn check_address(&self, live: &ClientSession, url: &str) -> Result<()> {
        self.tabs.get(&live.tab).ok_or_else(no_session)?.chosen.check(url)?;
        self.sites.check_level(url)
    }

    /// In this session, else in another of the same page.
    fn find_frame<'a>(&'a self, live: &'a ClientSession, id: &str) -> Option<(&'a ClientSession, &'a Frame)> {
        let others = self.live.values().filter(|other| other.top == live.top);
        [live].into_iter().chain(others).find_map(|live| Some((live, live.documents.frames.get(id)?)))
    }

    fn check_around<'a>(&'a self, mut live: &'a ClientSession, mut id: &'a str, mut frame: &'a Frame) -> Result<()> {
        // The outermost refusal stands, since what lies within it may not even be named.
        let mut verdict = Ok(());
        for _ in 0..MAX_FRAME_DEPTH {
            let told = live
                .child
                .as_ref()
                .filter(|_| id == live.documents.root)
                .map(|child| text(&child.info["parentFrameId"]));
            let Some(parent) = frame.parent.as_deref().or(told) else { return verdict };
            ((live, frame), id) = (self.find_frame(live, parent).ok_or_else(no_frame)?, parent);
            verdict = self.check_document(live, id, frame).and(verdict);
        }
        Err(no_frame())
    }

    /// A frame is within reach when it and every frame around it are.
    fn check_frame_of(&self, live: &ClientSession, id: &str) -> Result<()> {
        let (live, frame) = self.find_frame(live, id).ok_or_else(no_frame)?;
        self.check_around(live, id, frame)?;
        self.check_document(live, id, frame)
    }

    fn check_document(&self, live: &ClientSession, id: &str, frame: &Frame) -> Result<()> {
        let origin =
            live.documents.main_world(id).map(|context| &context.origin).filter(|origin| origin.starts_with("http"));
        origin.map_or(Ok(()), |origin| self.check_address(live, origin))?;
        match &*frame.url {
            url if url.len() > 1 && !url.starts_with("about:") => self.check_address(live, url),
            _ if origin.is_some() || frame.parent.is_some() || live.child.is_some() => Ok(()),
            _ => self.check_address(live, "about:blank"),
        }
    }

    /// Without an id, the session's own frame or worker.
    pub(super) fn check_frame(&self, session_id: &str, id: Option<&str>) -> Result<()> {
        let live = self.session_of(session_id)?;
        match live.child.as_ref().and_then(|child| child.worker_site.as_ref()) {
            Some(site) => self.check_address(live, site),
            None => self.check_frame_of(live, id.filter(|id| !id.is_empty()).unwrap_or(&live.documents.root)),
        }
    }

    /// Every frame that shares the session's process.
    pub(super) fn check_process(&self, session_id: &str) -> Result<()> {
        let documents = &self.session_of(session_id)?.documents;
        if !documents.is_known {
            return Err(Code::PageChanged.error("The page navigated during the call."));
        }
        self.check_frame(session_id, None)?;
        documents.frames.keys().try_for_each(|id| self.check_frame(session_id, Some(id))).map_err(|refusal| {
            let hint = format!(
                "This method would reach that frame too. Use an objectId or Runtime.evaluate. {}",
                refusal.hint()
            );
            refusal.with_hint(hint)
        })
    }

    pub(super) fn check_context(&self, session_id: &str, id: i64) -> Result<()> {
        let live = self.session_of(session_id)?;
        if live.child.as_ref().is_some_and(|child| child.worker_site.is_some()) {
            return self.check_frame(session_id, None);
        }
        let context = live.documents.contexts.get(&id).ok_or_else(no_context)?;
        if context.origin.starts_with("http") {
            self.check_address(live, &context.origin)?;
        }
        self.check_frame_of(live, &context.frame)
            .map_err(|error| if error.code == Code::CdpError { no_context() } else { error })
    }

    /// An object's id is those of its isolate, its context and itself, joined by dots.
    pub(super) fn check_object(&self, session_id: &str, id: &str) -> Result<()> {
        match id.split('.').collect::<Vec<_>>()[..] {
            [_, context, _] => self.check_context(session_id, context.parse().map_err(|_| no_context())?),
            _ => Err(cdp_error(-32000, "Invalid remote object id")),
        }
    }

    /// A document on its way takes the grant of its own address, as long as the frames around it are granted.
    pub(super) fn check_new_document(&self, session_id: &str, frame: &str, url: &str) -> Result<()> {
        let live = self.session_of(session_id)?;
        match self.find_frame(live, frame) {
            Some((owner, known)) => self.check_around(owner, frame, known)?,
            None if live.documents.frames.is_empty() => {}
            None => self.check_process(session_id)?,
        }
        if url.starts_with("about:") { Ok(()) } else { self.check_address(live, url) }
    }

    /// What a frame did. Where the browser names none, every frame of the session must be granted.
    pub(super) fn check_doer(&self, session_id: &str, frame: &Value) -> Result<()> {
        match frame.as_str().filter(|id| !id.is_empty()) {
            Some(id) => self.check_frame(session_id, Some(id)),
            None => self.check_process(session_id),
        }
    }

    pub(super) fn site_of_worker(&self, session_id: &str, info: &Value) -> Option<String> {
        let (live, url) = (self.live.get(session_id)?, text(&info["url"]));
        let is_own_granted = url.len() > 1 && self.check_address(live, url).is_ok();
        if info.get("parentFrameId").is_some() || !is_own_granted {
            self.check_doer(session_id, &info["parentFrameId"]).ok()?;
        }
        let maker = || {
            Some(
                live.documents
                    .main_world(info["parentFrameId"].as_str().unwrap_or(&live.documents.root))?
                    .origin
                    .clone(),
            )
        };
        if is_own_granted { Some(url.into()) } else { maker().or_else(|| live.child.as_ref()?.worker_site.clone()) }
    }

    /// Leaves of a `Page.Frame` that is out of reach only its ids and its origin. True if it is.
    pub(super) fn mask_frame(&self, session_id: &str, frame: &mut Value) -> bool {
        let is_hidden = self.check_frame(session_id, frame["id"].as_str()).is_err();
        if let Some(fields) = frame.as_object_mut().filter(|_| is_hidden) {
            fields.retain(|key, _| !["urlFragment", "name"].contains(&key.as_str()));
            for (_, url) in fields
                .iter_mut()
                .filter(|(key, url)| ["url", "unreachableUrl"].contains(&key.as_str()) && text(url).len() > 1)
            {
                *url = origin_alone(text(url)).into();
            }
        }
        is_hidden
    }
}
