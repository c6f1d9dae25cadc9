//! What the child process does: reads a PDF from standard input, and lays its pages out as lines.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use pdf_extract::{Document, MediaBox, Object, OutputDev, OutputError, Transform};
use serde::{Deserialize, Serialize};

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
    spell_out_widths(&mut document);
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

/// The library misreads the range form of a font's widths, and words then fall apart. So each range is written out.
fn spell_out_widths(document: &mut Document) {
    let fonts = document.objects.values_mut().filter_map(|object| object.as_dict_mut().ok());
    let mut apart = Vec::new();
    for widths in fonts.filter(|font| font.has(b"CIDSystemInfo")).filter_map(|font| font.get_mut(b"W").ok()) {
        apart.extend(widths.as_reference());
        spell_out(widths);
    }
    for id in apart {
        document.objects.get_mut(&id).into_iter().for_each(spell_out);
    }
}

fn spell_out(widths: &mut Object) {
    let Object::Array(entries) = widths else { return };
    let (mut rest, mut spelled) = (&entries[..], Vec::new());
    loop {
        rest = match rest {
            [Object::Integer(first), Object::Integer(last), width, rest @ ..] => {
                let count = last.saturating_sub(*first).clamp(0, u16::MAX.into()) as usize + 1;
                spelled.extend([Object::Integer(*first), Object::Array(vec![width.clone(); count])]);
                rest
            }
            [first, list, rest @ ..] => {
                spelled.extend([first.clone(), list.clone()]);
                rest
            }
            _ => break,
        };
    }
    *entries = spelled;
}

/// Puts spaces or a line break where the page leaves a gap. A wide gap is padded, so that a table keeps its columns
/// though a cell is empty.
#[derive(Default)]
struct Lines {
    text: String,
    /// Where the last character ended.
    pen: (f64, f64),
    /// How far it is from the start of its line: in heights of the font, and in characters.
    reach: (f64, usize),
}

const CHARACTERS_A_HEIGHT: f64 = 2.0;
const MAX_COLUMN: f64 = 200.0;

impl OutputDev for Lines {
    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        spacing: f64,
        size: f64,
        text: &str,
    ) -> Result<(), OutputError> {
        // In heights of the font, and along the line, which may be turned.
        let scale = at.m11.hypot(at.m12);
        let (x, y) = (at.m31 - self.pen.0, at.m32 - self.pen.1);
        let [ahead, aside] =
            [x * at.m11 + y * at.m12, y * at.m11 - x * at.m12].map(|gap| gap / (scale * scale * size.abs()));
        self.reach.0 += ahead;
        let column = (self.reach.0 * CHARACTERS_A_HEIGHT).min(MAX_COLUMN) as usize;
        let gap = match (ahead, aside.abs()) {
            _ if self.text.is_empty() => "\n".into(),
            (_, 2.0..) => "\n\n".into(),
            (_, 0.6..) | (..-2.0, _) => "\n".into(),
            (1.2.., _) => " ".repeat(column.saturating_sub(self.reach.1).max(2)),
            (0.17.., _) if !self.text.ends_with(' ') && text != " " => " ".into(),
            _ => String::new(),
        };
        let (heights, characters) =
            if gap.ends_with('\n') { (0.0, 0) } else { (self.reach.0, self.reach.1 + gap.len()) };
        self.reach = (heights + width + spacing / size, characters + 1);
        self.text += &gap;
        self.text += match text {
            "ﬀ" => "ff",
            "ﬁ" => "fi",
            "ﬂ" => "fl",
            "ﬃ" => "ffi",
            "ﬄ" => "ffl",
            text => text,
        };
        let advance = width * size + spacing;
        self.pen = (at.m31 + advance * at.m11, at.m32 + advance * at.m12);
        Ok(())
    }

    fn begin_page(&mut self, _: u32, _: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}
