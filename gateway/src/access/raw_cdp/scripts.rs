//! Scripts for new documents. The browser runs them in every frame on any site, so each gets a guard.

use cdp_recipes::{Code, Result};
use serde_json::{Value, json};

use crate::access::raw_cdp::client::{Client, Next, answer, forward_then};
use crate::access::raw_cdp::session::Script;
use crate::access::raw_cdp::wire::{Command, cdp_error, no_session, parse_reply, refuse_own_world};

const GUARD: &str = include_str!("js/granted.js");
const ADD: &str = "Page.addScriptToEvaluateOnNewDocument";
const REMOVE: &str = "Page.removeScriptToEvaluateOnNewDocument";
const MAX_SCRIPTS: usize = 1000;
const MAX_SCRIPT_BYTES: usize = 64 << 20;

/// The source stays text until the guard has let it by. The debugger lifts the page's ban on `eval` meanwhile.
pub fn guarded(rules: &Value, allows_blank: bool, source: &str) -> String {
    let guard = GUARD.replace("export ", "");
    format!("if (({guard})({rules}, {allows_blank})) (0, eval)({});", Value::from(source))
}

impl Client {
    fn allows_blank(&self, session_id: &str) -> bool {
        self.session_of(session_id)
            .is_ok_and(|live| live.child.is_none() && self.check_address(live, "about:blank").is_ok())
    }

    pub(super) fn script(&mut self, command: &mut Command) -> Result<Next> {
        let (rules, allows_blank) = (self.sites.rules(), self.allows_blank(&command.session_id));
        let scripts = &mut self.live.get_mut(&command.session_id).ok_or_else(no_session)?.scripts.0;
        if command.method == REMOVE {
            let id: Value = command.params.need("identifier")?;
            let script = scripts
                .extract_if(.., |script| script.id == id)
                .last()
                .ok_or_else(|| cdp_error(-32000, "Script not found"))?;
            command.params.set("identifier", script.current_id);
            return Ok(Next::Forward);
        }
        refuse_own_world(command)?;
        let source: String = command.params.need("source")?;
        if scripts.len() >= MAX_SCRIPTS
            || scripts.iter().map(|script| script.source.len()).sum::<usize>() + source.len() > MAX_SCRIPT_BYTES
        {
            return Err(Code::TooLarge.error(format!("A session has at most {MAX_SCRIPTS} scripts, of 64 MiB in all.")));
        }
        command.params.set("source", guarded(&rules, allows_blank, &source));
        forward_then(move |client, command, reply| {
            let (reply, mut params) = (parse_reply(reply)?, std::mem::take(&mut command.params));
            ["source", "runImmediately"].iter().for_each(|key| params.remove(key));
            let script = Script {
                id: reply["identifier"].clone(),
                current_id: reply["identifier"].clone(),
                source,
                params,
                rules,
            };
            client.live.get_mut(&command.session_id).ok_or_else(no_session)?.scripts.0.push(script);
            answer(reply)
        })
    }

    /// Replaces the scripts whose guard holds grants that have changed since.
    pub(super) fn renew_scripts(&mut self) {
        let seats: Vec<_> = self
            .live
            .iter()
            .filter(|(_, live)| !live.scripts.0.is_empty())
            .map(|(session_id, _)| session_id.clone())
            .collect();
        for session_id in seats {
            let (rules, allows_blank) = (self.sites.rules(), self.allows_blank(&session_id));
            let Some(live) = self.live.get_mut(&session_id) else { continue };
            for script in
                live.scripts.0.iter_mut().filter(|script| script.rules != rules && !script.current_id.is_null())
            {
                live.session.forward(REMOVE, json!({ "identifier": script.current_id.take() }), |_| {});
                let mut params = script.params.clone();
                params.set("source", guarded(&rules, allows_blank, &script.source));
                script.rules = rules.clone();
                let (mailbox, session_id, id) = (self.mailbox.clone(), session_id.clone(), script.id.clone());
                live.session.forward(ADD, params, move |reply| {
                    let added = parse_reply(reply.map(str::to_owned)).unwrap_or_default();
                    mailbox.send(move |client| client.script_renewed(&session_id, &id, added));
                });
            }
        }
    }

    fn script_renewed(&mut self, session_id: &str, id: &Value, mut added: Value) {
        match self.live.get_mut(session_id).and_then(|live| live.scripts.0.iter_mut().find(|script| script.id == *id)) {
            Some(script) => script.current_id = added["identifier"].take(),
            None => self.post(session_id, REMOVE, added),
        }
    }
}
