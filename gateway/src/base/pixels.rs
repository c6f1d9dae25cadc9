//! Reads a screenshot's pixels, and finds where two pictures differ.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, RgbImage};
use schemars::JsonSchema;
use serde::Serialize;

/// Changes that lie this near each other are told as one box.
const CELL: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Area {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Area {
    pub fn joined(self, other: Self) -> Self {
        let (x, y) = (self.x.min(other.x), self.y.min(other.y));
        let (right, bottom) =
            ((self.x + self.width).max(other.x + other.width), (self.y + self.height).max(other.y + other.height));
        Self { x, y, width: right - x, height: bottom - y }
    }
}

pub fn decode(data_url: &str) -> io::Result<DynamicImage> {
    let bytes = BASE64_STANDARD.decode(data_url.split_once(',').unwrap_or_default().1).map_err(io::Error::other)?;
    image::load_from_memory(&bytes).map_err(io::Error::other)
}

pub struct Changes {
    pub pixels: u64,
    /// The largest first.
    pub boxes: Vec<Area>,
}

/// Over what both have, from their top left corners. A pixel counts where a colour differs by more than `tolerance` of 255.
pub fn changes(one: &RgbImage, other: &RgbImage, tolerance: u8) -> Changes {
    let (width, height) = (one.width().min(other.width()), one.height().min(other.height()));
    let (columns, rows) = (width.div_ceil(CELL) as usize, height.div_ceil(CELL) as usize);
    let (mut cells, mut pixels) = (vec![None::<Area>; columns * rows], 0);
    for y in 0..height {
        let [one, other] = [one, other]
            .map(|picture| &picture.as_raw()[3 * y as usize * picture.width() as usize..][..3 * width as usize]);
        let parts = one.chunks(3 * CELL as usize).zip(other.chunks(3 * CELL as usize)).enumerate();
        for (column, (one, other)) in parts.filter(|(_, (one, other))| one != other) {
            let differs = |at: &usize| (*at..at + 3).any(|colour| one[colour].abs_diff(other[colour]) > tolerance);
            for at in (0..one.len()).step_by(3).filter(differs) {
                let dot = Area { x: column as u32 * CELL + at as u32 / 3, y, width: 1, height: 1 };
                let cell = &mut cells[(y / CELL) as usize * columns + column];
                *cell = Some(cell.map_or(dot, |area| area.joined(dot)));
                pixels += 1;
            }
        }
    }
    let mut boxes = Vec::new();
    for first in 0..cells.len() {
        let Some(mut area) = cells[first].take() else { continue };
        let mut reached = vec![(first / columns, first % columns)];
        while let Some((row, column)) = reached.pop() {
            for row in row.saturating_sub(1)..rows.min(row + 2) {
                for column in column.saturating_sub(1)..columns.min(column + 2) {
                    if let Some(next) = cells[row * columns + column].take() {
                        area = area.joined(next);
                        reached.push((row, column));
                    }
                }
            }
        }
        boxes.push(area);
    }
    boxes.sort_by_key(|area| std::cmp::Reverse(u64::from(area.width) * u64::from(area.height)));
    Changes { pixels, boxes }
}

#[cfg(test)]
mod tests {
    use image::Rgb;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn each_changed_pixel_is_counted_and_lies_in_a_tight_box(dots in prop::collection::hash_set((0..90u32, 0..70u32), 0..12)) {
            let (before, mut after) = (RgbImage::new(90, 80), RgbImage::from_pixel(100, 70, Rgb([0, 8, 0])));
            dots.iter().for_each(|(x, y)| after.put_pixel(*x, *y, Rgb([0, 0, 9])));
            let Changes { pixels, boxes } = changes(&before, &after, 8);
            prop_assert_eq!(pixels, dots.len() as u64);
            for (x, y) in &dots {
                let dot = Area { x: *x, y: *y, width: 1, height: 1 };
                prop_assert!(boxes.iter().any(|area| area.joined(dot) == *area));
            }
            for area in boxes {
                prop_assert!(dots.iter().any(|dot| dot.0 == area.x) && dots.iter().any(|dot| dot.1 + 1 == area.y + area.height));
            }
        }
    }
}
