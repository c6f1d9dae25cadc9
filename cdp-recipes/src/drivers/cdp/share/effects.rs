//! What sharing a tab makes of a command: the verdict on it, and what must be sent or told because of it.

use serde_json::Value;

pub type Lane = u32;

/// The session id of a frame or worker; None for the tab itself.
pub type Key = Option<String>;

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// To the browser, ahead of the command in hand. Nobody awaits its reply.
    Send(Key, String, Value),
    Tell(Key, Lane, &'static str, String),
}

/// What becomes of a lane's command.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Pass,
    /// With these parameters.
    Change(Value),
    /// It has succeeded without the browser.
    Done,
    Refuse(String),
}

/// The effects of one target.
pub(crate) struct Out<'a>(pub &'a Key, pub &'a mut Vec<Effect>);

impl Out<'_> {
    pub(crate) fn send(&mut self, method: &str, params: Value) {
        self.1.push(Effect::Send(self.0.clone(), method.into(), params));
    }

    pub(crate) fn tell(&mut self, lane: Lane, method: &'static str, params: impl ToString) {
        self.1.push(Effect::Tell(self.0.clone(), lane, method, params.to_string()));
    }
}

pub(crate) fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}
