//! A tab's mocks, which a driver consults for each request.

use schemars::JsonSchema;
use serde::Serialize;
use url::Url;

use crate::base::headers::{HeaderChanges, Headers};
use crate::driver::traffic::pattern::UrlPattern;

#[derive(Clone)]
pub enum Effect {
    Answer { status: u16, headers: Headers, body: std::sync::Arc<[u8]> },
    Change { headers: HeaderChanges, body: Option<String>, url: Option<Url> },
    Block,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Rule {
    pub(crate) id: u64,
    pub(crate) url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) method: Option<String>,
    /// answer, change or block.
    pub(crate) does: &'static str,
    pub(crate) hits: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) times: Option<u64>,
    pub(crate) agent: String,
    #[serde(skip)]
    pub(crate) pattern: UrlPattern,
    #[serde(skip)]
    pub(crate) effect: Effect,
    #[serde(skip)]
    pub(crate) bytes: usize,
}

impl Rule {
    fn is_spent(&self) -> bool {
        self.times.is_some_and(|times| self.hits >= times)
    }
}

#[derive(Default)]
pub struct Mocks {
    pub(crate) rules: Vec<Rule>,
    pub(crate) last_id: u64,
}

impl Mocks {
    pub fn is_empty(&self) -> bool {
        self.rules.iter().all(Rule::is_spent)
    }

    pub fn retain(&mut self, keeps_theirs: impl Fn(&str) -> bool) {
        self.rules.retain(|rule| keeps_theirs(&rule.agent));
    }

    /// The newest rule that fits decides.
    fn rule_for(&mut self, method: &str, url: &str) -> Option<&mut Rule> {
        let fits = |rule: &&mut Rule| rule.method.as_ref().is_none_or(|only| only == method) && rule.pattern.fits(url);
        self.rules.iter_mut().rev().filter(|rule| !rule.is_spent()).find(fits)
    }

    pub fn take_effect(&mut self, method: &str, url: &str) -> Option<Effect> {
        let rule = self.rule_for(method, url)?;
        rule.hits += 1;
        Some(rule.effect.clone())
    }

    /// Whether such a request would never reach its server, so that its preflight need not either.
    pub fn would_answer(&mut self, method: &str, url: &str) -> bool {
        self.rule_for(method, url).is_some_and(|rule| matches!(rule.effect, Effect::Answer { .. }))
    }
}
