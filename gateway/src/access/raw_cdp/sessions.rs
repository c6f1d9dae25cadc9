//! Begins a client's sessions, and follows frames and workers as they attach and detach.

use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Code, Listener, Session};
use serde_json::{Value, json};

use crate::access::raw_cdp::client::{Client, Mailbox};
use crate::access::raw_cdp::session::{Child, ClientSession, OwnSession};
use crate::base::secret::random_hex;

/// How long a command waits for its page to have a document.
const DOCUMENT_WAIT: Duration = Duration::from_secs(30);

struct EventForwarder {
    session_id: String,
    mailbox: Mailbox,
}

impl Listener for EventForwarder {
    fn event(&self, _: &Session, method: &str, params: &str) {
        let (session_id, method, params, charge) =
            (self.session_id.clone(), method.to_owned(), params.to_owned(), self.mailbox.1.charge(params));
        self.mailbox.send(move |client| {
            drop(charge);
            client.on_event(&session_id, &method, &params);
        });
    }

    fn disconnected(&self) {
        self.mailbox.send(|client| client.leaving = true);
    }
}

impl Client {
    pub fn add_tab_session(&mut self, session_id: String, parent: Option<String>, tab: &str, session: OwnSession) {
        self.add_session(session_id.clone(), parent, (tab.into(), session_id), None, session);
    }

    fn add_session(
        &mut self,
        session_id: String,
        parent: Option<String>,
        (tab, top): (String, String),
        child: Option<Child>,
        session: OwnSession,
    ) {
        session.listen(Arc::new(EventForwarder { session_id: session_id.clone(), mailbox: self.mailbox.clone() }));
        let is_worker = child.as_ref().is_some_and(|child| child.worker_site.is_some());
        let (hears_page, hears_runtime, attaches, has_hidden_dialog, holds_input) = Default::default();
        let (documents, scripts, requests, paused, waiting, behind_gate) = Default::default();
        let live = ClientSession {
            session,
            parent,
            tab,
            top,
            child,
            documents,
            hears_page,
            hears_runtime,
            attaches,
            has_hidden_dialog,
            holds_input,
            scripts,
            requests,
            paused,
            waiting,
            behind_gate,
        };
        let live = self.live.entry(session_id.clone()).insert_entry(live).into_mut();
        if is_worker {
            live.documents.is_known = true;
        } else {
            live.session.forward("Page.enable", json!({}), |_| {});
            self.read_documents(&session_id);
        }
    }

    pub(super) fn read_documents(&mut self, session_id: &str) {
        let Some(live) = self.live.get_mut(session_id) else { return };
        live.documents.is_known = false;
        let (mailbox, own) = (self.mailbox.clone(), session_id.to_owned());
        live.session.forward("Page.getFrameTree", json!({}), move |reply| {
            let tree = reply.ok().and_then(|reply| serde_json::from_str::<Value>(reply).ok()).unwrap_or_default();
            mailbox.send(move |client| {
                client.live.get_mut(&own).into_iter().for_each(|live| live.documents.put_tree(&tree["frameTree"]))
            });
        });
        let (mailbox, own) = (self.mailbox.clone(), session_id.to_owned());
        live.session.forward("Runtime.enable", json!({}), move |_| {
            mailbox.send(move |client| {
                client.live.get_mut(&own).into_iter().for_each(|live| live.documents.is_known = true);
                client.retry_waiting(&own);
            });
        });
    }

    pub(super) fn retry_waiting(&mut self, session_id: &str) {
        let waiting = self.live.get_mut(session_id).map(|live| std::mem::take(&mut live.waiting));
        waiting.into_iter().flatten().for_each(|(_, command)| self.run_in_order(command));
    }

    pub(super) fn give_up_waiting(&mut self) {
        for live in self.live.values_mut() {
            for (_, mut command) in live.waiting.extract_if(.., |(since, _)| since.elapsed() > DOCUMENT_WAIT) {
                command.answer(Err(
                    Code::TabUnresponsive.error("The page does not answer. It may be busy, or showing a dialog.")
                ));
            }
        }
    }

    /// A frame that is not granted is announced too: clients wait for it to load, and it may go on to a granted site.
    pub(super) fn child_attached(&mut self, session_id: &str, mut event: Value) {
        let Some(live) = self.live.get(session_id) else { return };
        let (id, mut info) = (event["sessionId"].take(), event["targetInfo"].take());
        let session = live.session.child(id.as_str().unwrap_or_default());
        let session = OwnSession { session, within: Some((live.session.session.clone(), id)) };
        let [kind, url] = ["type", "url"].map(|key| info[key].as_str().unwrap_or_default().to_owned());
        let worker_site = (kind == "worker").then(|| self.site_of_worker(session_id, &info)).flatten();
        // A shared or service worker also serves tabs that nobody named.
        if (kind != "iframe" && worker_site.is_none())
            || !live.attaches.as_ref().is_some_and(|filter| filter.admits(&kind))
        {
            return;
        }
        if kind == "iframe"
            && !url.is_empty()
            && self.check_new_document(session_id, info["targetId"].as_str().unwrap_or_default(), &url).is_err()
        {
            (info["url"], info["title"]) = (crate::access::raw_cdp::documents::origin_alone(&url).into(), "".into());
        }
        let (own, place) = (random_hex(16).to_uppercase(), (live.tab.clone(), live.top.clone()));
        self.add_session(
            own.clone(),
            Some(session_id.into()),
            place,
            Some(Child { info: info.clone(), worker_site }),
            session,
        );
        self.tell_attached(session_id, &own, Some(info), event["waitingForDebugger"] == true);
    }

    pub(super) fn child_detached(&mut self, session_id: &str, event: &Value) {
        let is_it = |live: &ClientSession| {
            live.parent.as_deref() == Some(session_id)
                && live.session.within.as_ref().is_some_and(|(_, id)| *id == event["sessionId"])
        };
        if let Some(child) = self.live.iter().find(|(_, live)| is_it(live)).map(|(child, _)| child.clone()) {
            self.end_session(&child);
        }
    }
}
