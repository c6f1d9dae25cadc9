//! Finds the field that a request means, reads it back, and submits its form.

use futures::future::OptionFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::error::{Code, Result};
use crate::base::json::clip;
use crate::element::aim::Needs;
use crate::element::locate::{Purpose, Target};
use crate::page::context::Call;
use crate::page::refs::{Element, Handle};
use crate::page::settle::Content;
use crate::page::terms::Pressable;

const MAX_ECHO: usize = 2000;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Line,
    Lines,
    /// A contenteditable element.
    Editor,
    /// An editor that draws its own text and takes input through a hidden field or an EditContext.
    Proxy,
    /// Takes text through a hidden field as a stream. It has no caret to move and nothing to clear, and may echo late.
    Terminal,
    /// A date or time made of parts that are typed one after another.
    Segments,
    /// A native picker or slider.
    Direct,
    Checkbox,
    Radio,
    Select,
    List,
    Slider,
    None,
}

pub struct Field {
    pub element: Element,
    pub kind: Kind,
    pub label: String,
    /// A text field that offers a list of options.
    pub suggests: bool,
}

/// What the page kept.
#[derive(Default, Serialize, JsonSchema)]
pub struct ReadBack {
    /// Left out for a password or a card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// False where the page changed what was entered.
    pub verified: bool,
}

impl ReadBack {
    pub fn of(content: &Content, verified: bool) -> Self {
        Self { value: (!content.secret).then(|| clip(&content.value, MAX_ECHO)), verified }
    }
}

impl Call {
    /// The named field, else the focused one, once it can take input.
    pub(crate) async fn field(&self, target: &Target) -> Result<Field> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Described {
            handle: Handle,
            kind: Kind,
            label: String,
            read_only: bool,
            suggests: bool,
            frame: Option<String>,
        }
        let attempt = async || {
            let mut element = match target.is_given() {
                true => self.locate_now(target, Purpose::Field).await?,
                false => self.focused().await?,
            };
            self.link_children(&element.frame).await?;
            // In the main frame the aim need not wait for the description.
            let aiming = element.frame.parent.is_none().then(|| self.aim(&element, Needs::FIELD));
            let describing = self.js::<Described>(&element.frame, "describeField", element.arg());
            let (described, mut aimed) = tokio::join!(biased; describing, OptionFuture::from(aiming));
            let mut described = described?;
            // A frame stands for the editor in it, and a page with nothing focused for its designMode frame.
            let editor_frame = match &described.frame {
                Some(key) => Some(self.frame(key)?),
                None if !target.is_given() && described.kind == Kind::None => self.editor_frame().await?,
                None => None,
            };
            if let Some(frame) = editor_frame {
                described = self.js(&frame, "describeField", json!({})).await?;
                (element.frame, aimed) = (frame, None);
            }
            element.handle = described.handle;
            if described.read_only {
                return Err(Code::NotEditable.error(format!("{} is read-only.", described.label)));
            }
            match aimed {
                _ if described.kind == Kind::None => {}
                Some(aimed) => element.handle = aimed?.element.handle,
                None => drop(self.aim(&element, Needs::FIELD).await?),
            }
            Ok(Field { element, kind: described.kind, label: described.label, suggests: described.suggests })
        };
        self.patiently(target.wait_ms, attempt).await
    }

    pub(crate) async fn read_field(&self, field: &Field) -> Result<Content> {
        self.js(&field.element.frame, "readField", field.element.arg()).await
    }

    /// Refuses before anything is typed if submitting would be refused.
    pub(crate) async fn grade_submit(&self, field: &Field) -> Result<Option<Handle>> {
        #[derive(Deserialize)]
        struct Submitter {
            presses: Option<Pressable>,
            button: Option<Handle>,
        }
        let found: Submitter = self.js(&field.element.frame, "submitter", field.element.arg()).await?;
        self.permit(&field.element.frame, found.presses.as_ref()).await?;
        Ok(found.button)
    }

    pub(crate) async fn submit(&self, field: &Field) -> Result<()> {
        let Element { frame, .. } = &field.element;
        self.js_do(frame, "requireValidForm", field.element.arg()).await?;
        let button = self.grade_submit(field).await?;
        if button.is_none() {
            self.js_do(frame, "focusFor", field.element.arg()).await?;
        }
        self.resume_from(None);
        match button {
            Some(handle) => self.click_element(&Element { frame: frame.clone(), handle }).await,
            None => self.strike_chord(frame, "Enter").await,
        }
    }
}
