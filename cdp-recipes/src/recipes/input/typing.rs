//! Enters text into fields and editors, and checks what they kept.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::error::{Code, Result};
use crate::driver::keys::Stroke;
use crate::element::field::{Field, Kind, ReadBack};
use crate::element::locate::Target;
use crate::page::context::Call;
use crate::page::memory::Resume;
use crate::page::refs::Element;
use crate::page::settle::Content;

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

impl Call {
    pub async fn type_text(&self, input: Type) -> Result<Typed> {
        self.resume_from(self.resumed.clone().or(Some(Resume::Anew)));
        let field = self.field(&input.target).await?;
        if input.submit {
            self.grade_submit(&field).await?;
        }
        let value = input.value.unwrap_or_default();
        let typed = match input.allow_non_input && field.kind == Kind::None {
            true => self.type_blind(&field, &value).await?,
            false => self.enter(&field, &value, input.clear, input.method).await?,
        };
        if input.submit {
            self.submit(&field).await?;
        }
        Ok(typed)
    }

    /// Sends keys to an element that is no field, and so has nothing to read back.
    async fn type_blind(&self, field: &Field, text: &str) -> Result<Typed> {
        let frame = &field.element.frame;
        check_keystrokes(text)?;
        self.resume_from(None);
        self.prepare_for_input(frame).await?;
        self.js_do(frame, "focusField", field.element.arg()).await?;
        // Ahead of the first key too, so that a refusal leaves the page as it was.
        let strokes: Vec<_> = text.matches([' ', '\n', '\r']).filter_map(Stroke::of_key).collect();
        self.permit_keys(frame, &strokes).await?;
        self.send_input(frame, self.put(field, text, None, Method::Keys)).await?;
        if self.settle(frame).await?.is_some_and(|arrival| !arrival.keyed) && !text.is_empty() {
            return Err(Code::InputNotDelivered.error("The page saw no key."));
        }
        self.input_arrived(true);
        Ok(Typed::new(None, "", "", 0))
    }

    /// A terminal shows what it was sent once the program behind it has answered, if at all.
    async fn await_echo(&self, field: &Field, before: &str, text: &str) -> Result<Content> {
        let until = self.terms.deadline.min(tokio::time::Instant::now() + 2 * ECHO_WAIT) - ECHO_WAIT;
        loop {
            let now = self.read_field(field).await?;
            if holds(Kind::Terminal, &now.value, before, text, true) || tokio::time::Instant::now() > until {
                return Ok(now);
            }
            self.next_change().await;
        }
    }

    /// Replaces the field's text or adds to its end.
    pub(crate) async fn enter(&self, field: &Field, value: &str, replace: bool, method: Method) -> Result<Typed> {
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
            Some(html) => self.js(frame, "textOfHtml", json!({ "html": html })).await?,
            None => value.replace("\r\n", "\n"),
        };
        // A line break in a one-line field would submit its form.
        let text = if *kind == Kind::Line { wanted.replace(['\n', '\r'], " ") } else { wanted.clone() };

        let select = if replace { "all" } else { "end" };
        let mut before: Content = self.js(frame, "focusField", json!({ "handle": handle, "select": select })).await?;
        if before.secret {
            self.page.memory.traffic().note_typed_secret(&text);
        }
        let has_arrived = match &self.resumed {
            Some(_) if replace => holds(*kind, &before.value, "", &wanted, html.is_some()),
            Some(Resume::Entering(earlier)) => std::mem::replace(&mut before.value, earlier.clone()) != *earlier,
            _ => false,
        };
        if self.is_resumable() {
            // A terminal that shows nothing yet may have the text all the same.
            self.resume_from((*kind != Kind::Terminal).then(|| Resume::Entering(before.value.clone())));
        }
        if !has_arrived {
            if is_editor {
                // An editor keeps its own selection, and moves it for these keys.
                let to_end = if self.is_mac("mod").await? { "Meta+ArrowDown" } else { "Control+End" };
                self.strike_chord(frame, if replace { "ControlOrMeta+a" } else { to_end }).await?;
            }
            if replace && (text.is_empty() || (*kind == Kind::Editor && !before.value.is_empty())) {
                self.strike_chord(frame, "Backspace").await?;
            }
            if !text.is_empty() || html.is_some() {
                // The watch for input began with the focus, and an editor's keys have ended it.
                if is_editor || text.is_empty() {
                    self.js_do(frame, "aimKeys", json!({})).await?;
                }
                self.send_input(frame, self.put(field, &text, html.as_deref(), method)).await?;
            }
        }
        let mut arrival = self.settle_and_read(frame, Some(*handle)).await?;
        let after = match arrival.as_mut().and_then(|arrival| arrival.field.take()) {
            _ if *kind == Kind::Terminal => self.await_echo(field, &before.value, &text).await,
            Some(after) => Ok(after),
            None => self.read_field(field).await,
        };

