//! Fills the `{{name}}` placeholders in a playbook's steps. `{{{{` stands for two plain braces.

use cdp_recipes::{Code, Error, Result};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use crate::base::json::{json_size, plain};

/// A short playbook could repeat a large parameter until it fills the memory.
pub const MAX_FILLED_BYTES: usize = 16 << 20;

pub fn is_name(name: &str) -> bool {
    !name.is_empty() && name.len() <= 64 && name.chars().all(|ch| ch.is_alphanumeric() || "-_".contains(ch))
}

pub fn placeholder(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

/// Text that `fill` gives back as it is.
pub fn escape(text: &str) -> String {
    text.replace("{{", "{{{{")
}

/// Visits each string, with the key that it or its list stands under.
pub fn each_string(value: &mut Value, key: &str, visit: &mut impl FnMut(&str, &mut Value)) {
    match value {
        Value::String(_) => visit(key, value),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, key, visit)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| each_string(field, key, visit)),
        _ => {}
    }
}

/// A value stays data in an address, a script or a selector. At the start of an address it is the address.
fn as_part_of(key: &str, value: &Value, is_first: bool) -> String {
    let by_code = |ch: char| if ch.is_alphanumeric() { ch.into() } else { format!("\\{:06x}", u32::from(ch)) };
    match key {
        "url" if !is_first => utf8_percent_encode(&plain(value), NON_ALPHANUMERIC).to_string(),
        "code" | "js" => value.to_string(),
        "selector" => plain(value).chars().map(by_code).collect(),
        _ => plain(value),
    }
}

fn fill_text(key: &str, text: &str, values: &Map<String, Value>, room: &mut usize) -> Result<Value> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("{{") {
        filled += before;
        if let Some(after) = after.strip_prefix("{{") {
            (filled, rest) = (filled + "{{", after);
            continue;
        }
        let (name, after) = after.split_once("}}").ok_or_else(|| malformed("a {{ has no }}"))?;
        let value =
            values.get(name.trim()).ok_or_else(|| malformed(format!("{} is not in `params`", placeholder(name))))?;
        let too_large = || Code::TooLarge.error("With its parameters filled in, a playbook has at most 16 MiB.");
        *room = room.checked_sub(json_size(value)).ok_or_else(too_large)?;
        // A list of options or files, or a file given as bytes, keeps its shape.
        if text == placeholder(name) && ["value", "files"].contains(&key) && (value.is_array() || value.is_object()) {
            return Ok(value.clone());
        }
        filled += &as_part_of(key, value, filled.is_empty());
        rest = after;
    }
    Ok((filled + rest).into())
}

/// `room` starts as [`MAX_FILLED_BYTES`] for each playbook.
pub fn fill(step: &mut Value, values: &Map<String, Value>, room: &mut usize) -> Result<()> {
    let mut outcome = Ok(());
    each_string(step, "", &mut |key, text| match fill_text(key, &plain(text), values, room) {
        Ok(filled) => *text = filled,
        Err(error) => outcome = Err(error),
    });
    outcome
}

pub fn malformed(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    Code::InvalidRequest
        .error(format!("The playbook is malformed: {:.300}.", cause.trim_end_matches('.')))
        .with_hint("Correct it. No step was run.")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_stays_data_wherever_it_goes() {
        let values = json!({ "site": "http://a.test", "q": "\"]&{{q}}" });
        let mut step =
            json!({ "url": "{{site}}/?q={{q}}", "code": "f({{q}})", "selector": "[a=\"{{q}}\"]", "value": "{{ q }}" });
        fill(&mut step, values.as_object().unwrap(), &mut 100).unwrap();
        assert_eq!(step["url"], "http://a.test/?q=%22%5D%26%7B%7Bq%7D%7D");
        assert_eq!(step["code"], r#"f("\"]&{{q}}")"#);
        assert_eq!(step["selector"], r#"[a="\000022\00005d\000026\00007b\00007bq\00007d\00007d"]"#);
        assert_eq!(step["value"], values["q"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn escaped_text_comes_back(text in "[{}a é]{0,12}") {
            prop_assert_eq!(fill_text("value", &escape(&text), &Map::new(), &mut 0).unwrap(), text);
        }
    }
}
