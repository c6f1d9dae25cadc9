//! Writes pictures to a GIF as they come. Each frame holds only what has changed.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::time::Duration;

use image::{DynamicImage, Rgb, RgbImage, imageops};

use crate::base::pixels::{self, Area};

const MAX_SIDE: u32 = 1280;
const BLANK: Rgb<u8> = Rgb([204, 204, 204]);
/// A GIF counts time in these, and viewers show a frame of less than two for ten.
const TICK: Duration = Duration::from_millis(10);
const MIN_TICKS: u64 = 2;
/// From 1, the best palette, to 30, the quickest.
const PALETTE_SPEED: i32 = 15;
/// The arrow's width at each row. Its tip is the first.
const ARROW: &[std::ops::Range<u32>] = &[
    0..1,
    0..2,
    0..3,
    0..4,
    0..5,
    0..6,
    0..7,
    0..8,
    0..9,
    0..10,
    0..11,
    0..12,
    0..8,
    0..8,
    4..9,
    5..9,
    5..10,
    6..10,
    6..10,
];

pub struct Animation {
    encoder: gif::Encoder<BufWriter<File>>,
    shown: RgbImage,
    /// The latest frame, which is written once its length is known: with its start, and the least that it lasts, in ticks.
    open: Option<(gif::Frame<'static>, u64, u64)>,
    frames: u64,
}

pub struct Written {
    pub file: File,
    pub frames: u64,
    pub length: Duration,
}

fn ticks(time: Duration) -> u64 {
    time.div_duration_f64(TICK).round() as u64
}

impl Animation {
    /// It keeps the shape of its first picture.
    pub fn new(width: u32, height: u32) -> io::Result<Self> {
        let scale = (f64::from(MAX_SIDE) / f64::from(width.max(height))).min(1.0);
        let [width, height] = [width, height].map(|side| ((f64::from(side) * scale) as u32).max(1));
        let file = BufWriter::new(tempfile::tempfile()?);
        let mut encoder = gif::Encoder::new(file, width as u16, height as u16, &[]).map_err(io::Error::other)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(io::Error::other)?;
        Ok(Self { encoder, shown: RgbImage::new(width, height), open: None, frames: 0 })
    }

    /// Without a picture the frame is blank. One that is to be seen for `at_least` delays those after it, until a pause
    /// has made up for that. Gives the bytes so far.
    pub fn add(
        &mut self,
        picture: Option<DynamicImage>,
        cursor: Option<(f64, f64)>,
        at: Duration,
        at_least: Duration,
    ) -> io::Result<u64> {
        let next = self.drawn(picture, cursor);
        let changed = match self.open {
            Some(_) => pixels::changes(&self.shown, &next, 0).boxes.into_iter().reduce(Area::joined),
            None => Some(Area { x: 0, y: 0, width: next.width(), height: next.height() }),
        };
        if let Some(Area { x, y, width, height }) = changed {
            let part = imageops::crop_imm(&next, x, y, width, height).to_image();
            let mut frame = gif::Frame::from_rgb_speed(width as u16, height as u16, &part, PALETTE_SPEED);
            (frame.left, frame.top) = (x as u16, y as u16);
            let start = self.close_frame(ticks(at))?;
            (self.open, self.shown) = (Some((frame, start, MIN_TICKS)), next);
        }
        self.open.iter_mut().for_each(|(.., least)| *least = ticks(at_least).max(*least));
        self.encoder.get_mut().stream_position()
    }

    /// A picture of another shape is fitted in, and never stretched.
    fn drawn(&self, picture: Option<DynamicImage>, cursor: Option<(f64, f64)>) -> RgbImage {
        let (width, height) = self.shown.dimensions();
        let blank = || RgbImage::from_pixel(width, height, BLANK);
        let Some(taken) = picture else { return blank() };
        let own_width = f64::from(taken.width());
        let is_larger = taken.width() > width || taken.height() > height;
        let mut next = if is_larger { taken.resize(width, height, imageops::Triangle) } else { taken }.into_rgb8();
        let scale = f64::from(next.width()) / own_width;
        if next.dimensions() != (width, height) {
            let fitted = std::mem::replace(&mut next, blank());
            imageops::replace(&mut next, &fitted, 0, 0);
        }
        cursor.into_iter().for_each(|(x, y)| draw_arrow(&mut next, (x * scale) as u32, (y * scale) as u32));
        next
    }

    /// Gives when the next one starts.
    fn close_frame(&mut self, now: u64) -> io::Result<u64> {
        let Some((mut frame, start, least)) = self.open.take() else { return Ok(0) };
        frame.delay = now.saturating_sub(start).clamp(least, u16::MAX.into()) as u16;
        self.encoder.write_frame(&frame).map_err(io::Error::other)?;
        self.frames += 1;
        Ok(start + u64::from(frame.delay))
    }

    pub fn finish(mut self, at: Duration) -> io::Result<Written> {
        let length = TICK * self.close_frame(ticks(at))? as u32;
        let file = self.encoder.into_inner().map_err(io::Error::other)?.into_inner()?;
        Ok(Written { file, frames: self.frames, length })
    }
}

/// Black with a white edge, to be seen on any page.
fn draw_arrow(picture: &mut RgbImage, x: u32, y: u32) {
    for (colour, reach) in [(Rgb([255; 3]), 1), (Rgb([0; 3]), 0)] {
        for (row, span) in (0..).zip(ARROW) {
            for down in y.saturating_add(row).saturating_sub(reach)..=y.saturating_add(row + reach) {
                for across in x.saturating_add(span.start).saturating_sub(reach)..x.saturating_add(span.end + reach) {
                    picture.get_pixel_mut_checked(across, down).into_iter().for_each(|pixel| *pixel = colour);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_steps_are_held_and_a_pause_makes_up_for_them() {
        let (mut animation, ms) = (Animation::new(40, 40).unwrap(), Duration::from_millis);
        for (shade, at, at_least) in [(1, 0, 0), (2, 100, 300), (3, 150, 300), (3, 200, 0), (4, 2000, 0)] {
            let picture = RgbImage::from_pixel(40, 40, Rgb([shade; 3]));
            animation.add(Some(picture.into()), None, ms(at), ms(at_least)).unwrap();
        }
        let mut written = animation.finish(ms(2500)).unwrap();
        written.file.rewind().unwrap();
        let frames = gif::Decoder::new(written.file).unwrap().into_iter();
        assert_eq!(frames.map(|frame| frame.unwrap().delay).collect::<Vec<_>>(), [10, 30, 160, 50]);
        assert_eq!((written.frames, written.length), (4, ms(2500)));
    }
}
