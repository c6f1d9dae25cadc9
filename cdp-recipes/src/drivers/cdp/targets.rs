//! Subscribes to a tab, and to its frames and workers in other processes.

use chromiumoxide::cdp::browser_protocol::{log, network, page, target};
use chromiumoxide::cdp::js_protocol::runtime;
use futures::future::join_all;
use serde::Deserialize;

use crate::base::error::Result;
use crate::base::json::decode;
use crate::driver::events::Frame;
use crate::driver::failures::link_lost;
use crate::driver::scripts::WORLD;
use crate::driver::traffic::spool::MAX_BODY_BYTES;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::parts::Worker;
use crate::drivers::cdp::tracker::{REPORT_BINDING, Tracker};

/// What the page's own process keeps of bodies until they are fetched.
const BROWSER_BUFFER_BYTES: i64 = 64 << 20;
const INLINE_POST_BYTES: i64 = 64 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attached {
    session_id: String,
    target_info: TargetInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TargetInfo {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    parent_frame_id: Option<String>,
}

impl Tracker {
    pub fn is_recording(&self) -> bool {
        self.memory.traffic().is_wanted(self.settings.record)
    }

    /// Subscribes to a tab or to a frame in another process. The future ends once its frames and contexts are known.
    pub fn follow(&self, session: &Session) -> impl Future<Output = Result<()>> + use<> {
        if let Some(this) = self.this.upgrade() {
            session.listen(this);
        }
        session.post(page::EnableParams::default());
        let frames = self.read_frames(session);
        let contexts = session.run(runtime::EnableParams::default());
        session.post(log::EnableParams::default());
        let mut binding = runtime::AddBindingParams::new(&*REPORT_BINDING);
        binding.execution_context_name = Some(WORLD.clone());
        session.post(binding);
        self.intercept_in_new(session);
        let tuned = self.tune(session);
        self.emulate_in_new(session);
        async move {
            frames.await.unwrap_or_else(|_| Err(link_lost()))?;
            contexts.await?;
            tuned.await
        }
    }

    /// Settling needs to know of requests, but only a recording needs their bodies.
    pub fn network_domain(&self) -> network::EnableParams {
        let room = |bytes| Some(if self.is_recording() { bytes } else { 1 });
        network::EnableParams {
            max_total_buffer_size: room(BROWSER_BUFFER_BYTES),
            // Text takes up to two bytes a character there.
            max_resource_buffer_size: room(2 * MAX_BODY_BYTES as i64),
            max_post_data_size: room(INLINE_POST_BYTES),
            ..Default::default()
        }
    }

    /// Only for a recording, an emulation or to hold writes does a new frame or worker wait until it has been subscribed to.
    pub fn tune(&self, session: &Session) -> impl Future<Output = Result<()>> + use<> {
        session.post(self.network_domain());
        let waits = self.is_recording() || self.is_holding() || self.emulated.lock().unwrap().is_on();
        let mut attach = target::SetAutoAttachParams::new(true, waits);
        attach.flatten = Some(true);
        // A target that a filter leaves out may be held all the same, and then nobody lets it go.
        let frames_only = target::FilterEntry { exclude: None, r#type: Some("iframe".into()) };
        attach.filter = (!waits).then(|| target::TargetFilter::new(vec![frames_only]));
        session.run(attach)
    }

    /// After recording has been switched on or off.
    pub async fn retune(&self) -> Result<()> {
        let workers: Vec<_> = self.workers.lock().unwrap().iter().map(|worker| worker.session.clone()).collect();
        workers.iter().for_each(|worker| drop(self.tune(worker)));
        if !self.is_recording() {
            self.leave_service_workers();
        }
        let sessions = self.frame_sessions();
        join_all(sessions.iter().map(|session| self.tune(session))).await.swap_remove(0)
    }

    pub fn on_attached(&self, parent: &Session, params: &str) {
        let Ok(Attached { session_id, target_info }) = decode(params) else { return };
        let child = parent.child(&session_id);
        let site = || {
            let own = target_info.url.strip_prefix("blob:").unwrap_or(&target_info.url);
            let is_own_granted = self.sites.check(own).is_ok();
            match target_info.parent_frame_id.as_deref() {
                Some(frame) => self
                    .site_of(parent, frame)
                    .or_else(|| (is_own_granted && self.is_worker(parent)).then(|| own.into())),
                None => is_own_granted.then(|| own.to_owned()).or_else(|| self.site_of(parent, "")),
            }
        };
        let mut kept = true;
        if target_info.kind == "iframe" {
            drop(self.follow(&child));
            self.children.lock().unwrap().push(child.clone());
        } else if let Some(this) = self.this.upgrade().filter(|_| target_info.kind == "worker") {
            child.listen(this);
            drop(self.tune(&child));
            if self.is_holding() {
                self.hold_in_worker(&child);
            }
            let site = site().unwrap_or_default();
            self.workers.lock().unwrap().push(Worker { session: child.clone(), site });
        } else {
            kept = target_info.kind == "service_worker"
                && self.follow_service_worker(parent, &session_id, &target_info.url);
        }
        let parent = parent.clone();
        child.send_then(runtime::RunIfWaitingForDebuggerParams::default(), move |_| {
            if !kept {
                parent.post(target::DetachFromTargetParams { session_id: Some(session_id.into()) });
            }
        });
    }

    pub fn is_worker(&self, session: &Session) -> bool {
        self.workers.lock().unwrap().iter().any(|worker| worker.session == *session)
    }

    /// The address whose grant covers what a frame or worker did, if that is granted. Where the browser names no
    /// frame, every frame of the session must be.
    pub fn site_of(&self, session: &Session, frame: &str) -> Option<String> {
        let own = self
            .workers
            .lock()
            .unwrap()
            .iter()
            .find(|worker| worker.session == *session)
            .map(|worker| worker.site.clone());
        if let Some(site) = own.or_else(|| self.service_worker_site(session)) {
            return self.sites.check(&site).is_ok().then_some(site);
        }
        let state = self.state.borrow();
        let granted = |frame: &Frame| state.site_of(&*self.sites, frame);
        if !frame.is_empty() {
            return granted(state.frame(frame)?);
        }
        let slots = self.slots();
        let own = state
            .frames
            .iter()
            .filter(|frame| slots.get(&frame.key).is_some_and(|slot| slot.session.as_ref() == Some(session)));
        own.map(granted).collect::<Option<Vec<_>>>()?.into_iter().next()
    }

    /// A document takes the grant of its own address, as long as the frames around it are granted.
    pub fn site_of_document(&self, frame: &str, url: &str) -> Option<String> {
        let state = self.state.borrow();
        let parent = state
            .frame(frame)
            .and_then(|frame| frame.parent.clone())
            .or_else(|| self.slots().get(frame)?.parent.clone());
        state.site_of_document(&*self.sites, frame, parent.as_deref(), url)
    }
}
