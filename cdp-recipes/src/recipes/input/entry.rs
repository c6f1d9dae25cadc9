//! Enters text into fields and editors, and checks what they kept.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::progress::Delivery;
use crate::driver::keys::Stroke;
use crate::element::field::{Field, Kind, ReadBack, read_field};
use crate::element::focus::focused;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::memory::Resume;
use crate::page::refs::Element;
use crate::page::settle::Content;
use crate::recipes::input::click::click_element;
use crate::recipes::input::compare::{holds, is_spliced, looks_masked, shows_a_mask};
use crate::recipes::input::press::{is_mac, press_chord};

const NO_FIELD: &str = "Choose a field that takes input; a snapshot shows them. For a list use `select`. \
    A slider without a role moves by `key` ArrowRight with `repeat`, or by `drag`.";
const MAX_KEYSTROKES: usize = 5000;
/// A mask is for a short value.
pub const MAX_MASKED: usize = 100;
/// A mask rewrites the text and moves the caret this soon after a key.
const MASK_TIMER_MS: u64 = 50;
const ECHO_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    #[default]
    Text,
    Html,
    Keys,
}

/// What of a field the new text takes the place of.
#[derive(Clone, Copy, PartialEq)]
pub enum Place<'a> {
    All,
    End,
    Selection,
    Match(&'a str),
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub value: &'a str,
    pub place: Place<'a>,
    pub method: Method,
}

