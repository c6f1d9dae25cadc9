//! The page scripts, joined into one program for the isolated world.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

macro_rules! modules {
    ($($name:literal),*) => { &[$(include_str!(concat!("../../js/", $name, ".js"))),*] };
}

/// They share one scope, so a top-level name stands in only one of them.
const MODULES: &[&str] = modules![
    "base/dom",
    "base/secrets",
    "page/identity",
    "page/chooser",
    "base/driver",
    "base/roles",
    "page/focus",
    "page/pace",
    "page/settle",
    "page/marks",
    "page/frames",
    "base/names",
    "page/positions",
    "element/walk",
    "element/locate",
    "page/popups",
    "page/arrival",
    "element/aim",
    "element/content",
    "recipes/input/fields",
    "recipes/input/synthetic",
    "element/lasting",
    "recipes/files/fetch",
    "recipes/input/scroll",
    "recipes/seeing/inspect",
    "recipes/input/webmcp",
    "recipes/files/upload",
    "recipes/seeing/read",
    "recipes/input/options",
    "recipes/input/edit",
    "recipes/files/media",
    "recipes/input/paste",
    "standalone/divert-clipboard",
    "recipes/input/clipboard",
    "recipes/input/keys",
    "recipes/files/stores",
    "recipes/files/print",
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

/// An expression for the page's own world, to run before input.
pub static PATCH_PAGE: LazyLock<String> = LazyLock::new(|| {
    let parts = [
        include_str!("../../js/standalone/catch-open.js"),
        include_str!("../../js/standalone/watch-paste.js"),
        include_str!("../../js/standalone/divert-clipboard.js"),
    ];
    format!("({})([{}])", plain(include_str!("../../js/standalone/patch.js")), parts.map(plain).join(","))
});

/// Each of these is one function, sent as it is.
pub static SERIALIZE: LazyLock<String> = LazyLock::new(|| plain(include_str!("../../js/standalone/serialize.js")));

pub static AS_JSON: LazyLock<String> = LazyLock::new(|| plain(include_str!("../../js/standalone/as-json.js")));
pub static STAND_IN: LazyLock<String> = LazyLock::new(|| plain(include_str!("../../js/standalone/stand-in.js")));
pub static QUIET_EXIT: LazyLock<String> = LazyLock::new(|| plain(include_str!("../../js/standalone/quiet-exit.js")));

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
