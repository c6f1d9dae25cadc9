//! Applies the table to a command.

use std::sync::Arc;

use cdp_recipes::{Code, Result};
use serde_json::{Value, json};

use crate::access::raw_cdp::checks::destination;
use crate::access::raw_cdp::client::{Client, Next, answer, done, followed_by, forward_then};
use crate::access::raw_cdp::documents::{no_context, origin_alone, text};
use crate::access::raw_cdp::sites::WHOLE_CONTROL;
use crate::access::raw_cdp::wire::{
    self, Command, Fields, Parsed, Pending, ReplyTo, cdp_error, no_session, parse_reply, refuse_own_world,
};
use crate::policy::address;
use crate::policy::cdp_methods::{Class, Filter, class_of};
use crate::state::browsers::browser::Browser;

fn remove_documents(node: &mut Value) {
    match node {
        Value::Object(fields) => {
            fields.remove("contentDocument");
            fields.values_mut().for_each(remove_documents);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_documents),
        _ => {}
    }
}

/// The check is made again at the reply, since the page may have gone elsewhere while the command was on its way.
fn forward_if(client: &Client, command: &Command, check: fn(&Client, &Command) -> Result<()>) -> Result<Next> {
    check(client, command)?;
    forward_then(move |client, command, reply| {
        reply.and_then(|reply| check(client, command).map(|()| Next::Answer(reply)))
    })
}

impl Client {
    pub(super) fn decide(&mut self, command: &mut Command) -> Result<Next> {
        self.access.gateway.switch.check()?;
        if !self.has_seat(&command.session_id) {
            return Err(no_session());
        }
        if let Some(tab) = self.live.get(&command.session_id).and_then(|live| self.tabs.get(&live.tab)) {
            command.reply_to.note(tab.chosen.tab.id, address::outline(text(&tab.info["url"])));
            command.tickets.push(tab.busy.clone());
            tab.chosen.tab.visit(self.access.agent(), true)?;
            tab.wake();
            tab.chosen.tab.page().inspect(|page| page.note_raw_command());
        }
        let filter = match class_of(&command.method) {
            Class::Refused(remedy) => {
                let error = Code::Unsupported.error(format!("{:.64} is refused.", command.method));
                return Err(error.with_hint(remedy).with("cdpCode", -32601));
            }
            Class::Local => return self.play_browser(command),
            Class::Filtered(Filter::Cookies) => return self.cookies(command),
            // A `tab` target has nothing that could wait.
            _ if self.watches.contains_key(&command.session_id)
                && command.method == "Runtime.runIfWaitingForDebugger" =>
            {
                return done();
            }
            _ if self.watches.contains_key(&command.session_id) => {
                let error = Code::Unsupported.error(format!("'{}' wasn't found on this target.", command.method));
                return Err(error.with_hint("Send it with the sessionId of a page.").with("cdpCode", -32601));
            }
            Class::Passed => return Ok(Next::Forward),
            Class::Filtered(filter) => filter,
        };
        match filter {
            Filter::SetUp => self.set_up(command),
            Filter::Script => self.script(command),
            Filter::Paused => self.resolve_paused(command),
            Filter::Request => self.check_request(command).map(|()| Next::Forward),
            Filter::Origin => self.check_origins(command).map(|()| Next::Forward),
            Filter::Navigation => self.navigate(command),
            Filter::Input => self.input(command),
            _ if !self.session_of(&command.session_id)?.documents.is_current() => Ok(Next::Wait),
            Filter::Context => self.in_context(command),
            Filter::Node => self.on_node(command),
            Filter::Picture => self.picture(command),
            Filter::Files => self.check_node(command).and_then(|()| self.give_files(command)),
            Filter::Frame => forward_if(self, command, |client, command| {
                let frame = command.params.text("frameId")?.filter(|_| command.method != "DOM.getFrameOwner");
                client.check_frame(&command.session_id, frame.as_deref())?;
                // Its `id` may be that of any node of the process.
                if command.method == "Accessibility.getChildAXNodes" {
                    client.check_process(&command.session_id)
                } else {
                    Ok(())
                }
            }),
            Filter::Tab => forward_if(self, command, |client, command| client.check_tab(&command.session_id)),
            Filter::Process | Filter::Cookies => {
                self.check_handles(command)?;
                forward_if(self, command, |client, command| client.check_process(&command.session_id))
            }
        }
    }

