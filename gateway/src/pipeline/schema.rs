//! Plain JSON schemas: no `$ref`, unions or type lists, each of which breaks some MCP client.

use std::collections::HashSet;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::base::json::merge;
use crate::pipeline::facts::Facts;
use crate::pipeline::work::Common;

pub struct Schemas {
    /// The action's own fields and the pipeline's.
    pub request: Value,
    pub own: HashSet<String>,
}

impl Schemas {
    pub fn of(mut request: Value, facts: Facts) -> Self {
        let own = request["properties"].as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect();
        let mut common = of_request::<Common>()["properties"].take();
        if let Some(fields) = common.as_object_mut() {
            fields.retain(|key, _| match key.as_str() {
                "timeoutMs" | "browser" | "profile" => true,
                "force" | "allowNonLink" => facts.presses,
                "snapshot" => facts.acts,
                _ => facts.reach.takes_a_tab(),
            });
        }
        merge(&mut request["properties"], common);
        Self { request, own }
    }
}

pub fn of_request<T: JsonSchema>() -> Value {
    let mut schema = generate::<T>(SchemaSettings::draft07());
    simplify(&mut schema);
    schema.as_object_mut().map(|top| top.remove("description"));
    schema
}

pub fn of_reply<T: JsonSchema>() -> Value {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

fn simplify(schema: &mut Value) {
    if !schema.is_object() {
        *schema = json!({});
    }
    let Some(fields) = schema.as_object_mut() else { return };
    fields.retain(|key, value| {
        !(matches!(key.as_str(), "format" | "default" | "additionalProperties") || key == "minimum" && *value == 0)
    });
    if let Some(Value::Array(types)) = fields.get("type") {
        fields.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(allowed)) = fields.get_mut("enum") {
        allowed.retain(|value| !value.is_null());
    }
    fields.get_mut("items").into_iter().for_each(simplify);
    fields
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|each| each.values_mut())
        .for_each(simplify);
}
