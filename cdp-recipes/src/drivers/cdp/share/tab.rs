//! Lets several users share the one debugging session that the relay has for a tab.
//!
//! Each gets a user that behaves as a session of its own would: it hears only what it enabled, switches nothing
//! off for another, and leaves nothing behind. This is pure state; the connection carries out its [`Effect`]s.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use crate::drivers::cdp::share::effects::{Effect, Key, Out, UserId, Verdict, key_in, parse};
use crate::drivers::cdp::share::paused::Interceptors;
use crate::drivers::cdp::share::settings::Settings;

/// Their state cannot be told to a second user, or be kept apart.
const ONE_USER_ONLY: &[&str] = &["CSS", "Debugger", "Animation"];
/// Less room than this for bodies means that none are wanted.
const ROOMY_BYTES: u64 = 1 << 20;

/// A command whose reply matters here too.
#[derive(Clone, Copy)]
pub enum Awaited {
    Contexts,
    Children,
    Script,
}

impl Awaited {
    pub fn of(method: &str) -> Option<Self> {
        match method {
            "Runtime.enable" => Some(Self::Contexts),
            "Target.setAutoAttach" => Some(Self::Children),
            "Page.addScriptToEvaluateOnNewDocument" => Some(Self::Script),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct SharedTab {
    pub(crate) targets: HashMap<Key, Target>,
    pub effects: Vec<Effect>,
}

#[derive(Default)]
pub(crate) struct Target {
    pub(crate) parent: Key,
    /// The event that announced it.
    pub(crate) attached: Value,
    pub(crate) users: BTreeMap<UserId, Requested>,
    /// By unique id. The browser tells of them on the first `Runtime.enable` only.
    pub(crate) contexts: Vec<(Value, String)>,
    pub(crate) keeps_bodies: bool,
    pub(crate) settings: Settings,
    pub(crate) interceptors: Interceptors,
}

#[derive(Default)]
pub struct Requested {
    domains: HashSet<String>,
    awaits_contexts: bool,
    pub(crate) auto_attach: Option<Value>,
    /// The target does not start before this user lets it.
    pub(crate) holds: bool,
    scripts: Vec<Value>,
    bindings: HashSet<Value>,
}

fn unless(others_need_it: bool) -> Verdict {
    if others_need_it { Verdict::Done } else { Verdict::Pass }
}

impl SharedTab {
    pub fn join(&mut self, user: UserId) {
        self.targets.entry(None).or_default().users.insert(user, Requested::default());
    }

    pub fn is_used_beside(&self, user: UserId) -> bool {
        self.targets.get(&None).is_some_and(|tab| tab.users.keys().any(|other| *other != user))
    }

    pub fn command(&mut self, key: &Key, user: UserId, method: &str, params: &str) -> Verdict {
        let Some(target) = self.targets.get_mut(key).filter(|target| target.users.contains_key(&user)) else {
            return Verdict::Refuse("Session with given id not found.".into());
        };
        let out = &mut Out(key, &mut self.effects);
        match method.split_once('.').unwrap_or_default() {
            ("Target", "setAutoAttach") => self.set_auto_attach(key, user, parse(params)),
            ("Target", "detachFromTarget") => self.detach_child(key, user, &parse(params)),
            ("Fetch", verb) => target.interceptors.command(user, verb, parse(params), out),
            (domain, "enable") | (domain @ "DOM", "getDocument") | (domain @ "Tracing", "start") => {
                target.enable(user, domain, &parse(params))
            }
            (domain, "disable") => {
                target.requested(user).domains.remove(domain);
                target.disable_if_unused(domain)
            }
            ("Runtime", "runIfWaitingForDebugger") => {
                target.requested(user).holds = false;
                unless(target.any(|requested| requested.holds))
            }
            ("Runtime", "addBinding") => {
                target.requested(user).bindings.insert(parse(params)["name"].clone());
                Verdict::Pass
            }
            ("Runtime", "removeBinding") => {
                let name = parse(params)["name"].clone();
                target.requested(user).bindings.remove(&name);
                unless(target.any(|requested| requested.bindings.contains(&name)))
            }
            ("Page", "removeScriptToEvaluateOnNewDocument") => {
                let id = parse(params)["identifier"].clone();
                match target.requested(user).scripts.extract_if(.., |own| *own == id).count() {
                    0 => Verdict::Refuse("Script not found".into()),
                    _ => Verdict::Pass,
                }
            }
            _ => target.settings.command(user, method, params, out),
        }
    }

    /// Comes before the user gets its reply.
    pub fn replied(&mut self, key: &Key, user: UserId, awaited: Awaited, result: &str) {
        let Some(target) = self.targets.get_mut(key) else { return };
        let mut out = Out(key, &mut self.effects);
        match (awaited, target.users.get_mut(&user)) {
            (Awaited::Script, Some(requested)) => requested.scripts.push(parse(result)["identifier"].clone()),
            (Awaited::Script, None) => out.send("Page.removeScriptToEvaluateOnNewDocument", parse(result)),
            (Awaited::Contexts, Some(requested)) if requested.awaits_contexts => {
                requested.awaits_contexts = false;
                target.contexts.iter().for_each(|(_, told)| out.tell(user, "Runtime.executionContextCreated", told));
            }
            (Awaited::Children, Some(requested)) if requested.auto_attach.is_some() => self.offer_children(key, user),
            _ => {}
        }
    }

    /// The users that hear the event as it is.
    pub fn event(&mut self, key: &Key, method: &str, params: &str) -> Vec<UserId> {
        let Some(target) = self.targets.get_mut(key) else { return Vec::new() };
        match method {
            "Target.attachedToTarget" => return self.child_attached(key, parse(params)),
            "Target.detachedFromTarget" => return self.remove(&key_in(&parse(params))),
            "Fetch.requestPaused" | "Fetch.authRequired" => {
                target.interceptors.paused(method, parse(params), &mut Out(key, &mut self.effects));
                return Vec::new();
            }
            "Runtime.bindingCalled" => {
                let name = parse(params)["name"].clone();
                return target.those(|requested| requested.bindings.contains(&name));
            }
            "Runtime.executionContextCreated" => {
                target.contexts.push((parse(params)["context"]["uniqueId"].clone(), params.into()));
            }
            "Runtime.executionContextDestroyed" => {
                let gone = parse(params)["executionContextUniqueId"].clone();
                target.contexts.retain(|(id, _)| *id != gone);
            }
            "Runtime.executionContextsCleared" => target.contexts.clear(),
            _ => {}
        }
        target.settings.hearers(method).unwrap_or_else(|| match method.split_once('.').unwrap_or_default().0 {
            "Inspector" | "Target" => target.those(|_| true),
            "Runtime" => target.those(|requested| requested.domains.contains("Runtime") && !requested.awaits_contexts),
            domain => target.those(|requested| requested.domains.contains(domain)),
        })
    }

    /// Undoes what the user did to this target and to those within it.
    pub fn leave(&mut self, key: &Key, user: UserId) {
        self.children_of(key).iter().for_each(|child| self.leave(child, user));
        let Some(target) = self.targets.get_mut(key) else { return };
        let Some(left) = target.users.remove(&user) else { return };
        let out = &mut Out(key, &mut self.effects);
        if left.holds && !target.any(|requested| requested.holds) {
            out.send("Runtime.runIfWaitingForDebugger", json!({}));
        }
        if key.is_some() && target.users.is_empty() {
            Out(&target.parent, &mut self.effects).send("Target.detachFromTarget", json!({ "sessionId": key }));
            self.remove(key);
            return;
        }
        for id in left.scripts {
            out.send("Page.removeScriptToEvaluateOnNewDocument", json!({ "identifier": id }));
        }
        for name in left.bindings.iter().filter(|name| !target.any(|requested| requested.bindings.contains(name))) {
            out.send("Runtime.removeBinding", json!({ "name": name }));
        }
        target.interceptors.leave(user, out);
        target.settings.leave(user, out);
        for domain in left.domains {
            if target.disable_if_unused(&domain) == Verdict::Pass {
                out.send(&format!("{domain}.disable"), json!({}));
            }
        }
        if left.auto_attach.is_some() {
            out.send("Target.setAutoAttach", target.auto_attach());
        }
    }
}

impl Target {
    pub(crate) fn requested(&mut self, user: UserId) -> &mut Requested {
        self.users.entry(user).or_default()
    }

    pub(crate) fn any(&self, holds: impl Fn(&Requested) -> bool) -> bool {
        self.users.values().any(holds)
    }

    pub(crate) fn those(&self, holds: impl Fn(&Requested) -> bool) -> Vec<UserId> {
        self.users.iter().filter(|(_, requested)| holds(requested)).map(|(user, _)| *user).collect()
    }

    fn enable(&mut self, user: UserId, domain: &str, params: &Value) -> Verdict {
        let is_shared = self.those(|requested| requested.domains.contains(domain)).iter().any(|other| *other != user);
        if is_shared && ONE_USER_ONLY.contains(&domain) {
            return Verdict::Refuse(format!("By the extension, one client at a time can use {domain} in a tab."));
        }
        let requested = self.requested(user);
        requested.awaits_contexts |= requested.domains.insert(domain.into()) && is_shared && domain == "Runtime";
        if domain != "Network" {
            return Verdict::Pass;
        }
        // Enabling it again with other sizes would drop the bodies that another user has yet to take.
        let wants_bodies = params["maxTotalBufferSize"].as_u64().is_none_or(|bytes| bytes >= ROOMY_BYTES);
        let stays = is_shared && (self.keeps_bodies || !wants_bodies);
        self.keeps_bodies = if stays { self.keeps_bodies } else { wants_bodies };
        unless(stays)
    }

    fn disable_if_unused(&mut self, domain: &str) -> Verdict {
        let is_used = self.any(|requested| requested.domains.contains(domain));
        if !is_used && domain == "Runtime" {
            self.contexts.clear();
        }
        unless(is_used)
    }
}