    /// Every frame of the tab, in any process.
    pub(super) fn check_tab(&self, session_id: &str) -> Result<()> {
        self.check_process(session_id)?;
        self.tabs
            .get(&self.session_of(session_id)?.tab)
            .and_then(|tab| tab.chosen.tab.page())
            .ok_or_else(no_session)?
            .check_every_frame()
    }

    /// The objects and the context that it names.
    fn check_handles(&self, Command { session_id, params, .. }: &Command) -> Result<()> {
        for key in ["objectId", "promiseObjectId", "prototypeObjectId", "errorObjectId"] {
            params.text(key)?.map_or(Ok(()), |id| self.check_object(session_id, &id))?;
        }
        for argument in params.get::<Vec<Fields>>("arguments")?.into_iter().flatten() {
            argument.text("objectId")?.map_or(Ok(()), |id| self.check_object(session_id, &id))?;
        }
        for key in ["contextId", "executionContextId"] {
            params.get(key)?.map_or(Ok(()), |id| self.check_context(session_id, id))?;
        }
        Ok(())
    }

    /// Code is sent to a context by its unique id. The plain id, or none, would let it run in whatever page comes next.
    fn in_context(&mut self, command: &mut Command) -> Result<Next> {
        self.check_handles(command)?;
        if let Some(gate) = self.before_gesture(command)? {
            return Ok(gate);
        }
        let (live, params) = (self.session_of(&command.session_id)?, &mut command.params);
        let is_worker = live.child.as_ref().is_some_and(|child| child.worker_site.is_some());
        if is_worker {
            return self.check_frame(&command.session_id, None).map(|()| Next::Forward);
        }
        let is_evaluate = command.method == "Runtime.evaluate";
        if !is_evaluate && (params.has("objectId") || command.method != "Runtime.callFunctionOn") {
            return Ok(Next::Forward);
        }
        let (contexts, key) = (&live.documents.contexts, if is_evaluate { "contextId" } else { "executionContextId" });
        let by_unique_id =
            |unique: &str| contexts.iter().find(|(_, context)| context.unique_id == unique).map(|(id, _)| *id);
        let (id, is_named) = match (
            params.text("uniqueContextId")?,
            params.get(key)?,
            live.documents.main_world(&live.documents.root),
        ) {
            (Some(unique), ..) => (by_unique_id(&unique), true),
            (None, Some(id), _) => (Some(id), true),
            (None, None, Some(main)) => (by_unique_id(&main.unique_id), false),
            (None, None, None) => return Ok(Next::Wait),
        };
        let (id, context) = id.and_then(|id| contexts.get_key_value(&id)).ok_or_else(no_context)?;
        self.check_context(&command.session_id, *id)?;
        let unique = context.unique_id.clone();
        params.remove(key);
        params.set("uniqueContextId", &unique);
        forward_then(move |client, command, reply| match reply {
            Err(error) if error.message.contains("uniqueContextId not found") && is_named => Err(no_context()),
            // It never ran, so it goes to the next document, as it would have in the browser.
            Err(error) if error.message.contains("uniqueContextId not found") => {
                command.params.remove("uniqueContextId");
                client
                    .live
                    .get_mut(&command.session_id)
                    .ok_or_else(no_session)?
                    .documents
                    .contexts
                    .retain(|_, context| context.unique_id != unique);
                client.decide(command)
            }
            reply => reply.map(Next::Answer),
        })
    }

