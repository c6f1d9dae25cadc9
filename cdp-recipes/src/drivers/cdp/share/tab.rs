//! Lets several users share the one debugging session that the relay has for a tab.
//!
//! Each gets a lane that behaves as a session of its own would: it hears only what it enabled, switches nothing
//! off for another, and leaves nothing behind. This is pure state; the connection carries out its [`Effect`]s.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use crate::drivers::cdp::share::children;
use crate::drivers::cdp::share::effects::{Effect, Key, Lane, Out, Verdict, parse};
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
    pub(crate) lanes: BTreeMap<Lane, Wishes>,
    /// By unique id. The browser tells of them on the first `Runtime.enable` only.
    pub(crate) contexts: Vec<(Value, String)>,
    pub(crate) keeps_bodies: bool,
    pub(crate) settings: Settings,
    pub(crate) interceptors: Interceptors,
}

#[derive(Default)]
pub struct Wishes {
    domains: HashSet<String>,
    awaits_contexts: bool,
    pub(crate) auto_attach: Option<Value>,
    /// The target does not start before this lane lets it.
    pub(crate) holds: bool,
    scripts: Vec<Value>,
    bindings: HashSet<Value>,
}

fn unless(others_need_it: bool) -> Verdict {
    if others_need_it { Verdict::Done } else { Verdict::Pass }
}

impl SharedTab {
    pub fn join(&mut self, lane: Lane) {
        self.targets.entry(None).or_default().lanes.insert(lane, Wishes::default());
    }

    pub fn is_used_beside(&self, lane: Lane) -> bool {
        self.targets.get(&None).is_some_and(|tab| tab.lanes.keys().any(|other| *other != lane))
    }

    pub fn command(&mut self, key: &Key, lane: Lane, method: &str, params: &str) -> Verdict {
        let Some(target) = self.targets.get_mut(key).filter(|target| target.lanes.contains_key(&lane)) else {
            return Verdict::Refuse("Session with given id not found.".into());
        };
        let out = &mut Out(key, &mut self.effects);
        match method.split_once('.').unwrap_or_default() {
            ("Target", "setAutoAttach") => self.set_auto_attach(key, lane, parse(params)),
            ("Target", "detachFromTarget") => self.detach_child(key, lane, &parse(params)),
            ("Fetch", verb) => target.interceptors.command(lane, verb, parse(params), out),
            (domain, "enable") | (domain @ "DOM", "getDocument") => target.enable(lane, domain, &parse(params)),
            (domain, "disable") => {
                target.wishes(lane).domains.remove(domain);
                target.disable_if_unused(domain)
            }
            ("Runtime", "runIfWaitingForDebugger") => {
                target.wishes(lane).holds = false;
                unless(target.any(|wishes| wishes.holds))
            }
            ("Runtime", "addBinding") => {
                target.wishes(lane).bindings.insert(parse(params)["name"].clone());
                Verdict::Pass
            }
            ("Runtime", "removeBinding") => {
                let name = parse(params)["name"].clone();
                target.wishes(lane).bindings.remove(&name);
                unless(target.any(|wishes| wishes.bindings.contains(&name)))
            }
            ("Page", "removeScriptToEvaluateOnNewDocument") => {
                let id = parse(params)["identifier"].clone();
                match target.wishes(lane).scripts.extract_if(.., |own| *own == id).count() {
                    0 => Verdict::Refuse("Script not found".into()),
                    _ => Verdict::Pass,
                }
            }
            _ => target.settings.command(lane, method, params, out),
        }
    }

    /// Comes before the lane gets its reply.
    pub fn replied(&mut self, key: &Key, lane: Lane, awaited: Awaited, result: &str) {
        let Some(target) = self.targets.get_mut(key) else { return };
        let mut out = Out(key, &mut self.effects);
        match (awaited, target.lanes.get_mut(&lane)) {
            (Awaited::Script, Some(wishes)) => wishes.scripts.push(parse(result)["identifier"].clone()),
            (Awaited::Script, None) => out.send("Page.removeScriptToEvaluateOnNewDocument", parse(result)),
            (Awaited::Contexts, Some(wishes)) if wishes.awaits_contexts => {
                wishes.awaits_contexts = false;
                target.contexts.iter().for_each(|(_, told)| out.tell(lane, "Runtime.executionContextCreated", told));
            }
            (Awaited::Children, Some(wishes)) if wishes.auto_attach.is_some() => self.offer_children(key, lane),
            _ => {}
        }
    }

