//! An action as a subcommand: its flags from its schema, and the files that the CLI reads and writes itself.

use std::path::{Path, PathBuf};

use cdp_recipes::{Code, Result};
use clap::{Arg, ArgAction, ArgMatches, Command};
use serde_json::{Value, json};

use crate::actions::catalog::DISPATCHER;
use crate::actions::screenshot;
use crate::base::home::expand_home;
use crate::base::json::{merge, plain};
use crate::base::reply;
use crate::pipeline::declaration::{Action, Field};
use crate::surfaces::cli::live;
use crate::surfaces::cli::output::Outcome;
use crate::surfaces::client::Client;

const BARE: &str = "arguments";
const ELEMENT_FIELDS: &[&str] = &["ref", "selector", "text", "href", "role", "name", "fields"];

pub fn flag_name(field: &str) -> String {
    field.chars().flat_map(|ch| ch.is_uppercase().then_some('-').into_iter().chain(ch.to_lowercase())).collect()
}

fn arg_id(field: &Field) -> String {
    format!("field-{}", field.name)
}

fn bare_names(action: &Action) -> &[&'static str] {
    if matches!(action.name, "batch" | "script") { &["file"] } else { action.positional }
}

pub fn usage(action: &Action) -> String {
    bare_names(action)
        .iter()
        .fold(format!("abb {}", action.name), |usage, name| format!("{usage} [{}]", flag_name(name).to_uppercase()))
}

pub fn command(action: &'static Action, with_flags: bool) -> Command {
    let mut command = Command::new(action.name).about(action.help);
    if !with_flags {
        return command;
    }
    let bare = bare_names(action);
    if !bare.is_empty() {
        let help = "An ELEMENT is a ref or a CSS selector, a TAB an id or part of an address. Put -- before a value that starts with a dash";
        command = command.arg(
            Arg::new(BARE)
                .num_args(
                    1..=match action.name {
                        "upload" | "select" => usize::MAX,
                        "scroll" => bare.len() + 1,
                        _ => bare.len(),
                    },
                )
                .action(ArgAction::Append)
                .allow_negative_numbers(true)
                .help(help),
        );
    }
    if matches!(action.name, "eval" | "batch" | "script") {
        command =
            command.arg(Arg::new("file").long("file").short('f').help("Read it from this file; - is standard input"));
    }
    if action.name == "network" {
        command = command.arg(
            Arg::new("follow")
                .long("follow")
                .short('f')
                .action(ArgAction::SetTrue)
                .help("Go on printing requests as they end"),
        );
    }
    let flags = action.fields().map(|field| {
        // `--json` asks for the reply as JSON.
        let long = if field.name == "json" { "json-body".into() } else { flag_name(field.name) };
        let flag = Arg::new(arg_id(&field)).long(long).help(field.help).value_name(field.kind.clone());
        let flag = flag.aliases((field.name == "params").then_some("param"));
        let flag = flag.help_heading(if field.own { "Options" } else { "Tab and call" });
        match &*field.kind {
            "boolean" => flag.num_args(0..=1).require_equals(true).default_missing_value("true"),
            "array" => flag.action(ArgAction::Append),
            "object" => flag.allow_hyphen_values(true).action(ArgAction::Append),
            _ if action.name == "select" && field.name == "value" => {
                flag.allow_hyphen_values(true).action(ArgAction::Append)
            }
            _ => flag.allow_hyphen_values(true),
        }
    });
    command
        .args(flags)
        .override_usage(format!("{} [OPTIONS]", usage(action)))
        .after_help(format!("As JSON: {}\n{}", action.example, (action.guide)()).trim_end().to_owned())
}

