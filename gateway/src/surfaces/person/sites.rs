//! The person's changes to the grants, their levels and their `pass` rules.

use std::time::Duration;

use cdp_recipes::{Code, Level, Result};
use serde::Deserialize;
use tokio::time::timeout;

use crate::policy::pass::PassRule;
use crate::policy::pattern::Pattern;
use crate::state::gateway::Gateway;

/// A page that hangs is told when it wakes.
const PAGE_WAIT: Duration = Duration::from_secs(2);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SiteChange {
    patterns: Vec<String>,
    files: bool,
    cookies: bool,
    level: Option<String>,
    pass: Vec<String>,
    unpass: Vec<String>,
}

fn parsed<T: TryFrom<String>>(typed: Vec<String>) -> Result<Vec<T>, T::Error> {
    typed.into_iter().map(T::try_from).collect()
}

fn level_named(name: &str) -> Result<Level> {
    let unknown =
        |_| Code::InvalidRequest.error(format!("There is no level {name:.20}.")).with_hint("Use read, ask or full.");
    serde_json::from_value(name.trim().to_lowercase().into()).map_err(unknown)
}

impl SiteChange {
    /// `verb` is allow, deny, or level, which grants nothing. If any part is malformed, nothing changes.
    pub async fn apply(self, gateway: &Gateway, verb: &str) -> Result<()> {
        let (patterns, level) =
            (parsed::<Pattern>(self.patterns)?, self.level.as_deref().map(level_named).transpose()?);
        let (pass, unpass) = (parsed::<PassRule>(self.pass)?, parsed::<PassRule>(self.unpass)?);
        let is_about_rules = level.is_none() && !(pass.is_empty() && unpass.is_empty());
        let changed = gateway.grants.change(|rules| {
            rules.files = if self.files { verb == "allow" } else { rules.files };
            rules.cookies = self.cookies.then_some(verb == "allow").or(rules.cookies);
            for pattern in patterns {
                pass.iter().for_each(|rule| rules.add_pass(&pattern, rule.clone()));
                unpass.iter().for_each(|rule| rules.remove_pass(&pattern, rule));
                match (verb, level) {
                    ("deny", _) => rules.deny(pattern),
                    _ if is_about_rules => {}
                    ("allow", None | Some(Level::Full)) => {
                        rules.levels.remove(&pattern);
                        rules.allow(pattern);
                    }
                    _ => {
                        rules.levels.extend(level.map(|level| (pattern.clone(), level)));
                        (verb == "allow").then(|| rules.allow(pattern));
                    }
                }
            }
        });
        changed.await?;
        let pages: Vec<_> = gateway.tabs.all().iter().filter_map(|tab| tab.page()).collect();
        futures::future::join_all(pages.iter().map(|page| timeout(PAGE_WAIT, page.follow_levels()))).await;
        Ok(())
    }
}

/// Approves a write, and from now on every one with its method and path.
pub async fn pass_always(gateway: &Gateway, id: &str) -> Result<()> {
    let question = gateway.questions.get(id)?;
    let request = question.write.as_ref().and_then(|write| Some((&write.method, write.url.parse().ok()?)));
    let only_once =
        || Code::InvalidRequest.error("Only a write can be approved for always.").with_hint("Approve it once.");
    let ((method, url), site) = (request.ok_or_else(only_once)?, Pattern::try_from(question.site.clone())?);
    let rule = PassRule::of(&site, method, &url)?;
    gateway.grants.change(|rules| rules.add_pass(&site, rule)).await?;
    gateway.questions.answer(id, true)
}
