//! Finds secrets by the names that they go under, in headers, queries, forms, JSON, markup and GraphQL.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex, bytes};
use serde_json::Value;
use url::form_urlencoded;

use crate::base::fields::FORM_PART;
use crate::base::markup::{self, regex};

pub const MASK: &str = "REDACTED";
const MAX_FOUND: usize = 5000;
/// An address in a query in a JSON string, and so on.
const MAX_NESTING: u8 = 3;

static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let anywhere = "passw|passphrase|passcode|secret|token|credential|authori[sz]ation|sess(ion|id)|[cx]srf|signature|cookie|bearer|assertion|saml|verifier|(api|access|private|auth).?key|card.?(num|no)|credit.?card";
    let as_word = "auth|authentication|sig|sid|jwt|otp|totp|pw|pwd|pass|pin|cvv|cvc|ssn|ticket";
    regex(&format!(
        "(?i:{anywhere}|(^|[^a-z])({as_word})([^a-z]|$)|[-_]key$)|[a-z](Auth|Key|Pin|Pwd|Pass|Otp|Jwt)\\]?$"
    ))
});
static PAIR: LazyLock<Regex> = LazyLock::new(|| regex(r#"(^|[?&#;])([[:word:].%$:\[\]-]+)=([^&#\s"<>]*)"#));
static USER_INFO: LazyLock<Regex> = LazyLock::new(|| regex(r"(://[^/:@\s]*:)([^/@\s]+)@"));

pub fn is_secret_name(name: &str) -> bool {
    NAME.is_match(name)
}

/// Whether a header carries a login, and so must not follow a request to another origin.
pub fn is_secret_header(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    is_secret_name(name) && !lower.starts_with("access-control-") && !lower.starts_with("sec-")
}

/// An address without its password, and without the values that have a secret's name.
pub fn masked_url(url: &str) -> String {
    Masker::default().url(url)
}

/// Masks, and remembers each value that it masked.
#[derive(Default)]
pub struct Masker {
    pub found: HashSet<String>,
}

impl Masker {
    fn mask(&mut self, value: &str) -> &'static str {
        // A word or a path would be masked wherever else it stands.
        let is_ordinary = value.len() < 8
            || value.contains(' ')
            || value.starts_with('/')
            || value.starts_with("http")
            || (value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_lowercase()));
        if !is_ordinary && value.len() <= 4096 && self.found.len() < MAX_FOUND {
            self.found.insert(value.to_owned());
        }
        if value.is_empty() { "" } else { MASK }
    }

    fn by_name(&mut self) -> impl FnMut(&str, &str) -> Option<&'static str> {
        |name, value| is_secret_name(name).then(|| self.mask(value))
    }

    pub fn header(&mut self, name: &str, value: &str) -> String {
        match &*name.to_ascii_lowercase() {
            "cookie" => value.split(';').map(|cookie| self.cookie(cookie)).collect::<Vec<_>>().join(";"),
            "set-cookie" => {
                let (cookie, attributes) = value.split_at(value.find(';').unwrap_or(value.len()));
                self.cookie(cookie) + attributes
            }
            "authorization" | "proxy-authorization" => match value.split_once(' ') {
                Some((scheme, secret)) => format!("{scheme} {}", self.mask(secret)),
                None => self.mask(value).into(),
            },
            _ if is_secret_header(name) => self.mask(value).into(),
            _ if value.contains(['?', '#', '@']) => self.url(value),
            _ => value.to_owned(),
        }
    }

    fn cookie(&mut self, cookie: &str) -> String {
        match cookie.split_once('=') {
            Some((name, value)) if value.len() < 12 && !is_secret_name(name) => format!("{name}={MASK}"),
            Some((name, value)) => format!("{name}={}", self.mask(value)),
            None => self.mask(cookie).into(),
        }
    }

    pub fn url(&mut self, url: &str) -> String {
        let url = USER_INFO.replace_all(url, |found: &Captures| format!("{}{}@", &found[1], self.mask(&found[2])));
        self.pairs(&url, 0)
    }

    fn pairs(&mut self, text: &str, nesting: u8) -> String {
        let decode = |part: &str| {
            form_urlencoded::parse(format!("={part}").as_bytes()).map(|(_, text)| text).collect::<String>()
        };
        let masked = PAIR.replace_all(text, |found: &Captures| {
            let (name, value) = (decode(&found[2]), decode(&found[3]));
            let masked = if is_secret_name(&name) || ["key", "code"].contains(&&*name.to_ascii_lowercase()) {
                self.mask(&value).to_owned()
            } else if value.contains(['=', '{']) {
                self.text(&value, nesting + 1)
            } else {
                return found[0].to_owned();
            };
            if masked == value {
                return found[0].to_owned();
            }
            format!(
                "{}{}={}",
                &found[1],
                &found[2],
                form_urlencoded::byte_serialize(masked.as_bytes()).collect::<String>()
            )
        });
        masked.into_owned()
    }

    /// JSON, XML, GraphQL, a form, or any text with such pairs in it. What holds no secret comes back as it was.
    pub fn text(&mut self, text: &str, nesting: u8) -> String {
        if nesting > MAX_NESTING {
            return text.to_owned();
        }
        if text.trim_start().starts_with(['{', '['])
            && let Ok(mut json) = serde_json::from_str::<Value>(text)
        {
            return if self.json(&mut json, None, nesting) { json.to_string() } else { text.to_owned() };
        }
        let text = match text.trim_start().starts_with('<') {
            true => markup::xml(text, &mut self.by_name()),
            false => markup::code(text, &mut self.by_name()),
        };
        self.pairs(&text, nesting)
    }

    /// True if anything was masked. `under` is the secret name that the value stands under, at any depth.
    fn json(&mut self, value: &mut Value, under: Option<&str>, nesting: u8) -> bool {
        let masked = match value {
            Value::Array(items) => {
                return items.iter_mut().fold(false, |any, item| self.json(item, under, nesting) | any);
            }
            Value::Object(fields) => {
                // As in {"name": "password", "value": "…"}.
                let label =
                    ["name", "key"].iter().find_map(|key| fields.get(*key)?.as_str()).is_some_and(is_secret_name);
                return fields.iter_mut().fold(false, |any, (name, field)| {
                    let is_long_key = name == "key" && field.as_str().is_some_and(|text| text.len() >= 16);
                    let is_secret = is_secret_name(name) || is_long_key || (label && name == "value");
                    self.json(field, is_secret.then_some(&**name).or(under), nesting) | any
                });
            }
            // As in max_tokens, a number under a plural is a count.
            Value::Number(_) if under.is_some_and(|name| !name.ends_with("ens") && !name.ends_with("ons")) => {
                MASK.to_owned()
            }
            Value::String(text) if under.is_some() => self.mask(text).to_owned(),
            Value::String(text) if text.contains(['=', '{', '<']) => self.text(text, nesting + 1),
            _ => return false,
        };
        let changed = value.as_str() != Some(&masked);
        *value = masked.into();
        changed
    }

    pub fn body(&mut self, mime: &str, body: &[u8]) -> Vec<u8> {
        let mime = mime.to_ascii_lowercase();
        if mime.starts_with("multipart/") {
            let masked = FORM_PART.replace_all(body, |found: &bytes::Captures| {
                let (name, value) = (String::from_utf8_lossy(&found[2]), String::from_utf8_lossy(&found[3]));
                let masked = if is_secret_name(&name) { self.mask(&value).into() } else { self.text(&value, 1) };
                if masked == value { found[0].to_vec() } else { [&found[1], masked.as_bytes(), b"\r\n--"].concat() }
            });
            return masked.into_owned();
        }
        // In a program or a page, what looks like a pair is code.
        let is_code =
            ["script", "css", "html", "svg"].iter().any(|kind| mime.contains(kind)) && !body.starts_with(b"{");
        match str::from_utf8(body) {
            Ok(text) if !is_code => self.text(text, 0).into_bytes(),
            Ok(text) if mime.contains("html") => markup::html(text, &mut self.by_name()).into_bytes(),
            _ => body.to_vec(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ordinary_names_and_texts_stay() {
        for name in ["author", "keyword", "passenger", "design", "shipping", "q", "content-type", "monkey"] {
            assert!(!is_secret_name(name), "{name}");
        }
        assert!(!is_secret_header("Access-Control-Allow-Credentials"));
        let json = "{ \"max_tokens\": 5, \"key\": \"A-1\", \"next\": \"/a?page=2\" }";
        assert_eq!(Masker::default().text(json, 0), json);
        let page =
            r#"<meta name="viewport" content="width=9"><input type=submit name=pass value=Go><p>token = "a"</p>"#;
        assert_eq!(Masker::default().body("text/html", page.as_bytes()), page.as_bytes());
        assert_eq!(Masker::default().header("Set-Cookie", "a=b; Path=/"), "a=REDACTED; Path=/");
    }

    proptest! {
        #![proptest_config(crate::base::json::seeded())]
        #[test]
        fn a_secret_is_masked_in_every_form(name in "password|X-Api-Key|access_token|userPwd|auth|client_secret|SID", secret in "[0-9]{3}Z[a-z0-9]{0,20}") {
            let mut masker = Masker::default();
            let encoded: String = form_urlencoded::byte_serialize(format!("/b?{name}={secret}").as_bytes()).collect();
            let mut masked = vec![masker.header(&name, &secret), masker.header("Cookie", &format!("a=1; b={secret}"))];
            for url in [format!("http://a/?x=1&{name}={secret}"), format!("http://a/#{name}={secret}"), format!("http://u:{secret}@a/"), format!("http://a/?next={encoded}")] {
                masked.extend([masker.url(&url), masker.header("Location", &url)]);
            }
            for (mime, body) in [
                ("application/json", format!(r#"{{"a":[{{"{name}":{{"b":["{secret}"]}}}}]}}"#)),
                ("application/json", format!(r#"[{{"name":"{name}","value":"{secret}"}}]"#)),
                ("text/event-stream", format!("data: {{\"{name}\": \"{secret}\"}}\n\n")),
                ("application/x-www-form-urlencoded", format!("user%5B{name}%5D={secret}&a=1")),
                ("text/html", format!(r#"<meta content='{secret}' name="{name}">"#)),
                ("text/html", format!(r#"<INPUT title="a > b" type=hidden name={name} value={secret}>"#)),
                ("text/html", format!(r#"<input type="password" name="p" value="{secret}"/>"#)),
                ("text/html", format!(r#"<body data-{name}="{secret}">"#)),
                ("text/html", format!(r#"<script>window.app = {{ user: 1, "{name}": '{secret}' }};</script>"#)),
                ("text/html", format!(r#"<script>push("{{\"{name}\":\"{secret}\"}}")</script>"#)),
                ("application/soap+xml", format!(r#"<a><wsse:{name} Type="t">{secret}</wsse:{name}></a>"#)),
                ("text/xml", format!(r#"<a><b name="{name}"><![CDATA[{secret}]]></b><c {name}="{secret}"/></a>"#)),
                ("application/graphql", format!(r#"mutation {{ login(user: "a", {name}: "{secret}") {{ id }} }}"#)),
                ("application/json", format!(r#"{{"query":"mutation {{ login({name}: \"{secret}\") {{ id }} }}"}}"#)),
                ("multipart/form-data", format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{secret}\r\n--b--")),
            ] {
                masked.push(String::from_utf8(masker.body(mime, body.as_bytes())).unwrap());
            }
            for text in masked {
                prop_assert!(text.contains(MASK) && !text.contains(&secret), "{}", text);
            }
        }
    }
}
