//! What sharing a tab makes of a command: the verdict on it, and what must be sent or told because of it.

use serde_json::Value;

pub type UserId = u32;

/// The session id of a frame or worker; None for the tab itself.
pub type Key = Option<String>;

pub fn key_in(params: &Value) -> Key {
    Some(params["sessionId"].as_str().unwrap_or_default().to_owned())
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// To the browser, ahead of the command in hand. Nobody awaits its reply.
    Send(Key, String, Value),
    Tell(Key, UserId, &'static str, String),
}

/// What becomes of a user's command.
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

    pub(crate) fn tell(&mut self, user: UserId, method: &'static str, params: impl ToString) {
        self.1.push(Effect::Tell(self.0.clone(), user, method, params.to_string()));
    }
}

pub(crate) fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}