/// What does not parse stays a string, and the gateway says what it should have been.
fn value_of(field: &Field, typed: &[&String]) -> Value {
    let parsed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
    match field.schema["type"].as_str().unwrap_or_default() {
        "string" if typed.len() > 1 => typed.iter().map(|item| item.as_str()).collect(),
        "string" if field.name == "each" && typed[0].trim_start().starts_with('[') => parsed(typed[0]),
        "string" => typed[0].as_str().into(),
        "object" if field.name == "json" => parsed(typed[0]),
        "boolean" if ["accept", "yes", "dismiss", "no"].contains(&typed[0].as_str()) => {
            ["accept", "yes"].contains(&typed[0].as_str()).into()
        }
        "array" if typed[0].trim_start().starts_with('[') => parsed(typed[0]),
        // An option may have a comma in it.
        "array" if field.name == "values" => typed.iter().map(|item| item.as_str()).collect(),
        "array" if field.name == "files" => {
            typed.iter().map(|item| if item.starts_with('{') { parsed(item) } else { item.as_str().into() }).collect()
        }
        // A selector may have a colon in it.
        "object" if field.name == "fields" && !typed[0].trim_start().starts_with('{') => {
            typed.iter().map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect()
        }
        // As in `--headers 'Accept: text/csv'` and `--query page=2`.
        "object" if typed.iter().all(|pair| !pair.trim_start().starts_with('{') && pair.contains([':', '='])) => typed
            .iter()
            .filter_map(|pair| pair.split_once([':', '=']))
            .map(|(name, value)| (name.trim(), if field.name == "params" { value } else { value.trim() }))
            .collect(),
        "array" if field.schema["items"]["type"] == "string" => typed.iter().flat_map(|list| list.split(',')).collect(),
        "array" => typed.iter().map(|item| parsed(item)).collect(),
        _ => parsed(typed[0]),
    }
}

fn request(action: &Action, matches: &ArgMatches) -> Result<Value> {
    let given = |name: &str| matches.try_get_many::<String>(name).ok().flatten().map(Iterator::collect::<Vec<_>>);
    let mut request: Value =
        action.fields().filter_map(|field| Some((field.name, value_of(&field, &given(&arg_id(&field))?)))).collect();
    let mut file = given("file").map(|paths| paths[0]);
    let (mut bare, mut names) = (given(BARE).unwrap_or_default(), bare_names(action));
    let is_ref =
        |word: &str| word.trim_start_matches('@').strip_prefix('e').is_some_and(|digits| digits.parse::<u64>().is_ok());
    let has_element = ELEMENT_FIELDS.iter().any(|field| request.get(field).is_some());
    if action.name == "select" && bare.len() > 2 - usize::from(has_element) {
        request["values"] = bare.drain(usize::from(!has_element)..).map(|word| word.as_str()).collect();
    }

    if action.name == "scroll"
        && bare.first().is_some_and(|word| is_ref(word) || word.starts_with(['#', '.', '[']) || bare.len() > 2)
    {
        names = &["element", "dir", "amount"];
    }
    // In `abb type hello` and `abb fill --text Name Ada`, the one word is the value.
    if names == ["element", "value"] && bare.len() == 1 && request.get("value").is_none() {
        names = if has_element || (action.name == "type" && !is_ref(bare[0])) { &["value"] } else { names };
    }
    if names == ["element", "files"] {
        let is_element = |word: &&String| {
            !expand_home(Path::new(word)).exists()
                && (is_ref(word)
                    || word.starts_with(['#', '['])
                    || word.starts_with("input")
                    || (word.starts_with('.') && !word.contains('/')))
        };
        let files = bare.split_off(usize::from(bare.first().is_some_and(is_element)));
        let named = request["files"].as_array().cloned().unwrap_or_default();
        request["files"] = named.into_iter().chain(files.into_iter().map(|path| path.as_str().into())).collect();
    }
    // In `abb network 7` and `abb mock /api/`, the operation follows from the one word.
    if let (["op", rest @ ..], [word]) = (names, &bare[..])
        && !rest.is_empty()
        && !action
            .fields()
            .any(|field| field.name == "op" && (field.required || field.kind.split('|').any(|op| op == *word)))
    {
        names = rest;
    }
    if bare.len() > names.len() {
        return Err(Code::InvalidRequest
            .error("There are too many arguments.")
            .with_hint(format!("Usage: {}. Quote text that has spaces.", usage(action))));
    }
    for (name, word) in names.iter().zip(bare) {
        let name = match *name {
            "element" => {
                if is_ref(word) {
                    "ref"
                } else {
                    "selector"
                }
            }
            "tab" => {
                if word.parse::<u64>().is_ok() {
                    "tabId"
                } else {
                    "match"
                }
            }
            other => other,
        };
        match action.fields().find(|field| field.name == name) {
            Some(field) => request[name] = value_of(&field, &[word]),
            None => file = Some(word),
        }
    }
    if let Some(path) = file {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Code::InvalidRequest
                .error(format!("Cannot read {path}: {cause}."))
                .with_hint("Check the file and its path.")
        };
        let text = if path == "-" {
            std::io::read_to_string(std::io::stdin())
        } else {
            crate::base::home::read_text(&expand_home(Path::new(path)))
        };
        let text = text.map_err(|cause| unreadable(&cause))?;
        let from_file = match action.name {
            "eval" | "script" => json!({ "code": text }),
            _ => match serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| unreadable(&cause))? {
                Value::Array(steps) => json!({ "steps": steps }),
                whole => whole,
            },
        };
        merge(&mut request, from_file);
    }
    Ok(request)
}

