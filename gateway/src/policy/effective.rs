//! The grants as they hold in one browser: the extension's where it has one, less the denials, with their levels.

use std::collections::BTreeSet;

use cdp_recipes::Level;
use serde::Serialize;

use crate::policy::grants::{Permissions, Rules};
use crate::policy::pass::PassRule;
use crate::policy::pattern::{Pattern, origin_parts};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Allowed,
    Denied,
    /// A rule names it, and nothing grants it in this browser.
    None,
}

/// What holds for the hosts of a pattern, apart from those that a narrower one names.
#[derive(Serialize)]
pub struct Site {
    pub pattern: Pattern,
    pub effect: Effect,
    level: Level,
    /// The extension's grants of exactly this pattern, which may each hold one scheme or port only.
    origins: Vec<String>,
    pass: Vec<PassRule>,
}

impl Rules {
    fn named(&self) -> BTreeSet<&Pattern> {
        self.allow.iter().chain(&self.deny).chain(self.levels.keys()).chain(self.pass.keys()).collect()
    }

    pub fn sites(&self, extension: Option<&Permissions>) -> Vec<Site> {
        let granted = hosts_of(extension);
        let all: BTreeSet<_> = granted.iter().flatten().map(|(hosts, _)| hosts).chain(self.named()).collect();
        let site = |pattern: &Pattern| Site {
            pattern: pattern.clone(),
            effect: self.effect(pattern, granted.as_deref()),
            level: self.level(pattern.as_str()),
            origins: granted
                .iter()
                .flatten()
                .filter(|(hosts, _)| hosts == pattern)
                .map(|(_, own)| (*own).into())
                .collect(),
            pass: self.pass.get(pattern).cloned().unwrap_or_default(),
        };
        all.into_iter().map(site).collect()
    }

    fn effect(&self, pattern: &Pattern, extension: Option<&[(Pattern, &str)]>) -> Effect {
        match (self.verdict(pattern.as_str()), extension) {
            (Some(false), _) => Effect::Denied,
            (_, Some(granted)) if granted.iter().any(|(hosts, _)| hosts.covers(pattern.as_str())) => Effect::Allowed,
            (Some(true), None) => Effect::Allowed,
            _ => Effect::None,
        }
    }

    /// The patterns on which agents may do more under `changed`. A first grant of one named site is not among them.
    pub fn widened_by(&self, changed: &Self, extension: Option<&Permissions>) -> Vec<Pattern> {
        let granted = hosts_of(extension);
        let reach = |rules: &Self, pattern: &Pattern| {
            (rules.effect(pattern, granted.as_deref()) == Effect::Allowed).then(|| rules.level(pattern.as_str()))
        };
        let is_first_grant = |pattern: &Pattern| {
            !pattern.as_str().starts_with('*') && self.effect(pattern, granted.as_deref()) == Effect::None
        };
        let mut all = self.named();
        all.extend(changed.named().into_iter().chain(granted.iter().flatten().map(|(hosts, _)| hosts)));
        all.into_iter()
            .filter(|each| reach(changed, each) > reach(self, each) && !is_first_grant(each))
            .cloned()
            .collect()
    }
}

fn hosts_of(extension: Option<&Permissions>) -> Option<Vec<(Pattern, &str)>> {
    Some(extension?.origins.iter().filter_map(|origin| Some((origin_parts(origin)?.1, &**origin))).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::home::Home;
    use crate::policy::grants::Grants;

    const PATTERN: &str = "\\*|(\\*\\.)?([ab]\\.){0,2}test";

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_is_shown_is_what_holds(
            history in prop::collection::vec((any::<bool>(), PATTERN), 0..8),
            origins in prop::option::of(prop::collection::vec(PATTERN, 0..4)),
            host in "([ab]\\.){0,3}test",
        ) {
            let mut rules = Rules::default();
            for (allows, text) in history {
                let pattern = Pattern::try_from(text).unwrap();
                if allows { rules.allow(pattern) } else { rules.deny(pattern) }
            }
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("grants.json"), serde_json::json!(rules).to_string().replacen('{', "{\"version\":1,", 1)).unwrap();
            let grants = Grants::load(&Home::at(folder.path().into()), 1).unwrap();
            let origins = origins.map(|all| Vec::from_iter(all.iter().map(|hosts| format!("*://{hosts}/*"))));
            let extension: Option<Permissions> = origins.map(|all| serde_json::from_value(serde_json::json!({ "origins": all })).unwrap());
            let sites = rules.sites(extension.as_ref());
            let narrowest = sites.iter().filter(|site| site.pattern.covers(&host)).max_by_key(|site| site.pattern.narrowness());
            let holds = grants.check(&format!("https://{host}/"), extension.as_ref()).is_ok();
            prop_assert_eq!(narrowest.is_some_and(|site| site.effect == Effect::Allowed), holds);
        }
    }
}