    /// A node's id can be guessed, and does not tell its frame.
    pub(super) fn check_node(&self, command: &Command) -> Result<()> {
        self.check_handles(command)?;
        let by_object =
            command.params.has("objectId") && !command.params.has("nodeId") && !command.params.has("backendNodeId");
        if by_object { Ok(()) } else { self.check_process(&command.session_id) }
    }

    fn on_node(&mut self, command: &mut Command) -> Result<Next> {
        if command.method == "DOM.resolveNode" {
            self.check_handles(command)?;
            return forward_then(|client, command, reply| {
                let reply = parse_reply(reply)?;
                reply["object"]["objectId"]
                    .as_str()
                    .map_or(Ok(()), |id| client.check_object(&command.session_id, id))?;
                answer(reply)
            });
        }
        self.check_node(command)?;
        forward_then(|client, command, reply| match client.check_process(&command.session_id) {
            Ok(()) => reply.map(Next::Answer),
            Err(_) => {
                let mut reply = parse_reply(reply)?;
                client.check_node(command)?;
                remove_documents(&mut reply);
                answer(reply)
            }
        })
    }

    fn set_up(&mut self, command: &mut Command) -> Result<Next> {
        let live = self.live.get_mut(&command.session_id).ok_or_else(no_session)?;
        let is_worker = live.child.as_ref().is_some_and(|child| child.worker_site.is_some());
        match &*command.method {
            "Page.enable" | "Page.disable" => live.hears_page = command.method == "Page.enable",
            "Runtime.enable" | "Runtime.disable" if is_worker => live.hears_runtime = true,
            "Runtime.disable" => live.hears_runtime = false,
            "Runtime.enable" => {
                return forward_then(|client, command, reply| {
                    client.tell_contexts(&command.session_id).and(reply).map(Next::Answer)
                });
            }
            "Page.handleJavaScriptDialog" if live.has_hidden_dialog => {
                return Err(Code::PermissionDenied.error("The dialog comes from a frame that is out of reach."));
            }
            "Page.handleJavaScriptDialog" => {}
            "Page.createIsolatedWorld" => {
                // Such a world could read every frame of its process.
                command.params.remove("grantUniveralAccess");
                refuse_own_world(command)?;
            }
            "Page.getNavigationHistory" => {
                return forward_then(|client, command, reply| {
                    client.mask_history(&command.session_id, parse_reply(reply)?)
                });
            }
            _ => {
                return forward_then(|client, command, reply| {
                    let mut reply = parse_reply(reply)?;
                    client.mask_tree(&command.session_id, &mut reply["frameTree"]);
                    answer(reply)
                });
            }
        }
        if command.method.ends_with("disable") && !is_worker { done() } else { Ok(Next::Forward) }
    }

    fn tell_contexts(&mut self, session_id: &str) -> Result<String> {
        if !std::mem::replace(&mut self.live.get_mut(session_id).ok_or_else(no_session)?.hears_runtime, true) {
            for context in self.session_of(session_id)?.documents.contexts.values() {
                self.emit(session_id, "Runtime.executionContextCreated", &context.told);
            }
        }
        Ok(String::new())
    }

    fn mask_tree(&self, session_id: &str, tree: &mut Value) {
        if tree.get_mut("frame").is_some_and(|frame| self.mask_frame(session_id, frame)) {
            tree.get_mut("resources").into_iter().for_each(|resources| *resources = json!([]));
        }
        let children = tree.get_mut("childFrames").and_then(Value::as_array_mut);
        children.into_iter().flatten().for_each(|child| self.mask_tree(session_id, child));
    }

    fn mask_history(&self, session_id: &str, mut history: Value) -> Result<Next> {
        for entry in history["entries"].as_array_mut().into_iter().flatten().filter(|entry| entry.is_object()) {
            if self.check_address(self.session_of(session_id)?, text(&entry["url"])).is_err() {
                (entry["url"], entry["title"]) = (origin_alone(text(&entry["url"])).into(), "".into());
            }
            // It may be that of a page that redirected here.
            entry["userTypedURL"] = entry["url"].clone();
        }
        answer(history)
    }

