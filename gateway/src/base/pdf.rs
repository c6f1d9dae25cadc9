//! A PDF's text. The library runs in a process of its own, with limits on memory and time, since a PDF comes from a
//! stranger and may make it panic, recurse without end, or unpack gigabytes.

use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use cdp_recipes::{Code, Error, Result};
use pdf_extract::{Document, PlainTextOutput};
use serde::{Deserialize, Serialize};

use crate::base::process;

pub const MAX_BYTES: u64 = 200 << 20;
/// The hidden command that calls [`extract`].
pub const COMMAND: &str = "pdf-text";
const MAX_MEMORY: u64 = 1536 << 20;
const MAX_TEXT_BYTES: usize = 20 << 20;
/// After this long, it stops at the end of a page once it has the characters that were asked for.
const ENOUGH_TIME: Duration = Duration::from_millis(1500);
/// After this long, it stops at the end of a page in any case.
const MAX_TIME: Duration = Duration::from_secs(10);
const KILLED_AFTER: Duration = Duration::from_secs(20);

#[derive(Deserialize, Serialize)]
pub struct Wanted {
    /// From 1.
    pub pages: Vec<RangeInclusive<u32>>,
    pub chars: usize,
}

#[derive(Deserialize, Serialize)]
pub struct Extracted {
    pub page_count: u32,
    /// By number. None for a page that the library cannot read.
    pub pages: Vec<(u32, Option<String>)>,
    /// The first wanted page that it did not get to.
    pub next_page: Option<u32>,
}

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

/// The other process's side: reads the PDF from standard input, and gives the line to print.
pub fn extract(wanted: &str) -> String {
    process::limit_memory(MAX_MEMORY);
    let extracted = serde_json::from_str(wanted).map_err(|cause| cause.to_string()).and_then(|wanted| pages(&wanted));
    serde_json::json!(extracted).to_string()
}

fn load() -> std::result::Result<Document, String> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes).map_err(|cause| cause.to_string())?;
    if !bytes.windows(5).take(1024).any(|start| start == b"%PDF-") {
        return Err("the file is not a PDF".into());
    }
    let document = Document::load_mem(&bytes).map_err(|cause| format!("it is damaged ({cause})"))?;
    // The library has already opened one whose password is empty.
    if document.is_encrypted() { Err("it is encrypted, and needs a password".into()) } else { Ok(document) }
}

fn pages(wanted: &Wanted) -> std::result::Result<Extracted, String> {
    let (began, document) = (Instant::now(), load()?);
    let page_count = document.get_pages().len() as u32;
    if page_count == 0 {
        return Err("it is damaged (it has no pages)".into());
    }
    let (mut pages, mut chars, mut bytes) = (Vec::new(), 0, 0);
    for number in (1..=page_count).filter(|number| wanted.pages.iter().any(|range| range.contains(number))) {
        let limit = if chars > wanted.chars { ENOUGH_TIME } else { MAX_TIME };
        if !pages.is_empty() && (began.elapsed() > limit || bytes > MAX_TEXT_BYTES) {
            return Ok(Extracted { page_count, pages, next_page: Some(number) });
        }
        let read = std::panic::AssertUnwindSafe(|| {
            let mut text = String::new();
            pdf_extract::output_doc_page(&document, &mut PlainTextOutput::new(&mut text), number).ok()?;
            Some(text.trim().to_owned())
        });
        let text = std::panic::catch_unwind(read).ok().flatten().filter(|text| text.len() <= MAX_TEXT_BYTES);
        text.iter().for_each(|text| (chars, bytes) = (chars + text.chars().count(), bytes + text.len()));
        pages.push((number, text));
    }
    Ok(Extracted { page_count, pages, next_page: None })
}
