//! What the driver knows of a tab: its sessions, its frames and their contexts.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, Weak};

use chromiumoxide::cdp::browser_protocol::page;
use chromiumoxide::cdp::js_protocol::runtime;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;

use crate::base::error::{Error, Result};
use crate::base::json::decode;
use crate::driver::emulation::Emulation;
use crate::driver::events::Frame;
use crate::driver::retained::Retained;
use crate::driver::scripts::WORLD;
use crate::driver::settings::{Settings, Sites};
use crate::driver::state::TabState;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::parts::{Bodies, Interception, OpeningSockets, ServiceWorkers, Tracing, Worker};

#[derive(Clone)]
pub struct ExecutionContext {
    pub session: Session,
    pub id: i64,
    pub unique_id: String,
    /// The handle of `js/standalone/serialize.js`, once an `eval` has left it there.
    pub serializer: Arc<OnceLock<String>>,
}

/// What the driver knows of one frame, beyond the neutral [`Frame`].
#[derive(Default)]
pub struct Slot {
    pub session: Option<Session>,
    pub main_world: Option<ExecutionContext>,
    pub own_world: Option<ExecutionContext>,
    origin: Option<String>,
    /// Known before the frame has a document.
    pub parent: Option<String>,
    pub notes: DocumentNotes,
}

/// Work that is done once for a document.
#[derive(Default)]
pub struct DocumentNotes {
    pub installed: bool,
    pub drawn: bool,
    pub catching_since: Option<Instant>,
    pub linked: HashSet<String>,
    pub handle: Option<String>,
    pub listening_nodes: HashSet<i64>,
}

