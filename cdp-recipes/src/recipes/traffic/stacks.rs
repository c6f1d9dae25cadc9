//! Makes console messages and their stacks name the page's sources, and not the scripts that were built from them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::driver::traffic::messages::Message;
use crate::page::context::Context;
use crate::recipes::traffic::sources::{Script, Scripts, Source};

/// One line of a stack, as Chromium writes it.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)at ((?:async |new )?)(?:([!-~]+) \()?(https?://[!-~]+?):(\d+):(\d+)\b\)?")
        .expect("the expression is fixed")
});

/// Each message is mapped once, and the tab's console keeps the result.
pub async fn point_at_sources(cx: &Context, messages: &mut [Message]) {
    if messages.iter_mut().all(|message| scripts_left(message).is_empty()) {
        return;
    }
    let scripts = Scripts::new(cx).await;
    // Each load of a script with the messages that name it, the newest first.
    let mut wanted: Vec<(String, f64, Vec<usize>)> = Vec::new();
    for (at, message) in messages.iter_mut().enumerate().rev() {
        for url in scripts_left(message) {
            let load = scripts.loaded_at(&url, message.time);
            match wanted.iter_mut().find(|known| (&known.0, known.1) == (&url, load)) {
                Some((.., users)) => users.push(at),
                None => wanted.push((url, load, vec![at])),
            }
        }
    }
    for (url, load, users) in wanted {
        let Some(script) = scripts.load(&url, load).await else { continue };
        for at in users {
            let message = &mut messages[at];
            script.iter().for_each(|script| map(message, &url, script));
            message.unmapped.iter_mut().for_each(|left| left.retain(|other| *other != url));
        }
    }
    let kept = &mut cx.page().memory.traffic().console.kept;
    for message in messages {
        kept.iter_mut().filter(|old| old.id == message.id).for_each(|old| old.clone_from(message));
    }
}

/// Those that it has yet to be mapped by. In development a source has its script's address, so none is used twice.
fn scripts_left(message: &mut Message) -> Vec<String> {
    let Message { text, stack, url, column, unmapped, .. } = message;
    let named = || {
        let calls = stack.iter().chain([&*text]).flat_map(|text| CALL.captures_iter(text));
        calls.map(|call| call[3].to_owned()).chain(url.clone().filter(|_| column.is_some())).collect()
    };
    unmapped.get_or_insert_with(named).iter().cloned().collect()
}

fn map(message: &mut Message, url: &str, script: &Script) {
    let source_of = |call: &Captures| {
        if call[3] != *url {
            return None;
        }
        let at = (call[4].parse().ok()?, call[5].parse().ok()?);
        script.source_of(at, call.get(2).map_or("", |name| name.as_str()))
    };
    let mapped = |call: &Captures| match source_of(call) {
        Some(Source { url, line, column, function, .. }) if function.is_empty() => {
            format!("at {}{url}:{line}:{column}", &call[1])
        }
        Some(Source { url, line, column, function, .. }) => {
            format!("at {}{function} ({url}:{line}:{column})", &call[1])
        }
        None => call[0].to_owned(),
    };
    for text in message.stack.iter_mut().chain([&mut message.text]) {
        *text = CALL.replace_all(text, mapped).into_owned();
    }
    let at =
        message.line.zip(message.column).filter(|_| message.generated.is_none() && message.url.as_deref() == Some(url));
    if let Some((line, column)) = at
        && let Some(source) = script.source_of((line as u32, column as u32), "")
    {
        (message.url, message.line, message.column) =
            (Some(source.url), Some(source.line.into()), Some(source.column.into()));
        (message.code, message.generated) = (source.code, Some(format!("{url}:{line}:{column}")));
    }
}
