//! `extract`: a page's rows, in the reply or in a file.

use std::path::Path;
use std::sync::Arc;

use cdp_recipes::options::Extract;
use cdp_recipes::replies::Extracted;
use cdp_recipes::{Call, Code, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::json::{json_size, plain};
use crate::base::rows::format::Format;
use crate::base::rows::write::RowFile;
use crate::pipeline::declaration::Action;
use crate::pipeline::facts::Facts;
use crate::pipeline::text::{each, lines};
use crate::pipeline::work::Work;

const SHOWN_BESIDE_A_FILE: usize = 3;
const MAX_REPLY_BYTES: usize = 16 << 20;

pub fn actions() -> Vec<Action> {
    vec![
        Action::described::<_, Rows, _, _>(
            "extract",
            Facts { paths: &["out"], ..Facts::PRESSES.quoting().repeatable() },
            extract,
        )
        .says(
            "Get the rows of the page's table, grid or cards, with their links.",
            r#"{"all":true,"out":"orders.csv"}"#,
        )
        .positional(&["element"])
        .listed(&["ref", "all", "out"])
        .timeout_ms(600_000)
        .without("all", Facts { paths: &["out"], ..Facts::READS }, 120_000)
        .text(rows_text),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Request {
    #[serde(flatten)]
    extract: Extract,
    /// A .csv, .json or .jsonl file
    out: Option<String>,
    /// Of that file (by its ending, else json)
    format: Option<Format>,
}

#[derive(Serialize, JsonSchema)]
struct Rows {
    #[serde(flatten)]
    extracted: Extracted,
    /// Objects with every column. With `out`, only the first three.
    rows: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

fn with_every_column(columns: &[String], mut row: Value) -> Value {
    columns.iter().map(|name| (name.clone(), row.get_mut(name).map_or("".into(), Value::take))).collect()
}

async fn extract(work: Arc<Work>, input: Request) -> Result<Value> {
    let (chosen, input, own) = (work.choose().await?, &input, &work);
    work.on_page(&chosen, move |call| collect(own, call, input)).await
}

async fn collect(work: &Work, call: Arc<Call>, input: &Request) -> Result<Rows> {
    let out = input.out.as_deref().map(Path::new);
    let format = input.format.or(out.and_then(Format::of)).unwrap_or(Format::Json);
    let mut file = out.map(|out| RowFile::begin(&work.gateway.home, out, format)).transpose()?;
    let (mut rows, mut room, mut count, progress) = (Vec::new(), MAX_REPLY_BYTES, 0, work.transfer());
    let mut sink = |row: Map<String, Value>| {
        let row = Value::Object(row);
        if let Some(file) = &mut file {
            file.push(&row)?;
        }
        if file.is_none() || rows.len() < SHOWN_BESIDE_A_FILE {
            let full = || Code::TooLarge.error("The rows fill the 16 MiB of a reply.").with_hint("Pass `out`.");
            room = room.checked_sub(json_size(&row)).ok_or_else(full)?;
            rows.push(row);
        }
        count += 1;
        progress.count_rows(count, 0);
        Ok(())
    };
    let extracted = call.extract(&input.extract, &mut sink).await?;
    let (columns, mut path) = (extracted.columns.clone(), None);
    let rows = rows.into_iter().map(|row| with_every_column(&columns, row)).collect();
    if let Some(file) = file {
        path = Some(file.keep(columns.clone(), move |row| with_every_column(&columns, row)).await?);
    }
    Ok(Rows { extracted, rows, path })
}

/// The count comes first, where a client that cuts the reply leaves it.
fn rows_text(data: &Value) -> String {
    let end = match data.get("stoppedBy") {
        Some(by) => format!("not to the end ({}): {}", plain(by), plain(&data["note"])),
        None => "to the end".into(),
    };
    let pages = if data["pages"] == 1 { String::new() } else { format!(" from {} pages", data["pages"]) };
    let repeats = data.get("repeats").map(|count| format!(" ({count} repeats dropped)")).unwrap_or_default();
    let line = |cells: &mut dyn Iterator<Item = &Value>| {
        cells.map(|cell| plain(cell).replace(char::is_control, " ")).collect::<Vec<_>>().join("\t")
    };
    lines([
        format!("{} rows{pages}{repeats}, {end}", data["count"]),
        data.get("path").map(|path| format!("in {}, which begins:", plain(path))).unwrap_or_default(),
        line(&mut data["columns"].as_array().into_iter().flatten()),
        each(&data["rows"], |row| line(&mut row.as_object().into_iter().flat_map(Map::values))),
        each(&data["others"], |other| {
            format!("(another list of {} [ref={}]: {})", other["count"], plain(&other["ref"]), other["sample"])
        }),
    ])
}
