//! JSON as browsers send it, and values as agents send them.

use std::borrow::Cow;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::base::error::{Code, Result};

/// Browsers escape unpaired surrogates, which serde_json rejects. Each becomes U+FFFD.
pub fn mend_surrogates(text: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(text);
    let mut next = 0;
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match unit_at(at) {
            Some(0xD800..=0xDBFF) if matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) => next = at + 12,
            Some(0xD800..=0xDFFF) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|cause| Code::Internal.error(format!("Unreadable reply from the browser: {cause}")))
}

/// One that no page can guess.
pub fn random_name() -> Result<String> {
    getrandom::u64().map(|number| format!("abb-{number:x}")).map_err(|cause| Code::Internal.error(cause.to_string()))
}

/// Empty for what is no string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn is_false(flag: &bool) -> bool {
    !flag
}

/// Agents send `true` for a checkbox, `5` for a slider and a list for a multiple choice.
pub fn texts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let text = |value| match value {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err(D::Error::custom("`value` must be a string")),
    };
    match Value::deserialize(from)? {
        Value::Array(values) => values.into_iter().map(text).collect(),
        value => Ok(vec![text(value)?]),
    }
}

pub fn optional_text<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let mut all = texts(from)?;
    if all.len() == 1 { Ok(all.pop()) } else { Err(D::Error::custom("`value` must be one string")) }
}

/// The first `limit` characters, with an ellipsis where there were more.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn is_zero(count: &u64) -> bool {
    *count == 0
}
#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_escaped_backslash_does_not_start_an_escape() {
        assert_eq!(mend_surrogates(r#""\\ud83d \ud83d""#), r#""\\ud83d \ufffd""#);
    }

    proptest! {
        #![proptest_config(seeded())]
        #[test]
        fn any_utf16_decodes_as_its_lossy_form(units in prop::collection::vec(prop_oneof![0xD7F0..0xE010u16, 0..128u16], 0..20)) {
            let escaped: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            let decoded: String = decode(&mend_surrogates(&format!("\"{escaped}\""))).unwrap();
            prop_assert_eq!(decoded, String::from_utf16_lossy(&units));
        }
    }
}
