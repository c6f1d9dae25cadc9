//! HTTP headers, in their order and with their repeats.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::base::error::{Code, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Headers(Arc<[(Box<str>, Box<str>)]>);

/// Headers to set; null takes one out.
pub type HeaderChanges = BTreeMap<String, Option<String>>;

impl<Name: Into<Box<str>>, Text: Into<Box<str>>> FromIterator<(Name, Text)> for Headers {
    fn from_iter<Pairs: IntoIterator<Item = (Name, Text)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn all(&self, wanted: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.all(wanted).next()
    }

    pub fn without(&self, is_unwanted: impl Fn(&str) -> bool) -> Self {
        self.iter().filter(|(name, _)| !is_unwanted(&name.to_ascii_lowercase())).collect()
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        self.iter().filter(|(old, _)| !old.eq_ignore_ascii_case(name)).chain([(name, value)]).collect()
    }

    pub fn with_default(&self, name: &str, value: &str) -> Self {
        if self.get(name).is_some() { self.clone() } else { self.with(name, value) }
    }

    pub fn changed(&self, changes: &HeaderChanges) -> Self {
        let kept = self.iter().filter(|(old, _)| !changes.keys().any(|name| name.eq_ignore_ascii_case(old)));
        kept.chain(changes.iter().filter_map(|(name, value)| Some((&**name, value.as_deref()?)))).collect()
    }

    /// For an answer that a page of this origin may read.
    pub fn readable_from(&self, origin: &str) -> Self {
        self.with("Access-Control-Allow-Origin", origin).with("Access-Control-Allow-Credentials", "true")
    }

    /// The name that `Content-Disposition` proposes. By RFC 6266 `filename*` counts before `filename`.
    pub fn file_name(&self) -> Option<String> {
        static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))"#).expect("the expression is fixed")
        });
        let value_of = |wanted: &str| {
            let mut all = PARAMETER.captures_iter(self.get("content-disposition")?);
            let found = all.find(|found| found[1].eq_ignore_ascii_case(wanted))?;
            Some(found.get(2).or(found.get(3))?.as_str().trim().replace("\\\"", "\""))
        };
        let extended = value_of("filename*").and_then(|value| {
            let [charset, _language, text] = value.splitn(3, '\'').collect::<Vec<_>>()[..] else { return None };
            let bytes: Vec<_> = percent_encoding::percent_decode_str(text).collect();
            Some(encoding_rs::Encoding::for_label(charset.as_bytes())?.decode(&bytes).0.into_owned())
        });
        extended.or_else(|| value_of("filename")).filter(|name| !name.is_empty())
    }

    /// Roughly the memory that they take.
    pub fn weight(&self) -> usize {
        self.iter().map(|(name, value)| name.len() + value.len() + 64).sum()
    }
}

pub fn check_changes(changes: &HeaderChanges) -> Result<()> {
    for (name, value) in changes {
        let value = value.as_deref().unwrap_or_default();
        if http::HeaderName::try_from(name).is_err() || http::HeaderValue::from_bytes(value.as_bytes()).is_err() {
            return Err(Code::InvalidRequest
                .error(format!("The header {:?} has a bad name or value.", crate::base::json::clip(name, 64))));
        }
    }
    Ok(())
}

/// [`check_changes`] for a request. The browser alone frames that, and says which host it is for.
pub fn check_request_changes(changes: &HeaderChanges) -> Result<()> {
    const OWN: &[&str] =
        &["host", "content-length", "connection", "transfer-encoding", "upgrade", "keep-alive", "te", "trailer"];
    match changes.keys().find(|name| OWN.contains(&&*name.to_ascii_lowercase())) {
        Some(name) => Err(Code::InvalidRequest.error(format!("The browser sets the header {name} itself."))),
        None => check_changes(changes),
    }
}

pub fn check_method(typed: &str) -> Result<String> {
    let method = typed.trim().to_ascii_uppercase();
    match http::Method::try_from(&*method) {
        Ok(_) if !["CONNECT", "TRACE", "TRACK"].contains(&&*method) => Ok(method),
        _ => Err(Code::InvalidRequest
            .error(format!("{:?} is no method that a page may use.", crate::base::json::clip(typed, 32)))),
    }
}

#[cfg(test)]
mod tests {
    use super::Headers;

    #[test]
    fn a_files_name_is_read_as_rfc_6266_says() {
        for (header, name) in [
            (r#"attachment; filename="rates.txt"; filename*=UTF-8''%E2%82%AC%20rates.txt"#, "€ rates.txt"),
            (r#"attachment; FILENAME*=iso-8859-1'de'%E4.txt; filename=a.txt"#, "ä.txt"),
            (r#"attachment; filename="Q1; final.pdf"; size=3"#, "Q1; final.pdf"),
            (r#"attachment; note="filename=no"; filename="a \"b\".txt""#, "a \"b\".txt"),
            ("inline; filename = two words.csv ; filename*=broken", "two words.csv"),
        ] {
            assert_eq!(Headers::from_iter([("Content-Disposition", header)]).file_name().as_deref(), Some(name));
        }
    }
}
