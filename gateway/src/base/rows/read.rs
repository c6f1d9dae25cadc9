//! Reads a file of rows as people and spreadsheets save it.

use std::path::Path;

use cdp_recipes::{Code, Error, Result};
use serde_json::{Map, Value};

use crate::base::home::read_text;
use crate::base::json::parse_with_comments;
use crate::base::rows::format::Format;

const MAX_BYTES: u64 = 32 << 20;
/// The header may stand under a title, or under Excel's `sep=;`.
const MAX_LINES_ABOVE_HEADER: usize = 20;
/// The CSV reader takes an open quote to the end of the text without a word. It then swallows this last line.
const LAST_LINE: &str = "\0";

pub struct Row {
    /// Such as "Line 3", for messages.
    pub place: String,
    /// An empty cell of a CSV is null.
    pub cells: Map<String, Value>,
}

pub fn refused(what: impl std::fmt::Display) -> Error {
    Code::InvalidRequest.error(what.to_string()).with_hint("Correct the rows. None was run.")
}

/// `is_wanted` knows a column's name, by which the header and the delimiter are found.
pub fn of_file(path: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Row>> {
    let unknown = || refused("A file of rows ends in .csv, .tsv, .json or .jsonl. Save a spreadsheet as CSV.");
    let format = Format::of(path).ok_or_else(unknown)?;
    if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(Code::TooLarge.error("A file of rows has at most 32 MiB."));
    }
    let text = read_text(path).map_err(|cause| refused(format!("Cannot read {}: {cause}.", path.display())))?;
    let parsed = |text: &str, place: &str| match parse_with_comments(text) {
        Ok(root) => Ok(root.to_serde_value()),
        Err(cause) => Err(refused(format!("{place} is not JSON: {cause}."))),
    };
    match format {
        Format::Csv => of_csv(&text, is_wanted),
        Format::Json => of_list(parsed(&text, "The file")?.unwrap_or_default()),
        Format::Jsonl => {
            let mut rows = Vec::new();
            for (line, nth) in text.lines().flat_map(|line| line.split('\r')).zip(1..) {
                let place = format!("Line {nth}");
                rows.extend(parsed(line, &place)?.map(|value| of_object(place, value)).transpose()?);
            }
            Ok(rows)
        }
    }
}

pub fn of_list(list: Value) -> Result<Vec<Row>> {
    let Value::Array(items) = list else { return Err(refused("The rows must be a list of objects.")) };
    items.into_iter().zip(1..).map(|(item, nth)| of_object(format!("Row {nth}"), item)).collect()
}

fn of_object(place: String, value: Value) -> Result<Row> {
    match value {
        Value::Object(cells) => Ok(Row { place, cells }),
        _ => Err(refused(format!("{place} is not an object."))),
    }
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = csv::StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
    builder.from_reader(text.as_bytes()).into_records().flatten().filter(|record| !record.as_slice().is_empty())
}

fn of_csv(text: &str, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Row>> {
    let text = format!("{}\n{LAST_LINE}", text.replace("\r\n", "\n").replace('\r', "\n"));
    let header_by = |delimiter| {
        let named = |(at, record): (usize, csv::StringRecord)| {
            (record.iter().filter(|cell| is_wanted(cell)).count(), std::cmp::Reverse(at), record.len(), delimiter)
        };
        records(&text, delimiter).take(MAX_LINES_ABOVE_HEADER).enumerate().map(named).max()
    };
    let best = b"|\t;,".iter().filter_map(|each| header_by(*each)).max_by_key(|best| (best.0, best.1, best.2));
    let Some((1.., std::cmp::Reverse(above), _, delimiter)) = best else {
        return Err(refused("The file has no header: no line at its top names a parameter."));
    };
    let mut records = records(&text, delimiter).skip(above).peekable();
    let (header, mut rows) = (records.next().unwrap_or_default(), Vec::new());
    let (mut line, mut counted) = (1, 0);
    while let Some(record) = records.next() {
        // The reader's own position is before any empty lines.
        let from = record.position().map_or(counted, |position| position.byte() as usize);
        let start = text.len() - text[from..].trim_start_matches('\n').len();
        (line, counted) = (line + text[counted..start].matches('\n').count(), start);
        let place = format!("Line {line}");
        if record.as_slice() == LAST_LINE || record == header {
            continue;
        }
        if records.peek().is_none() {
            return Err(refused(format!("{place} has a quote that never closes.")));
        }
        if record.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            let sign = char::from(delimiter);
            return Err(refused(format!("{place} has more cells than the header. Put quotes around a {sign:?}.")));
        }
        let mut cells = Map::new();
        for (name, cell) in header.iter().zip(&record).filter(|(name, _)| !name.is_empty()) {
            if cells.insert(name.into(), Some(cell).filter(|cell| !cell.is_empty()).into()).is_some() && is_wanted(name)
            {
                return Err(refused(format!("The header has the column {name:.64?} twice.")));
            }
        }
        rows.push(Row { place, cells });
    }
    Ok(rows)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Value> {
        let rows = of_csv(text, &|name| ["name", "city"].contains(&name))?;
        Ok(rows.into_iter().map(|row| Value::Object(row.cells)).collect())
    }

    #[test]
    fn a_spreadsheets_habits_give_the_same_rows() {
        for text in [
            "name,city\n\"Lovelace, Ada\",London",
            "sep=;\r\nname;city\r\n;\r\nLovelace, Ada;London\r\n\r\n",
            "Guests\r\rname\tcity\t\r Lovelace, Ada \tLondon\t\rname\tcity\t\r",
        ] {
            assert_eq!(read(text).unwrap(), json!([{ "name": "Lovelace, Ada", "city": "London" }]), "{text}");
        }
    }

    #[test]
    fn what_would_be_misread_is_refused_with_its_line() {
        for (text, cause) in [
            ("name,city\r\n\r\nAda,\"London\r\nBo,Oslo", "Line 3 has a quote"),
            ("name,city\nBo,Oslo\nLovelace, Ada,London", "Line 3 has more cells"),
            ("Ada,London", "no header"),
            ("name,name\na,b", "twice"),
        ] {
            let message = read(text).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_panics(text in "(name|city|é|[,;\"\t\r\n \0]){0,30}") {
            let _ = read(&text);
        }
    }
}
