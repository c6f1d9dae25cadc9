//! Replies as short text, for a terminal or a model.

use serde_json::Value;

use crate::base::json::plain;

/// What the pipeline adds, which [`followed`] tells.
const TOLD_ELSEWHERE: &[&str] = &[
    "tabId",
    "browser",
    "navigated",
    "urlBefore",
    "urlAfter",
    "changes",
    "openedTabs",
    "dialog",
    "focusLost",
    "unsettled",
    "tabClosed",
    "matchCount",
    "downloads",
    "fileChooser",
    "dismissedDialog",
    "trusted",
    "untrustedReason",
    "copied",
    "droppedTabs",
    "messages",
    "failedRequests",
    "printRequested",
    "sentRequests",
    "blockedWrites",
    "hiddenChars",
];

pub fn lines(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn each(list: &Value, line: impl Fn(&Value) -> String) -> String {
    lines(list.as_array().into_iter().flatten().map(line))
}

pub fn size(bytes: &Value) -> String {
    match bytes.as_f64() {
        Some(bytes) if bytes >= 1e6 => format!("{:.1} MB", bytes / 1e6),
        Some(bytes) if bytes >= 1e4 => format!("{:.0} kB", bytes / 1e3),
        _ => format!("{bytes} B"),
    }
}

/// The text if the flag is true.
pub fn when(flag: &Value, text: &str) -> String {
    if *flag == true { text.to_owned() } else { String::new() }
}

/// Nothing for a count of none.
pub fn counted(count: &Value, what: &str) -> String {
    if count.as_u64() > Some(0) { format!("({count} {what})") } else { String::new() }
}

/// What a tab emulates, in one line.
pub fn emulation(told: &Value) -> String {
    let number = |value: &Value| value.as_f64().unwrap_or_default();
    let [device, scheme, locale, zone, network] =
        ["device", "colorScheme", "locale", "timezone", "network"].map(|key| told.get(key).map(plain));
    let screen = told.get("width").map(|width| {
        format!("{width}x{} at {}x{}", told["height"], number(&told["scale"]), when(&told["mobile"], " with touch"))
    });
    let motion = told
        .get("reducedMotion")
        .map(|is_reduced| format!("{} motion", if is_reduced == true { "reduced" } else { "full" }));
    let place = told.get("geolocation").map(|place| format!("at {} {}", place["latitude"], place["longitude"]));
    let cpu = told.get("cpuSlowdown").map(|rate| format!("CPU {}x slower", number(rate)));
    [device, screen, scheme, motion, locale, zone, place, network, cpu]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}

/// For a reply without a form of its own.
pub fn fields(data: &Value) -> String {
    let own = data
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| !TOLD_ELSEWHERE.contains(&key.as_str()) && *key != "ok" && !value.is_null());
    let told = lines(own.map(|(key, value)| format!("{key}: {}", plain(value))));
    if told.is_empty() { format!("ok (tab {})", data["tabId"]) } else { told }
}

pub fn location(data: &Value) -> String {
    let status = data["status"].as_u64().filter(|status| *status >= 400).map(|status| format!("HTTP {status}"));
    let notes = [
        (data["granted"] == false).then(|| "This site is not granted, so it cannot be read.".into()),
        status,
        Some(listed_text(&data["playbooks"])),
        data["snapshot"].as_str().map(str::to_owned),
    ];
    let first = format!(
        "tab {} {} {}{}",
        data["tabId"],
        data["title"],
        plain(&data["url"]),
        when(&data["waitTimedOut"], " (still loading)")
    );
    lines([first].into_iter().chain(notes.into_iter().flatten()))
}

pub fn followed(data: &Value) -> Vec<String> {
    let moved = data["navigated"] == true && data.get("url").is_none();
    let dialog = data.get("dialog").map(|dialog| {
        format!("dialog open: {} {}. Answer it with `dialog`.", plain(&dialog["type"]), dialog["message"])
    });
    vec![
        data.get("matchCount")
            .map(|count| format!("({count} tabs match; this is tab {})", data["tabId"]))
            .unwrap_or_default(),
        if moved { format!("navigated to {}", plain(&data["urlAfter"])) } else { String::new() },
        each(&data["openedTabs"], |tab| {
            let failure = tab.get("error").map(|code| format!(" ({}: {})", plain(code), plain(&tab["message"])));
            format!(
                "opened tab {} {} {}{}",
                tab["id"],
                tab["title"],
                plain(&tab["url"]),
                failure.unwrap_or(when(&tab["loading"], " (still loading)"))
            )
        }),
        data.get("droppedTabs")
            .map(|count| format!("({count} more tabs were not opened: the limit is 10)"))
            .unwrap_or_default(),
        each(&data["downloads"], |file| {
            let name = file["filename"].as_str().or(file["suggestedName"].as_str()).unwrap_or_default();
            format!("download {}, {}: {name}", plain(&file["state"]), size(&file["bytes"]))
        }),
        data.get("copied").map(|text| format!("copied to your clipboard: {text}")).unwrap_or_default(),
        when(&data["fileChooser"], "(it asks for a file: use `upload` on this element)"),
        dialog.unwrap_or_default(),
        data.get("dismissedDialog")
            .map(|dialog| {
                format!(
                    "(a {} was dismissed: {}. To accept it, replace it by `eval` and repeat this)",
                    plain(&dialog["type"]),
                    dialog["message"]
                )
            })
            .unwrap_or_default(),
        data["untrustedReason"]
            .as_str()
            .map(|why| format!("(input is by script, not trusted: {why})"))
            .unwrap_or_default(),
        when(&data["focusLost"], "(the person's tab lost focus for a moment)"),
        data.get("hiddenChars")
            .map(|count| format!("({count} characters that no person could see were left out)"))
            .unwrap_or_default(),
        when(&data["tabClosed"], "(the tab closed itself)"),
        when(&data["unsettled"], "(the page is still changing)"),
        when(&data["printRequested"], "(it asked to print, and no dialog was shown: `pdf` saves the page)"),
        page_words(data),
    ]
}

/// The part of what followed that the page has worded. It comes last.
pub fn page_words(data: &Value) -> String {
    let failed = each(&data["failedRequests"], |request| {
        let cause = request.get("status").unwrap_or(&request["error"]);
        format!("request failed: {} {} ({})", plain(&request["method"]), plain(&request["url"]), plain(cause))
    });
    let messages = each(&data["messages"], |message| {
        let reference = message.get("ref").map(|name| format!(" [ref={}]", plain(name)));
        format!("{}{}: {}", plain(&message["kind"]), reference.unwrap_or_default(), message["text"])
    });
    let blocked = each(&data["blockedWrites"], |write| {
        format!("not sent: {} {} ({})", plain(&write["method"]), plain(&write["url"]), plain(&write["state"]))
    });
    lines([blocked, failed, messages, data["changes"].as_str().unwrap_or_default().to_owned()])
}

pub fn listed_text(playbooks: &Value) -> String {
    each(playbooks, |listed| {
        let about = listed.get("problem").unwrap_or(&listed["description"]);
        let site = plain(listed.get("origin").unwrap_or(&listed["site"]));
        let params = each(&listed["params"], plain).replace('\n', ", ");
        format!(
            "playbook for {}: run {} ({params}){}",
            if site.is_empty() { "any site" } else { &site },
            plain(&listed["name"]),
            if about == "" { String::new() } else { format!(" {about}") }
        )
    })
}
