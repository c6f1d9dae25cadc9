//! Matches replies to commands and routes events, over any transport that carries text.
//!
//! Replies and events are handled on the reading task, in the order that they came. So whoever gets a
//! reply finds every earlier event already applied, and no event waits in a queue.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use futures::{Sink, SinkExt, Stream, StreamExt};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::{mpsc, watch};

use crate::base::error::{Error, Result};
use crate::base::json::mend_surrogates;
use crate::driver::failures::link_lost;
use crate::drivers::cdp::connection::refusal::Refusal;
use crate::drivers::cdp::share::effects::{Effect, UserId};
use crate::drivers::cdp::share::tab::{Awaited, SharedTab};

/// Commands that await a reply, over all tabs of one browser.
pub(crate) const MAX_PENDING: usize = 50_000;

/// Receives a session's events. It must not block.
pub trait Listener: Send + Sync {
    fn event(&self, session: &Session, method: &str, params: &str);
    fn disconnected(&self) {}
}

type Then = Box<dyn FnOnce(Result<&str>) + Send>;
type AwaitedReplies = HashMap<u64, (Address, Awaited)>;

pub(crate) struct OnReply {
    /// What the browser's refusal becomes.
    pub(crate) word: fn(Refusal) -> Error,
    pub(crate) then: Then,
}

/// The relay addresses a tab by the browser's tab id, and that tab's frames by session id as well.
#[derive(Clone, Debug, Default, Hash, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Address {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tab_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) session_id: Option<String>,
    /// Which user of a relayed tab this is.
    #[serde(skip)]
    pub(crate) user: UserId,
}

#[derive(Serialize)]
struct Outgoing<'a, P> {
    id: u64,
    method: &'a str,
    params: P,
    #[serde(flatten)]
    address: &'a Address,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<Refusal>,
    tab_id: Option<i64>,
    session_id: Option<String>,
}

#[derive(Default)]
pub(super) struct Routes {
    last_id: u64,
    pub(crate) pending: HashMap<u64, (Address, OnReply)>,
    pub(crate) listeners: HashMap<Address, Arc<dyn Listener>>,
    last_user: UserId,
    /// The relayed tabs that are attached, and the replies that each awaits.
    pub(crate) relayed: HashMap<i64, (SharedTab, AwaitedReplies)>,
}