/// `~` is the home of whoever types it, which need not be the one that the gateway was started with.
fn expand_homes(action: &Action, request: &mut Value) {
    for field in action.facts.paths.iter().chain(&["url", "playbook", "from", "each", "compare"]) {
        for path in request
            .get_mut(field)
            .into_iter()
            .flat_map(crate::base::json::strings)
            .filter(|path| path.starts_with("~/"))
        {
            *path = expand_home(Path::new(path)).to_string_lossy().into();
        }
    }
}

/// A picture comes back whole, so the CLI writes it itself.
fn take_out(action: &str, request: &mut Value) -> Option<PathBuf> {
    let out = request.as_object_mut().filter(|_| action == "screenshot")?.remove("out")?;
    let out = std::path::absolute(expand_home(Path::new(out.as_str()?))).ok()?;
    if out.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jpg") || ending.eq_ignore_ascii_case("jpeg")) {
        merge(request, json!({ "format": "jpeg" }));
    }
    Some(out)
}

pub async fn run(action: &'static Action, matches: &ArgMatches, client: &Client) -> Result<Outcome> {
    let mut request = request(action, matches)?;
    expand_homes(action, &mut request);
    let outs: Vec<_> = match request.get_mut("steps").and_then(Value::as_array_mut) {
        Some(steps) => steps.iter_mut().map(|step| take_out(&plain(&step["action"]), step)).collect(),
        None => vec![take_out(action.name, &mut request)],
    };
    if matches.try_get_one::<bool>("follow").is_ok_and(|follow| follow == Some(&true)) {
        return Ok(live::follow(client, request, matches.get_flag("json")).await);
    }
    let mut body = live::with_progress(client, client.action(action.name, &request)).await;
    let outs: Vec<_> = match body["results"].as_array() {
        Some(results) => {
            results.iter().zip(outs).filter(|(result, _)| result["ok"] == true).map(|(_, out)| out).collect()
        }
        None => outs,
    };
    for (data, out) in reply::data_parts(&mut body).into_iter().zip(outs.into_iter().chain(std::iter::repeat(None))) {
        if data.get("dataUrl").is_some() {
            let name = format!("abb-{}.{}", crate::base::secret::random_hex(4), plain(&data["format"]));
            screenshot::save(data, &out.unwrap_or_else(|| std::env::temp_dir().join(name)))?;
        }
    }
    let told = DISPATCHER.reply_text(action, &body);
    Ok((body, told))
}
