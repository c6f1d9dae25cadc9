//! Submits a field's form as a person would: by its button where it has one, and else by Enter.

use serde::Deserialize;

use crate::base::error::Result;
use crate::element::field::Field;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};
use crate::page::terms::Pressable;
use crate::recipes::input::click::click_element;
use crate::recipes::input::press::press_chord;

/// Refuses before anything is typed if submitting would be refused.
pub async fn grade_submit(cx: &Context, field: &Field) -> Result<Option<Handle>> {
    #[derive(Deserialize)]
    struct Submitter {
        presses: Option<Pressable>,
        button: Option<Handle>,
    }
    let found: Submitter = cx.js(&field.element.frame, PageFn::Submitter, field.element.arg()).await?;
    cx.check_press(&field.element.frame, found.presses.as_ref()).await?;
    Ok(found.button)
}

pub async fn submit(cx: &Context, field: &Field) -> Result<()> {
    let Element { frame, .. } = &field.element;
    cx.js_do(frame, PageFn::RequireValidForm, field.element.arg()).await?;
    let button = grade_submit(cx, field).await?;
    if button.is_none() {
        cx.js_do(frame, PageFn::FocusFor, field.element.arg()).await?;
    }
    cx.resume_from(None);
    match button {
        Some(handle) => click_element(cx, &Element { frame: frame.clone(), handle }).await,
        None => press_chord(cx, frame, "Enter").await,
    }
}
