//! The named values of a request's body, for a person to read.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use crate::base::json::clip;

const MAX_FIELDS: usize = 50;
const MAX_VALUE: usize = 2000;

/// One part of a multipart form: its head, its name and its value.
pub static FORM_PART: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)(; name="([^"]*)"\r\n(?:[^\r\n]+\r\n)*\r\n)(.*?)\r\n--"#).expect("the expression is fixed")
});
static FILE_PART: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u); name="([^"]*)"; filename="([^"]+)""#).expect("the expression is fixed"));

fn flatten(name: String, value: Value, into: &mut Vec<(String, String)>) {
    let inner = |key: String| if name.is_empty() { key } else { format!("{name}.{key}") };
    match value {
        Value::Object(fields) => fields.into_iter().for_each(|(key, field)| flatten(inner(key), field, into)),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.into_iter().enumerate().for_each(|(at, item)| flatten(inner(at.to_string()), item, into))
        }
        Value::String(text) => into.push((name, text)),
        other => into.push((name, other.to_string())),
    }
}

/// Empty for a body that is neither a form nor JSON. A last field says how many more there are.
pub fn fields_of(mime: &str, body: &str) -> Vec<(String, String)> {
    let (mime, text) = (mime.to_ascii_lowercase(), |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned());
    let mut fields = Vec::new();
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(body) {
        flatten(String::new(), json, &mut fields);
    } else if mime.contains("urlencoded") {
        fields.extend(url::form_urlencoded::parse(body.as_bytes()).into_owned());
    } else if mime.starts_with("multipart/") {
        fields.extend(FORM_PART.captures_iter(body.as_bytes()).map(|part| (text(&part[2]), text(&part[3]))));
        let files = FILE_PART.captures_iter(body.as_bytes());
        fields.extend(files.map(|part| (text(&part[1]), format!("(file {})", text(&part[2])))));
    }
    let more = fields.len().saturating_sub(MAX_FIELDS);
    let shown = fields.iter().take(MAX_FIELDS).map(|(name, value)| (clip(name, 100), clip(value, MAX_VALUE)));
    shown.chain((more > 0).then(|| ("…".into(), format!("{more} more fields")))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_and_json_have_fields() {
        let multipart = "--b\r\nContent-Disposition: form-data; name=\"to\"\r\n\r\nAda\r\n--b\r\nContent-Disposition: form-data; name=\"cv\"; filename=\"cv.pdf\"\r\n\r\n\r\n--b--";
        for (mime, body, wanted) in [
            ("application/x-www-form-urlencoded", "to=Ada+L&sum=5%E2%82%AC", "to: Ada L, sum: 5€"),
            ("", r#"{"to":[{"name":"Ada"}],"ids":[1,2]}"#, "to.0.name: Ada, ids: [1,2]"),
            ("multipart/form-data; boundary=b", multipart, "to: Ada, cv: (file cv.pdf)"),
            ("text/plain", "a=b", ""),
        ] {
            let told: Vec<_> = fields_of(mime, body).iter().map(|(name, value)| format!("{name}: {value}")).collect();
            assert_eq!(told.join(", "), wanted);
        }
    }
}
