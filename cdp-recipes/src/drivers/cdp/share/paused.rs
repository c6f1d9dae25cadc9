//! Passes a paused request from user to user, as the browser does from session to session.

use std::collections::{BTreeMap, HashMap, VecDeque};

use regex::Regex;
use serde_json::{Value, json};

use crate::drivers::cdp::share::effects::{Out, UserId, Verdict};

/// Past this, a request goes on unasked.
const MAX_PAUSED: usize = 10_000;
const MAX_ANSWERS_WANTED: usize = 1000;

#[derive(Default)]
pub struct Interceptors {
    users: BTreeMap<UserId, Interest>,
    paused: HashMap<String, Paused>,
    /// Requests whose answer a user asked to see, whatever its patterns.
    answers_wanted: VecDeque<(String, UserId)>,
}

struct Interest {
    patterns: Vec<(Option<Regex>, Value)>,
    handles_logins: bool,
}

struct Paused {
    event: Value,
    is_login: bool,
    /// The first one has it now.
    users: VecDeque<UserId>,
    /// The parameters that will send it on.
    onward: Value,
}

/// The protocol's wildcards are `*` and `?`, and a backslash escapes.
fn wildcards(pattern: &str) -> Option<Regex> {
    let (mut expression, mut chars) = (String::from("(?s)^"), pattern.chars());
    while let Some(char) = chars.next() {
        expression += &match char {
            '*' => ".*".into(),
            '?' => ".?".into(),
            '\\' => regex::escape(&chars.next().unwrap_or(char).to_string()),
            _ => regex::escape(&char.to_string()),
        };
    }
    Regex::new(&(expression + "$")).ok()
}

fn is_answer(event: &Value) -> bool {
    event.get("responseStatusCode").or(event.get("responseErrorReason")).is_some()
}

impl Interest {
    fn of(params: &Value) -> Self {
        let patterns = params["patterns"].as_array().cloned().unwrap_or_else(|| vec![json!({})]);
        let compiled = |pattern: Value| (wildcards(pattern["urlPattern"].as_str().unwrap_or("*")), pattern);
        Self {
            patterns: patterns.into_iter().map(compiled).collect(),
            handles_logins: params["handleAuthRequests"] == true,
        }
    }

    fn covers(&self, event: &Value) -> bool {
        let url = event["request"]["url"].as_str().unwrap_or_default();
        self.patterns.iter().any(|(address, pattern)| {
            (pattern["requestStage"] == "Response") == is_answer(event)
                && pattern.get("resourceType").is_none_or(|kind| *kind == event["resourceType"])
                && address.as_ref().is_some_and(|address| address.is_match(url))
        })
    }
}

impl Interceptors {
    pub(super) fn command(&mut self, user: UserId, verb: &str, params: Value, out: &mut Out) -> Verdict {
        if verb == "enable" {
            self.users.insert(user, Interest::of(&params));
            return Verdict::Change(self.union());
        }
        if verb == "disable" {
            self.leave(user, out);
            return Verdict::Done;
        }
        let id = params["requestId"].as_str().unwrap_or_default().to_owned();
        let Some(paused) = self.paused.get_mut(&id).filter(|paused| paused.users.front() == Some(&user)) else {
            // A user may fail a request after the browser has refused its first command.
            return if self.paused.contains_key(&id) {
                Verdict::Refuse("Invalid InterceptionId.".into())
            } else {
                Verdict::Pass
            };
        };
        match verb {
            "getResponseBody" | "takeResponseBodyAsStream" => return Verdict::Pass,
            "continueRequest" => {}
            "continueResponse" if params.as_object().is_some_and(|fields| fields.len() == 1) => {}
            _ => {
                self.paused.remove(&id);
                return Verdict::Pass;
            }
        }
        if params["interceptResponse"] == true {
            self.answers_wanted.truncate(MAX_ANSWERS_WANTED);
            self.answers_wanted.push_front((id.clone(), user));
        }
        paused.change(params);
        paused.users.pop_front();
        if paused.offer(out) {
            return Verdict::Done;
        }
        self.paused.remove(&id).map_or(Verdict::Pass, |paused| Verdict::Change(paused.onward))
    }

    pub(super) fn paused(&mut self, method: &str, event: Value, out: &mut Out) {
        let (id, is_login) =
            (event["requestId"].as_str().unwrap_or_default().to_owned(), method == "Fetch.authRequired");
        let wants = |user: UserId, interest: &Interest| match is_login {
            true => interest.handles_logins,
            false => {
                self.users.len() == 1
                    || interest.covers(&event)
                    || (is_answer(&event) && self.answers_wanted.contains(&(id.clone(), user)))
            }
        };
        let users =
            self.users.iter().filter(|(user, interest)| self.paused.len() < MAX_PAUSED && wants(**user, interest));
        let paused = Paused {
            users: users.map(|(user, _)| *user).collect(),
            onward: json!({ "requestId": id }),
            event,
            is_login,
        };
        if paused.offer_or_release(out) {
            self.paused.insert(id, paused);
        }
    }

    pub(super) fn leave(&mut self, user: UserId, out: &mut Out) {
        if self.users.remove(&user).is_none() {
            return;
        }
        self.paused.retain(|_, paused| {
            let had_it = paused.users.front() == Some(&user);
            paused.users.retain(|other| *other != user);
            !had_it || paused.offer_or_release(out)
        });
        match self.users.is_empty() {
            true => out.send("Fetch.disable", json!({})),
            false => out.send("Fetch.enable", self.union()),
        }
    }

    fn union(&self) -> Value {
        let patterns: Vec<_> =
            self.users.values().flat_map(|interest| &interest.patterns).map(|(_, pattern)| pattern).collect();
        json!({ "patterns": patterns, "handleAuthRequests": self.users.values().any(|interest| interest.handles_logins) })
    }
}

impl Paused {
    /// The next user sees the request as this one left it.
    fn change(&mut self, params: Value) {
        let Value::Object(changes) = params else { return };
        for (key, value) in changes {
            match &*key {
                "url" | "method" => self.event["request"][&key] = value.clone(),
                "headers" => {
                    let pair = |header: &Value| Some((header["name"].as_str()?.to_owned(), header["value"].clone()));
                    self.event["request"][&key] = value.as_array().into_iter().flatten().filter_map(pair).collect();
                }
                _ => {}
            }
            self.onward[key] = value;
        }
    }

    /// False where no user is left.
    fn offer(&self, out: &mut Out) -> bool {
        let method = if self.is_login { "Fetch.authRequired" } else { "Fetch.requestPaused" };
        self.users.front().map(|user| out.tell(*user, method, &self.event)).is_some()
    }

    fn offer_or_release(&self, out: &mut Out) -> bool {
        let (offered, mut onward) = (self.offer(out), self.onward.clone());
        if !offered && self.is_login {
            onward["authChallengeResponse"] = json!({ "response": "Default" });
            out.send("Fetch.continueWithAuth", onward);
        } else if !offered {
            out.send("Fetch.continueRequest", onward);
        }
        offered
    }
}
