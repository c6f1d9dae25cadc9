//! The person's changes to the grants, their levels and their `pass` rules.

use std::collections::BTreeSet;
use std::time::Duration;

use cdp_recipes::{Code, Level, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::policy::grants::Rules;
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
    /// Takes the rule away, in place of making it.
    remove: bool,
    /// Refuses a change that widens, so that a page can ask the person again.
    #[serde(rename = "unlessWider")]
    unless_wider: bool,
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
    pub fn patterns(&self) -> Result<Vec<Pattern>> {
        parsed(self.patterns.clone())
    }

    /// `verb` is allow, deny, or level, which grants nothing. If any part is malformed, nothing changes. Gives the patterns as
    /// they were read, and the narrower grants that a denial has `ended`.
    pub async fn apply(self, gateway: &Gateway, verb: &str) -> Result<Value> {
        let patterns = self.patterns()?;
        let ended = gateway.grants.change(|rules| {
            let before = rules.clone();
            self.change(rules, verb, &patterns)?;
            self.unless_wider.then(|| refuse_wider(gateway, &before, rules)).transpose()?;
            Ok(Vec::from_iter(
                before.allow.into_iter().filter(|each| !rules.allow.contains(each) && !patterns.contains(each)),
            ))
        });
        let ended = ended.await?;
        let pages: Vec<_> = gateway.tabs.all().iter().filter_map(|tab| tab.page()).collect();
        futures::future::join_all(pages.iter().map(|page| timeout(PAGE_WAIT, page.follow_levels()))).await;
        Ok(json!({ "patterns": patterns, "ended": ended }))
    }

    fn change(&self, rules: &mut Rules, verb: &str, patterns: &[Pattern]) -> Result<()> {
        let level = self.level.as_deref().map(level_named).transpose()?;
        let (pass, unpass) = (parsed::<PassRule>(self.pass.clone())?, parsed::<PassRule>(self.unpass.clone())?);
        let is_about_rules = level.is_none() && !(pass.is_empty() && unpass.is_empty());
        let grants = (!self.remove).then_some(verb == "allow");
        // Taking a rule away leaves the other kind as it is.
        if self.files && (verb == "allow" || !self.remove) {
            rules.files = grants == Some(true);
        }
        if self.cookies && (!self.remove || rules.cookies == Some(verb == "allow")) {
            rules.cookies = grants;
        }
        for pattern in patterns.iter().cloned() {
            pass.iter().for_each(|rule| rules.add_pass(&pattern, rule.clone()));
            unpass.iter().for_each(|rule| rules.remove_pass(&pattern, rule));
            match (verb, level) {
                _ if self.remove => {
                    if !(if verb == "deny" { rules.remove_denial(&pattern) } else { rules.remove_grant(&pattern) }) {
                        let error = Code::NotFound.error(format!("There is no rule to {verb} {}.", pattern.as_str()));
                        return Err(error
                            .with_hint("`abb status` lists the rules. The extension's own grants go in its popup."));
                    }
                }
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
        Ok(())
    }
}

/// The rules are every browser's, so each is looked at.
fn refuse_wider(gateway: &Gateway, before: &Rules, after: &Rules) -> Result<()> {
    let browsers = gateway.browsers.connected();
    let extensions = browsers.iter().map(|browser| browser.permissions()).chain([None]);
    let wider: BTreeSet<_> = extensions.flat_map(|extension| before.widened_by(after, extension.as_deref())).collect();
    // Without a rule, the extension decides.
    let rank = |rules: &Rules| rules.cookies.map_or(1, |is_allowed| 2 * u8::from(is_allowed));
    let (files, cookies) = (after.files && !before.files, rank(after) > rank(before));
    if wider.is_empty() && !files && !cookies {
        return Ok(());
    }
    let error = Code::Declined.error("That would let agents do more, and was not confirmed.");
    Err(error.with("wider", json!({ "patterns": wider, "files": files, "cookies": cookies })))
}

/// Approves a write, and from now on every one with its method and path.
pub async fn pass_always(gateway: &Gateway, id: &str) -> Result<()> {
    let question = gateway.questions.get(id)?;
    let request = question.write.as_ref().and_then(|write| Some((&write.method, write.url.parse().ok()?)));
    let only_once =
        || Code::InvalidRequest.error("Only a write can be approved for always.").with_hint("Approve it once.");
    let ((method, url), site) = (request.ok_or_else(only_once)?, Pattern::try_from(question.site.clone())?);
    let rule = PassRule::of(&site, method, &url)?;
    let add = |rules: &mut Rules| {
        rules.add_pass(&site, rule);
        Ok(())
    };
    gateway.grants.change(add).await?;
    gateway.questions.answer(id, true)
}