    /// An agent may steer its own tab while that passes through a site that is not granted.
    fn navigate(&mut self, command: &mut Command) -> Result<Next> {
        let (live, frame) = (self.session_of(&command.session_id)?, command.params.text("frameId")?);
        let is_top = live.child.is_none()
            && frame.as_ref().is_none_or(|frame| *frame == live.documents.root || *frame == live.tab);
        if !is_top || !self.tabs.get(&live.tab).is_some_and(|tab| tab.chosen.tab.belongs_to(self.access.agent())) {
            if !live.documents.is_known {
                return Ok(Next::Wait);
            }
            self.check_frame(&command.session_id, frame.as_deref())?;
        }
        match &*command.method {
            "Page.navigate" => {
                let url = destination(&command.access, &self.browser, &command.params.need::<String>("url")?)?;
                if self.sites.needs_approval(&url) {
                    let (sites, access) = (self.sites.clone(), command.access.clone());
                    let chosen = self.tabs.get(&live.tab).ok_or_else(no_session)?.chosen.clone();
                    let admitted = async move { sites.admit(&access, &chosen, &url, WHOLE_CONTROL).await };
                    return Ok(Next::Gate(followed_by(admitted, |client, command, ()| client.decide(command))));
                }
                self.sites.check_level(&url)?;
                command.params.set("url", url);
                return forward_then(|client, command, reply| {
                    let reply = parse_reply(reply)?;
                    let documents = &mut client.live.get_mut(&command.session_id).ok_or_else(no_session)?.documents;
                    let is_leaving = documents.frames.get(&documents.root).is_some_and(|root| root.leaving);
                    let commits = reply.get("loaderId").is_some() && reply.get("errorText").is_none();
                    documents.awaits_root = is_leaving && commits && reply["frameId"] == documents.root;
                    answer(reply)
                });
            }
            "Page.reload" => {
                if let Some(source) = command.params.text("scriptToEvaluateOnLoad")? {
                    command.params.set(
                        "scriptToEvaluateOnLoad",
                        crate::access::raw_cdp::scripts::guarded(&self.sites.rules(), false, &source),
                    );
                }
            }
            "Page.navigateToHistoryEntry" => {
                let (id, browser): (i64, Arc<Browser>) = (command.params.need("entryId")?, self.browser.clone());
                let history = live.session.call::<Value, _>("Page.getNavigationHistory", json!({}));
                return Ok(Next::Gate(followed_by(history, move |client, command, history| {
                    let entry = history["entries"].as_array().into_iter().flatten().find(|entry| entry["id"] == id);
                    let entry = entry.ok_or_else(|| cdp_error(-32602, "No entry with passed id"))?;
                    client.sites.check_level(text(&entry["url"]))?;
                    command.access.permit_address(&browser, text(&entry["url"])).map(|()| Next::Forward)
                })));
            }
            _ => {}
        }
        Ok(Next::Forward)
    }
}

impl Client {
    pub fn receive(&mut self, text: &str) {
        let Some(outbox) = self.outbox.clone() else { return };
        let Parsed { id, session_id, method, params } = match wire::parse(text) {
            Ok(parsed) => parsed,
            Err((id, session_id, error)) => return outbox.fail(&session_id, id, &error),
        };
        let mut audit = self.access.gateway.audit_call(&self.access.caller, "cdp");
        audit.line["method"] = crate::base::audit::method_name(&method).into();
        let _listed = self.access.gateway.calls.list(self.access.agent(), "cdp", Default::default());
        let reply_to =
            ReplyTo::Socket(Box::new(Pending { id, audit, _listed, _charge: outbox.1.charge(text), outbox }));
        self.accept(Command { session_id, method, params, reply_to, access: self.access.clone(), tickets: Vec::new() });
    }
}