    /// The lanes that hear the event as it is.
    pub fn event(&mut self, key: &Key, method: &str, params: &str) -> Vec<Lane> {
        let Some(target) = self.targets.get_mut(key) else { return Vec::new() };
        match method {
            "Target.attachedToTarget" => return self.child_attached(key, parse(params)),
            "Target.detachedFromTarget" => return self.remove(&children::key_in(&parse(params))),
            "Fetch.requestPaused" | "Fetch.authRequired" => {
                target.interceptors.paused(method, parse(params), &mut Out(key, &mut self.effects));
                return Vec::new();
            }
            "Runtime.bindingCalled" => {
                let name = parse(params)["name"].clone();
                return target.those(|wishes| wishes.bindings.contains(&name));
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
            "Runtime" => target.those(|wishes| wishes.domains.contains("Runtime") && !wishes.awaits_contexts),
            domain => target.those(|wishes| wishes.domains.contains(domain)),
        })
    }

    /// Undoes what the lane did to this target and to those within it.
    pub fn leave(&mut self, key: &Key, lane: Lane) {
        self.children_of(key).iter().for_each(|child| self.leave(child, lane));
        let Some(target) = self.targets.get_mut(key) else { return };
        let Some(left) = target.lanes.remove(&lane) else { return };
        let out = &mut Out(key, &mut self.effects);
        if left.holds && !target.any(|wishes| wishes.holds) {
            out.send("Runtime.runIfWaitingForDebugger", json!({}));
        }
        if key.is_some() && target.lanes.is_empty() {
            Out(&target.parent, &mut self.effects).send("Target.detachFromTarget", json!({ "sessionId": key }));
            self.remove(key);
            return;
        }
        for id in left.scripts {
            out.send("Page.removeScriptToEvaluateOnNewDocument", json!({ "identifier": id }));
        }
        for name in left.bindings.iter().filter(|name| !target.any(|wishes| wishes.bindings.contains(name))) {
            out.send("Runtime.removeBinding", json!({ "name": name }));
        }
        target.interceptors.leave(lane, out);
        target.settings.leave(lane, out);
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
    pub(crate) fn wishes(&mut self, lane: Lane) -> &mut Wishes {
        self.lanes.entry(lane).or_default()
    }

    pub(crate) fn any(&self, holds: impl Fn(&Wishes) -> bool) -> bool {
        self.lanes.values().any(holds)
    }

    pub(crate) fn those(&self, holds: impl Fn(&Wishes) -> bool) -> Vec<Lane> {
        self.lanes.iter().filter(|(_, wishes)| holds(wishes)).map(|(lane, _)| *lane).collect()
    }

    fn enable(&mut self, lane: Lane, domain: &str, params: &Value) -> Verdict {
        let is_shared = self.those(|wishes| wishes.domains.contains(domain)).iter().any(|other| *other != lane);
        if is_shared && ONE_USER_ONLY.contains(&domain) {
            return Verdict::Refuse(format!("By the extension, one client at a time can use {domain} in a tab."));
        }
        let wishes = self.wishes(lane);
        wishes.awaits_contexts |= wishes.domains.insert(domain.into()) && is_shared && domain == "Runtime";
        if domain != "Network" {
            return Verdict::Pass;
        }
        // Enabling it again with other sizes would drop the bodies that another lane has yet to take.
        let wants_bodies = params["maxTotalBufferSize"].as_u64().is_none_or(|bytes| bytes >= ROOMY_BYTES);
        let stays = is_shared && (self.keeps_bodies || !wants_bodies);
        self.keeps_bodies = if stays { self.keeps_bodies } else { wants_bodies };
        unless(stays)
    }

    fn disable_if_unused(&mut self, domain: &str) -> Verdict {
        let is_used = self.any(|wishes| wishes.domains.contains(domain));
        if !is_used && domain == "Runtime" {
            self.contexts.clear();
        }
        unless(is_used)
    }
}
