//! Makes the pictures of one reply fit into what an MCP client takes.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::imageops::FilterType;
use serde_json::Value;

/// In base64, for all pictures together. Claude Desktop refuses a result of over 1 MB, and the text needs room too.
const MAX_BYTES: usize = 900_000;
const QUALITY: u8 = 80;

/// Takes the `data` of each step. One whose picture is too large gets a JPEG, scaled down only if that is not enough.
pub fn fit(parts: &mut [&mut Value]) {
    let size = |data: &Value| data["dataUrl"].as_str().map_or(0, str::len);
    let mut pictures: Vec<_> = parts.iter_mut().filter(|data| size(data) > 0).collect();
    // What the small ones leave goes to the large.
    pictures.sort_by_key(|data| size(data));
    let (count, mut room) = (pictures.len(), MAX_BYTES);
    for (done, data) in pictures.into_iter().enumerate() {
        let share = room / (count - done);
        if size(data) > share {
            shrink(data, share);
        }
        room = room.saturating_sub(size(data));
    }
}

fn shrink(data: &mut Value, max_bytes: usize) -> Option<()> {
    let whole = crate::base::pixels::decode(data["dataUrl"].as_str()?).ok()?.into_rgb8();
    let mut picture = whole.clone();
    loop {
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, QUALITY).encode_image(&picture).ok()?;
        let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg));
        let scale = f64::from(picture.width()) / f64::from(whole.width());
        if url.len() <= max_bytes || picture.width() == 1 {
            (data["dataUrl"], data["format"]) = (url.into(), "jpeg".into());
            (data["width"], data["height"]) = (picture.width().into(), picture.height().into());
            if scale < 1.0 {
                data["scale"] = (scale * data["scale"].as_f64().unwrap_or(1.0)).into();
            }
            return Some(());
        }
        let scale = 0.95 * scale * (max_bytes as f64 / url.len() as f64).sqrt();
        let [width, height] = [whole.width(), whole.height()].map(|side| ((f64::from(side) * scale) as u32).max(1));
        picture = image::imageops::resize(&whole, width, height, FilterType::Triangle);
    }
}
