//! Sets fields of every kind to a value.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::progress::Delivery;
use crate::element::field::{Field, Kind, ReadBack, find_field, read_field};
use crate::element::locate::{Target, locate};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::memory::Resume;
use crate::page::refs::{Element, Handle};
use crate::recipes::input::calendar::{Date, close_calendar, pick_date};
use crate::recipes::input::compare::{holds, shows_a_mask};
use crate::recipes::input::entry::{self, MAX_MASKED, enter, replace_by_keys};
use crate::recipes::input::secret::{check_value, take_secret};
use crate::recipes::input::select::{choose, pick_if_offered};
use crate::recipes::input::slider::slide;
use crate::recipes::input::submit::{grade_submit, submit};
use crate::recipes::input::tick::tick;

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
    #[serde(deserialize_with = "crate::base::json::optional_text")]
    value: Option<String>,
    /// In place of `value`: a name from `secrets`
    secret: Option<String>,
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
        Self { one: Entry { target, value: Some(value.into()), secret: None }, ..Self::default() }
    }
}

pub async fn fill(cx: &Context, fill: Fill) -> Result<Filled> {
    cx.resume_from(Some(Resume::Anew));
    let is_form = !fill.fields.is_empty();
    if is_form && (fill.one.target.is_given() || fill.one.value.is_some() || fill.one.secret.is_some()) {
        return Err(Code::InvalidRequest.error("Pass either one element and a value, or `fields`."));
    }
    let mut entries = if is_form { fill.fields } else { vec![fill.one] };
    for entry in &entries {
        check_value(&entry.value, &entry.secret)?;
        entry.target.require()?;
        if entry.target.reference.is_some() {
            locate(cx, &entry.target).await?;
        }
    }

    let (mut fields, mut results) = (Vec::new(), Vec::new());
    let count = entries.len();
    for (index, entry) in entries.iter_mut().enumerate() {
        let outcome = async {
            let field = find_field(cx, &entry.target).await?;
            if fill.submit && index == 0 {
                grade_submit(cx, &field).await?;
            }
            let is_submitted = fill.submit && index + 1 == count && !(is_form && field.suggests);
            let _sealed = take_secret(cx, &field, entry.secret.as_deref(), &mut entry.value).await?;
            let result =
                set_field(cx, &field, entry.value.as_deref().unwrap_or_default(), is_form, is_submitted).await?;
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

    // A page may undo or rewrite a field later: once the focus has left it, or after a pause.
    let waited = match fields.last() {
        Some(last) if !matches!(last.kind, Kind::Editor | Kind::Proxy | Kind::Terminal) && !fill.submit => {
            cx.await_timers(&last.element.frame).await?
        }
        _ => false,
    };
    for ((field, result), entry) in
        fields.iter().zip(&mut results).zip(&entries).take(entries.len() - usize::from(!waited))
    {
        review(cx, field, entry.value.as_deref().unwrap_or_default(), result).await;
    }
    if let (true, Some(last)) = (fill.submit, fields.last()) {
        submit(cx, last).await?;
    }
    let verified = Evidence::of_all(results.iter().map(|result| result.verified));
    let read_back = if is_form { ReadBack { value: None, verified } } else { results.remove(0) };
    Ok(Filled { read_back, fields: results })
}

/// Reads a field again. One that has gone since keeps the evidence that it had.
async fn review(cx: &Context, field: &Field, value: &str, result: &mut ReadBack) {
    let is_plain = matches!(field.kind, Kind::Line | Kind::Lines) && !field.suggests && spread(field, value).is_none();
    if (is_plain || matches!(field.kind, Kind::Direct | Kind::Select | Kind::Checkbox))
        && let Ok(now) = read_field(cx, field).await
    {
        let holds = is_plain && holds(field.kind, &now.value, "", &value.replace("\r\n", "\n"), false);
        let now = ReadBack::of(&now, Evidence::by("the field, once it was left", holds));
        if is_plain || now.value != result.value {
            *result = now;
        }
    }
}

/// Many pages take a field's text only once the focus has left it. Gives whether this one answered.
async fn leave(cx: &Context, field: &Field, is_last: bool) -> Result<bool> {
    let (frame, began) = (&field.element.frame, Instant::now());
    // The page may have answered the text by a dialog, or by taking the field away.
    let leaving = cx.js::<String>(frame, PageFn::LeaveField, field.element.arg());
    let answer = if is_last { cx.before_changes(leaving).await } else { leaving.await }.unwrap_or_default();
    match &*answer {
        // It would open again if the focus came back.
        "calendar" => close_calendar(cx, field).await.map(|()| true),
        _ if answer == "answered" || cx.has_worked_since(began) => cx.settle(frame).await.map(|_| true),
        _ => Ok(false),
    }
}

/// Each box with its share of the value, where the field is the first of a row that the value just fills.
fn spread(field: &Field, value: &str) -> Option<Vec<(Handle, String)>> {
    let mut characters = value.chars().filter(|ch| ch.is_alphanumeric());
    let fits =
        field.boxes.len() > 1 && characters.clone().count() == field.boxes.iter().map(|(_, size)| size).sum::<usize>();
    // Narrow fields side by side may also be a size's width and height.
    let is_code = field.boxes.len() > 3 || field.boxes.iter().all(|(_, size)| *size > 1);
    (fits && is_code).then(|| {
        field.boxes.iter().map(|(handle, size)| (*handle, characters.by_ref().take(*size).collect())).collect()
    })
}

async fn fill_boxes(cx: &Context, field: &Field, shares: Vec<(Handle, String)>) -> Result<ReadBack> {
    if read_field(cx, field).await?.secret {
        cx.page().memory.traffic().note_typed_secret(&shares.iter().map(|(_, share)| &**share).collect::<String>());
    }
    let mut results = Vec::new();
    for (handle, share) in shares {
        let part = field.part(Element { frame: field.element.frame.clone(), handle }, Kind::Line);
        results.push(replace_by_keys(cx, &part, &share).await?.read_back);
    }
    let verified = Evidence::of_all(results.iter().map(|result| result.verified));
    Ok(ReadBack { value: results.into_iter().map(|result| result.value).collect(), verified })
}

async fn set_field(cx: &Context, field: &Field, value: &str, in_form: bool, is_submitted: bool) -> Result<ReadBack> {
    let frame = &field.element.frame;
    if let (Kind::ReadOnly | Kind::List, Some(date)) = (field.kind, Date::parse(value))
        && let Some(picked) = pick_date(cx, field, date).await?
    {
        return Ok(picked);
    }
    let reordered = Date::parse(value).and_then(|date| date.in_order(&field.order));
    let value = reordered.as_deref().unwrap_or(value);
    if let Some(shares) = spread(field, value) {
        return fill_boxes(cx, field, shares).await;
    }
    let mut result = match field.kind {
        Kind::Checkbox | Kind::Radio => return tick(cx, field, value).await,
        Kind::Select | Kind::List => return choose(cx, field, &[value.to_owned()], None).await.map(ReadBack::from),
        Kind::Slider => return slide(cx, field, value).await,
        Kind::Direct => {
            let wanted = cx.give(frame, Input::SetValue(field.element.handle, value)).await?;
            cx.learn(Delivery::Arrived);
            cx.settle(frame).await?;
            let content = read_field(cx, field).await?;
            ReadBack::of(&content, Evidence::by("the control's value", wanted == content.value))
        }
        _ => enter(cx, field, entry::Entry::replacing(value)).await?.read_back,
    };
    if matches!(field.kind, Kind::Line | Kind::Lines | Kind::Direct) && !is_submitted {
        // A list of suggestions may be on its way, and leaving would close it.
        let waited = (field.suggests || field.awaits_press) && cx.await_timers(frame).await?;
        // In a form, a searchable list keeps its text only if that option is picked.
        if in_form
            && field.suggests
            && let Some(chosen) = pick_if_offered(cx, field, value).await?
        {
            return Ok(chosen.into());
        }
        let was_verified = result.verified.is_confirmed();
        if leave(cx, field, !in_form).await? || waited {
            review(cx, field, value, &mut result).await;
        }
        // A mask that heard no keys shows only now that it has not taken the text. Replacing its own repeats nothing.
        let is_masks_own = |kept: &String| value.len() <= MAX_MASKED && shows_a_mask(kept, value);
        if field.kind == Kind::Line
            && was_verified
            && !result.verified.is_confirmed()
            && result.value.as_ref().is_some_and(is_masks_own)
        {
            result = replace_by_keys(cx, field, value).await?.read_back;
            if leave(cx, field, !in_form).await? {
                review(cx, field, value, &mut result).await;
            }
        }
    }
    Ok(result)
}
