//! Finds the values that stand under a name in HTML, XML, a script or a GraphQL document, for the masker.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(super) fn regex(expression: &str) -> Regex {
    Regex::new(expression).expect("the expression is fixed")
}

static TAG: LazyLock<Regex> = LazyLock::new(|| regex(r#"<([A-Za-z][\w:.-]*)((?:\s(?:"[^"]*"|'[^']*'|[^<>"'])*)?)>"#));
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| regex(r#"([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))"#));
static LEAF: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)<([A-Za-z][\w:.-]*)(\s[^<>]*)?>(?:<!\[CDATA\[(.*?)\]\]>|([^<]+))</"));
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?is)<script\b[^>]*>(.*?)</script"));
/// `name: "…"`, `name = '…'`, `"name": "…"`, and the same inside a string.
static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?s)([\w$-]+)(?:\\?["'])?\]?\s*[:=]\s*(?:"""(.*?)"""|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|`([^`]*)`|\\"([^"\\]*)\\")"#,
    )
});

/// Gives what is to stand in place of a value under this name, or None to leave it.
pub type Mask<'a> = dyn FnMut(&str, &str) -> Option<&'static str> + 'a;

/// The match, with its last group that took part replaced.
fn with_value(found: &Captures, change: impl FnOnce(&str) -> Option<String>) -> String {
    let (whole, value) = (found.get_match(), found.iter().flatten().last().unwrap_or(found.get_match()));
    let (before, after) =
        (&whole.as_str()[..value.start() - whole.start()], &whole.as_str()[value.end() - whole.start()..]);
    change(value.as_str()).map_or_else(|| whole.as_str().into(), |value| format!("{before}{value}{after}"))
}

fn attribute<'a>(attributes: &'a str, name: &str) -> &'a str {
    let found = ATTRIBUTE.captures_iter(attributes).find(|found| found[1].eq_ignore_ascii_case(name));
    found.and_then(|found| found.iter().flatten().last()).map_or("", |value| value.as_str())
}

/// The strings of a script, or the arguments of a GraphQL document.
pub fn code(text: &str, mask: &mut Mask) -> String {
    let masked = |found: &Captures| with_value(found, |value| mask(&found[1], value).map(Into::into));
    ASSIGNED.replace_all(text, masked).into_owned()
}

/// As in `<meta name="csrf-token" content="…">`, a value may be named by the attribute beside it.
fn tags(text: &str, mask: &mut Mask) -> String {
    let tag = |tag: &Captures| {
        let kind = attribute(&tag[2], "type").to_ascii_lowercase();
        let is_shown =
            tag[1].eq_ignore_ascii_case("input") && ["submit", "button", "checkbox", "radio"].contains(&&*kind);
        let labels = ["name", "id", "key", "property"].map(|name| attribute(&tag[2], name));
        let one = |found: &Captures| match &*found[1].to_ascii_lowercase() {
            "value" | "content" if !is_shown => with_value(found, |value| {
                labels.iter().chain([&&*kind]).find_map(|label| mask(label, value)).map(Into::into)
            }),
            _ => with_value(found, |value| mask(&found[1], value).map(Into::into)),
        };
        with_value(tag, |attributes| Some(ATTRIBUTE.replace_all(attributes, one).into()))
    };
    TAG.replace_all(text, tag).into_owned()
}

pub fn html(text: &str, mask: &mut Mask) -> String {
    let text = SCRIPT.replace_all(text, |found: &Captures| with_value(found, |script| Some(code(script, mask))));
    tags(&text, mask)
}

pub fn xml(text: &str, mask: &mut Mask) -> String {
    let leaf = |found: &Captures| {
        let attributes = found.get(2).map_or("", |attributes| attributes.as_str());
        let names = [&found[1], attribute(attributes, "name"), attribute(attributes, "key")];
        with_value(found, |value| names.iter().find_map(|name| mask(name, value.trim())).map(Into::into))
    };
    tags(&LEAF.replace_all(text, leaf), mask)
}