/// An event for a listener, to be handed over once the routes are unlocked.
type QueuedEvent = (Address, &'static str, String);

impl Routes {
    pub(crate) fn enqueue(
        &mut self,
        queue: &mpsc::Sender<String>,
        address: &Address,
        method: &str,
        params: impl Serialize,
    ) -> Option<u64> {
        self.last_id += 1;
        let command = Outgoing { id: self.last_id, method, params, address };
        queue.try_send(serde_json::to_string(&command).expect("commands are plain data")).ok().map(|()| self.last_id)
    }

    /// Works on a relayed tab's shared state, and sends what that calls for.
    pub(crate) fn in_shared<T>(
        &mut self,
        queue: &mpsc::Sender<String>,
        tab_id: Option<i64>,
        work: impl FnOnce(&mut SharedTab) -> T,
    ) -> (Option<T>, Vec<QueuedEvent>) {
        let Some((tab, _)) = tab_id.and_then(|id| self.relayed.get_mut(&id)) else { return (None, Vec::new()) };
        let (outcome, mut events) = (work(tab), Vec::new());
        for effect in std::mem::take(&mut tab.effects) {
            match effect {
                Effect::Send(session_id, method, params) => {
                    self.enqueue(queue, &Address { tab_id, session_id, user: 0 }, &method, params);
                }
                Effect::Tell(session_id, user, method, params) => {
                    events.push((Address { tab_id, session_id, user }, method, params))
                }
            }
        }
        (Some(outcome), events)
    }
}

pub(super) struct Shared {
    pub(crate) outgoing: mpsc::Sender<String>,
    routes: Mutex<Routes>,
    pub(crate) closed: watch::Sender<bool>,
    pub(crate) received: AtomicU64,
}

/// One link to one browser.
#[derive(Clone)]
pub struct Connection(pub(super) Arc<Shared>);

impl Connection {
    /// Speaks over a transport until either side ends it.
    pub fn over(sink: impl Sink<String> + Send + 'static, stream: impl Stream<Item = String> + Send + 'static) -> Self {
        let (outgoing, mut queue) = mpsc::channel(MAX_PENDING);
        let connection = Self(Arc::new(Shared {
            outgoing,
            routes: Mutex::default(),
            closed: watch::Sender::new(false),
            received: AtomicU64::new(0),
        }));
        let this = connection.clone();
        tokio::spawn(async move {
            let write = async {
                let mut sink = std::pin::pin!(sink);
                let _ = sink.send_all(&mut futures::stream::poll_fn(|cx| queue.poll_recv(cx)).map(Ok)).await;
            };
            let read = stream.for_each(async |text| {
                // A listener's fault costs one message, and not the link that every tab shares.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| this.receive(&text)));
            });
            tokio::select! { () = write => {}, () = read => {}, () = this.closed() => {} }
            this.close();
        });
        connection
    }

    /// The browser itself.
    pub fn root(&self) -> Session {
        Session { connection: self.clone(), address: Address::default() }
    }

    /// A new session on a tab that the extension's debugger is attached to. The debugger leaves with the last one.
    pub fn relayed_tab(&self, tab_id: i64) -> Session {
        self.join(tab_id, &mut self.routes())
    }

    /// [`Connection::relayed_tab`], if the tab has a session already.
    pub fn rejoin_relayed_tab(&self, tab_id: i64) -> Option<Session> {
        let mut routes = self.routes();
        routes.relayed.contains_key(&tab_id).then(|| self.join(tab_id, &mut routes))
    }

    fn join(&self, tab_id: i64, routes: &mut Routes) -> Session {
        routes.last_user += 1;
        routes.relayed.entry(tab_id).or_default().0.join(routes.last_user);
        Session {
            connection: self.clone(),
            address: Address { tab_id: Some(tab_id), session_id: None, user: routes.last_user },
        }
    }

    pub async fn closed(&self) {
        let _ = self.0.closed.subscribe().wait_for(|closed| *closed).await;
    }

    pub fn close(&self) {
        self.0.closed.send_replace(true);
        let routes = std::mem::take(&mut *self.routes());
        routes.listeners.values().for_each(|listener| listener.disconnected());
        routes.pending.into_values().for_each(|(_, on_reply)| (on_reply.then)(Err(link_lost())));
    }

    pub(super) fn routes(&self) -> MutexGuard<'_, Routes> {
        self.0.routes.lock().unwrap()
    }

    fn receive(&self, text: &str) {
        self.0.received.fetch_add(1, Ordering::Relaxed);
        let text = mend_surrogates(text);
        let Ok(message) = serde_json::from_str::<Incoming>(&text) else {
            return tracing::warn!(bytes = text.len(), "dropped an unreadable message from the browser");
        };
        if let Some(id) = message.id {
            self.replied(id, message.error.map_or(Ok(message.result.map_or("null", RawValue::get)), Err));
        } else if let Some(method) = message.method {
            let address = Address { tab_id: message.tab_id, session_id: message.session_id, user: 0 };
            self.happened(&address, method, message.params.map_or("{}", RawValue::get));
        }
    }

    fn replied(&self, id: u64, reply: Result<&str, Refusal>) {
        let mut routes = self.routes();
        let awaited = routes.relayed.values_mut().find_map(|(_, awaited)| awaited.remove(&id));
        let events = awaited.zip(reply.as_ref().ok()).map(|((address, awaited), result)| {
            let note = |tab: &mut SharedTab| tab.replied(&address.session_id, address.user, awaited, result);
            routes.in_shared(&self.0.outgoing, address.tab_id, note).1
        });
        let pending = routes.pending.remove(&id);
        drop(routes);
        self.tell_all(events.unwrap_or_default());
        if let Some((_, on_reply)) = pending {
            (on_reply.then)(reply.map_err(on_reply.word));
        }
    }

    fn happened(&self, address: &Address, method: &str, params: &str) {
        let mut routes = self.routes();
        let (users, events) =
            routes.in_shared(&self.0.outgoing, address.tab_id, |tab| tab.event(&address.session_id, method, params));
        if method == "Inspector.detached" && address.session_id.is_none() {
            address.tab_id.map(|id| routes.relayed.remove(&id));
        }
        drop(routes);
        self.tell_all(events);
        for user in users.as_deref().unwrap_or(&[0]) {
            self.tell(Address { user: *user, ..address.clone() }, method, params);
        }
    }

    pub(crate) fn tell_all(&self, events: Vec<QueuedEvent>) {
        events.into_iter().for_each(|(address, method, params)| self.tell(address, method, &params));
    }

    fn tell(&self, address: Address, method: &str, params: &str) {
        let session = Session { connection: self.clone(), address };
        if method == "Target.detachedFromTarget" {
            self.tell_detached(&session, params);
        }
        let listener = self.routes().listeners.get(&session.address).cloned();
        if let Some(listener) = listener {
            listener.event(&session, method, params);
        }
    }

    /// The browser tells only the parent of a session that has ended, and never answers its commands.
    fn tell_detached(&self, parent: &Session, params: &str) {
        let Ok(Incoming { session_id: Some(id), .. }) = serde_json::from_str(params) else { return };
        let child = parent.child(&id);
        let listener = self.routes().listeners.get(&child.address).cloned();
        if let Some(listener) = listener {
            listener.event(&child, "Inspector.detached", r#"{"reason":"target_closed"}"#);
        }
        child.forget();
    }
}

/// The address of a browser, a tab or a frame on a [`Connection`].
#[derive(Clone)]
pub struct Session {
    pub(super) connection: Connection,
    pub(super) address: Address,
}

impl PartialEq for Session {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

impl Session {
    pub fn child(&self, session_id: &str) -> Session {
        let address = Address { session_id: Some(session_id.to_owned()), ..self.address };
        Session { connection: self.connection.clone(), address }
    }
}

#[cfg(test)]
mod tests {
    use futures::channel::mpsc::unbounded;
    use serde_json::{Value, json};

    use super::*;
    use crate::base::error::Code;

    #[tokio::test]
    async fn replies_find_their_commands_past_garbage_and_a_lost_link_fails_the_rest() {
        let (sink, mut sent) = unbounded();
        let (browser, stream) = unbounded::<String>();
        let tab = Connection::over(sink, stream).relayed_tab(7);
        let [first, second] = ["A.one", "A.two"].map(|method| tab.call::<Value, _>(method, json!({})));
        assert_eq!(sent.next().await.unwrap(), r#"{"id":1,"method":"A.one","params":{},"tabId":7}"#);
        browser.unbounded_send("not json".into()).unwrap();
        browser.unbounded_send(r#"{"id":2,"result":"\ud83d"}"#.into()).unwrap();
        assert_eq!(second.await.unwrap(), "\u{fffd}");
        drop(browser);
        assert_eq!(first.await.unwrap_err().code, Code::BrowserNotConnected);
    }
}
