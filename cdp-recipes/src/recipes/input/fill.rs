//! Sets fields of every kind to a value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::progress::Delivery;
use crate::element::field::{Field, Kind, ReadBack, find_field, read_field};
use crate::element::locate::{Target, locate};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::memory::Resume;
use crate::page::settle::Content;
use crate::recipes::input::click::click_element;
use crate::recipes::input::press::press_keys;
use crate::recipes::input::select::{choose, pick_if_offered};
use crate::recipes::input::submit::{grade_submit, submit};
use crate::recipes::input::typing::{Method, enter};

const MAX_SLIDER_KEYS: usize = 1000;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Fill {
    #[serde(flatten)]
    one: Entry,
    /// Several at once, in order
    #[schemars(length(max = 200))]
    fields: Vec<Entry>,
    /// Then submit, as Enter would
    pub submit: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Entry {
    #[serde(flatten)]
    target: Target,
    /// Text, an option, true or false, a number, or a date as 2030-12-31
    #[serde(deserialize_with = "crate::base::json::text")]
    value: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Filled {
    #[serde(flatten)]
    read_back: ReadBack,
    /// One for each of `fields`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    fields: Vec<ReadBack>,
}

impl Fill {
    pub fn new(target: Target, value: impl Into<String>) -> Self {
        Self { one: Entry { target, value: Some(value.into()) }, ..Self::default() }
    }
}

pub async fn fill(cx: &Context, fill: Fill) -> Result<Filled> {
    cx.resume_from(Some(Resume::Anew));
    let is_form = !fill.fields.is_empty();
    if is_form && (fill.one.target.is_given() || fill.one.value.is_some()) {
        return Err(Code::InvalidRequest.error("Pass either one element and a value, or `fields`."));
    }
    let entries = if is_form { fill.fields } else { vec![fill.one] };
    for entry in &entries {
        entry.value.as_ref().ok_or_else(|| Code::MissingValue.error("A field has no value."))?;
        entry.target.require()?;
        if entry.target.reference.is_some() {
            locate(cx, &entry.target).await?;
        }
    }

    let (mut fields, mut results) = (Vec::new(), Vec::new());
    for (index, entry) in entries.iter().enumerate() {
        let outcome = async {
            let field = find_field(cx, &entry.target).await?;
            if fill.submit && index == 0 {
                grade_submit(cx, &field).await?;
            }
            let result = set_field(cx, &field, entry.value.as_deref().unwrap_or_default(), is_form).await?;
            Ok::<_, crate::base::error::Error>((field, result))
        };
        let (field, result) = outcome.await.map_err(|mut error| {
            if is_form {
                error.message = format!("Field {index}: {} The {index} before it were filled.", error.message);
                error = error.with("field", index).with("fields", &results);
            }
            error
        })?;
        fields.push(field);
        results.push(result);
    }

    // A page may undo or reformat a field once the focus has left it.
    for (field, result) in fields.iter().zip(&mut results).take(entries.len() - 1) {
        if let (Kind::Line | Kind::Lines, false, Ok(now)) = (field.kind, field.suggests, read_field(cx, field).await) {
            let now = ReadBack::of(&now, Evidence::Contradicted("the field's text, once it was left"));
            if now.value != result.value {
                *result = now;
            }
        }
    }
    if let (true, Some(last)) = (fill.submit, fields.last()) {
        submit(cx, last).await?;
    }
    let verified = Evidence::of_all(results.iter().map(|result| result.verified));
    let read_back = if is_form { ReadBack { value: None, verified } } else { results.remove(0) };
    Ok(Filled { read_back, fields: results })
}

async fn set_field(cx: &Context, field: &Field, value: &str, in_form: bool) -> Result<ReadBack> {
    let frame = &field.element.frame;
    match field.kind {
        Kind::Checkbox | Kind::Radio => tick(cx, field, value).await,
        Kind::Select | Kind::List => {
            let chosen = choose(cx, field, &[value.to_owned()], None).await?;
            Ok(ReadBack { value: Some(chosen.selected.join(", ")), verified: chosen.verified })
        }
        Kind::Slider => slide(cx, field, value).await,
        Kind::Direct => {
            let wanted = cx.give(frame, Input::SetValue(field.element.handle, value)).await?;
            cx.learn(Delivery::Arrived);
            cx.settle(frame).await?;
            let content = read_field(cx, field).await?;
            Ok(ReadBack::of(&content, Evidence::by("the control's value", wanted == content.value)))
        }
        _ => {
            let typed = enter(cx, field, value, true, Method::Text).await?;
            // In a form, a searchable list keeps its text only if that option is picked.
            if in_form
                && field.suggests
                && let Some(chosen) = pick_if_offered(cx, field, value).await?
            {
                return Ok(ReadBack { value: chosen.selected.into_iter().next(), verified: chosen.verified });
            }
            Ok(typed.read_back)
        }
    }
}

async fn tick(cx: &Context, field: &Field, value: &str) -> Result<ReadBack> {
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
    Box::pin(tick(cx, &Field { element, label: format!("radio {value:?}"), ..*field }, "true")).await
}

/// An ARIA slider is moved by its arrow keys, until it reaches the value or passes it.
async fn slide(cx: &Context, field: &Field, value: &str) -> Result<ReadBack> {
    let frame = &field.element.frame;
    let wanted: f64 =
        value.trim().parse().map_err(|_| Code::InvalidRequest.error(format!("{} takes a number.", field.label)))?;
    let position = |content: &Content| content.value.parse().unwrap_or(f64::NAN);
    let mut content: Content = cx.js(frame, PageFn::FocusField, field.element.arg()).await?;
    let rising = position(&content) < wanted;
    let stroke = crate::driver::keys::Stroke::parse(if rising { "ArrowRight" } else { "ArrowLeft" }, false)?;
    let mut step = f64::INFINITY;
    while position(&content) != wanted && (position(&content) < wanted) == rising {
        let from = position(&content);
        let keys = (((wanted - from).abs() / step).floor() as usize).clamp(1, MAX_SLIDER_KEYS);
        press_keys(cx, frame, &vec![stroke.clone(); keys]).await?;
        content = read_field(cx, field).await?;
        let moved = (position(&content) - from).abs();
        if moved.is_nan() || moved == 0.0 {
            break;
        }
        step = step.min(moved);
    }
    Ok(ReadBack::of(&content, Evidence::by("the slider's value", position(&content) == wanted)))
}
