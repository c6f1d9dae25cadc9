//! Site patterns: `example.com`, `*.example.com` or `*`, on any port. An address stands for its host.

use cdp_recipes::{Code, Error, Result};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Pattern(String);

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        let invalid = || {
            Code::InvalidRequest
                .error(format!("{typed:?} is not a site pattern."))
                .with_hint("Use a host such as example.com, *.example.com or *.")
        };
        let text = typed.trim();
        let text = text
            .split_once("://")
            .filter(|(scheme, _)| !scheme.contains(['/', '?', '#']))
            .map_or(text, |(_, rest)| rest);
        let text = text.split(['/', '\\', '?', '#']).next().unwrap_or_default();
        let text = split_port(text).0.trim_end_matches('.');
        if text == "*" {
            return Ok(Self("*".into()));
        }
        let (prefix, host) = text.strip_prefix("*.").map_or(("", text), |host| ("*.", host));
        match Host::parse(host) {
            Ok(host)
                if !text[prefix.len()..].contains(['*', ','])
                    && (prefix.is_empty() || matches!(host, Host::Domain(_))) =>
            {
                Ok(Self(format!("{prefix}{host}")))
            }
            _ => Err(invalid()),
        }
    }
}

fn split_port(text: &str) -> (&str, Option<u16>) {
    match text.rsplit_once(':') {
        Some((host, port)) if port == "*" || port.parse::<u16>().is_ok() => (host, port.parse().ok()),
        _ => (text, None),
    }
}

impl Pattern {
    /// Takes a host, or another pattern's text. `*.example.com` includes `example.com`.
    pub fn covers(&self, host: &str) -> bool {
        let host = host.trim_end_matches('.');
        match self.0.strip_prefix("*.") {
            Some(domain) => host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')),
            None => self.0 == "*" || self.0 == host,
        }
    }

    /// False for `*`, and for all of a top-level domain.
    pub fn names_a_site(&self) -> bool {
        self.0 != "*" && self.0.strip_prefix("*.").is_none_or(|domain| domain.contains('.') || domain == "localhost")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Among patterns that cover one host, the narrower is the greater.
    pub fn narrowness(&self) -> usize {
        if self.0.starts_with('*') { self.0.len() } else { usize::MAX }
    }
}

/// The scheme, host and port of one of the extension's match patterns.
pub fn origin_parts(origin: &str) -> Option<(&str, Pattern, Option<u16>)> {
    let (scheme, rest) = if origin == "<all_urls>" { ("*", "*") } else { origin.split_once("://")? };
    let (host, port) = split_port(rest.split('/').next().unwrap_or_default());
    Some((scheme, host.to_owned().try_into().ok()?, port))
}

pub fn origin_covers(origin: &str, url: &Url) -> bool {
    origin_parts(origin).is_some_and(|(scheme, hosts, port)| {
        (scheme == "*" || scheme == url.scheme())
            && port.is_none_or(|port| Some(port) == url.port_or_known_default())
            && hosts.covers(url.host_str().unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pattern(text: &str) -> Result<Pattern> {
        text.to_owned().try_into()
    }

    #[test]
    fn patterns_read_as_people_type_them() {
        for (typed, read) in [
            ("HTTPS://Example.com:8443/", "example.com"),
            ("*.Bücher.de", "*.xn--bcher-kva.de"),
            ("[::1]", "[::1]"),
            ("https://example.com/login?next=https://other.test/#top", "example.com"),
            ("example.com/go?to=https://other.test", "example.com"),
            ("*://*/*", "*"),
        ] {
            assert_eq!(pattern(typed).unwrap().as_str(), read);
        }
        for typed in ["", "/private", "*a.com", "a.*.com", "a b", "user@a.com", "*.127.0.0.1"] {
            assert!(pattern(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn an_extension_grant_keeps_its_scheme_and_port() {
        let covers = |origin, url| origin_covers(origin, &Url::parse(url).unwrap());
        assert!(covers("*://*.a.test/*", "http://b.a.test:81/") && covers("http://a.test:81/*", "http://a.test:81/"));
        assert!(!covers("https://a.test/*", "http://a.test/") && !covers("http://a.test:81/*", "http://a.test/"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn look_alike_hosts_are_not_covered(site in "[a-w]{1,8}\\.test", other in "[a-w]{1,8}") {
            let wide = pattern(&format!("*.{site}")).unwrap();
            let inside = format!("{other}.{site}");
            prop_assert!(wide.covers(&site) && wide.covers(&inside) && !pattern(&site).unwrap().covers(&inside));
            for address in [format!("http://{other}{site}/"), format!("http://{site}.{other}.example/"), format!("http://{site}@{other}.example/")] {
                prop_assert!(!wide.covers(Url::parse(&address).unwrap().host_str().unwrap()));
            }
        }
    }
}
