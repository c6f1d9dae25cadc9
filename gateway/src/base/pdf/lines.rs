//! Lays the characters of a page out as lines of text.

use pdf_extract::{MediaBox, OutputDev, OutputError, Transform};

/// Puts spaces or a line break where the page leaves a gap. A wide gap is padded, so that a table keeps its columns
/// though a cell is empty.
#[derive(Default)]
pub struct Lines {
    pub text: String,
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
