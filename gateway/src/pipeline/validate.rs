//! Checks a request against its action's schema, so that every mistake names its field.

use cdp_recipes::{Code, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::pipeline::schema::Schemas;

/// The pipeline's fields and the action's own. A null counts as left out.
pub fn split(schemas: &Schemas, mut request: Value) -> Result<(Value, Value)> {
    check(&mut request, &schemas.request, "")?;
    let fields = request.as_object_mut().map(std::mem::take).unwrap_or_default();
    let (own, common): (Map<_, _>, Map<_, _>) = fields.into_iter().partition(|(key, _)| schemas.own.contains(key));
    Ok((common.into(), own.into()))
}

pub fn typed<T: DeserializeOwned>(fields: Value) -> Result<T> {
    serde_json::from_value(fields).map_err(|cause| Code::InvalidRequest.error(format!("{cause}.")))
}

pub fn nearest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wrong: String = wrong.to_lowercase().chars().take(64).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, &name.to_lowercase());
    known.max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}

/// Some clients refuse a union or a field without a type, so these few are declared by their usual one.
pub fn takes_more_than_declared(path: &str, value: &Value) -> bool {
    path == "json"
        || (path == "playbook" && value.is_object())
        || (path == "each" && value.is_array())
        || (matches!(path, "geolocation" | "reducedMotion") && value.is_string())
        || (path == "pages" && value.is_u64())
        || (path == "group" && value.is_boolean())
        || if value.is_object() { path.starts_with("files[") } else { path.ends_with("value") }
}

fn check(value: &mut Value, schema: &Value, path: &str) -> Result<()> {
    let wrong = |what: String| {
        let subject = if path.is_empty() { "The request".into() } else { format!("`{path}`") };
        Code::InvalidRequest.error(format!("{subject} must be {what}.")).with("field", path)
    };
    let (fits, expected) = match schema["type"].as_str() {
        _ if takes_more_than_declared(path, value) => (true, ""),
        Some("string") => (value.is_string(), "a string"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        Some("integer") => (value.is_u64(), "a whole number, 0 or more"),
        Some("number") => (value.is_number(), "a number"),
        Some("array") => (value.is_array(), "a list"),
        Some("object") => (value.is_object(), "a JSON object"),
        _ => (true, ""),
    };
    if !fits {
        return Err(wrong(expected.into()));
    }
    if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(value)) {
        return Err(wrong(format!(
            "one of {}",
            allowed.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
        )));
    }
    let size = value.as_f64().or(value.as_array().map(|items| items.len() as f64));
    for (key, bound) in [("minimum", "at least"), ("maximum", "at most"), ("maxItems", "no longer than")] {
        if let Some((size, limit)) = size.zip(schema[key].as_f64())
            && (if key == "minimum" { size < limit } else { size > limit })
        {
            return Err(wrong(format!("{bound} {limit}")));
        }
    }
    match (value, schema["properties"].as_object()) {
        (Value::Array(items), _) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(at, item)| check(item, &schema["items"], &format!("{path}[{at}]"))),
        (Value::Object(fields), Some(known)) => check_fields(fields, known, schema, path),
        _ => Ok(()),
    }
}

fn check_fields(fields: &mut Map<String, Value>, known: &Map<String, Value>, schema: &Value, path: &str) -> Result<()> {
    for (key, field) in fields.iter_mut() {
        let Some(schema) = known.get(key) else {
            let nearest = nearest(key, known.keys().map(String::as_str)).unwrap_or_default();
            let key: String = key.chars().take(64).collect();
            let error = Code::InvalidRequest.error(format!("Unknown field `{key}`. Did you mean `{nearest}`?"));
            return Err(error.with("field", key).with("nearest", nearest));
        };
        if !field.is_null() {
            check(field, schema, format!("{path}.{key}").trim_start_matches('.'))?;
        }
    }
    fields.retain(|_, field| !field.is_null());
    let is_missing = |key: &&str| fields.get(*key).is_none_or(|field| *key != "value" && field == "");
    match schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).find(is_missing) {
        Some(key) => Err(Code::from_name(&format!("missing_{key}"))
            .unwrap_or(Code::InvalidRequest)
            .error(format!("`{key}` is missing."))),
        None => Ok(()),
    }
}
