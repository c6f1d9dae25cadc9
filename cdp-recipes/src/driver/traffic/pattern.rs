//! Patterns for addresses: a part of one, one with `*` wildcards, or `re:` and a regular expression.

use regex::{Regex, RegexBuilder};

use crate::base::error::{Code, Result};

const MAX_LENGTH: usize = 4096;

#[derive(Clone, Debug)]
pub struct UrlPattern(Regex);

impl UrlPattern {
    pub fn new(typed: &str) -> Result<Self> {
        let bad = |why: &str| {
            Code::InvalidRequest.error(format!("That is no address pattern: {why}.")).with_hint(
                "Use part of an address (/api/), wildcards (*/items/*.json), or re: and a regular expression.",
            )
        };
        let typed = typed.trim();
        let expression = match typed.strip_prefix("re:") {
            _ if typed.is_empty() || typed.len() > MAX_LENGTH => return Err(bad("it is empty, or over 4,096 bytes")),
            Some(expression) => expression.to_owned(),
            None if typed.contains(char::is_whitespace) => return Err(bad("an address has no spaces")),
            None => {
                let parts: Vec<_> = typed.split('*').map(regex::escape).collect();
                // With wildcards it must reach the end of the address, or of its path.
                parts.join(".*") + if parts.len() > 1 { r"(\?.*)?$" } else { "" }
            }
        };
        let built = RegexBuilder::new(&expression).case_insensitive(true).size_limit(1 << 21).build();
        built.map(Self).map_err(|cause| bad(cause.to_string().lines().last().unwrap_or_default()))
    }

    pub fn fits(&self, url: &str) -> bool {
        self.0.is_match(url)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_three_forms() {
        let fits = |pattern, url| UrlPattern::new(pattern).unwrap().fits(url);
        assert!(fits("/API/", "http://a/api/b") && fits("**/b?c[]=1", "http://a/b?c[]=1"));
        assert!(fits("*.png", "http://a/b.png?v=2") && !fits("*.png", "http://a/b.png.json"));
        assert!(fits(r"re:/\d+$", "http://a/12") && !fits(r"re:/\d+$", "http://a/12/b"));
        assert!(["", "re:(", "a b"].iter().all(|pattern| UrlPattern::new(pattern).is_err()));
    }

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn an_address_fits_itself(path in "[!-~]{0,20}") {
            let url = format!("http://a/{path}");
            prop_assert!(UrlPattern::new(&url).unwrap().fits(&url));
        }
    }
}
