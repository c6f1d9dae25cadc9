//! Runs the PDF library in a process of its own, with limits on memory and time, since a PDF comes from a
//! stranger and may make it panic, recurse without end, or unpack gigabytes.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use cdp_recipes::{Code, Error, Result};

use crate::base::pdf::extract::{Extracted, Wanted};
use crate::base::process;

pub const MAX_BYTES: u64 = 200 << 20;
/// The hidden command that calls [`extract`](crate::base::pdf::extract::extract).
pub const COMMAND: &str = "pdf-text";
const KILLED_AFTER: Duration = Duration::from_secs(20);

fn unreadable(why: impl std::fmt::Display) -> Error {
    Code::PdfUnreadable.error(format!("The PDF cannot be read: {why}."))
}

pub async fn text_of(file: &Path, wanted: &Wanted) -> Result<Extracted> {
    if file.metadata().map_err(unreadable)?.len() > MAX_BYTES {
        return Err(too_large());
    }
    let mut command = tokio::process::Command::new(process::running_program()?);
    command.arg(COMMAND).arg(serde_json::json!(wanted).to_string());
    command.stdin(std::fs::File::open(file).map_err(unreadable)?).stdout(Stdio::piped()).stderr(Stdio::null());
    let ended = command.kill_on_drop(true).spawn().map_err(unreadable)?.wait_with_output();
    let output = tokio::time::timeout(KILLED_AFTER, ended).await;
    let output = output.map_err(|_| unreadable(format!("it takes over {} s", KILLED_AFTER.as_secs())))?;
    // The library may print lines of its own first.
    let last_line =
        output.map_err(unreadable)?.stdout.rsplit(|byte| *byte == b'\n').find(|line| !line.is_empty()).map(Vec::from);
    let answer: std::result::Result<Extracted, String> = serde_json::from_slice(&last_line.unwrap_or_default())
        .map_err(|_| unreadable("it is damaged, or unpacks to more memory than is allowed"))?;
    answer.map_err(unreadable)
}

pub fn too_large() -> Error {
    Code::TooLarge
        .error(format!("The PDF has over {} MiB.", MAX_BYTES >> 20))
        .with_hint("Save it, and use another program.")
}
