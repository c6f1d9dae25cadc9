//! What a model needs to write a script at the first try. The signatures come from the declarations.

use crate::pipeline::dispatcher::Dispatcher;
use crate::pipeline::text::lines;
use crate::pipeline::typescript::fields_of;

pub const WHAT_IT_HAS: &str = "A script has only abb, params, console.log and sleep(ms). It runs outside the page, which abb.eval({code}) reaches.";

/// The usual actions, each with its usual fields and those of its reply.
const USUAL: &[(&str, &str, &str)] = &[
    ("open", "url background", "url title status"),
    ("navigate", "url", "url title status"),
    ("click", "force clickCount button", ""),
    ("fill", "value submit force", "verified"),
    ("select", "value values", "selected verified"),
    ("type", "value replace submit", "verified"),
    ("key", "key", ""),
    ("upload", "files", ""),
    ("wait", "url state count stableMs", "text"),
    ("extract", "all limit item fields out", "columns rows count complete"),
    ("read", "format", "text markdown"),
    ("snapshot", "whole interactive", "snapshot"),
    ("find", "text role name", "snapshot count"),
    ("eval", "code", "value"),
    ("close", "mine", ""),
];

const RULES: &str = "\
Each method takes one object and gives its reply's data, or throws an error with code, message and hint. Every action is a method.
El names an element: {ref} | {text} (visible text, label or placeholder) | {role, name} | {selector}, with index and waitMs (2000).
A step works in the tab that the script opened last, or in tabId, which every reply has. Promise.all runs several tabs at once.
A step that acts also gives navigated, urlAfter, messages: {kind, text}[] and failedRequests, and changes with snapshot: true.
fill also takes fields: (El & {value})[], for a whole form with its lists and boxes. Send, save, pay and delete need force: true.
abb.once(key, fn) runs fn at most once for that key, across runs, and gives its result again. Put what sends inside it.
Return only what you need.";

pub fn summary(dispatcher: Dispatcher) -> String {
    let signature = |(name, takes, gives): &(&str, &str, &str)| {
        let action = dispatcher.named(name).ok()?;
        let among = |names: &str, name: &str| names.split(' ').any(|each| each == name);
        let element = if action.schemas().own.contains("ref") { "El & " } else { "" };
        let takes = fields_of(&action.schemas().request, true, |name| among(takes, name));
        let gives = fields_of(&(action.output)(), false, |name| among(gives, name));
        Some(format!(
            "abb.{name}({element}{takes}){}",
            if gives == "{}" { String::new() } else { format!(": {gives}") }
        ))
    };
    lines([WHAT_IT_HAS.into(), RULES.into()].into_iter().chain(USUAL.iter().filter_map(signature)))
}

#[cfg(test)]
pub fn assert_current(dispatcher: Dispatcher) {
    for (name, takes, gives) in USUAL {
        let action = dispatcher.named(name).unwrap();
        for (schema, fields) in [(action.schemas().request.clone(), takes), ((action.output)(), gives)] {
            for field in fields.split_whitespace() {
                assert!(schema["properties"].get(field).is_some(), "{name} has no {field}");
            }
        }
    }
}
