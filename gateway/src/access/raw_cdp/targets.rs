//! Plays the browser: the Target domain, and the little of Browser that clients need.

use cdp_recipes::{Code, Result};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::access::raw_cdp::client::{Client, Next, after, answer, done};
use crate::access::raw_cdp::session::OwnSession;
use crate::access::raw_cdp::watch::{Filter, Watch};
use crate::access::raw_cdp::wire::{Command, cdp_error, no_session, no_target};
use crate::base::secret::random_hex;

/// Before a page's target id, it makes that of the `tab` target around the page.
const TAB: &str = "tab-";
const MAX_SESSIONS: usize = 2000;

fn browser_info() -> Value {
    json!({ "targetId": "browser", "type": "browser", "title": "", "url": "", "attached": true, "canAccessOpener": false })
}

impl Client {
    fn info(&self, target: &str) -> Option<Value> {
        let Some(page) = target.strip_prefix(TAB) else {
            let child = || {
                self.live.values().filter_map(|live| live.child.as_ref()).find(|child| child.info["targetId"] == target)
            };
            return self
                .tabs
                .get(target)
                .map(|tab| tab.info.clone())
                .or_else(|| child().map(|child| child.info.clone()));
        };
        let mut info = self.tabs.get(page)?.info.clone();
        (info["type"], info["targetId"]) = ("tab".into(), target.into());
        Some(info)
    }

    fn infos(&self, page: &str, filter: &Filter) -> Vec<Value> {
        let both = [("tab", format!("{TAB}{page}")), ("page", page.into())];
        both.iter().filter(|(kind, _)| filter.admits(kind)).filter_map(|(_, target)| self.info(target)).collect()
    }

    /// Tells the sessions that discover targets, or only one of them.
    pub(super) fn tell_discovered(&self, only: Option<&str>, page: &str, event: &str) {
        for (session_id, watch) in
            self.watches.iter().filter(|(session_id, _)| only.is_none_or(|only| only == *session_id))
        {
            for info in watch.discovers.iter().flat_map(|filter| self.infos(page, filter)) {
                let told = if event.ends_with("Destroyed") {
                    json!({ "targetId": info["targetId"] })
                } else {
                    json!({ "targetInfo": info })
                };
                self.emit(session_id, event, &told.to_string());
            }
        }
    }

    pub(super) fn tell_attached(&self, parent: &str, session_id: &str, info: Option<Value>, waits: bool) {
        let told = json!({ "sessionId": session_id, "targetInfo": info, "waitingForDebugger": waits });
        self.emit(parent, "Target.attachedToTarget", &told.to_string());
    }

    fn add_watch(&mut self, parent: &str, page: Option<&str>) -> String {
        let session_id = random_hex(16).to_uppercase();
        self.watches.insert(
            session_id.clone(),
            Watch { parent: Some(parent.into()), page: page.map(Into::into), ..Watch::default() },
        );
        let info = page.map_or_else(|| Some(browser_info()), |page| self.info(&format!("{TAB}{page}")));
        self.tell_attached(parent, &session_id, info, false);
        session_id
    }

    fn add_page_session(&mut self, parent: &str, page: &str, attachment: OwnSession) -> Result<String> {
        if !self.tabs.contains_key(page) || !self.has_seat(parent) {
            return Err(no_target());
        }
        let session_id = random_hex(16).to_uppercase();
        self.add_tab_session(session_id.clone(), Some(parent.into()), page, attachment);
        self.tell_attached(parent, &session_id, self.info(page), false);
        Ok(session_id)
    }

    pub(super) fn has_seat(&self, session_id: &str) -> bool {
        self.watches.contains_key(session_id) || self.live.contains_key(session_id)
    }

