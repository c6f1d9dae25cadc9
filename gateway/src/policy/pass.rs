//! The writes that go though their site is below `full`: GraphQL queries, and what a `pass` rule names.

use cdp_recipes::{Code, Error, Result};
use graphql_parser::query::{Definition, OperationDefinition};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::policy::pattern::Pattern;

const METHODS: &[&str] = &["POST", "PUT", "PATCH", "DELETE", "PROPFIND", "REPORT", "QUERY", "WS", "MESSAGE"];
const MAX_LENGTH: usize = 2000;

/// `METHOD /path`, or `METHOD host/path` for another host than the site's. A `*` in the path stands for any text.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct PassRule {
    method: String,
    hosts: Option<Pattern>,
    path: String,
}

impl TryFrom<String> for PassRule {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        let invalid = |why: &str| {
            let hint = "Write it as 'POST /api/search', 'POST /api/*/search' or 'POST stats.example.com/collect'.";
            Code::InvalidRequest
                .error(format!("{:?} is not a pass rule: {why}.", format!("{typed:.100}")))
                .with_hint(hint)
        };
        let [method, address] = typed.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(invalid("it is a method and a path"));
        };
        let method = method.to_ascii_uppercase();
        if !METHODS.contains(&&*method) {
            return Err(invalid(&format!("its method is one of {}", METHODS.join(", "))));
        }
        let address = address.split_once("://").map_or(address, |(_, rest)| rest);
        let (host, path) = address.split_at(address.find('/').ok_or_else(|| invalid("its path starts with /"))?);
        if path.contains(['?', '#']) || path.len() > MAX_LENGTH {
            return Err(invalid(&format!("its path has no query, and at most {MAX_LENGTH} characters")));
        }
        let hosts = (!host.is_empty()).then(|| Pattern::try_from(host.to_owned())).transpose()?;
        // As the browser will spell it.
        let url = Url::parse(&format!("http://host{path}")).map_err(|cause| invalid(&cause.to_string()))?;
        Ok(Self { method, hosts, path: url.path().into() })
    }
}

impl From<PassRule> for String {
    fn from(PassRule { method, hosts, path }: PassRule) -> Self {
        format!("{method} {}{path}", hosts.as_ref().map_or("", Pattern::as_str))
    }
}

/// A star of its own is escaped, so that it is none in a rule.
fn path_of(url: &Url) -> String {
    url.path().replace('*', "%2A")
}

impl PassRule {
    /// For exactly this request's method and path.
    pub fn of(site: &Pattern, method: &str, url: &Url) -> Result<Self> {
        let host = url.host_str().filter(|host| !site.covers(host)).unwrap_or_default();
        format!("{method} {host}{}", path_of(url)).try_into()
    }

    pub fn names(&self, site: &Pattern, method: &str, url: &Url) -> bool {
        let path = path_of(url);
        let mut parts = self.path.split('*');
        let mut rest = path.strip_prefix(parts.next().unwrap_or_default());
        let last = parts.next_back();
        for part in parts {
            rest = rest.and_then(|rest| Some(rest.split_once(part)?.1));
        }
        // A server may take `..%2F` for a way out of the folder.
        let climbs = percent_encoding::percent_decode_str(&path)
            .decode_utf8_lossy()
            .split(['/', '\\', ';'])
            .any(|part| part == "..");
        self.method == method
            && self.hosts.as_ref().unwrap_or(site).covers(url.host_str().unwrap_or_default())
            && rest.is_some_and(|rest| last.map_or(rest.is_empty(), |last| rest.ends_with(last) && !climbs))
    }
}

