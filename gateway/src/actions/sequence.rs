//! The steps of one script or playbook: the tab that they stay in, and whether any may have sent something.

use std::sync::{Arc, Mutex};

use cdp_recipes::{Code, Result};
use serde_json::{Value, json};

use crate::actions::steps::Step;
use crate::base::json::{merge, plain};
use crate::base::reply;
use crate::pipeline::dispatcher::Dispatcher;
use crate::pipeline::facts::Facts;
use crate::pipeline::run;
use crate::pipeline::work::Work;
use crate::state::playbooks::ending::Seen;
use crate::state::playbooks::template;

/// What [`Seen`] reads of a reply.
const OUTCOME: &[&str] = &["urlAfter", "navigated", "status", "messages", "failedRequests", "sentRequests"];

#[derive(Default)]
struct State {
    /// For the steps that name none, whatever else the agent does meanwhile.
    tab: Option<u64>,
    /// That of the latest step.
    last_tab: Option<u64>,
    first_opened: Option<u64>,
    steps: usize,
    sent: u64,
    sending: usize,
    seen: Seen,
}

pub struct Sequence {
    pub dispatcher: Dispatcher,
    pub work: Arc<Work>,
    /// Each name, with its value.
    secrets: Vec<(String, String)>,
    /// A tab that the first `open` is to use again.
    reusable: Mutex<Option<u64>>,
    state: Mutex<State>,
}

impl Sequence {
    pub fn new(
        dispatcher: Dispatcher,
        work: &Arc<Work>,
        secrets: Vec<(String, String)>,
        reusable: Option<u64>,
    ) -> Self {
        Self { dispatcher, work: work.clone(), secrets, reusable: reusable.into(), state: Mutex::default() }
    }

    /// A step's own `changes` would reach no agent, and so are left out unless it asks.
    pub fn step(&self, mut request: Value) -> Result<Step> {
        if self.dispatcher.named(&plain(&request["action"])).is_ok_and(|action| action.facts.acts) {
            merge(&mut request, json!({ "snapshot": false }));
        }
        Step::of(self.dispatcher, &self.work, request)
    }

    /// Gives the body of its reply.
    pub async fn run(&self, mut step: Step) -> Value {
        let name = step.action.name;
        if let Some(id) = self.state.lock().unwrap().tab.filter(|_| step.takes_any_tab) {
            (step.request["tabId"], step.request["match"]) = (id.into(), Value::Null);
        }
        let opens = name == "open" || (name == "navigate" && step.request["newTab"] == true);
        let reused = opens.then(|| self.reusable.lock().unwrap().take()).flatten();
        let reused = reused.filter(|id| self.work.gateway.tabs.by_id(*id).is_ok());
        let (facts, request) = (step.action.terms_for(&step.request).0, step.request.clone());
        self.state.lock().unwrap().sending += usize::from(facts.writes);
        let body = match reused {
            Some(id) => self.load_anew(id, &request).await,
            None => step.body(&self.work).await,
        };

        let mut state = self.state.lock().unwrap();
        state.sending -= usize::from(facts.writes);
        state.sent += u64::from(may_have_sent(facts, &request, &body));
        state.steps += 1;
        if facts.acts {
            let outcome = OUTCOME.iter().map(|key| (*key, body["data"][key].clone()));
            state.seen.note(&self.masked(outcome.collect()));
        }
        let tab = body["data"]["tabId"].as_u64().or(body["tabId"].as_u64());
        state.last_tab = tab.or(state.last_tab);
        let has_opened = body["ok"] == true && (opens || body["data"]["openedNewTab"] == true);
        if has_opened && body["data"]["reused"] != true {
            state.first_opened = state.first_opened.or(tab);
        }
        if (has_opened && request["background"] != true) || (name == "use" && body["ok"] == true) {
            state.tab = tab;
        } else if name == "close" && self.work.gateway.tabs.by_id(state.tab.unwrap_or_default()).is_err() {
            state.tab = None;
        } else if step.takes_any_tab && !opens {
            state.tab = state.tab.or(tab);
        }
        body
    }

    async fn load_anew(&self, id: u64, open: &Value) -> Value {
        let navigate = async |mut request: Value| {
            merge(&mut request, json!({ "action": "navigate", "tabId": id }));
            match self.step(request) {
                Ok(step) => step.body(&self.work).await,
                Err(error) => reply::failure(&error),
            }
        };
        // An address that differs only after its `#` loads no new page. A reload could send a form again.
        if plain(&open["url"]).contains('#') {
            navigate(json!({ "url": "about:blank" })).await;
        }
        navigate(
            ["url", "search", "waitMs", "timeoutMs", "snapshot"].iter().map(|key| (*key, open[key].clone())).collect(),
        )
        .await
    }

    /// The steps that name no tab go on in that of the latest.
    pub fn follow_last_tab(&self) {
        let mut state = self.state.lock().unwrap();
        state.tab = state.last_tab;
    }

    pub fn last_tab(&self) -> Option<u64> {
        self.state.lock().unwrap().last_tab
    }

    pub fn first_opened(&self) -> Option<u64> {
        self.state.lock().unwrap().first_opened
    }

    pub fn seen(&self) -> Seen {
        self.state.lock().unwrap().seen.clone()
    }

    pub fn steps(&self) -> usize {
        self.state.lock().unwrap().steps
    }

    /// How many of the steps that have ended may have sent something.
    pub fn sent(&self) -> u64 {
        self.state.lock().unwrap().sent
    }

    /// `count` is an earlier [`Self::sent`].
    pub fn has_sent_nothing_since(&self, count: u64) -> bool {
        let state = self.state.lock().unwrap();
        state.sent == count && state.sending == 0
    }

    /// Whether a step that changes a page is under way.
    pub fn is_sending(&self) -> bool {
        self.state.lock().unwrap().sending > 0
    }

    /// Puts a placeholder in the place of each secret.
    pub fn mask(&self, text: &mut String) {
        for (name, secret) in self.secrets.iter().filter(|(_, secret)| !secret.is_empty()) {
            *text = text.replace(secret, &template::placeholder(name));
        }
    }

    /// [`Self::mask`] for each text in it.
    pub fn masked(&self, mut told: Value) -> Value {
        template::each_string(&mut told, "", &mut |key, value| {
            if let Value::String(text) = value
                && !["action", "error", "dataUrl", "base64"].contains(&key)
            {
                self.mask(text);
            }
        });
        told
    }

    /// For a failure. `kind` is `full` or `whole`. Null where the page cannot be read.
    pub async fn snapshot(&self, code: Code, kind: &str) -> Value {
        let id = self.last_tab().filter(|_| code != Code::TabUnresponsive);
        let (Some(id), Ok(snapshot)) = (id, self.dispatcher.named("snapshot")) else { return Value::Null };
        let request = json!({ "tabId": id, kind: true, "timeoutMs": 5000 });
        let taking = run::run(&self.work.gateway, &self.work.caller, snapshot, request);
        let body = tokio::time::timeout_at(self.work.deadline, taking).await;
        self.masked(body.unwrap_or_default()["data"]["snapshot"].take())
    }
}

/// Loading a page or entering a value sends nothing, unless the page answers it with a request that writes.
fn may_have_sent(facts: Facts, request: &Value, body: &Value) -> bool {
    if !facts.writes || !facts.reach.takes_a_tab() {
        return false;
    }
    let was_refused = body["ok"] != true && facts.presses && body.get("delivered").is_none();
    match facts.repeatable && request["submit"] != true {
        true => facts.presses && (body["data"]["sentRequests"].is_u64() || body["data"]["navigated"] == true),
        false => !was_refused,
    }
}
