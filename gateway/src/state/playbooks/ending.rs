//! How a recording ended, and whether a replay has ended the same way.
//!
//! Numbers and the values of parameters differ from run to run, so they stand as `*` in what is kept.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::base::json::plain;

/// Of two texts, from 0 to 1. A site's titles share their last words, so they must be closer than its messages.
const LIKE_TITLE: f64 = 0.8;
const LIKE_MESSAGE: f64 = 0.6;
/// A shorter value or word would be found by chance.
const MIN_PART: usize = 3;

/// What the steps so far have led to.
#[derive(Clone, Default, Serialize, schemars::JsonSchema)]
pub struct Seen {
    pub url: Option<String>,
    pub title: Option<String>,
    /// Those of the last step that acted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    messages: Vec<Value>,
    /// That step's page, or a write of it, was refused.
    #[serde(skip)]
    failure: Option<String>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ending {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// The only ones that a replay may end with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    alerts: Vec<String>,
    /// A request may fail, as one did in the recording.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    failed: bool,
}

impl Seen {
    /// Takes a step's reply. Only that of a step that acts changes anything.
    pub fn note(&mut self, data: &Value) {
        let Some(page) = data["urlAfter"].as_str() else { return };
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        let matters = |request: &&Value| {
            let url = plain(&request["url"]);
            let is_ours = origin(&url) == origin(page) || request["status"].as_u64() >= Some(500);
            page.split('#').next() == Some(&url) || (request["method"] != "GET" && is_ours)
        };
        let failed = data["failedRequests"].as_array().into_iter().flatten().find(matters);
        let cause = failed.map(|request| request.get("status").unwrap_or(&request["error"]));
        let cause = cause.or(data.get("status").filter(|status| status.as_u64() >= Some(400)));
        // A page that was refused stays so, whatever is done in it next.
        let earlier = self.failure.take().filter(|_| data["navigated"] != true && data["sentRequests"].is_null());
        self.failure = cause.map(plain).or(earlier);
        self.messages = data["messages"].as_array().cloned().unwrap_or_default();
    }

    pub fn note_location(&mut self, location: &Value) {
        [self.url, self.title] = ["url", "title"].map(|key| location[key].as_str().map(str::to_owned));
    }

    fn alerts(&self) -> impl Iterator<Item = String> {
        self.messages.iter().filter(|message| message["kind"] != "status").map(|message| plain(&message["text"]))
    }

    /// With the route of a single-page application.
    fn path(&self) -> Option<String> {
        let url = Url::parse(self.url.as_ref()?).ok()?;
        let route =
            url.fragment().filter(|route| route.starts_with(['/', '!'])).and_then(|route| route.split('?').next());
        let path = format!("{}{}", url.path(), route.map(|route| format!("#{route}")).unwrap_or_default());
        Some(percent_encoding::percent_decode_str(&path).decode_utf8_lossy().into())
    }
}

fn without_values(text: &str, values: &[String]) -> String {
    let long = values.iter().filter(|value| value.chars().count() >= MIN_PART);
    let text = long.fold(text.to_lowercase(), |text, value| text.replace(&value.to_lowercase(), "*"));
    let words =
        text.split_whitespace().map(|word| if word.contains(|ch: char| ch.is_ascii_digit()) { "*" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

fn likeness(kept: &str, text: &str, values: &[String]) -> f64 {
    strsim::sorensen_dice(&kept.to_lowercase(), &without_values(text, values))
}

impl Ending {
    /// `values` are those of the parameters.
    pub fn of(seen: &Seen, values: &[String]) -> Self {
        let lower = values.join(" ").to_lowercase();
        let words: Vec<_> =
            lower.split(|ch: char| !ch.is_alphanumeric()).filter(|word| word.len() >= MIN_PART).collect();
        let varies = |part: &str| {
            part.contains(|ch: char| ch.is_ascii_digit()) || words.iter().any(|word| part.to_lowercase().contains(word))
        };
        let path = seen.path().map(|path| {
            path.split('/').map(|part| if varies(part) { "*" } else { part }).collect::<Vec<_>>().join("/")
        });
        // The page of one record has that record's title.
        let title = seen.title.as_ref().filter(|_| path.as_ref().is_some_and(|path| !path.contains('*')));
        let alerts = seen.alerts().map(|text| without_values(&text, values)).collect();
        Self { title: title.map(|title| without_values(title, values)), path, alerts, failed: seen.failure.is_some() }
    }

    /// What went wrong that did not in the recording, in words that follow "The replay ended".
    pub fn trouble(&self, seen: &Seen, values: &[String]) -> Option<String> {
        if let Some(failure) = seen.failure.as_ref().filter(|_| !self.failed) {
            return Some(format!("with a request that failed ({failure})"));
        }
        let is_new = |text: &String| self.alerts.iter().all(|kept| likeness(kept, text, values) < LIKE_MESSAGE);
        seen.alerts().find(is_new).map(|alert| format!("with the message {alert:?}"))
    }

    /// Likewise, for a page that is not the recording's.
    pub fn other_page(&self, seen: &Seen, values: &[String]) -> Option<String> {
        if let Some(kept) = &self.path {
            let path = seen.path().unwrap_or("a page that cannot be read".into());
            let [wanted, parts] = [kept, &path].map(|path| path.trim_end_matches('/').split('/').collect::<Vec<_>>());
            if wanted.len() != parts.len() || wanted.iter().zip(parts).any(|(kept, part)| !["*", part].contains(kept)) {
                return Some(format!("at {path}, and the recording at {kept}"));
            }
        }
        let (kept, title) = self.title.as_ref().zip(seen.title.as_ref())?;
        (likeness(kept, title, values) < LIKE_TITLE)
            .then(|| format!("on the page {title:?}, and the recording on {kept:?}"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn seen(path: &str, title: &str, mut data: Value) -> Seen {
        let url = format!("https://shop.test{path}");
        data["urlAfter"] = url.clone().into();
        let mut seen = Seen { url: Some(url), title: Some(title.into()), ..Seen::default() };
        seen.note(&data);
        seen
    }

    #[test]
    fn other_values_end_alike_and_an_error_does_not() {
        let alert = |text: &str| json!({ "messages": [{ "kind": "alert", "text": text }] });
        let record =
            Ending::of(&seen("/teas/green-sencha/17", "Sencha", alert("Sencha was saved.")), &["Sencha".into()]);
        let list = Ending::of(&seen("/orders", "3 orders | Shop", json!({})), &[]);
        let values = ["Milk Oolong".into()];
        let differs =
            |ending: &Ending, seen| ending.trouble(&seen, &values).or(ending.other_page(&seen, &values)).is_some();
        assert!(!differs(&record, seen("/teas/milk-oolong/18", "Milk Oolong", alert("Milk Oolong was saved."))));
        assert!(!differs(&list, seen("/orders/", "41 orders | Shop", json!({}))));
        assert!(differs(&record, seen("/teas/milk-oolong/18", "Milk Oolong", alert("That name is taken."))));
        assert!(differs(&record, seen("/login", "Sign in", json!({}))));
        assert!(differs(&list, seen("/orders", "Sorry | Shop", json!({}))));
        assert!(differs(&list, seen("/orders", "3 orders | Shop", json!({ "status": 500 }))));
    }
}