impl<'a> Entry<'a> {
    pub fn replacing(value: &'a str) -> Self {
        Self { value, place: Place::All, method: Method::Text }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Typed {
    #[serde(flatten)]
    pub(crate) read_back: ReadBack,
    inserted_chars: usize,
    before_length: usize,
    after_length: usize,
    /// The end of the field's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    preview: Option<String>,
}

/// A terminal shows what it was sent once the program behind it has answered, if at all. A code editor draws it in a later frame.
async fn await_echo(cx: &Context, field: &Field, before: &str, text: &str) -> Result<Content> {
    let until = cx.deadline().min(tokio::time::Instant::now() + 2 * ECHO_WAIT) - ECHO_WAIT;
    loop {
        let now = read_field(cx, field).await?;
        let has_come = match field.kind {
            Kind::Terminal => holds(Kind::Terminal, &now.value, before, text, true),
            kind => now.value != before || holds(kind, &now.value, "", text, true),
        };
        if has_come || tokio::time::Instant::now() > until {
            return Ok(now);
        }
        cx.next_change().await;
    }
}

fn check_entry(field: &Field, entry: Entry) -> Result<()> {
    let refusal =
        |what: &str, hint: &str| Err(Code::NotEditable.error(format!("{} {what}.", field.label)).with_hint(hint));
    match field.kind {
        Kind::ReadOnly => Err(field.refusal_as_read_only()),
        Kind::None => refusal("takes no text", NO_FIELD),
        Kind::Direct | Kind::Checkbox | Kind::Radio | Kind::Select | Kind::List | Kind::Slider => {
            refusal("takes no text", "Set it with `fill` or `select`.")
        }
        kind if entry.method == Method::Html && kind != Kind::Editor => refusal("takes no HTML", "Leave `method` out."),
        Kind::Terminal | Kind::Segments if matches!(entry.place, Place::Match(_)) => {
            refusal("has no text to replace", "Leave `replace` out.")
        }
        kind if entry.method == Method::Keys || kind == Kind::Segments => check_keystrokes(entry.value),
        _ => Ok(()),
    }
}

/// The document around the text that is to be replaced.
#[derive(Deserialize)]
struct Match {
    head: String,
    tail: String,
    /// False where only the whole can be replaced.
    selected: bool,
}

/// Gives the field the focus and selects the place. Gives what it held.
async fn go_to(cx: &Context, field: &Field, place: Place<'_>) -> Result<(Content, Option<Match>)> {
    let Element { frame, handle } = &field.element;
    let select = match place {
        Place::All => Some("all"),
        Place::End => Some("end"),
        _ => None,
    };
    if field.awaits_press && select.is_some() && cx.resumed().is_none() {
        click_element(cx, &field.element).await?;
    }
    let before = cx.js(frame, PageFn::FocusField, json!({ "handle": handle, "select": select })).await?;
    let Place::Match(text) = place else { return Ok((before, None)) };
    Ok((before, cx.js(frame, PageFn::SelectText, json!({ "handle": handle, "text": text })).await?))
}

/// Puts a text into a field, and reads back what that kept.
pub async fn enter(cx: &Context, field: &Field, entry: Entry<'_>) -> Result<Typed> {
    check_entry(field, entry)?;
    let Field { element: Element { frame, handle }, kind, label, .. } = field;
    let is_editor = matches!(kind, Kind::Editor | Kind::Proxy);
    let mut method = if *kind == Kind::Segments { Method::Keys } else { entry.method };
    let place = if *kind == Kind::Terminal { Place::End } else { entry.place };
    let html = (method == Method::Html).then(|| ammonia::clean(entry.value));
    let wanted = match &html {
        Some(html) => cx.js(frame, PageFn::TextOfHtml, json!({ "html": html })).await?,
        None => entry.value.replace("\r\n", "\n"),
    };
    // A line break in a one-line field would submit its form.
    let text = if *kind == Kind::Line { wanted.replace(['\n', '\r'], " ") } else { wanted.clone() };

    let (mut before, found) = go_to(cx, field, place).await?;
    let expected = found.as_ref().map(|found| format!("{}{wanted}{}", found.head, found.tail));
    if let (Some(Match { selected: false, .. }), Some(whole)) = (&found, &expected) {
        return Box::pin(enter(cx, field, Entry::replacing(whole))).await;
    }
    let may_be_masked = *kind == Kind::Line && (1..=MAX_MASKED).contains(&text.len());
    if may_be_masked && looks_masked(&before.value) {
        method = Method::Keys;
    }
    if before.secret {
        cx.page().memory.traffic().note_typed_secret(&text);
    }
    let has_arrived = match cx.resumed() {
        Some(_) if place == Place::All => holds(*kind, &before.value, "", &wanted, html.is_some()),
        Some(Resume::Entering(earlier)) => std::mem::replace(&mut before.value, earlier.clone()) != *earlier,
        _ => false,
    };
    if cx.is_resumable() {
        // A terminal that shows nothing yet may have the text all the same, and a match is gone once it is replaced.
        let is_safe = *kind != Kind::Terminal && found.is_none();
        cx.resume_from(is_safe.then(|| Resume::Entering(before.value.clone())));
    }
    if !has_arrived {
        // An editor keeps its own selection, and moves it for these keys.
        match place {
            Place::All if is_editor => press_chord(cx, frame, "ControlOrMeta+a").await?,
            Place::End if is_editor && is_mac(cx, "mod").await? => press_chord(cx, frame, "Meta+ArrowDown").await?,
            Place::End if is_editor => press_chord(cx, frame, "Control+End").await?,
            _ => {}
        }
        let clears_first =
            place == Place::All && (*kind == Kind::Editor || (*kind == Kind::Line && method == Method::Keys));
        let clears =
            (text.is_empty() && (place == Place::All || found.is_some())) || (clears_first && !before.value.is_empty());
        if clears {
            press_chord(cx, frame, "Backspace").await?;
        }
        if !text.is_empty() || html.is_some() {
            // The watch for input began with the focus, and any key since has ended it.
            if is_editor || clears {
                cx.js_do(frame, PageFn::AimKeys, Value::Null).await?;
            }
            put(cx, field, &text, html.as_deref(), method).await?;
        }
    }
    let timers_ms = if *kind == Kind::Line { MASK_TIMER_MS } else { 0 };
    let mut arrival = cx.settle_and_read(frame, Some(*handle), timers_ms).await?;
    // What these two show is no proof of what they took: they draw it later, or never.
    let shows_at_once = !matches!(kind, Kind::Proxy | Kind::Terminal);
    let after = match arrival.as_mut().and_then(|arrival| arrival.field.take()) {
        _ if !shows_at_once => await_echo(cx, field, &before.value, &text).await,
        Some(after) => Ok(after),
        None => read_field(cx, field).await,
    };

    let inserted = text.chars().count();
    let after = match after {
        Ok(after) => after,
        Err(error) if error.code == Code::TabGone && cx.is_resumable() => return Err(error),
        // The page answered by leaving, by a dialog or by removing the field.
        Err(_) => return Ok(Typed::new(None, &before.value, "", inserted)),
    };
    if after.secret {
        cx.page().memory.traffic().note_typed_secret(&after.value);
    }
    let changed = arrival.as_ref().is_none_or(|arrival| arrival.changed);
    let verified = match (place, &expected) {
        (_, Some(expected)) => holds(*kind, &after.value, "", expected, html.is_some()),
        (Place::All, _) => holds(*kind, &after.value, "", &wanted, html.is_some()),
        (Place::Selection, _) => {
            is_spliced(&after.value, &before.value, &text) && (changed || after.value != before.value)
        }
        _ => holds(*kind, &after.value, &before.value, &wanted, html.is_some()),
    };
    // A mask that takes only keys has drawn its own text, or none. Replacing that repeats nothing.
    if !verified
        && may_be_masked
        && place == Place::All
        && method == Method::Text
        && (!changed || shows_a_mask(&after.value, &text))
    {
        return replace_by_keys(cx, field, &text).await;
    }
    let is_as_it_was = after.value == before.value && (place != Place::All || after.value.is_empty() || !changed);
    if !verified && shows_at_once && is_as_it_was {
        // A page that has seen the text may have taken it out of the field to use it.
        let error = Code::InputNotDelivered.error(format!("{label} kept none of the text."));
        return Err(if changed {
            error.with_hint("The page saw it and took it out. Look at what it did before sending it again.")
        } else {
            cx.learn(Delivery::Rejected);
            let other_way = if method == Method::Keys { "" } else { " Try `type` with method keys." };
            error.with_hint(format!("It may be full, or take only some characters.{other_way}"))
        });
    }
    cx.learn(Delivery::Arrived);
    let read_back = ReadBack::of(&after, Evidence::by("the field's text", verified));
    Ok(Typed::new(Some(read_back), &before.value, &after.value, inserted))
}

/// For a one-line field that has been pressed already, if it needed that.
pub async fn replace_by_keys(cx: &Context, field: &Field, value: &str) -> Result<Typed> {
    let field = field.part(field.element.clone(), Kind::Line);
    Box::pin(enter(cx, &field, Entry { value, place: Place::All, method: Method::Keys })).await
}

pub async fn put(cx: &Context, field: &Field, text: &str, html: Option<&str>, method: Method) -> Result<()> {
    let frame = &field.element.frame;
    if method == Method::Keys {
        return match type_keys(cx, field, text).await {
            // The page has answered an earlier key by a dialog or by leaving.
            Err(error) if cx.has_sent_input() && matches!(error.code, Code::DialogOpen | Code::PageChanged) => Ok(()),
            outcome => outcome,
        };
    }
    // As a paste, lines reach an editor's model as they are: no auto-indent, closing bracket or send on Enter.
    let pastes = html.is_some()
        || matches!(field.kind, Kind::Proxy | Kind::Terminal)
        || (field.kind == Kind::Editor && text.contains('\n'));
    if !pastes || cx.give(frame, Input::Paste { text, html }).await? == false {
        let is_plain = matches!(field.kind, Kind::Line | Kind::Lines);
        cx.give(frame, if is_plain { Input::Typed(text) } else { Input::Text(text) }).await?;
    }
    Ok(())
}

async fn type_keys(cx: &Context, field: &Field, text: &str) -> Result<()> {
    let mut focus = field.element.frame.clone();
    // The parts of a date move on by themselves, so their separators are not typed.
    for character in text.chars().filter(|character| field.kind != Kind::Segments || character.is_alphanumeric()) {
        // Enter would send a chat message, and Tab would leave the field.
        let is_text = character == '\t' || (character == '\n' && field.kind == Kind::Editor);
        let character = character.to_string();
        match Stroke::of_key(&character).filter(|_| !is_text) {
            Some(stroke) => cx.give(&focus, Input::Keys(&[stroke])).await?,
            None => cx.give(&focus, Input::Text(&character)).await?,
        };
        if field.kind == Kind::Line && text.len() <= MAX_MASKED {
            cx.js_do(&focus, PageFn::AwaitTimers, json!({ "longestMs": MASK_TIMER_MS })).await?;
        }
        // Each key may move the focus, and it must not go into a frame that is out of reach.
        if cx.page().look(|state| state.frames.len() > 1) {
            focus = focused(cx).await?.frame;
        }
    }
    Ok(())
}

pub fn check_keystrokes(text: &str) -> Result<()> {
    match text.chars().count() {
        ..=MAX_KEYSTROKES => Ok(()),
        _ => Err(Code::TooLarge.error(format!("method keys takes at most {MAX_KEYSTROKES} characters."))),
    }
}

impl Typed {
    pub(super) fn new(read_back: Option<ReadBack>, before: &str, after: &str, inserted_chars: usize) -> Self {
        const PREVIEW: usize = 80;
        let read_back = read_back.unwrap_or_default();
        let after_length = after.chars().count();
        let preview =
            read_back.value.as_ref().map(|_| after.chars().skip(after_length.saturating_sub(PREVIEW)).collect());
        Self { read_back, inserted_chars, before_length: before.chars().count(), after_length, preview }
    }
}
