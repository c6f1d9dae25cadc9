//! Every action, declared once. Routes, OpenAPI, the CLI, MCP tools and `batch` all derive from this list.

use std::sync::LazyLock;

use crate::actions::{
    acting, development, extract, files, ledger, meta, navigation, person, playbooks, raw, screenshot, script, seeing,
    steps, tabs, traffic, video,
};
use crate::pipeline::declaration::Action;
use crate::pipeline::dispatcher::Dispatcher;

pub const DISPATCHER: Dispatcher = Dispatcher(|| &ACTIONS);

pub static ACTIONS: LazyLock<Vec<Action>> = LazyLock::new(|| {
    [
        tabs::actions(),
        navigation::actions(),
        seeing::actions(),
        screenshot::actions(),
        extract::actions(),
        acting::actions(),
        traffic::actions(),
        development::actions(),
        video::actions(),
        files::actions(),
        person::actions(),
        raw::actions(),
        meta::actions(DISPATCHER),
        steps::actions(DISPATCHER),
        script::actions(DISPATCHER),
        playbooks::declarations::actions(DISPATCHER),
        ledger::actions(),
    ]
    .into_iter()
    .flatten()
    .collect()
});

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::pipeline::validate;

    #[test]
    fn the_summary_for_scripts_names_real_fields() {
        crate::actions::script_help::assert_current(DISPATCHER);
    }

    #[test]
    fn every_declaration_is_whole() {
        for action in ACTIONS.iter() {
            let fields = action.schemas().request["properties"].as_object().unwrap();
            assert!(!action.help.is_empty(), "{} has no help", action.name);
            for request in [action.example, action.mcp_defaults] {
                let mut request: Value = serde_json::from_str(request).unwrap();
                crate::base::json::merge(&mut request, serde_json::from_str(action.example).unwrap());
                validate::split(action.schemas(), request).unwrap_or_else(|error| panic!("{}: {error}", action.name));
            }
            let named = action.listed.unwrap_or_default().iter().chain(action.facts.paths).chain(action.positional);
            for field in named.filter(|field| !["element", "tab"].contains(field)) {
                assert!(fields.contains_key(*field), "{} has no field {field}", action.name);
            }
        }
    }
}
