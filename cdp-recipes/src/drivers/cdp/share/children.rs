//! The frames and workers that attach by themselves. Every lane that asked gets each of them, whatever its filter.

use serde_json::{Value, json};

use crate::drivers::cdp::share::effects::{Key, Lane, Out, Verdict};
use crate::drivers::cdp::share::tab::{SharedTab, Target};

const WAIT: &str = "waitForDebuggerOnStart";

pub fn key_in(params: &Value) -> Key {
    Some(params["sessionId"].as_str().unwrap_or_default().to_owned())
}

impl Target {
    /// What serves every lane.
    pub(super) fn auto_attach(&self) -> Value {
        match &self.lanes.values().filter_map(|wishes| wishes.auto_attach.as_ref()).collect::<Vec<_>>()[..] {
            [only] => (*only).clone(),
            all => {
                json!({ "autoAttach": !all.is_empty(), WAIT: all.iter().any(|each| each[WAIT] == true), "flatten": true })
            }
        }
    }

    fn admit(&mut self, lane: Lane, holds: bool, out: &mut Out) {
        self.wishes(lane).holds = holds;
        self.attached["waitingForDebugger"] = holds.into();
        out.tell(lane, "Target.attachedToTarget", &self.attached);
    }
}

impl SharedTab {
    pub(super) fn children_of(&self, key: &Key) -> Vec<Key> {
        let children = self.targets.iter().filter(|(own, target)| own.is_some() && target.parent == *key);
        children.map(|(own, _)| own.clone()).collect()
    }

    pub(super) fn set_auto_attach(&mut self, key: &Key, lane: Lane, params: Value) -> Verdict {
        let wish = (params["autoAttach"] == true).then_some(params);
        if wish.is_none() {
            for child in self.children_of(key) {
                self.detach_child(key, lane, &json!({ "sessionId": child }));
            }
        }
        let target = self.targets.entry(key.clone()).or_default();
        target.wishes(lane).auto_attach = wish;
        Verdict::Change(target.auto_attach())
    }

    pub(super) fn detach_child(&mut self, key: &Key, lane: Lane, params: &Value) -> Verdict {
        let child = key_in(params);
        let Some(target) = self.targets.get(&child).filter(|target| target.lanes.contains_key(&lane)) else {
            return Verdict::Refuse("No session with given id".into());
        };
        let told = json!({ "sessionId": child, "targetId": target.attached["targetInfo"]["targetId"] });
        self.leave(&child, lane);
        Out(key, &mut self.effects).tell(lane, "Target.detachedFromTarget", told);
        Verdict::Done
    }

    /// Those that were attached before this lane asked.
    pub(super) fn offer_children(&mut self, key: &Key, lane: Lane) {
        for child in self.children_of(key) {
            if let Some(target) = self.targets.get_mut(&child).filter(|target| !target.lanes.contains_key(&lane)) {
                target.admit(lane, false, &mut Out(key, &mut self.effects));
            }
        }
    }

    pub(super) fn child_attached(&mut self, key: &Key, attached: Value) -> Vec<Lane> {
        let (own, waits) = (key_in(&attached), attached["waitingForDebugger"] == true);
        let mut child = Target { parent: key.clone(), attached, ..Target::default() };
        for (lane, wishes) in &self.targets[key].lanes {
            if let Some(wish) = &wishes.auto_attach {
                child.admit(*lane, waits && wish[WAIT] == true, &mut Out(key, &mut self.effects));
            }
        }
        if waits && !child.any(|wishes| wishes.holds) {
            Out(&own, &mut self.effects).send("Runtime.runIfWaitingForDebugger", json!({}));
        }
        self.targets.insert(own, child);
        Vec::new()
    }

    /// Gives the lanes that had it.
    pub(super) fn remove(&mut self, key: &Key) -> Vec<Lane> {
        self.children_of(key).iter().for_each(|child| drop(self.remove(child)));
        self.targets.remove(key).map(|target| target.those(|_| true)).unwrap_or_default()
    }
}
