//! Ticks checkboxes, switches and radio buttons.

use serde_json::json;

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::element::field::{Field, Kind, ReadBack, read_field};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::recipes::input::click::click_element;

pub async fn tick(cx: &Context, field: &Field, value: &str) -> Result<ReadBack> {
    let wanted = match &*value.trim().to_lowercase() {
        "true" | "on" | "yes" | "1" | "checked" => "true",
        "false" | "off" | "no" | "0" | "unchecked" | "" => "false",
        _ if field.kind == Kind::Radio => return tick_in_group(cx, field, value).await,
        _ => return Err(Code::InvalidRequest.error(format!("{} takes true or false.", field.label))),
    };
    let mut content = read_field(cx, field).await?;
    if field.kind == Kind::Radio && wanted == "false" && content.value == "true" {
        return Err(Code::NotEditable
            .error("A radio button cannot be unticked.")
            .with_hint("Tick another of its group."));
    }
    // A box in the mixed state may take two clicks.
    for _ in 0..if content.value == "mixed" { 2 } else { 1 } {
        if content.value != wanted {
            click_element(cx, &field.element).await?;
            let Ok(now) = read_field(cx, field).await else { return Ok(ReadBack::default()) };
            content = now;
        }
    }
    if content.value != wanted {
        return Err(
            Code::InputNotDelivered.error(format!("{} was clicked, and stayed {}.", field.label, content.value))
        );
    }
    Ok(ReadBack::of(&content, Evidence::by("the box's state", true)))
}

/// Any radio button stands for its group when the value names one of them.
async fn tick_in_group(cx: &Context, field: &Field, value: &str) -> Result<ReadBack> {
    let mut element = field.element.clone();
    element.handle =
        cx.js(&element.frame, PageFn::RadioInGroup, json!({ "handle": element.handle, "value": value })).await?;
    Box::pin(tick(cx, &Field { label: format!("radio {value:?}"), ..field.part(element, Kind::Radio) }, "true")).await
}
