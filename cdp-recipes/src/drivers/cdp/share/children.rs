//! The frames and workers that attach by themselves. Every user that asked gets each of them, whatever its filter.

use serde_json::{Value, json};

use crate::drivers::cdp::share::effects::{Key, Out, UserId, Verdict, key_in};
use crate::drivers::cdp::share::tab::{SharedTab, Target};

const WAIT: &str = "waitForDebuggerOnStart";

impl Target {
    /// What serves every user.
    pub(super) fn auto_attach(&self) -> Value {
        match &self.users.values().filter_map(|requested| requested.auto_attach.as_ref()).collect::<Vec<_>>()[..] {
            [only] => (*only).clone(),
            all => {
                json!({ "autoAttach": !all.is_empty(), WAIT: all.iter().any(|each| each[WAIT] == true), "flatten": true })
            }
        }
    }

    fn admit(&mut self, user: UserId, holds: bool, out: &mut Out) {
        self.requested(user).holds = holds;
        self.attached["waitingForDebugger"] = holds.into();
        out.tell(user, "Target.attachedToTarget", &self.attached);
    }
}

impl SharedTab {
    pub(super) fn children_of(&self, key: &Key) -> Vec<Key> {
        let children = self.targets.iter().filter(|(own, target)| own.is_some() && target.parent == *key);
        children.map(|(own, _)| own.clone()).collect()
    }

    pub(super) fn set_auto_attach(&mut self, key: &Key, user: UserId, params: Value) -> Verdict {
        let request = (params["autoAttach"] == true).then_some(params);
        if request.is_none() {
            for child in self.children_of(key) {
                self.detach_child(key, user, &json!({ "sessionId": child }));
            }
        }
        let target = self.targets.entry(key.clone()).or_default();
        target.requested(user).auto_attach = request;
        Verdict::Change(target.auto_attach())
    }

    pub(super) fn detach_child(&mut self, key: &Key, user: UserId, params: &Value) -> Verdict {
        let child = key_in(params);
        let Some(target) = self.targets.get(&child).filter(|target| target.users.contains_key(&user)) else {
            return Verdict::Refuse("No session with given id".into());
        };
        let told = json!({ "sessionId": child, "targetId": target.attached["targetInfo"]["targetId"] });
        self.leave(&child, user);
        Out(key, &mut self.effects).tell(user, "Target.detachedFromTarget", told);
        Verdict::Done
    }

    /// Those that were attached before this user asked.
    pub(super) fn offer_children(&mut self, key: &Key, user: UserId) {
        for child in self.children_of(key) {
            if let Some(target) = self.targets.get_mut(&child).filter(|target| !target.users.contains_key(&user)) {
                target.admit(user, false, &mut Out(key, &mut self.effects));
            }
        }
    }

    pub(super) fn child_attached(&mut self, key: &Key, attached: Value) -> Vec<UserId> {
        let (own, waits) = (key_in(&attached), attached["waitingForDebugger"] == true);
        let mut child = Target { parent: key.clone(), attached, ..Target::default() };
        for (user, requested) in &self.targets[key].users {
            if let Some(request) = &requested.auto_attach {
                child.admit(*user, waits && request[WAIT] == true, &mut Out(key, &mut self.effects));
            }
        }
        if waits && !child.any(|requested| requested.holds) {
            Out(&own, &mut self.effects).send("Runtime.runIfWaitingForDebugger", json!({}));
        }
        self.targets.insert(own, child);
        Vec::new()
    }

    /// Gives the users that had it.
    pub(super) fn remove(&mut self, key: &Key) -> Vec<UserId> {
        self.children_of(key).iter().for_each(|child| drop(self.remove(child)));
        self.targets.remove(key).map(|target| target.those(|_| true)).unwrap_or_default()
    }
}
