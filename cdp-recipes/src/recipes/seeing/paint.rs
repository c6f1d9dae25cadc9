//! Work on a captured picture. Doing it here leaves the page itself untouched.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png;
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader, Rgb, RgbImage};

use crate::base::error::{Code, Error, Result};
use crate::base::geometry::Rect;

const BLANK: Rgb<u8> = Rgb([204, 204, 204]);
const MARK: Rgb<u8> = Rgb([220, 20, 90]);
const INK: Rgb<u8> = Rgb([255, 255, 255]);
/// The digits and `e`, three dots wide and five tall, a row to each octal digit.
const GLYPHS: [u16; 11] =
    [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717, 0o25743];
const DOT: f64 = 2.0;
const MAX_LABELS: usize = 3000;

fn failed(cause: impl std::fmt::Display) -> Error {
    Code::CaptureFailed.error(format!("The picture cannot be processed: {cause}."))
}

fn reader(base64: &str) -> Result<ImageReader<std::io::Cursor<Vec<u8>>>> {
    ImageReader::new(std::io::Cursor::new(BASE64_STANDARD.decode(base64).map_err(failed)?))
        .with_guessed_format()
        .map_err(failed)
}

pub fn size_of(base64: &str) -> Result<(u32, u32)> {
    Ok(reader(base64)?.into_decoder().map_err(failed)?.dimensions())
}

pub fn decode(base64: &str) -> Result<DynamicImage> {
    reader(base64)?.decode().map_err(failed)
}

/// Scales a part to fill these rows of the picture.
pub fn put_rows(picture: &mut RgbImage, part: DynamicImage, rows: Range<u32>) {
    let (width, height) = (picture.width(), rows.end.min(picture.height()).saturating_sub(rows.start));
    if height > 0 {
        let part = DynamicImage::from(part.into_rgb8()).resize_exact(width, height, FilterType::Triangle);
        let from = rows.start as usize * width as usize * 3;
        (**picture)[from..][..part.as_bytes().len()].copy_from_slice(part.as_bytes());
    }
}

pub fn encode(picture: &RgbImage, jpeg_quality: Option<u8>) -> Result<String> {
    let mut bytes = Vec::new();
    match jpeg_quality {
        Some(quality) => picture.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality)),
        None => picture.write_with_encoder(png::PngEncoder::new(&mut bytes)),
    }
    .map_err(failed)?;
    Ok(BASE64_STANDARD.encode(bytes))
}

/// Rounds outwards, and ignores what lies outside the picture.
fn fill(picture: &mut RgbImage, area: Rect, colour: Rgb<u8>) {
    let span = |from: f64, length: f64, limit: u32| from.floor() as u32..((from + length).ceil() as u32).min(limit);
    for y in span(area.y, area.height, picture.height()) {
        span(area.x, area.width, picture.width()).for_each(|x| picture.put_pixel(x, y, colour));
    }
}

pub fn blank(picture: &mut RgbImage, area: Rect) {
    fill(picture, area, BLANK);
}

/// Outlines each element and writes its ref at a corner, where that covers no other ref.
pub fn label(picture: &mut RgbImage, elements: impl Iterator<Item = (u64, Rect)>) {
    let whole = Rect { x: 0.0, y: 0.0, width: picture.width().into(), height: picture.height().into() };
    let mut labels: Vec<(String, Rect)> = Vec::new();
    let mut elements: Vec<_> = elements.filter(|(_, area)| area.overlaps(whole)).take(MAX_LABELS).collect();
    // A small one has the fewest places to choose from.
    elements.sort_by(|(_, one), (_, other)| (one.width * one.height).total_cmp(&(other.width * other.height)));
    for (reference, Rect { x, y, width, height }) in elements {
        for (x, y, width, height) in
            [(x, y, width, 1.0), (x, y + height, width, 1.0), (x, y, 1.0, height), (x + width, y, 1.0, height)]
        {
            fill(picture, Rect { x, y, width, height }, MARK);
        }
        let text = format!("e{reference}");
        let (wide, tall) = ((text.len() * 4 + 1) as f64 * DOT, 7.0 * DOT);
        let (above, below) = (y - tall, y + height + 1.0);
        let corners = [(x, above), (x, below), (x + width - wide, above), (x + width + 1.0, y), (x - wide, y), (x, y)];
        let further =
            (1..=3).flat_map(|nth| [below + f64::from(nth) * (tall + 1.0), above - f64::from(nth) * (tall + 1.0)]);
        // Inside an element, a ref cannot be taken for its neighbour's.
        let has_room = width >= 2.5 * wide && height >= tall + 4.0;
        let inside = [(x + width - wide, y), (x, y), (x + width - wide, below - tall)].into_iter().filter(|_| has_room);
        let places = inside.chain(corners).chain(further.map(|y| (x, y)));
        let mut places = places.map(|(x, y)| Rect { x: x.max(0.0).round(), y: y.round(), width: wide, height: tall });
        let is_free = |place: &Rect| whole.contains(*place) && labels.iter().all(|(_, other)| !other.overlaps(*place));
        let place = places.find(is_free);
        labels.extend(place.map(|place| (text, place)));
    }
    // After the outlines, so that none runs through a ref.
    for (text, place) in labels {
        fill(picture, place, MARK);
        for (nth, ch) in text.chars().enumerate() {
            let glyph = GLYPHS[ch.to_digit(10).unwrap_or(10) as usize];
            for dot in (0..15).filter(|dot| glyph >> (14 - dot) & 1 == 1) {
                let (x, y) = (place.x + (nth * 4 + dot % 3 + 1) as f64 * DOT, place.y + (dot / 3 + 1) as f64 * DOT);
                fill(picture, Rect { x, y, width: DOT, height: DOT }, INK);
            }
        }
    }
}
