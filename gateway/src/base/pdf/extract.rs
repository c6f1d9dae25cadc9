//! What the child process does: reads a PDF from standard input, and gives its pages' texts.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use pdf_extract::Document;
use serde::{Deserialize, Serialize};

use crate::base::pdf::lines::Lines;
use crate::base::pdf::prepare;
use crate::base::process;

const MAX_MEMORY: u64 = 1536 << 20;
const MAX_TEXT_BYTES: usize = 20 << 20;
/// After this long, it stops at the end of a page once it has the characters that were asked for.
const ENOUGH_TIME: Duration = Duration::from_millis(1500);
/// After this long, it stops at the end of a page in any case.
const MAX_TIME: Duration = Duration::from_secs(10);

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

/// Gives the line to print.
pub fn extract(wanted: &str) -> String {
    process::limit_memory(MAX_MEMORY);
    let extracted = serde_json::from_str(wanted).map_err(|cause| cause.to_string()).and_then(|wanted| pages(&wanted));
    serde_json::json!(extracted).to_string()
}

fn load() -> Result<Document, String> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes).map_err(|cause| cause.to_string())?;
    if !bytes.windows(5).take(1024).any(|start| start == b"%PDF-") {
        return Err("the file is not a PDF".into());
    }
    let document = Document::load_mem(&bytes).map_err(|cause| format!("it is damaged ({cause})"))?;
    // The library has already opened one whose password is empty.
    if document.trailer.has(b"Encrypt") { Err("it is encrypted, and needs a password".into()) } else { Ok(document) }
}

fn pages(wanted: &Wanted) -> Result<Extracted, String> {
    let (began, mut document) = (Instant::now(), load()?);
    prepare::document(&mut document);
    let ids = document.get_pages();
    let page_count = ids.len() as u32;
    if page_count == 0 {
        return Err("it is damaged (it has no pages)".into());
    }
    let (mut pages, mut chars, mut bytes) = (Vec::new(), 0, 0);
    for (number, id) in ids.into_iter().filter(|(number, _)| wanted.pages.iter().any(|range| range.contains(number))) {
        let limit = if chars > wanted.chars { ENOUGH_TIME } else { MAX_TIME };
        if !pages.is_empty() && (began.elapsed() > limit || bytes > MAX_TEXT_BYTES) {
            return Ok(Extracted { page_count, pages, next_page: Some(number) });
        }
        let read = std::panic::AssertUnwindSafe(|| {
            prepare::page(&mut document, id)?;
            let mut lines = Lines::default();
            pdf_extract::output_doc_page(&document, &mut lines, number).ok()?;
            Some(lines.text.trim().to_owned())
        });
        let text = std::panic::catch_unwind(read).ok().flatten().filter(|text| text.len() <= MAX_TEXT_BYTES);
        text.iter().for_each(|text| (chars, bytes) = (chars + text.chars().count(), bytes + text.len()));
        pages.push((number, text));
    }
    Ok(Extracted { page_count, pages, next_page: None })
}
