//! The `type` recipe: adds text to a field, or puts it in place of a part.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::error::{Code, Result};
use crate::base::progress::Delivery;
use crate::driver::keys::Stroke;
use crate::element::field::{Field, Kind, find_field};
use crate::element::locate::Target;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::memory::Resume;
use crate::recipes::input::entry::{Entry, Method, Place, Typed, check_keystrokes, enter, put};
use crate::recipes::input::secret::{check_value, take_secret};
use crate::recipes::input::submit::{grade_submit, submit};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Type {
    /// The text to add
    #[serde(default, deserialize_with = "crate::base::json::optional_text")]
    pub value: Option<String>,
    /// In place of `value`: a name from `secrets`
    pub secret: Option<String>,
    #[serde(flatten)]
    pub target: Target,
    /// Empty the field first
    #[serde(default)]
    pub clear: bool,
    /// Where it goes: end, or caret (in place of any selection)
    #[serde(default)]
    at: At,
    /// A text that stands once in the field's whole document. `value` takes its place
    pub replace: Option<String>,
    /// text (at once), keys (one by one) or html (sanitised, for editors)
    #[serde(default)]
    method: Method,
    /// Then submit, as Enter would
    #[serde(default)]
    pub submit: bool,
    /// Send the text as keys to an element that is no field
    #[serde(default)]
    pub allow_non_input: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum At {
    #[default]
    End,
    Caret,
}

pub async fn type_text(cx: &Context, mut input: Type) -> Result<Typed> {
    check_value(&input.value, &input.secret)?;
    cx.resume_from(cx.resumed().cloned().or(Some(Resume::Anew)));
    let replaced = input.replace.as_ref().map(|text| text.replace("\r\n", "\n"));
    let place = match (input.clear, input.at, replaced.as_deref()) {
        (_, _, Some("")) => return Err(Code::InvalidRequest.error("`replace` is empty.")),
        (true, At::End, None) => Place::All,
        (false, At::End, None) => Place::End,
        (false, At::Caret, None) => Place::Selection,
        (false, _, Some(text)) => Place::Match(text),
        _ => return Err(Code::InvalidRequest.error("Pass only one of `clear`, `at` and `replace`.")),
    };
    let field = find_field(cx, &input.target).await?;
    if input.submit {
        grade_submit(cx, &field).await?;
    }
    let sealed = take_secret(cx, &field, input.secret.as_deref(), &mut input.value).await?;
    let value = input.value.unwrap_or_default();
    let typed = match input.allow_non_input && field.kind == Kind::None {
        true => type_blind(cx, &field, &value).await?,
        false => enter(cx, &field, Entry { value: &value, place, method: input.method }).await?,
    };
    drop(sealed);
    // Suggestions come once the typing has paused.
    if field.kind == Kind::Line && !input.submit {
        cx.await_timers(&field.element.frame).await?;
    }
    if input.submit {
        submit(cx, &field).await?;
    }
    Ok(typed)
}

/// Sends keys to an element that is no field, and so has nothing to read back.
async fn type_blind(cx: &Context, field: &Field, text: &str) -> Result<Typed> {
    let frame = &field.element.frame;
    check_keystrokes(text)?;
    cx.resume_from(None);
    cx.prepare_for_input(frame).await?;
    cx.js_do(frame, PageFn::FocusField, field.element.arg()).await?;
    // Ahead of the first key too, so that a refusal leaves the page as it was.
    let strokes: Vec<_> = text.matches([' ', '\n', '\r']).filter_map(Stroke::of_key).collect();
    cx.check_keys(frame, &strokes).await?;
    put(cx, field, text, None, Method::Keys).await?;
    if cx.settle(frame).await?.is_some_and(|arrival| !arrival.keyed) && !text.is_empty() {
        return Err(Code::InputNotDelivered.error("The page saw no key."));
    }
    cx.learn(Delivery::Arrived);
    Ok(Typed::new(None, "", "", 0))
}
