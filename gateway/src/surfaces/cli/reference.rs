//! The reference page, made from the list of actions.

use std::fmt::Write;

use cdp_recipes::options::Target;
use cdp_recipes::{Code, DriverKind};

use crate::actions::catalog::ACTIONS;
use crate::pipeline::declaration::{Action, Field};
use crate::pipeline::schema;

fn table<'a>(fields: impl Iterator<Item = Field<'a>>) -> String {
    let rows: String = fields
        .map(|field| {
            format!(
                "| `{}`{} | {} | {} |\n",
                field.name,
                if field.required { " (required)" } else { "" },
                field.kind.replace('|', ", "),
                field.help
            )
        })
        .collect();
    if rows.is_empty() { rows } else { format!("\n| Field | Type | Meaning |\n|---|---|---|\n{rows}") }
}

fn by_driver() -> String {
    let mut table =
        String::from("\n## Actions by driver\n\nEvery other action works with each [driver](drivers.md).\n\n");
    table += "| Action | Port | Extension | Extension's scripting | Firefox |\n|---|---|---|---|---|\n";
    for Action { name, facts, .. } in
        ACTIONS.iter().filter(|action| action.facts.needs_extension || action.facts.needs.is_some())
    {
        let ways = [
            (DriverKind::Cdp, false),
            (DriverKind::Cdp, true),
            (DriverKind::Scripting, true),
            (DriverKind::Bidi, false),
        ];
        let cells =
            ways.map(
                |(driver, has_extension)| {
                    if !facts.suits(driver) || (facts.needs_extension && !has_extension) { "no" } else { "yes" }
                },
            );
        let _ = writeln!(table, "| `{name}` | {} |", cells.join(" | "));
    }
    table
}

pub fn page() -> String {
    let element = schema::of_request::<Target>()["properties"].take();
    let names_element = |field: &Field| element.get(field.name) == Some(field.schema);
    let click = ACTIONS.iter().filter(|action| action.name == "click");
    let mut page = String::from(
        "# Reference\n\n`abb reference` writes this page. [Using it](usage.md) explains the rules.\n\n## Fields for a tab and a call\n",
    );
    page += &table(click.clone().flat_map(Action::fields).filter(|field| !field.own));
    page += "\n## Fields for an element\n";
    page += &table(click.flat_map(Action::fields).filter(names_element));
    for action in ACTIONS.iter() {
        let takes_element = action.fields().any(|field| field.name == "ref");
        let note = if takes_element { " It takes the fields for an element." } else { "" };
        let _ = write!(
            page,
            "\n## {}\n\n{}{note}\n\n`{}` · `{}` · `POST /{} {}`\n",
            action.name,
            action.help,
            crate::surfaces::cli::actions::usage(action),
            action.tool_name(),
            action.name,
            action.example
        );
        page += &table(action.fields().filter(|field| field.own && !(takes_element && names_element(field))));
        let replies: Vec<_> = (action.output)()["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| format!("`{name}`"))
            .collect();
        if !replies.is_empty() {
            let _ = writeln!(page, "\nReply: {}.", replies.join(", "));
        }
    }
    page += &by_driver();
    page += "\n## CDP methods\n\nFor `cdp` and [/devtools](raw-cdp.md). Any other is refused.\n\n";
    page += &crate::policy::cdp_methods::as_markdown();
    page += "\n## Errors\n\n| Code | Next step |\n|---|---|";
    Code::ALL.iter().fold(page, |page, code| format!("{page}\n| `{}` | {} |", code.name(), code.hint()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_page_in_docs_is_current() {
        let stored = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference.md")).unwrap();
        assert!(stored.lines().eq(super::page().lines()), "run: cargo run -- reference > docs/reference.md");
    }
}
