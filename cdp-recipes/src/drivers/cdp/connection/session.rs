//! Sending commands to one address.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use chromiumoxide::Command;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::to_raw_value;
use tokio::sync::oneshot;

use crate::base::error::{Code, Error, Result};
use crate::base::json::decode;
use crate::driver::failures::link_lost;
use crate::drivers::cdp::connection::multiplexer::{Address, Listener, MAX_PENDING, OnReply, Session};
use crate::drivers::cdp::connection::refusal::Refusal;
use crate::drivers::cdp::share::effects::Verdict;
use crate::drivers::cdp::share::tab::{Awaited, SharedTab};

impl Session {
    /// Over the whole connection. In a listener it tells how close together two events came.
    pub fn messages_received(&self) -> u64 {
        self.connection.0.received.load(Ordering::Relaxed)
    }

    pub fn listen(&self, listener: Arc<dyn Listener>) {
        self.connection.routes().listeners.insert(self.address.clone(), listener);
    }

    /// Sends the command now, so commands keep their order whenever their replies are awaited.
    /// The reply is decoded into the caller's own type: generated ones reject values that Chrome adds.
    pub fn send<R, C>(&self, command: C) -> impl Future<Output = Result<R>> + Send + use<R, C>
    where
        R: DeserializeOwned + Send + 'static,
        C: Command,
    {
        self.call(&command.identifier(), command)
    }

    /// [`Session::send`] for a method that has no generated type.
    pub fn call<R, P>(&self, method: &str, params: P) -> impl Future<Output = Result<R>> + Send + use<R, P>
    where
        R: DeserializeOwned + Send + 'static,
        P: Serialize,
    {
        let (sender, receiver) = oneshot::channel();
        self.dispatch(method, params, Refusal::classified, move |reply| drop(sender.send(reply.and_then(decode))));
        async move { receiver.await.unwrap_or_else(|_| Err(link_lost())) }
    }

    /// [`Session::send`] where only success matters.
    pub(crate) fn run<C: Command>(&self, command: C) -> impl Future<Output = Result<()>> + Send + use<C> {
        let reply = self.send::<IgnoredAny, C>(command);
        async move { reply.await.map(drop) }
    }

    /// [`Session::send`] where nothing waits for the reply.
    pub(crate) fn post(&self, command: impl Command) {
        self.send_then(command, |_| {});
    }

    /// Handles the reply in order with the events around it.
    pub(crate) fn send_then(&self, command: impl Command, on_reply: impl FnOnce(Result<&str>) + Send + 'static) {
        self.dispatch(&command.identifier(), command, Refusal::classified, on_reply);
    }

    /// For passing on someone else's command. The reply comes as JSON, in order with the events around it, and a
    /// refusal as `cdp_error` in the browser's own words. `on_reply` must not block, and may run before this returns.
    pub fn forward(&self, method: &str, params: impl Serialize, on_reply: impl FnOnce(Result<&str>) + Send + 'static) {
        self.dispatch(method, params, Refusal::verbatim, on_reply);
    }

    /// Ends this debugging session, whether or not the future is awaited. What it set is undone.
    pub fn detach(&self) -> impl Future<Output = ()> + Send + use<> {
        let (connection, Address { tab_id, user, .. }) = (&self.connection, &self.address);
        let (sender, left) = oneshot::channel::<()>();
        let on_reply = OnReply { word: Refusal::classified, then: Box::new(move |_| drop(sender)) };
        // Under one lock, so that nobody joins a tab that the debugger is leaving.
        let (mut routes, queue, root) = (connection.routes(), &connection.0.outgoing, Address::default());
        let (is_shared, events) =
            routes.in_shared(queue, *tab_id, |tab| tab.is_used_beside(*user).then(|| tab.leave(&None, *user)));
        let sent = match (tab_id, is_shared) {
            (None, _) => routes.enqueue(queue, &root, "Target.detachFromTarget", &self.address),
            (Some(id), Some(None)) => {
                routes.relayed.remove(id);
                routes.enqueue(queue, &root, "chrome.debugger.detach", [&self.address])
            }
            _ => None,
        };
        sent.filter(|_| !*connection.0.closed.borrow()).map(|id| routes.pending.insert(id, (root, on_reply)));
        drop(routes);
        connection.tell_all(events);
        async { drop(left.await) }
    }

    /// Stops listening, and fails what still awaits a reply.
    pub fn forget(&self) {
        let unanswered: Vec<_> = {
            let mut routes = self.connection.routes();
            routes.listeners.remove(&self.address);
            routes.pending.extract_if(|_, (address, _)| *address == self.address).collect()
        };
        for (_, (_, on_reply)) in unanswered {
            (on_reply.then)(Err(Code::PageChanged.error("The frame went away.")));
        }
    }

    fn dispatch(
        &self,
        method: &str,
        params: impl Serialize,
        word: fn(Refusal) -> Error,
        then: impl FnOnce(Result<&str>) + Send + 'static,
    ) {
        tracing::debug!(method);
        let (shared, address) = (&self.connection.0, &self.address);
        let params = to_raw_value(&params).expect("commands are plain data");
        let full = || Code::QueueFull.error("The browser has too many commands unanswered.");
        let mut routes = self.connection.routes();
        if *shared.closed.borrow() || routes.pending.len() >= MAX_PENDING {
            drop(routes);
            return then(Err(if *shared.closed.borrow() { link_lost() } else { full() }));
        }
        let judge = |tab: &mut SharedTab| tab.command(&address.session_id, address.user, method, params.get());
        let (verdict, events) = routes.in_shared(&shared.outgoing, address.tab_id, judge);
        let sent = match verdict.unwrap_or(Verdict::Pass) {
            Verdict::Pass => routes.enqueue(&shared.outgoing, address, method, params).ok_or_else(|| Err(full())),
            Verdict::Change(params) => {
                routes.enqueue(&shared.outgoing, address, method, params).ok_or_else(|| Err(full()))
            }
            Verdict::Done => Err(Ok("{}")),
            Verdict::Refuse(message) => Err(Err(word(Refusal::new(message)))),
        };
        let at_once = match sent {
            Ok(id) => {
                if let Some(((_, awaits), awaited)) =
                    address.tab_id.and_then(|id| routes.relayed.get_mut(&id)).zip(Awaited::of(method))
                {
                    awaits.insert(id, (address.clone(), awaited));
                }
                routes.pending.insert(id, (address.clone(), OnReply { word, then: Box::new(then) }));
                None
            }
            Err(outcome) => Some((then, outcome)),
        };
        drop(routes);
        self.connection.tell_all(events);
        if let Some((then, outcome)) = at_once {
            then(outcome);
        }
    }
}