/// Whether a POST holds nothing but GraphQL queries. What cannot be parsed is none.
pub fn is_graphql_query(url: &Url, mime: &str, body: &str) -> bool {
    /// Any other field may mean something to the server, and so may one that stands twice.
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, rename_all = "camelCase")]
    struct Operation {
        query: String,
        #[serde(default, rename = "variables")]
        _variables: serde::de::IgnoredAny,
        #[serde(default, rename = "operationName")]
        _name: serde::de::IgnoredAny,
        #[serde(default, rename = "extensions")]
        _extensions: serde::de::IgnoredAny,
    }
    let mime = mime.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let operations = match (&*mime, body.trim_start().starts_with('[')) {
        ("application/graphql", _) => Some(vec![body.to_owned()]),
        ("application/json" | "application/graphql+json" | "text/plain" | "", is_batch) => {
            let batch = if is_batch { body.into() } else { format!("[{body}]") };
            serde_json::from_str::<Vec<Operation>>(&batch)
                .ok()
                .map(|all| all.into_iter().map(|each| each.query).collect())
        }
        _ => None,
    };
    let only_reads = |text: &String| {
        use OperationDefinition::{Query, SelectionSet};
        let reads = |part: &Definition<&str>| {
            matches!(part, Definition::Fragment(_) | Definition::Operation(Query(_) | SelectionSet(_)))
        };
        graphql_parser::parse_query(text).is_ok_and(|document| document.definitions.iter().all(reads))
    };
    // Some servers prefer the address's to the body's.
    let has_other = url.query_pairs().any(|(name, _)| name == "query" || name == "_method");
    !has_other && operations.is_some_and(|all| !all.is_empty() && all.iter().all(only_reads))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_names_its_method_host_and_path_and_no_other() {
        let site = Pattern::try_from("mail.example".to_owned()).unwrap();
        for (rule, request, wanted) in [
            ("post /api/search", "POST https://mail.example/api/search?q=1", true),
            ("POST /api/search", "PUT https://mail.example/api/search", false),
            ("POST /api/search", "POST https://mail.example/api/search/delete", false),
            ("POST /api/search", "POST https://other.example/api/search", false),
            ("POST https://*.stats.example/*", "POST https://eu.stats.example/collect", true),
            ("POST /api/*/search", "POST https://mail.example/api/v2/search", true),
            ("POST /api/*/search", "POST https://mail.example/api/search", false),
            ("POST /open/*", "POST https://mail.example/open/../send", false),
            ("POST /open/*", "POST https://mail.example/open/..%2Fsend", false),
            ("WS /größe", "WS wss://mail.example/größe", true),
        ] {
            let (method, url) = request.split_once(' ').unwrap();
            let names = PassRule::try_from(rule.to_owned()).unwrap().names(&site, method, &url.parse().unwrap());
            assert_eq!(names, wanted, "{rule}: {request}");
        }
        let (star, other) = ("https://mail.example/*".parse().unwrap(), "https://mail.example/send".parse().unwrap());
        let always = PassRule::of(&site, "POST", &star).unwrap();
        assert!(always.names(&site, "POST", &star) && !always.names(&site, "POST", &other));
        for malformed in ["", "POST", "/a", "GET /a", "POST a", "POST /a?b", "POST /a /b", "POST a,b/c"] {
            assert!(PassRule::try_from(malformed.to_owned()).is_err(), "{malformed}");
        }
    }

    #[test]
    fn only_what_holds_queries_alone_is_no_write() {
        let url = "https://a.example/graphql".parse().unwrap();
        let is_query = |body: &str| is_graphql_query(&url, "application/json; charset=utf-8", body);
        assert!(is_query(
            r#"{"query":"query Q($a: ID) { mail(text: \"mutation\") { ...F } } fragment F on M { id }","variables":{"a":1}}"#
        ));
        assert!(is_query(r#"[{"query":"{ a }"},{"query":"{ b }","operationName":null}]"#));
        for write in [
            r#"{"query":"mutation { send }"}"#,
            r##"{"query":"# query\nmutation { send }"}"##,
            r#"{"query":"query A { a } mutation B { send }","operationName":"B"}"#,
            r#"[{"query":"{ a }"},{"query":"mutation { send }"}]"#,
            r#"{"query":"mutation { send }","query":"{ a }"}"#,
            r#"{"query":"{ a }","to":"eve"}"#,
            r#"{"extensions":{"persistedQuery":{"sha256Hash":"1"}}}"#,
            r#"{"query":"tea"}"#,
            r#"{"query":"{ a "}"#,
            "[]",
            &format!(r#"{{"query":"{}"}}"#, "{a".repeat(20_000)),
        ] {
            assert!(!is_query(write), "{write:.100}");
        }
        assert!(!is_graphql_query(&url.join("?query=mutation{send}").unwrap(), "application/graphql", "{ a }"));
    }
}
