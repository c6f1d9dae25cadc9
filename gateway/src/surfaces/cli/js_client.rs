//! The JavaScript client: `client/core.mjs`, with a typed method for each action.

use cdp_recipes::options::Target;
use serde_json::Value;

use crate::actions::catalog::ACTIONS;
use crate::pipeline::declaration::Action;
use crate::pipeline::schema;
use crate::pipeline::typescript::fields_of;

const CORE: &str = include_str!("../../../client/core.mjs");

fn method(action: &Action, element: &Value) -> String {
    let (name, schemas, facts) = (action.name, action.schemas(), action.facts);
    let takes_element = schemas.own.contains("ref");
    let is_own =
        |field: &str| schemas.own.contains(field) && !(takes_element && element["properties"].get(field).is_some());
    let shared = [
        (true, if facts.reach.takes_a_tab() { "InTab" } else { "InBrowser" }),
        (takes_element, "Element"),
        (facts.presses, "{force?: boolean, allowNonLink?: boolean}"),
        (facts.acts, "{snapshot?: boolean}"),
    ];
    let shared: String = shared.iter().filter(|(has, _)| *has).map(|(_, part)| format!(" & {part}")).collect();
    let fields = if schemas.request["required"][0].is_string() { "fields" } else { "[fields]" };
    let common = [(facts.reach.takes_a_tab(), " & {tabId: number, browser: string}"), (facts.acts, " & Followed")];
    let common: String = common.iter().filter(|(has, _)| *has).map(|(_, part)| *part).collect();
    format!(
        "    /** {}\n     * @param {{{}{shared}}} {fields}\n     * @returns {{Promise<{}{common}>}} */\n    {name}: (fields) => call('{name}', fields),\n",
        action.help,
        fields_of(&schemas.request, true, is_own),
        fields_of(&(action.output)(), false, |_| true),
    )
}

pub fn module() -> String {
    let (element, common) = (schema::of_request::<Target>(), schema::of_request::<crate::pipeline::work::Common>());
    let of_browser = ["timeoutMs", "browser", "profile"];
    let followed = [
        schema::of_reply::<cdp_recipes::replies::Followed>(),
        schema::of_reply::<crate::pipeline::effects::SideEffects>(),
    ];
    let types = [
        ("InBrowser", fields_of(&common, true, |name| of_browser.contains(&name))),
        ("InTab", fields_of(&common, true, |name| !["force", "allowNonLink", "snapshot"].contains(&name))),
        ("Element", fields_of(&element, true, |_| true)),
        ("Followed", followed.map(|part| fields_of(&part, false, |_| true)).join(" & ")),
    ];
    let types: String = types.iter().map(|(name, shape)| format!("\n/** @typedef {{{shape}}} {name} */")).collect();
    let methods: String = ACTIONS.iter().map(|action| method(action, &element)).collect();
    CORE.replace("\r\n", "\n").replace("    // The actions.\n", &methods) + &types
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_module_in_the_repository_is_current() {
        let stored = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/client/abb-client.mjs")).unwrap();
        assert!(stored.lines().eq(super::module().lines()), "run: cargo run -- client > gateway/client/abb-client.mjs");
    }
}
