//! Enters text into fields and editors, and checks what they kept.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::progress::Delivery;
use crate::driver::keys::Stroke;
use crate::element::field::{Field, Kind, ReadBack, find_field, read_field};
use crate::element::focus::focused;
use crate::element::locate::Target;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::memory::Resume;
use crate::page::refs::Element;
use crate::page::settle::Content;
use crate::recipes::input::press::{is_mac, press_chord};
use crate::recipes::input::submit::{grade_submit, submit};

const MAX_KEYSTROKES: usize = 5000;
const ECHO_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Type {
    /// The text to add
    #[serde(deserialize_with = "crate::base::json::text")]
    #[schemars(with = "String")]
    pub value: Option<String>,
    #[serde(flatten)]
    pub target: Target,
    /// Empty the field first
    #[serde(default)]
    pub clear: bool,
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
pub enum Method {
    #[default]
    Text,
    Html,
    Keys,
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

pub async fn type_text(cx: &Context, input: Type) -> Result<Typed> {
    cx.resume_from(cx.resumed().cloned().or(Some(Resume::Anew)));
    let field = find_field(cx, &input.target).await?;
    if input.submit {
        grade_submit(cx, &field).await?;
    }
    let value = input.value.unwrap_or_default();
    let typed = match input.allow_non_input && field.kind == Kind::None {
        true => type_blind(cx, &field, &value).await?,
        false => enter(cx, &field, &value, input.clear, input.method).await?,
    };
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

/// Replaces the field's text or adds to its end.
pub async fn enter(cx: &Context, field: &Field, value: &str, replace: bool, method: Method) -> Result<Typed> {
    let Field { element: Element { frame, handle }, kind, label, .. } = field;
    let is_editor = matches!(kind, Kind::Editor | Kind::Proxy);
    if !is_editor && !matches!(kind, Kind::Line | Kind::Lines | Kind::Segments | Kind::Terminal) {
        let hint = (*kind != Kind::None).then_some("Set it with `fill` or `select`.");
        return Err(Code::NotEditable
            .error(format!("{label} takes no text."))
            .with_hint(hint.unwrap_or(Code::NotEditable.hint())));
    }
    if method == Method::Html && *kind != Kind::Editor {
        return Err(Code::NotEditable.error(format!("{label} takes no HTML.")).with_hint("Leave `method` out."));
    }
    let method = if *kind == Kind::Segments { Method::Keys } else { method };
    if method == Method::Keys {
        check_keystrokes(value)?;
    }
    let replace = replace && *kind != Kind::Terminal;
    let html = (method == Method::Html).then(|| ammonia::clean(value));
    let wanted = match &html {
        Some(html) => cx.js(frame, PageFn::TextOfHtml, json!({ "html": html })).await?,
        None => value.replace("\r\n", "\n"),
    };
    // A line break in a one-line field would submit its form.
    let text = if *kind == Kind::Line { wanted.replace(['\n', '\r'], " ") } else { wanted.clone() };

    let select = if replace { "all" } else { "end" };
    let mut before: Content = cx.js(frame, PageFn::FocusField, json!({ "handle": handle, "select": select })).await?;
    if before.secret {
        cx.page().memory.traffic().note_typed_secret(&text);
    }
    let has_arrived = match cx.resumed() {
        Some(_) if replace => holds(*kind, &before.value, "", &wanted, html.is_some()),
        Some(Resume::Entering(earlier)) => std::mem::replace(&mut before.value, earlier.clone()) != *earlier,
        _ => false,
    };
    if cx.is_resumable() {
        // A terminal that shows nothing yet may have the text all the same.
        cx.resume_from((*kind != Kind::Terminal).then(|| Resume::Entering(before.value.clone())));
    }
    if !has_arrived {
        if is_editor {
            // An editor keeps its own selection, and moves it for these keys.
            let to_end = if is_mac(cx, "mod").await? { "Meta+ArrowDown" } else { "Control+End" };
            press_chord(cx, frame, if replace { "ControlOrMeta+a" } else { to_end }).await?;
        }
        if replace && (text.is_empty() || (*kind == Kind::Editor && !before.value.is_empty())) {
            press_chord(cx, frame, "Backspace").await?;
        }
        if !text.is_empty() || html.is_some() {
            // The watch for input began with the focus, and an editor's keys have ended it.
            if is_editor || text.is_empty() {
                cx.js_do(frame, PageFn::AimKeys, Value::Null).await?;
            }
            put(cx, field, &text, html.as_deref(), method).await?;
        }
    }
    let mut arrival = cx.settle_and_read(frame, Some(*handle)).await?;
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
    let kept_before = if replace { "" } else { &before.value };
    let verified = holds(*kind, &after.value, kept_before, &wanted, html.is_some());
    let changed = arrival.as_ref().is_none_or(|arrival| arrival.changed);
    if !verified && shows_at_once && after.value == before.value && (!replace || after.value.is_empty() || !changed) {
        // A page that has seen the text may have taken it out of the field to use it.
        let error = Code::InputNotDelivered.error(format!("{label} kept none of the text."));
        return Err(if changed {
            error.with_hint("The page saw it and took it out. Look at what it did before sending it again.")
        } else {
            cx.learn(Delivery::Rejected);
            error.with_hint("It may be full, or take only some characters. Try `type` with method keys.")
        });
    }
    cx.learn(Delivery::Arrived);
    Ok(Typed::new(
        Some(ReadBack::of(&after, Evidence::by("the field's text", verified))),
        &before.value,
        &after.value,
        inserted,
    ))
}

async fn put(cx: &Context, field: &Field, text: &str, html: Option<&str>, method: Method) -> Result<()> {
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
        cx.give(frame, Input::Text(text)).await?;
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
        // Each key may move the focus, and it must not go into a frame that is out of reach.
        if cx.page().look(|state| state.frames.len() > 1) {
            focus = focused(cx).await?.frame;
        }
    }
    Ok(())
}

fn check_keystrokes(text: &str) -> Result<()> {
    match text.chars().count() {
        ..=MAX_KEYSTROKES => Ok(()),
        _ => Err(Code::TooLarge.error(format!("method keys takes at most {MAX_KEYSTROKES} characters."))),
    }
}

impl Typed {
    fn new(read_back: Option<ReadBack>, before: &str, after: &str, inserted_chars: usize) -> Self {
        const PREVIEW: usize = 80;
        let read_back = read_back.unwrap_or_default();
        let after_length = after.chars().count();
        let preview =
            read_back.value.as_ref().map(|_| after.chars().skip(after_length.saturating_sub(PREVIEW)).collect());
        Self { read_back, inserted_chars, before_length: before.chars().count(), after_length, preview }
    }
}

/// Whether a field that now reads `after` holds the old text followed by the new.
fn holds(kind: Kind, after: &str, before: &str, added: &str, ignore_spaces: bool) -> bool {
    let expected = format!("{before}{added}");
    let only = |keep: fn(&char) -> bool, text: &str| text.chars().filter(keep).collect::<String>();
    let ink = |text: &str| only(|c| !c.is_whitespace() && !matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}'), text);
    let lines = |text: &str| {
        text.replace('\u{a0}', " ").replace(['\u{200b}', '\u{2060}', '\u{feff}'], "").trim_end().to_owned()
    };
    match kind {
        Kind::Segments => only(char::is_ascii_alphanumeric, after) == only(char::is_ascii_alphanumeric, added),
        // Such an editor wraps and pads what it draws.
        Kind::Proxy => ink(after) == ink(&expected),
        // The screen may have scrolled, and the same command may stand on it already.
        Kind::Terminal => {
            let (after, before, added) = (ink(after), ink(before), ink(added));
            after != before
                && (after.ends_with(&added) || after.matches(&added).count() > before.matches(&added).count())
        }
        Kind::Editor if ignore_spaces => ink(after) == ink(&expected),
        Kind::Editor => lines(after) == lines(&expected),
        _ => after == expected,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_editors_padding_is_no_change_but_a_lost_line_is() {
        assert!(holds(Kind::Editor, "a\u{a0} b\u{200b}\n", "a", "  b", false));
        assert!(!holds(Kind::Editor, "a\nb", "", "a\n\nb", false));
        assert!(!holds(Kind::Line, "a ", "", "a", false));
    }
}
