//! The page scripts, joined into one program for the isolated world.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

macro_rules! modules {
    ($($name:literal),*) => { &[$(include_str!(concat!("../../js/", $name, ".js"))),*] };
}

/// They share one scope, so a top-level name stands in only one of them.
const MODULES: &[&str] = modules![
    "standalone/page-events",
    "base/forms",
    "base/shapes",
    "base/dom",
    "base/driver",
    "base/secrets",
    "base/colours",
    "base/unseen",
    "base/roles",
    "base/names",
    "page/identity",
    "page/chooser",
    "page/focus",
    "page/pace",
    "page/messages",
    "page/traces",
    "page/transitions",
    "page/settle",
    "page/marks",
    "page/banner",
    "page/frames",
    "page/positions",
    "page/popups",
    "page/arrival",
    "element/content",
    "element/editors",
    "element/hints",
    "element/modal",
    "element/pointer",
    "element/sight",
    "element/suggestions",
    "element/tables",
    "element/walk",
    "element/locate",
    "element/successor",
    "element/aim",
    "element/lasting",
    "element/secrets",
    "element/surroundings",
    "standalone/divert-clipboard",
    "recipes/development/environment",
    "recipes/development/vitals",
    "recipes/files/fetch",
    "recipes/files/media",
    "recipes/files/print",
    "recipes/files/stores",
    "recipes/files/upload",
    "recipes/input/calendar",
    "recipes/input/choices",
    "recipes/input/clipboard",
    "recipes/input/drag",
    "recipes/input/drop",
    "recipes/input/edit",
    "recipes/input/entry",
    "recipes/input/fields",
    "recipes/input/keys",
    "recipes/input/options",
    "recipes/input/paste",
    "recipes/input/replace",
    "recipes/input/scroll",
    "recipes/input/submit",
    "recipes/input/synthetic",
    "recipes/input/tab-order",
    "recipes/input/webmcp",
    "recipes/seeing/inspect",
    "recipes/seeing/observe",
    "recipes/seeing/read",
    "recipes/seeing/records/lists",
    "recipes/seeing/records/pager",
    "recipes/seeing/records/reader",
    "recipes/seeing/records/values",
    "recipes/seeing/table-text",
    "api"
];

pub static BUNDLE: LazyLock<String> = LazyLock::new(|| {
    let body: String = MODULES.iter().map(|module| plain(module)).collect();
    format!("if (!Object.hasOwn(globalThis, 'abb')) (() => {{ 'use strict';\n{body}}})();")
});

/// A world outlives the debugger, and refs with it. Another release's scripts get a world of their own.
pub static WORLD: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    MODULES.hash(&mut hasher);
    format!("abb-{:08x}", hasher.finish() as u32)
});

macro_rules! standalone {
    ($name:literal) => {
        plain(include_str!(concat!("../../js/standalone/", $name, ".js")))
    };
}

/// An expression for the page's own world that applies these parts for a few seconds.
fn patches(name: &str, parts: &[String]) -> String {
    format!("({})(({})(), {name:?}, [{}])", standalone!("patch"), standalone!("page-events"), parts.join(","))
}

fn input_patches() -> Vec<String> {
    vec![
        standalone!("catch-open"),
        standalone!("watch-paste"),
        standalone!("divert-clipboard"),
        standalone!("hold-print"),
        standalone!("editor-models"),
    ]
}

/// To run before input, beside [`STAND_IN`], which replaces the timers itself.
pub static PATCH_PAGE: LazyLock<String> = LazyLock::new(|| patches("patches", &input_patches()));
/// To run before input where nothing stands in.
pub static PATCH_PAGE_AND_TIMERS: LazyLock<String> =
    LazyLock::new(|| patches("patches", &[input_patches(), vec![standalone!("watch-timers")]].concat()));
/// To run before the page's own scripts, beside [`QUIET_EXIT`].
pub static PATCH_PRINT: LazyLock<String> = LazyLock::new(|| patches("print", &[standalone!("hold-print")]));

/// An expression for a document's or a worker's own world. `tell` is one that gives the way to the driver.
pub fn hold_writes(rules: &serde_json::Value, tell: &str) -> String {
    static HOLD: LazyLock<String> = LazyLock::new(|| standalone!("writes/hold"));
    static PARTS: LazyLock<String> = LazyLock::new(|| {
        [standalone!("writes/requests"), standalone!("writes/messages"), standalone!("writes/windows")].join(",")
    });
    format!("({})({rules}, {tell}, [{}])", *HOLD, *PARTS)
}

/// An expression for the page's own world. Null ends it.
pub fn emulate_place(place: &serde_json::Value) -> String {
    format!("({})(({})(), {place})", standalone!("emulate-place"), standalone!("page-events"))
}

/// Each of these is one function, sent as it is.
pub static SERIALIZE: LazyLock<String> = LazyLock::new(|| standalone!("serialize"));
pub static AS_JSON: LazyLock<String> = LazyLock::new(|| standalone!("as-json"));
pub static STAND_IN: LazyLock<String> = LazyLock::new(|| {
    format!("(isBlind) => ({})(({})(), isBlind)", standalone!("stand-in"), standalone!("page-events"))
});
pub static QUIET_EXIT: LazyLock<String> = LazyLock::new(|| standalone!("quiet-exit"));

/// A module without its `import` statements and `export` keywords.
fn plain(module: &str) -> String {
    let mut in_import = false;
    let mut text = String::with_capacity(module.len());
    for line in module.lines() {
        in_import |= line.starts_with("import ");
        if in_import {
            in_import = !line.ends_with(';');
        } else {
            text.push_str(line.strip_prefix("export ").unwrap_or(line).trim_start());
            text.push('\n');
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_top_level_name_stands_twice() {
        let mut seen = std::collections::HashSet::new();
        for line in MODULES.iter().flat_map(|module| module.lines()) {
            let line = line.trim_start_matches("export ").trim_start_matches("async ");
            let Some(rest) =
                ["function* ", "function ", "const ", "let "].iter().find_map(|word| line.strip_prefix(word))
            else {
                continue;
            };
            let name = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            assert!(seen.insert(name), "`{name}` is declared in two page scripts");
        }
    }

    #[test]
    fn imports_go_whatever_their_length() {
        assert_eq!(plain("import {\r\n  a,\r\n} from './a.js';\r\nexport const b = a;\r\n"), "const b = a;\n");
    }
}
