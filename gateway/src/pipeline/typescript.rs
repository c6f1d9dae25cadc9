//! A schema as a TypeScript type, for the JavaScript client and for the help on scripts.

use serde_json::{Value, json};

use crate::pipeline::validate::takes_more_than_declared;

fn union(types: impl Iterator<Item = String>) -> String {
    types.collect::<Vec<_>>().join(" | ")
}

fn type_of(schema: &Value, name: &str) -> String {
    let list = |key: &str| schema[key].as_array().map(|items| items.iter());
    if let Some(allowed) = list("enum") {
        return union(allowed.map(Value::to_string));
    }
    if let Some(choices) = list("anyOf").or(list("oneOf")) {
        return union(choices.map(|choice| type_of(choice, name)));
    }
    let of_kind = |kind: &Value| match kind.as_str().unwrap_or_default() {
        _ if [json!(true), json!({}), json!([])].iter().any(|other| takes_more_than_declared(name, other)) => {
            "any".into()
        }
        "integer" => "number".into(),
        "array" => format!("Array<{}>", type_of(&schema["items"], &format!("{name}[]"))),
        "object" if schema["properties"].is_object() => fields_of(schema, !name.is_empty(), |_| true),
        "object" => "Record<string, any>".into(),
        "" => "any".into(),
        plain => plain.to_owned(),
    };
    list("type").map_or_else(|| of_kind(&schema["type"]), |kinds| union(kinds.map(of_kind)))
}

pub fn fields_of(schema: &Value, is_request: bool, keep: impl Fn(&str) -> bool) -> String {
    let field = |(name, field): (&String, &Value)| {
        let is_required =
            schema["required"].as_array().is_some_and(|required| required.iter().any(|each| each == name));
        format!("{name}{}: {}", if is_required { "" } else { "?" }, type_of(field, if is_request { name } else { "" }))
    };
    let fields = schema["properties"].as_object().into_iter().flatten().filter(|(name, _)| keep(name));
    format!("{{{}}}", fields.map(field).collect::<Vec<_>>().join(", "))
}