    /// Gives each session that attaches by itself the pages that it lacks, and then answers.
    pub(super) fn attach_due(&mut self, result: Value) -> Result<Next> {
        let mut due = Vec::new();
        for (session_id, watch) in &mut self.watches {
            let Some(filter) = &watch.attaches else { continue };
            let as_tab = watch.page.is_none() && !filter.admits("page") && filter.admits("tab");
            for (page, tab) in self.tabs.iter().filter(|_| as_tab || filter.admits("page")) {
                if watch.page.as_ref().is_none_or(|own| own == page) && watch.attached.insert(page.clone()) {
                    due.push((
                        tab.chosen.tab.id,
                        session_id.clone(),
                        page.clone(),
                        (!as_tab).then(|| tab.chosen.clone()),
                    ));
                }
            }
        }
        due.sort_by_key(|(id, ..)| *id);
        let mut attaching = Vec::new();
        for (_, session_id, page, chosen) in due {
            match chosen {
                Some(chosen) => {
                    attaching.push(async move { Some((session_id, page, OwnSession::to(&chosen).await.ok()?)) })
                }
                None => drop(self.add_watch(&session_id, Some(&page))),
            }
        }
        if attaching.is_empty() {
            return answer(result);
        }
        after(async { Ok(join_all(attaching).await) }, |client, _, attached| {
            for (session_id, page, attachment) in attached.into_iter().flatten() {
                let _ = client.add_page_session(&session_id, &page, attachment);
            }
            answer(result)
        })
    }

    /// Ends a session and those within it.
    pub(super) fn end_session(&mut self, session_id: &str) {
        let parents = self
            .watches
            .iter()
            .map(|(id, watch)| (id, &watch.parent))
            .chain(self.live.iter().map(|(id, live)| (id, &live.parent)));
        let within: Vec<_> =
            parents.filter(|(_, parent)| parent.as_deref() == Some(session_id)).map(|(id, _)| id.clone()).collect();
        within.iter().for_each(|inner| self.end_session(inner));
        let (parent, target) = match (self.watches.remove(session_id), self.live.remove(session_id)) {
            (Some(watch), _) => {
                (watch.parent, json!(watch.page.map_or("browser".into(), |page| format!("{TAB}{page}"))))
            }
            (_, Some(live)) => (
                live.parent.clone(),
                live.child.as_ref().map_or(json!(live.tab), |child| child.info["targetId"].clone()),
            ),
            _ => return,
        };
        match parent {
            Some(parent) => self.emit(
                &parent,
                "Target.detachedFromTarget",
                &json!({ "sessionId": session_id, "targetId": target }).to_string(),
            ),
            None => self.leaving = true,
        }
    }

    /// To the client, the tab has closed.
    pub(super) fn withdraw(&mut self, page: &str) {
        let live = self
            .live
            .iter()
            .filter(|(_, live)| live.tab == page && live.child.is_none())
            .map(|(session_id, _)| session_id);
        let watching = self
            .watches
            .iter()
            .filter(|(_, watch)| watch.page.as_deref() == Some(page))
            .map(|(session_id, _)| session_id);
        live.chain(watching).cloned().collect::<Vec<_>>().iter().for_each(|session_id| self.end_session(session_id));
        self.tell_discovered(None, page, "Target.targetDestroyed");
        self.tabs.remove(page);
        self.watches.values_mut().for_each(|watch| watch.attached.retain(|attached| attached != page));
    }

    /// The target that the command names, else that of its session.
    fn named_target(&self, command: &Command) -> Result<String> {
        let own = match (self.watches.get(&command.session_id), self.live.get(&command.session_id)) {
            (Some(Watch { page: Some(page), .. }), _) => format!("{TAB}{page}"),
            (_, Some(live)) => {
                live.child.as_ref().and_then(|child| child.info["targetId"].as_str()).unwrap_or(&live.tab).into()
            }
            _ => "browser".into(),
        };
        Ok(command.params.text("targetId")?.unwrap_or(own))
    }

