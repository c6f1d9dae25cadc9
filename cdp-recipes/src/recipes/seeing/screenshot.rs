//! Pictures of the viewport, the whole page or one element, a pixel for each CSS pixel.

use futures::future::{FutureExt, OptionFuture};
use image::RgbImage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::geometry::{Point, Rect};
use crate::element::locate::{Target, locate};
use crate::page::context::Context;
use crate::page::frames::FrameBox;
use crate::page::functions::PageFn;
use crate::recipes::seeing::mark::cursor_may_show;
use crate::recipes::seeing::paint;
use crate::recipes::seeing::snapshot::take::ref_boxes;

/// The browser cannot draw much more than this many device pixels of height at once.
const TILE_HEIGHT: f64 = 6000.0;
/// Larger pictures are scaled down to these limits. JPEG allows no longer side.
const MAX_PIXELS: f64 = 64e6;
const MAX_SIDE: u32 = 65_000;
const MAX_PAGE_WIDTH: f64 = 8000.0;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Screenshot {
    #[serde(flatten)]
    pub target: Target,
    /// The whole page, not only the viewport
    pub full: bool,
    /// png or jpeg
    format: Format,
    /// For jpeg (80)
    #[schemars(range(min = 1, max = 100))]
    pub quality: Option<u8>,
    /// Draw the refs on it
    pub annotate: bool,
    /// Scale it down so that no side is longer
    #[schemars(range(min = 16))]
    pub max_side: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Png,
    Jpeg,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Picture {
    pub data_url: String,
    pub width: u32,
    pub height: u32,
    format: Format,
    /// Where it was scaled down: divide a point of the picture by this to get the page's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Viewport {
    /// What is on the screen, in the document's coordinates like every area here.
    pub view: Rect,
    /// Where an element's box is counted from.
    scroll: Point,
    pub page_width: f64,
    page_height: f64,
    pixel_ratio: f64,
}

pub async fn viewport(cx: &Context) -> Result<Viewport> {
    cx.js(&cx.main_frame(), PageFn::Viewport, json!({ "keepsCursor": cx.is_beside(), "isMobile": cx.is_mobile() }))
        .await
}

pub async fn screenshot(cx: &Context, shot: Screenshot) -> Result<Picture> {
    cx.across_navigation(|| screenshot_once(cx, &shot)).await
}

async fn screenshot_once(cx: &Context, shot: &Screenshot) -> Result<Picture> {
    let main = cx.main_frame();
    cx.await_drawn(&main).await?;
    let element = if shot.target.is_given() { Some(element_box(cx, &shot.target).await?) } else { None };
    let labels = if shot.annotate { ref_boxes(cx).await? } else { Vec::new() };
    let frames = cx.all_frames();
    // The viewport can be taken while it is measured, unless that must first take the cursor away.
    let is_viewport = element.is_none() && !shot.full && shot.format == Format::Png;
    let early = (is_viewport && !cursor_may_show(cx)).then(|| take_picture(cx, None, None));
    let (Viewport { view, scroll, page_width, page_height, pixel_ratio }, mut blanks, early) = tokio::try_join!(
        biased;
        viewport(cx),
        boxes_out_of_reach(cx),
        OptionFuture::from(early).map(Option::transpose)
    )?;
    cx.page().cursor_since.lock().unwrap().take_if(|_| !cx.is_beside());
    let area = match element {
        Some(rect) => {
            let Rect { x, y, width, height } = rect.moved(scroll.x, scroll.y);
            Rect { x: x.max(0.0), y: y.max(0.0), width: width.min(MAX_PAGE_WIDTH), height }
        }
        None if shot.full => Rect { x: 0.0, y: 0.0, width: page_width.min(MAX_PAGE_WIDTH), height: page_height },
        None => view,
    };
    let longest = f64::from(shot.max_side.unwrap_or(MAX_SIDE).min(MAX_SIDE));
    let scale = (longest / area.width.max(area.height)).min((MAX_PIXELS / (area.width * area.height)).sqrt()).min(1.0);
    let quality = (shot.format == Format::Jpeg).then_some(shot.quality.unwrap_or(80));

    let is_true_to_size = scale == 1.0 && pixel_ratio == 1.0 && !cx.is_mobile();
    let as_captured = area == view && is_true_to_size && blanks.is_empty() && labels.is_empty();
    let base64 = if as_captured {
        if let Some(early) = early { early } else { take_picture(cx, None, quality).await? }
    } else {
        let mut picture = capture_area(cx, area, view, scale, pixel_ratio, early).await?;
        // A frame that has moved meanwhile may have been taken anywhere on its way.
        let now = boxes_out_of_reach(cx).await?;
        let swept: Vec<_> = blanks.iter().zip(&now).map(|(before, now)| before.joined(*now)).collect();
        blanks.extend(now.into_iter().chain(swept));
        let placed = move |rect: Rect| rect.moved(scroll.x - area.x, scroll.y - area.y).scaled(scale);
        in_background(move || {
            blanks.into_iter().for_each(|rect| paint::blank(&mut picture, placed(rect)));
            paint::label(&mut picture, labels.into_iter().map(|(reference, rect)| (reference, placed(rect))));
            paint::encode(&picture, quality)
        })
        .await?
    };
    cx.check(&main)?;
    if cx.all_frames().iter().any(|frame| is_out_of_reach(cx, frame) && !frames.contains(frame)) {
        return Err(Code::PageChanged.error("A frame that is not granted loaded while the picture was taken."));
    }
    let (width, height) = paint::size_of(&base64)?;
    let data_url = format!("data:image/{};base64,{base64}", if quality.is_some() { "jpeg" } else { "png" });
    Ok(Picture { data_url, width, height, format: shot.format, scale: (scale < 1.0).then_some(scale) })
}

async fn take_picture(cx: &Context, area: Option<Rect>, jpeg_quality: Option<u8>) -> Result<String> {
    cx.step("taking the picture");
    let _one_at_a_time = cx.page().memory.capture.lock().await;
    cx.unless_blocked(cx.capture().capture(area, jpeg_quality)).await
}

async fn element_box(cx: &Context, target: &Target) -> Result<Rect> {
    let element = locate(cx, target).await.map_err(|error| match error.code {
        Code::NoElementMatched => error.with_code(Code::ElementNotFound),
        _ => error,
    })?;
    cx.js_do(&element.frame, PageFn::BringIntoView, element.arg()).await?;
    cx.js_do(&cx.main_frame(), PageFn::TwoFrames, Value::Null).await?;
    let rect = cx.rect_in_tab(&element.frame, cx.js(&element.frame, PageFn::Box, element.arg()).await?).await?;
    if rect.width < 1.0 || rect.height < 1.0 {
        return Err(Code::ElementNotVisible.error("The element has no size."));
    }
    Ok(rect)
}

/// Cuts what is in view out of the viewport, and puts anything larger together from tiles.
/// `taken` is the viewport, where that has been captured already.
async fn capture_area(
    cx: &Context,
    area: Rect,
    view: Rect,
    scale: f64,
    pixel_ratio: f64,
    mut taken: Option<String>,
) -> Result<RgbImage> {
    let side = move |length: f64| ((length * scale).round() as u32).max(1);
    let mut picture = RgbImage::new(side(area.width), side(area.height));
    let in_view = view.contains(area);
    let tile_height = if in_view { area.height } else { (TILE_HEIGHT / pixel_ratio).floor() };
    for top in (0..(area.height / tile_height).ceil() as u32).map(|nth| f64::from(nth) * tile_height) {
        let tile = Rect { y: area.y + top, height: tile_height.min(area.height - top), ..area };
        let base64 = match taken.take() {
            Some(viewport) => viewport,
            None => take_picture(cx, (!in_view).then_some(tile), None).await?,
        };
        picture = in_background(move || {
            let mut part = paint::decode(&base64)?;
            if in_view {
                let cut = tile.moved(-view.x, -view.y).scaled(f64::from(part.width()) / view.width);
                let [x, y, width, height] =
                    [cut.x, cut.y, cut.width.max(1.0), cut.height.max(1.0)].map(|each| each.round() as u32);
                if (width, height) != (part.width(), part.height()) {
                    part = part.crop_imm(x, y, width, height);
                }
            }
            let y = (top * scale).round() as u32;
            paint::put_rows(&mut picture, part, y..side(top + tile.height));
            Ok(picture)
        })
        .await?;
    }
    Ok(picture)
}

fn is_out_of_reach(cx: &Context, frame: &crate::driver::events::Frame) -> bool {
    cx.page().look(|state| cx.page().check_frame(state, frame).is_err())
}

/// Where the frames and the secrets that may not be seen lie in the viewport. One that cannot be placed fails the picture.
async fn boxes_out_of_reach(cx: &Context) -> Result<Vec<Rect>> {
    let (frames, in_reach) = (cx.all_frames(), cx.frames_in_reach(None)?);
    let known = json!({ "known": frames.iter().map(|frame| &frame.key).collect::<Vec<_>>() });
    let stray = cx.in_frames(&in_reach, async |frame| {
        cx.link_children(frame).await?;
        let mut boxes = Vec::new();
        for rect in cx.js::<Vec<Rect>>(frame, PageFn::StrayFrames, known.clone()).await? {
            boxes.push(cx.rect_in_tab(frame, rect).await?);
        }
        Ok(boxes)
    });
    let mut boxes: Vec<_> = stray.await?.into_iter().flat_map(|(_, boxes)| boxes).collect();
    for frame in frames.iter().filter(|frame| is_out_of_reach(cx, frame) && !frame.is_pdf_viewer()) {
        let Some(parent) = &frame.parent else { continue };
        let parent = cx.frame(parent)?;
        if !is_out_of_reach(cx, &parent) {
            cx.link_children(&parent).await?;
            let place: FrameBox = cx.js(&parent, PageFn::FrameBox, json!({ "key": frame.key })).await?;
            if place.shown {
                boxes.push(cx.rect_in_tab(&parent, place.outer).await?);
            }
        }
    }
    Ok([boxes, cx.boxes_of_secrets().await?].concat())
}

async fn in_background<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Code::CaptureFailed.error(cause.to_string()))?
}
