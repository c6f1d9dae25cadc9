//! The actions as MCP tools.

use cdp_recipes::Result;
use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::actions::catalog::{ACTIONS, DISPATCHER};
use crate::pipeline::declaration::Action;
use crate::pipeline::text;

fn tool(name: String, help: &str, schema: Value, read_only: bool, destructive: bool) -> Tool {
    let schema = schema.as_object().cloned().unwrap_or_default();
    Tool::new(name, help.to_owned(), schema)
        .annotate(ToolAnnotations::new().read_only(read_only).destructive(destructive))
}

/// The default list shows the usual fields only, to save tokens. Every field is still taken.
pub fn tools(all: bool) -> Vec<Tool> {
    let describe = |action: &Action| {
        let mut schema = action.schemas().request.clone();
        if !all {
            let fields = action.listed?;
            schema["properties"].as_object_mut()?.retain(|key, _| fields.contains(&key.as_str()));
            if let Some(inner) = schema.pointer_mut("/properties/fields/items/properties") {
                *inner = json!({ "ref": { "type": "string" }, "value": { "type": "string" } });
            }
        }
        let facts = action.facts;
        let names_files = facts.paths.iter().any(|path| schema["properties"].get(path).is_some());
        // Whatever presses a button or runs code may delete something, and a file may be replaced.
        let destructive = facts.presses
            || (facts.writes && facts.quotes)
            || names_files
            || ["close", "dialog"].contains(&action.name);
        Some(tool(action.tool_name(), action.help, schema, !facts.writes && !names_files, destructive))
    };
    let others: Vec<_> = ACTIONS.iter().filter(|action| action.listed.is_none()).map(|action| action.name).collect();
    let any = json!({ "type": "object", "properties": { "action": { "type": "string" }, "args": { "type": "object" } }, "required": ["action"] });
    let help = json!({ "type": "object", "properties": { "action": { "type": "string" } } });
    let general = [
        tool("browser_do".into(), &format!("Run any action, such as: {}.", others.join(" ")), any, false, true),
        tool("browser_help".into(), "List the actions, or describe all of one action's fields.", help, true, false),
    ];
    ACTIONS.iter().filter_map(describe).chain(general).collect()
}

pub fn help(name: Option<&str>) -> Result<String> {
    let Some(name) = name else {
        return Ok(text::lines(ACTIONS.iter().map(|action| format!("{}: {}", action.name, action.help))));
    };
    let action = find(name)?;
    let fields = action.fields().map(|field| {
        format!("{}{} ({}): {}", field.name, if field.required { "*" } else { "" }, field.kind, field.help)
    });
    Ok(text::lines(
        [action.help.into(), format!("example: {}", action.example)]
            .into_iter()
            .chain(fields)
            .chain([(action.guide)()]),
    ))
}

/// By its own name or its tool's.
pub fn find(name: &str) -> Result<&'static Action> {
    ACTIONS
        .iter()
        .find(|action| action.tool_name() == name)
        .map_or_else(|| DISPATCHER.named(name.trim_start_matches("browser_")), Ok)
}