    pub(super) fn play_browser(&mut self, command: &mut Command) -> Result<Next> {
        let (target, session_id) = (self.named_target(command)?, command.session_id.clone());
        let page = target.strip_prefix(TAB).unwrap_or(&target).to_owned();
        let makes_sessions = command.method.starts_with("Target.attach") || command.method == "Target.createTarget";
        if makes_sessions && self.live.len() + self.watches.len() >= MAX_SESSIONS {
            return Err(Code::QueueFull
                .error(format!("A client has at most {MAX_SESSIONS} sessions."))
                .with_hint("Detach some."));
        }
        match &*command.method {
            "Browser.getVersion" => answer(self.browser.version.clone()),
            "Browser.setDownloadBehavior" => done(),
            "Browser.close" => {
                self.leaving = true;
                done()
            }
            "Emulation.setFocusEmulationEnabled" if command.params.need("enabled")? => done(),
            "Emulation.setFocusEmulationEnabled" => {
                Err(Code::Unsupported.error("A hidden tab needs focus emulation to run.").with_hint("Leave it on."))
            }
            "Target.getBrowserContexts" => answer(json!({ "browserContextIds": [] })),
            "Target.getTargetInfo" if target == "browser" => answer(json!({ "targetInfo": browser_info() })),
            "Target.getTargetInfo" => answer(json!({ "targetInfo": self.info(&target).ok_or_else(no_target)? })),
            "Target.getTargets" => {
                let filter = Filter::of(command)?;
                answer(
                    json!({ "targetInfos": self.tabs.keys().flat_map(|page| self.infos(page, &filter)).collect::<Vec<_>>() }),
                )
            }
            "Target.setDiscoverTargets" => self.discover(command),
            "Target.setAutoAttach" => self.set_auto_attach(command),
            "Target.attachToBrowserTarget" => answer(json!({ "sessionId": self.add_watch(&session_id, None) })),
            "Target.attachToTarget" => self.attach_to(&session_id, &target, page),
            "Target.detachFromTarget" => {
                let gone: String = command.params.need("sessionId")?;
                if gone.is_empty() || !self.has_seat(&gone) {
                    return Err(cdp_error(-32602, "No session with given id"));
                }
                self.end_session(&gone);
                done()
            }
            "Target.createTarget" => self.create_tab(&command.access, &command.params.need::<String>("url")?),
            "Target.closeTarget" | "Page.close" => self.close_tab(page),
            _ => self.show_tab(&page),
        }
    }

    fn attach_to(&mut self, session_id: &str, target: &str, page: String) -> Result<Next> {
        let Some(tab) = self.tabs.get(&page) else {
            return match (target, self.info(target)) {
                ("browser", _) => answer(json!({ "sessionId": self.add_watch(session_id, None) })),
                (_, Some(_)) => Err(Code::Unsupported
                    .error("A frame or worker cannot be attached by its id.")
                    .with_hint("Use Target.setAutoAttach on its page.")),
                (_, None) => Err(no_target()),
            };
        };
        if target != page {
            return answer(json!({ "sessionId": self.add_watch(session_id, Some(&page)) }));
        }
        let chosen = tab.chosen.clone();
        after(async move { OwnSession::to(&chosen).await }, move |client, command, attachment| {
            answer(json!({ "sessionId": client.add_page_session(&command.session_id, &page, attachment)? }))
        })
    }

    fn discover(&mut self, command: &Command) -> Result<Next> {
        let filter = command.params.need::<bool>("discover")?.then_some(Filter::of(command)?);
        let on_a_page = || {
            Code::Unsupported
                .error("Only the browser's session discovers targets.")
                .with_hint("Send it without a sessionId.")
        };
        let watch = self.watches.get_mut(&command.session_id).ok_or_else(on_a_page)?;
        if std::mem::replace(&mut watch.discovers, filter.clone()).is_none() {
            if filter.is_some_and(|filter| filter.admits("browser")) {
                self.emit(
                    &command.session_id,
                    "Target.targetCreated",
                    &json!({ "targetInfo": browser_info() }).to_string(),
                );
            }
            self.tabs
                .keys()
                .for_each(|page| self.tell_discovered(Some(&command.session_id), page, "Target.targetCreated"));
        }
        done()
    }

    fn set_auto_attach(&mut self, command: &mut Command) -> Result<Next> {
        let filter = command.params.need::<bool>("autoAttach")?.then_some(Filter::of(command)?);
        if let Some(watch) = self.watches.get_mut(&command.session_id) {
            watch.attaches = filter;
            return self.attach_due(json!({}));
        }
        // The filter is applied here, since the browser may hold a target that it leaves out.
        self.live.get_mut(&command.session_id).ok_or_else(no_session)?.attaches = filter;
        command.params.remove("filter");
        command.params.set("flatten", true);
        Ok(Next::Forward)
    }
}
