//! The `screenshot` action, which may save its picture and compare it with an earlier one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cdp_recipes::options::Screenshot;
use cdp_recipes::replies::Picture;
use cdp_recipes::{Capability, Code, Result};
use image::{ImageFormat, ImageReader, RgbImage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::json::{merge, plain};
use crate::base::pixels::{self, Area, Changes};
use crate::pipeline::declaration::Action;
use crate::pipeline::facts::Facts;
use crate::pipeline::text::{counted, each, lines};
use crate::pipeline::work::Work;

/// Of 255. Drawing the same page twice may round a colour differently, and a JPEG blurs each edge.
const TOLERANCE: u8 = 4;
const JPEG_TOLERANCE: u8 = 64;
const MAX_BOXES: usize = 20;

pub fn actions() -> Vec<Action> {
    let facts = Facts { paths: &["out"], ..Facts::READS.needing(Capability::Capture) };
    vec![
        Action::described::<_, Reply, _, _>("screenshot", facts, screenshot)
            .says(
                "Take a picture of the viewport, the full page or an element, without showing the tab.",
                r#"{"full":true}"#,
            )
            .positional(&["out"])
            .listed(&["ref", "full", "annotate", "tabId"])
            .mcp_defaults(r#"{"maxSide":2000}"#)
            .text(picture_text),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Capture {
    #[serde(flatten)]
    shot: Screenshot,
    /// Write it to this file
    out: Option<String>,
    /// The path of an earlier picture, PNG or JPEG: tell what has changed since
    compare: Option<String>,
}

#[derive(JsonSchema)]
#[allow(dead_code, reason = "it only describes the reply")]
struct Reply {
    #[serde(flatten)]
    picture: Picture,
    #[serde(flatten)]
    compared: Option<Compared>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Compared {
    /// From 0 to 1. What only one of the two has counts as changed.
    changed_share: f64,
    /// In the picture's pixels, the largest first.
    changed_boxes: Vec<Area>,
    /// How many smaller ones there are than the twenty that are told.
    #[serde(skip_serializing_if = "Option::is_none")]
    omitted_boxes: Option<usize>,
    /// Where the two have different sizes: both of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    size_differs: Option<String>,
}

async fn screenshot(work: Arc<Work>, Capture { shot, out, compare }: Capture) -> Result<Value> {
    let earlier = match compare {
        Some(named) => Some(work.input_file(&named).await.map(|path| tokio::task::spawn_blocking(|| read(path)))?),
        None => None,
    };
    let shot = &shot;
    let mut picture =
        work.on_page(&work.choose().await?, |call| async move { call.screenshot(shot.clone()).await }).await?;
    if let Some(earlier) = earlier {
        let failed = |cause: &dyn std::fmt::Display| {
            Code::CaptureFailed.error(format!("The pictures cannot be compared: {cause}."))
        };
        let ((earlier, format), taken) = (earlier.await.map_err(|cause| failed(&cause))??, plain(&picture["dataUrl"]));
        let tolerance =
            if format == Some(ImageFormat::Jpeg) || picture["format"] == "jpeg" { JPEG_TOLERANCE } else { TOLERANCE };
        let comparing = move || pixels::decode(&taken).map(|now| compared(&earlier, &now.into_rgb8(), tolerance));
        let compared = tokio::task::spawn_blocking(comparing).await.map_err(|cause| failed(&cause))?;
        merge(&mut picture, json!(compared.map_err(|cause| failed(&cause))?));
    }
    if let Some(out) = &out {
        save(&mut picture, Path::new(out))?;
    }
    Ok(picture)
}

fn read(path: PathBuf) -> Result<(RgbImage, Option<ImageFormat>)> {
    let decode = || -> image::ImageResult<_> {
        let reader = ImageReader::open(&path)?.with_guessed_format()?;
        let format = reader.format();
        Ok((reader.decode()?.into_rgb8(), format))
    };
    let unreadable =
        |cause| Code::InvalidRequest.error(format!("{} is no PNG or JPEG that can be read: {cause}.", path.display()));
    decode().map_err(|cause| unreadable(cause).with_hint("Pass a file that `screenshot` has written."))
}

fn compared(earlier: &RgbImage, now: &RgbImage, tolerance: u8) -> Compared {
    let Changes { pixels, mut boxes } = pixels::changes(earlier, now, tolerance);
    let [(width, height), (old_width, old_height)] = [now, earlier].map(RgbImage::dimensions);
    let (shared_width, shared_height) = (width.min(old_width), height.min(old_height));
    let right = Area {
        x: shared_width,
        y: 0,
        width: width.abs_diff(old_width),
        height: if width > old_width { height } else { old_height },
    };
    let below = Area {
        x: 0,
        y: shared_height,
        width: if height > old_height { width } else { old_width },
        height: height.abs_diff(old_height),
    };
    boxes.splice(..0, [below, right].into_iter().filter(|area| area.width > 0 && area.height > 0));
    let size = |width, height| f64::from(width) * f64::from(height);
    let shared = size(shared_width, shared_height);
    let whole = size(width, height) + size(old_width, old_height) - shared;
    let omitted_boxes = Some(boxes.len().saturating_sub(MAX_BOXES)).filter(|count| *count > 0);
    boxes.truncate(MAX_BOXES);
    Compared {
        // Rounded up, so that one pixel is not none.
        changed_share: ((pixels as f64 + whole - shared) / whole * 1e6).ceil() / 1e6,
        changed_boxes: boxes,
        omitted_boxes,
        size_differs: (whole > shared).then(|| {
            format!("This picture is {width}x{height}, and the earlier one {old_width}x{old_height}. They were compared from their top left corners, unscaled.")
        }),
    }
}

fn picture_text(data: &Value) -> String {
    let scale = data["scale"].as_f64().map(|scale| format!(", scaled by {scale:.3}")).unwrap_or_default();
    let changed = data["changedShare"].as_f64().map(|share| match share {
        0.0 => "nothing has changed".into(),
        _ => format!("{:.2}% has changed", (share * 100.0).max(0.01)),
    });
    lines([
        format!("{}x{} {}{scale}", data["width"], data["height"], plain(&data["format"])),
        data["sizeDiffers"].as_str().unwrap_or_default().into(),
        changed.unwrap_or_default(),
        each(&data["changedBoxes"], |area| {
            format!("{}x{} at {},{}", area["width"], area["height"], area["x"], area["y"])
        }),
        counted(&data["omittedBoxes"], "smaller boxes"),
        data["path"].as_str().unwrap_or_default().into(),
    ])
}

/// Takes the reply's `dataUrl` out, as its media type and its base64.
pub fn take_image(data: &mut Value) -> Option<(String, String)> {
    let url = data.as_object_mut()?.shift_remove("dataUrl")?;
    let (kind, base64) = url.as_str()?.strip_prefix("data:")?.split_once(";base64,")?;
    Some((kind.into(), base64.into()))
}

/// Turns the reply's `dataUrl` into a file and its `path`.
pub fn save(data: &mut Value, path: &Path) -> Result<()> {
    let bytes = take_image(data).and_then(|(_, base64)| BASE64_STANDARD.decode(base64).ok());
    crate::base::home::write_whole(
        path,
        &bytes.ok_or_else(|| Code::CaptureFailed.error("The reply holds no picture."))?,
    )?;
    data["path"] = path.to_string_lossy().into();
    Ok(())
}
