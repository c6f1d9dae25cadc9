//! Why a reply may say `verified`.
//!
//! A flag that starts as true claims success wherever a check was forgotten or failed to run. This starts as no
//! evidence, and becomes `verified: true` only by naming what was looked at.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// Each of the first two holds what was looked at, such as "the field's value".
#[derive(Clone, Copy, Debug, Default, JsonSchema, PartialEq)]
#[schemars(with = "bool")]
pub enum Evidence {
    Confirmed(&'static str),
    Contradicted(&'static str),
    #[default]
    None,
}

impl Evidence {
    pub fn by(source: &'static str, holds: bool) -> Self {
        tracing::debug!(evidence = source, holds);
        if holds { Self::Confirmed(source) } else { Self::Contradicted(source) }
    }

    /// A look that failed, as when the element has gone, shows nothing either way.
    pub fn by_look<E>(source: &'static str, look: Result<bool, E>) -> Self {
        look.map_or(Self::None, |holds| Self::by(source, holds))
    }

    pub fn is_confirmed(self) -> bool {
        matches!(self, Self::Confirmed(_))
    }

    /// A whole is confirmed where it has parts, and each of them is.
    pub fn of_all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(|so_far, next| if so_far.is_confirmed() { next } else { so_far }).unwrap_or_default()
    }
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bool(self.is_confirmed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_looks_that_all_agree_verify() {
        let (yes, no, gone) = (Evidence::by("a", true), Evidence::by("b", false), Evidence::by_look("c", Err(())));
        let told = |parts: &[Evidence]| serde_json::json!(Evidence::of_all(parts.iter().copied()));
        assert_eq!(told(&[yes, yes]), true);
        for parts in [&[][..], &[yes, no], &[no, yes], &[gone, yes], &[yes, gone]] {
            assert_eq!(told(parts), false, "{parts:?}");
        }
    }
}
