//! Holds the source to its layers, which docs/architecture.md describes. Imports go down, and siblings form no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// Each tree's layers, from the top down.
const RECIPES: &[&str] = &["lib", "call", "recipes", "element", "page", "drivers", "driver", "base"];
const GATEWAY: &[&str] = &["main", "surfaces", "actions", "pipeline", "access", "state", "policy", "base"];
const SCRIPTS: &[&str] = &["api", "recipes", "element", "page", "base", "standalone"];

/// A file's path within its tree, without its ending.
type Module = Vec<String>;

struct Tree {
    sources: BTreeMap<Module, String>,
    imports: BTreeSet<(Module, Module)>,
}

fn regex(expression: &str) -> Regex {
    Regex::new(expression).unwrap()
}

fn read(folder: &str, ending: &str) -> BTreeMap<Module, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let (mut sources, mut paths) = (BTreeMap::new(), vec![root.clone()]);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|own| own == ending) {
            let inside = path.strip_prefix(&root).unwrap().with_extension("");
            let module = inside.iter().map(|part| part.to_string_lossy().into()).collect();
            sources.insert(module, std::fs::read_to_string(path).unwrap());
        }
    }
    sources
}

/// Without comments and unit tests.
fn code_of(source: &str) -> String {
    regex(r"(?m)^\s*//.*").replace_all(source.split("\nmod tests {").next().unwrap(), "").into()
}

fn rust(folder: &str) -> Tree {
    let (sources, mut imports) = (read(folder, "rs"), BTreeSet::new());
    let (paths, hidden) = (regex(r"\bcrate::((?:\w+::)*)(\w+|\{[^;]*\})"), regex(r"\bsuper::|(?m)^pub use "));
    for (module, source) in sources.iter().filter(|(module, _)| !module.ends_with(&["tests".into()])) {
        let code = code_of(source);
        assert!(source.starts_with("//! "), "{module:?} has no opening paragraph");
        assert!(module == &["lib"] || !hidden.is_match(&code), "{module:?} must name modules from `crate::`");
        for found in paths.captures_iter(&code) {
            for last in found[2].trim_matches(['{', '}']).split(',') {
                let path: Module = format!("{}{}", &found[1], last.trim()).split("::").map(Into::into).collect();
                let file = (1..=path.len()).map(|length| &path[..length]).find(|start| sources.contains_key(*start));
                imports.extend(file.map(|file| (module.clone(), file.to_vec())));
            }
        }
    }
    Tree { sources, imports }
}

fn javascript(folder: &str) -> Tree {
    let (sources, mut imports) = (read(folder, "js"), BTreeSet::new());
    let paths = regex(r"from '(\.[^']*)\.js'");
    for (module, source) in &sources {
        for found in paths.captures_iter(source) {
            let mut file = module[..module.len() - 1].to_vec();
            for part in found[1].split('/').filter(|part| *part != ".") {
                if part == ".." { drop(file.pop()) } else { file.push(part.into()) }
            }
            imports.insert((module.clone(), file));
        }
    }
    Tree { sources, imports }
}

fn depth(layers: &[&str], module: &Module) -> usize {
    layers.iter().position(|layer| *layer == module[0]).unwrap_or_else(|| panic!("{module:?} is in no layer"))
}

fn faults(layers: &[&str], imports: &BTreeSet<(Module, Module)>) -> Vec<String> {
    let upward = imports.iter().filter(|(from, to)| depth(layers, from) > depth(layers, to));
    let mut faults: Vec<_> = upward.map(|(from, to)| format!("{} imports {}", from.join("/"), to.join("/"))).collect();
    // An import joins the two siblings, files or folders, at which its paths part.
    let mut edges = BTreeSet::new();
    for (from, to) in imports {
        if let Some(at) = from.iter().zip(to).position(|(one, other)| one != other) {
            edges.insert((from[..=at].join("/"), to[..=at].join("/")));
        }
    }
    // What is left once every loose end has been taken off lies on a cycle.
    loop {
        let before = edges.clone();
        edges.retain(|(from, to)| before.iter().any(|edge| edge.0 == *to) && before.iter().any(|edge| edge.1 == *from));
        if edges.len() == before.len() {
            faults.extend(edges.iter().map(|(from, to)| format!("cycle: {from} -> {to}")));
            return faults;
        }
    }
}

#[test]
fn imports_go_down_and_form_no_cycle() {
    let trees =
        [(RECIPES, rust("cdp-recipes/src")), (GATEWAY, rust("gateway/src")), (SCRIPTS, javascript("cdp-recipes/js"))];
    for (layers, tree) in trees {
        assert!(tree.imports.len() > tree.sources.len());
        assert_eq!(faults(layers, &tree.imports), [""; 0]);
    }
}

#[test]
fn an_upward_import_and_a_cycle_between_folders_are_found() {
    let module = |path: &str| path.split('/').map(String::from).collect();
    let imports = [("top/a/x", "top/b/x"), ("top/b/y", "top/a/y"), ("low/x", "mid/x")];
    let found = faults(&["top", "mid", "low"], &imports.map(|(from, to)| (module(from), module(to))).into());
    assert_eq!(found, ["low/x imports mid/x", "cycle: top/a -> top/b", "cycle: top/b -> top/a"]);
}

/// A method needs no import, so one that is added from above would let a lower layer call upward unseen.
#[test]
fn a_type_has_its_methods_in_its_own_layer() {
    // Released constructors, each of which makes a type of the layer that it stands in.
    let allowed = ["call: Page", "page/attach: Bidi", "page/attach: Scripting"];
    let (mut found, impls) = (Vec::new(), regex(r"(?m)^impl(?:<.*?>)? (\w+)(?:<.*>)? \{"));
    for Tree { sources, .. } in [rust("cdp-recipes/src"), rust("gateway/src")] {
        for (module, source) in &sources {
            for name in impls.captures_iter(source).map(|found| found[1].to_owned()) {
                let declares = regex(&format!(r"(struct|enum) {name}\b"));
                if !sources.iter().any(|(other, source)| other[0] == module[0] && declares.is_match(source)) {
                    found.push(format!("{}: {name}", module.join("/")));
                }
            }
        }
    }
    assert_eq!(found, allowed);
}

#[test]
fn only_drivers_and_links_name_a_protocol() {
    for (module, source) in read("cdp-recipes/src", "rs").into_iter().chain(read("gateway/src", "rs")) {
        let (path, code) = (module.join("/"), code_of(&source));
        let may = ["lib", "drivers/", "page/attach", "state/browsers/"].iter().any(|start| path.starts_with(start));
        assert!(may || !(code.contains("::cdp::") || code.contains("::bidi::")), "{path}");
    }
}

#[test]
fn only_access_attaches_to_a_tab() {
    let attaches = regex(r"\.(attach|drive|drive_by_script)\(");
    for (module, source) in read("gateway/src", "rs") {
        assert!(
            depth(GATEWAY, &module) >= depth(GATEWAY, &vec!["access".into()]) || !attaches.is_match(&source),
            "{module:?}"
        );
    }
}
