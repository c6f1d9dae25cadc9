//! Writes rows to a file, one at a time.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use cdp_recipes::{Code, Result};
use serde_json::Value;

use crate::base::home::{Home, unwritable};
use crate::base::incoming::Incoming;
use crate::base::json::plain;
use crate::base::rows::format::Format;

/// The rows wait in a temporary file, since a later one may bring a new column.
pub struct RowFile {
    path: PathBuf,
    format: Format,
    spool: BufWriter<File>,
    file: Incoming,
}

impl RowFile {
    /// Fails now where the file cannot be written, and not once the work is done.
    pub fn begin(home: &Home, path: &Path, format: Format) -> Result<Self> {
        let is_folder = path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        let folder = path.parent().filter(|_| !is_folder);
        let folder = folder.ok_or_else(|| Code::InvalidRequest.error("`out` is a folder. Name a file."))?;
        let file = Incoming::begin(home, folder, Default::default(), false)?;
        let spool = BufWriter::new(tempfile::tempfile_in(folder).map_err(unwritable(folder))?);
        Ok(Self { path: path.into(), format, spool, file })
    }

    pub fn push(&mut self, row: &Value) -> Result<()> {
        self.spool.write_all(format!("{row}\n").as_bytes()).map_err(|cause| unwritable(&self.path)(cause))
    }

    /// `as_object` gives each row that was pushed its final form. Gives the file's path.
    pub async fn keep(
        self,
        columns: Vec<String>,
        as_object: impl Fn(Value) -> Value + Send + 'static,
    ) -> Result<String> {
        let Self { path, format, spool, mut file } = self;
        let kept = tokio::task::spawn_blocking(move || {
            let written = spool.into_inner().map_err(io::Error::other).and_then(|mut spool| {
                spool.rewind()?;
                let rows = BufReader::new(spool).lines().map(|line| Ok(as_object(serde_json::from_str(&line?)?)));
                write(&mut file, format, &columns, rows)
            });
            written.map_err(unwritable(&path))?;
            file.keep(&path.file_name().unwrap_or_default().to_string_lossy(), true)
        });
        Ok(kept.await.map_err(|cause| Code::Internal.error(cause.to_string()))??.display().to_string())
    }
}

/// Each row is an object. A CSV has these columns of it.
fn write(
    out: &mut impl Write,
    format: Format,
    columns: &[String],
    rows: impl Iterator<Item = io::Result<Value>>,
) -> io::Result<()> {
    if format == Format::Csv {
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(columns.iter().map(|name| as_text(name).into_owned()))?;
        for row in rows {
            let row = row?;
            let cell = |name| if row[name].is_null() { String::new() } else { as_text(&plain(&row[name])).into() };
            csv.write_record(columns.iter().map(cell))?;
        }
        return csv.flush();
    }
    let (first, between, last) = if format == Format::Json { ("[\n", ",\n", "\n]\n") } else { ("", "\n", "\n") };
    out.write_all(first.as_bytes())?;
    for (at, row) in rows.enumerate() {
        out.write_all(format!("{}{}", if at == 0 { "" } else { between }, row?).as_bytes())?;
    }
    out.write_all(last.as_bytes())
}

/// A spreadsheet would run a cell that begins like a formula. A signed number or amount is no formula.
fn as_text(cell: &str) -> Cow<'_, str> {
    let is_number = |rest: &str| {
        let is_amount = |ch: char| ch.is_ascii_digit() || ch.is_whitespace() || ".,'%$€£¥₹".contains(ch);
        rest.contains(|ch: char| ch.is_ascii_digit()) && (rest.chars().all(is_amount) || rest.parse::<f64>().is_ok())
    };
    let start = cell.trim_start();
    let is_formula = match start.strip_prefix(['+', '-']) {
        Some(rest) => !rest.is_empty() && !is_number(rest),
        None => start.starts_with(['=', '@', '＝', '＋', '－', '＠']),
    };
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_stays_text_and_a_number_stays_a_number() {
        for cell in ["=1+1", "\t=A1", "@SUM(A1)", "-2+3", "+cmd|' /C calc'!A0"] {
            assert_eq!(as_text(cell), format!("'{cell}"));
        }
        for cell in ["-5", "+3.5%", "-1.234,50 €", "-1e-3", "42", "-", "a=b"] {
            assert_eq!(as_text(cell), cell);
        }
    }
}
