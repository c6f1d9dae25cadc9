//! Secrets whose values are known, and so can be found under any name and in any of their usual spellings.

use std::borrow::Cow;
use std::collections::HashSet;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::base::secrets::MASK;

/// What `encodeURIComponent` leaves as it is.
const COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');
/// A shorter one may be an ordinary word in another letter case.
const MIN_DISTINCT: usize = 10;
/// These hold bytes, or names that programs go by.
const NOT_TEXT: &[&str] = &["dataUrl", "base64", "action", "error"];

#[derive(Default)]
pub struct KnownSecrets {
    values: Vec<String>,
    spellings: Option<AhoCorasick>,
}

fn spellings(secret: &str) -> Vec<String> {
    let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let json = Value::from(secret).to_string();
    let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut all = vec![
        form.replace('+', "%20"),
        form,
        utf8_percent_encode(secret, COMPONENT).to_string(),
        json[1..json.len() - 1].into(),
        html.replace('"', "&quot;"),
        html,
        secret.into(),
    ];
    if secret.len() >= MIN_DISTINCT {
        all.extend([secret.to_uppercase(), secret.to_lowercase(), BASE64_STANDARD_NO_PAD.encode(secret)]);
    }
    all
}

impl KnownSecrets {
    /// A shorter one would be masked in ordinary words too, so it is left out.
    pub const MIN_LENGTH: usize = 4;

    pub fn of(values: impl IntoIterator<Item = String>) -> Self {
        let values: Vec<_> = values.into_iter().filter(|value| value.len() >= Self::MIN_LENGTH).collect();
        let all: HashSet<_> = values.iter().flat_map(|value| spellings(value)).collect();
        let build = || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&all);
        Self { spellings: (!all.is_empty()).then(|| build().expect("the secrets are few")), values }
    }

    pub(crate) fn values(&self) -> &[String] {
        &self.values
    }

    pub(crate) fn are_in(&self, bytes: &[u8]) -> bool {
        self.spellings.as_ref().is_some_and(|spellings| spellings.is_match(bytes))
    }

    pub(crate) fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match self.spellings.as_ref().filter(|_| self.are_in(bytes)) {
            Some(spellings) => spellings.replace_all_bytes(bytes, &vec![MASK; spellings.patterns_len()]).into(),
            None => bytes.into(),
        }
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask_bytes(text.as_bytes())).into_owned()
    }

    /// Masks each text in it, and each name.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            _ if self.spellings.is_none() => {}
            Value::String(text) if self.are_in(text.as_bytes()) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                fields
                    .iter_mut()
                    .filter(|(key, _)| !NOT_TEXT.contains(&&***key))
                    .for_each(|(_, field)| self.mask_json(field));
                if fields.keys().any(|key| key.len() >= MIN_DISTINCT && self.are_in(key.as_bytes())) {
                    *fields = std::mem::take(fields).into_iter().map(|(key, field)| (self.mask(&key), field)).collect();
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_however_a_page_spells_it() {
        let known = KnownSecrets::of(["Tea & \"cake\"!".to_owned(), "ab".to_owned()]);
        for spelled in [
            "Tea & \"cake\"!",
            "Tea+%26+%22cake%22%21",
            "Tea%20%26%20%22cake%22!",
            "Tea &amp; &quot;cake&quot;!",
            "TEA & \"CAKE\"!",
        ] {
            assert_eq!(known.mask(&format!("ab={spelled};")), "ab=REDACTED;");
        }
    }
}