pub struct Tracker {
    pub this: Weak<Tracker>,
    pub memory: Arc<Retained>,
    pub sites: Arc<dyn Sites>,
    pub settings: Settings,
    pub top: Session,
    pub state: watch::Sender<TabState>,
    slots: Mutex<HashMap<String, Slot>>,
    /// Of the frames in other processes.
    pub children: Mutex<Vec<Session>>,
    pub workers: Mutex<Vec<Worker>>,
    pub bodies: Mutex<Bodies>,
    pub interception: Mutex<Interception>,
    pub opening_sockets: Mutex<OpeningSockets>,
    pub service_workers: Mutex<ServiceWorkers>,
    /// As the browser was last told.
    pub emulated: Mutex<Emulation>,
    pub trace: Mutex<Tracing>,
    /// The reply that names each session's scripts for new documents, by their purpose.
    scripts: Mutex<Vec<(Session, &'static str, Value)>>,
    /// What a native drag carries, once one has begun.
    pub drag_data: Mutex<Option<Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WireFrame {
    id: String,
    parent_id: Option<String>,
    loader_id: String,
    pub url: String,
    url_fragment: Option<String>,
    unreachable_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireTree {
    frame: WireFrame,
    #[serde(default)]
    child_frames: Vec<WireTree>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WireContext {
    id: i64,
    unique_id: String,
    origin: String,
    name: String,
    aux_data: AuxData,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AuxData {
    frame_id: String,
    is_default: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrameTreeReply {
    frame_tree: WireTree,
}

impl Tracker {
    pub fn new(top: Session, memory: Arc<Retained>, sites: Arc<dyn Sites>, settings: Settings) -> Arc<Self> {
        let state = TabState { frames: vec![Frame::default()], ..TabState::default() };
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            top,
            state: watch::Sender::new(state),
            slots: Mutex::default(),
            children: Mutex::default(),
            workers: Mutex::default(),
            bodies: Mutex::default(),
            interception: Mutex::default(),
            opening_sockets: Mutex::default(),
            service_workers: Mutex::default(),
            emulated: Mutex::default(),
            trace: Mutex::default(),
            scripts: Mutex::default(),
            memory,
            sites,
            settings,
            drag_data: Mutex::default(),
        })
    }

    pub fn slots(&self) -> MutexGuard<'_, HashMap<String, Slot>> {
        self.slots.lock().unwrap()
    }

    /// Marks the tab as no longer driven. The first reason given stands.
    pub fn end(&self, reason: Error) {
        if self.state.borrow().ended.is_none() && self.is_recording() {
            self.memory.traffic().log.pause(crate::base::clock::now());
        }
        self.state.send_modify(|state| {
            state.ended.get_or_insert(reason);
        });
        let children = std::mem::take(&mut *self.children.lock().unwrap());
        let workers = std::mem::take(&mut *self.workers.lock().unwrap());
        let service_workers = std::mem::take(&mut self.service_workers.lock().unwrap().attached);
        children
            .iter()
            .chain(workers.iter().map(|worker| &worker.session))
            .chain(service_workers.iter().map(|worker| &worker.session))
            .chain([&self.top])
            .for_each(Session::forget);
    }

    /// The origin of the service worker whose session this is.
    pub fn service_worker_site(&self, session: &Session) -> Option<String> {
        let workers = self.service_workers.lock().unwrap();
        workers.attached.iter().find(|worker| worker.session == *session).map(|worker| worker.site.clone())
    }

    /// The tab's own first.
    pub fn frame_sessions(&self) -> Vec<Session> {
        [self.top.clone()].into_iter().chain(self.children.lock().unwrap().iter().cloned()).collect()
    }

    /// Runs a script in a session's documents, now and from now on, in place of the one that had this purpose.
    pub fn replace_script(&self, session: &Session, purpose: &'static str, source: String) {
        let mut script = page::AddScriptToEvaluateOnNewDocumentParams::new(source);
        script.run_immediately = Some(true);
        let (this, owner) = (self.this.clone(), session.clone());
        session.send_then(script, move |reply| {
            let (Some(this), Ok(added)) = (this.upgrade(), reply.and_then(decode::<Value>)) else { return };
            let (sessions, scripts) = (this.frame_sessions(), &mut *this.scripts.lock().unwrap());
            scripts.retain(|(session, ..)| sessions.contains(session));
            let former: Vec<_> =
                scripts.extract_if(.., |(session, of, _)| (&*session, *of) == (&owner, purpose)).collect();
            scripts.push((owner.clone(), purpose, added));
            for (.., script) in former {
                owner.forward("Page.removeScriptToEvaluateOnNewDocument", script, |_| {});
            }
        });
    }

    pub fn read_frames(&self, session: &Session) -> oneshot::Receiver<Result<()>> {
        let (done, receiver) = oneshot::channel();
        let (this, owner) = (self.this.clone(), session.clone());
        session.send_then(page::GetFrameTreeParams::default(), move |reply| {
            let outcome = reply.and_then(decode::<FrameTreeReply>).map(|reply| {
                let Some(this) = this.upgrade() else { return };
                this.state.send_modify(|state| {
                    let mut trees = std::collections::VecDeque::from([reply.frame_tree]);
                    while let Some(tree) = trees.pop_front() {
                        this.put_frame(state, &owner, tree.frame);
                        trees.extend(tree.child_frames);
                    }
                });
            });
            let _ = done.send(outcome);
        });
        receiver
    }

    /// A restored page does not announce its frames again, and those in other processes came before it.
    pub fn reread_frames(&self, session: &Session) {
        let (this, own) = (self.this.clone(), self.read_frames(session));
        tokio::spawn(async move {
            let _ = own.await;
            let Some(this) = this.upgrade() else { return };
            let children = this.children.lock().unwrap().clone();
            for child in children {
                let frames = this.read_frames(&child);
                child.post(runtime::DisableParams::default());
                child.post(runtime::EnableParams::default());
                let _ = frames.await;
            }
        });
    }

    fn put_frame(&self, state: &mut TabState, session: &Session, wire: WireFrame) {
        let is_main = *session == self.top && wire.parent_id.is_none();
        let known = if is_main { Some(0) } else { state.frames.iter().position(|frame| frame.key == wire.id) };
        if !is_main && wire.parent_id.as_ref().is_none_or(|parent| state.frame(parent).is_none()) {
            return;
        }
        let is_new = known.is_none_or(|at| state.frames[at].document != wire.loader_id);
        let origin = {
            let mut slots = self.slots();
            let slot = slots.entry(wire.id.clone()).or_default();
            slot.session = Some(session.clone());
            if is_new {
                slot.notes = DocumentNotes::default();
            }
            slot.origin.clone()
        };
        let frame = Frame {
            key: wire.id,
            parent: wire.parent_id,
            failed: wire.unreachable_url.is_some(),
            url: wire.unreachable_url.unwrap_or(wire.url + &wire.url_fragment.unwrap_or_default()),
            origin,
            document: wire.loader_id,
        };
        match known {
            Some(at) => {
                if is_new {
                    self.drop_children(state, &frame.key);
                }
                state.frames[at] = frame;
            }
            None => state.frames.push(frame),
        }
    }

    pub fn drop_children(&self, state: &mut TabState, parent: &str) {
        let gone = state.drop_children(parent);
        self.slots().retain(|key, _| !gone.contains(key));
    }

    pub fn add_context(&self, state: &mut TabState, session: &Session, wire: WireContext) {
        let context = Some(ExecutionContext {
            session: session.clone(),
            id: wire.id,
            unique_id: wire.unique_id,
            serializer: Arc::default(),
        });
        let mut slots = self.slots();
        let slot = slots.entry(wire.aux_data.frame_id.clone()).or_default();
        if wire.aux_data.is_default {
            slot.main_world = context;
            slot.origin = wire.origin.starts_with("http").then_some(wire.origin);
            if let Some(frame) = state.frames.iter_mut().find(|frame| frame.key == wire.aux_data.frame_id) {
                frame.origin.clone_from(&slot.origin);
            }
        } else if wire.name == *WORLD {
            slot.own_world = context;
            slot.notes = DocumentNotes::default();
        }
    }

    pub fn drop_contexts(&self, is_gone: impl Fn(&ExecutionContext) -> bool) {
        for slot in self.slots().values_mut() {
            slot.own_world.take_if(|context| is_gone(context));
            if slot.main_world.take_if(|context| is_gone(context)).is_some() {
                slot.origin = None;
            }
        }
    }

    pub fn navigated(&self, state: &mut TabState, session: &Session, frame: WireFrame) {
        let key = frame.id.clone();
        self.put_frame(state, session, frame);
        state.committed(&key);
        if state.main().key == key {
            let document = &state.main().document;
            self.memory.traffic().log.abandon(|request| request != document);
        }
    }
}

/// The binding through which the page scripts report popups, downloads and copies. The browser tells every debugger
/// that has added a name, so each process has its own. With one name, two gateways would both send a popup's form.
pub static REPORT_BINDING: LazyLock<String> =
    LazyLock::new(|| format!("abbReport{:x}", RandomState::new().hash_one(std::process::id())));
