//! Levels, and the words in which a driver and its caller speak of a write.
//!
//! A write is a request other than GET, HEAD or OPTIONS, or a message that a page sends by a socket (`WS`) or to
//! someone who could send for it (`MESSAGE`).

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::headers::Headers;

/// What an agent may do on a granted site. A stricter one is less.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// No write leaves.
    Read,
    /// Each write waits for the person.
    Ask,
    #[default]
    Full,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[non_exhaustive]
pub struct Write {
    pub method: String,
    pub url: String,
    pub mime: String,
    /// None where it is too long to judge, or the browser does not tell it.
    pub body: Option<String>,
}

/// Many servers take these for the method.
const OVERRIDES: &[&str] = &["x-http-method-override", "x-http-method", "x-method-override"];
pub const MAX_JUDGED_BODY: usize = 100_000;

impl Write {
    /// None for a request that only reads.
    pub(crate) fn of(method: &str, url: &str, headers: &Headers, body: Option<&[u8]>) -> Option<Self> {
        let methods = OVERRIDES.iter().filter_map(|name| headers.get(name)).chain([method]);
        let method = methods.map(str::to_ascii_uppercase).find(|method| is_write(method))?;
        let body = body.filter(|body| body.len() <= MAX_JUDGED_BODY).map(|body| String::from_utf8_lossy(body).into());
        Some(Self { method, url: url.into(), mime: headers.get("content-type").unwrap_or_default().into(), body })
    }

    /// Its method and its address without the query and without ids: what one endpoint's writes have in common.
    pub(crate) fn endpoint(&self) -> String {
        let parts = self.url.split(['?', '#']).next().unwrap_or_default().split('/').enumerate();
        let named = parts.filter(|(at, part)| *at < 3 || !part.contains(|each: char| each.is_ascii_digit()));
        format!("{} {:.500}", self.method, named.map(|(_, part)| part).collect::<Vec<_>>().join("/"))
    }
}

pub fn is_write(method: &str) -> bool {
    !matches!(method, "GET" | "HEAD" | "OPTIONS")
}

/// The element that was last given input, as it was just before.
#[derive(Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Scene {
    /// The page's.
    pub title: String,
    /// Such as `button "Send"`.
    pub element: String,
    /// The text of its row, form or dialog.
    pub around: String,
    /// A `data:` address.
    #[serde(skip)]
    pub picture: Option<String>,
}

/// A write as the person is shown it, with its secrets masked.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct HeldWrite {
    /// The address whose level holds it.
    #[serde(skip)]
    pub site: String,
    pub method: String,
    pub url: String,
    /// Its start.
    pub body: Option<String>,
    /// The name and the value of each, where the body is a form or JSON.
    pub fields: Vec<(String, String)>,
    /// None where the page sent it by itself.
    #[serde(skip)]
    pub scene: Option<Arc<Scene>>,
}

/// A write that has not left.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct BlockedWrite {
    pub(crate) method: String,
    pub(crate) url: String,
    pub(crate) state: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Blocked,
    Waiting,
    Declined,
    #[serde(skip)]
    Approved,
}