        let inserted = text.chars().count();
        let after = match after {
            Ok(after) => after,
            Err(error) if error.code == Code::TabGone && self.is_resumable() => return Err(error),
            // The page answered by leaving, by a dialog or by removing the field.
            Err(_) => return Ok(Typed::new(None, &before.value, "", inserted)),
        };
        if after.secret {
            self.page.memory.traffic().note_typed_secret(&after.value);
        }
        let kept_before = if replace { "" } else { &before.value };
        let verified = holds(*kind, &after.value, kept_before, &wanted, html.is_some());
        let changed = arrival.as_ref().is_none_or(|arrival| arrival.changed);
        // What these two show is no proof of what they took: they draw it later, or never.
        let shows_at_once = !matches!(kind, Kind::Proxy | Kind::Terminal);
        if !verified && shows_at_once && after.value == before.value && (!replace || after.value.is_empty() || !changed)
        {
            // A page that has seen the text may have taken it out of the field to use it.
            let error = Code::InputNotDelivered.error(format!("{label} kept none of the text."));
            return Err(if changed {
                error.with_hint("The page saw it and took it out. Look at what it did before sending it again.")
            } else {
                error
                    .with("delivered", false)
                    .with_hint("It may be full, or take only some characters. Try `type` with method keys.")
            });
        }
        self.input_arrived(true);
        Ok(Typed::new(Some(ReadBack::of(&after, verified)), &before.value, &after.value, inserted))
    }

    async fn put(&self, field: &Field, text: &str, html: Option<&str>, method: Method) -> Result<()> {
        let frame = &field.element.frame;
        if method == Method::Keys {
            let mut focus = frame.clone();
            for character in text.chars() {
                let stroke = Stroke::of_key(character.encode_utf8(&mut [0; 4])).filter(|_| character != '\t');
                match stroke {
                    // Parts move on by themselves, so their separators are not typed.
                    _ if field.kind == Kind::Segments && !character.is_alphanumeric() => {}
                    Some(stroke) if character != '\n' || field.kind != Kind::Editor => {
                        self.permit_keys(&focus, std::slice::from_ref(&stroke)).await?;
                        self.keys(&focus, &[stroke]).await?
                    }
                    // Enter would send a chat message, and Tab would leave the field.
                    _ => self.insert_text(&focus, character.encode_utf8(&mut [0; 4])).await?,
                }
                // Each key may move the focus, and it must not go into a frame that is out of reach.
                if self.page.look(|state| state.frames.len() > 1) {
                    focus = self.focused().await?.frame;
                }
            }
            return Ok(());
        }
        // As a paste, lines reach an editor's model as they are: no auto-indent, closing bracket or send on Enter.
        let pastes = html.is_some()
            || matches!(field.kind, Kind::Proxy | Kind::Terminal)
            || (field.kind == Kind::Editor && text.contains('\n'));
        if pastes && self.js(frame, "paste", json!({ "text": text, "html": html })).await? {
            return Ok(());
        }
        self.insert_text(frame, text).await
    }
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
