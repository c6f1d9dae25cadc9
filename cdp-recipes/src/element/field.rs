//! Finds the field that a request means, and reads it back.

use futures::future::OptionFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::error::{Code, Error, Result};
use crate::base::evidence::Evidence;
use crate::base::json::clip;
use crate::element::aim::{Needs, aim};
use crate::element::focus::focused;
use crate::element::locate::{Purpose, Target, locate_now, patiently};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};
use crate::page::settle::Content;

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
    /// It takes no text, but may open a list or a calendar.
    ReadOnly,
    None,
}

pub struct Field {
    pub element: Element,
    pub kind: Kind,
    pub label: String,
    /// A text field that offers a list of options.
    pub suggests: bool,
    /// The page may do nothing for it until it has been pressed.
    pub awaits_press: bool,
    /// This one and those after it, each with its number of characters, where a code is spread over several.
    pub boxes: Vec<(Handle, usize)>,
    /// Of a date's parts, such as `mdy`.
    pub order: String,
}

impl Field {
    /// A plain field that serves this one, such as its filter.
    pub fn part(&self, element: Element, kind: Kind) -> Self {
        Self {
            element,
            kind,
            label: self.label.clone(),
            suggests: false,
            awaits_press: false,
            boxes: Vec::new(),
            order: String::new(),
        }
    }

    pub fn refusal_as_read_only(&self) -> Error {
        let hint = "If it opens a list, use `select`. If it opens a calendar, `fill` it with a date as 2030-12-31.";
        Code::NotEditable.error(format!("{} is read-only.", self.label)).with_hint(hint)
    }
}

/// What the page kept.
#[derive(Default, Serialize, JsonSchema)]
pub struct ReadBack {
    /// Left out for a password or a card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// False where the page did more than format what was entered, or the field could not be read back.
    pub verified: Evidence,
}

impl ReadBack {
    pub fn of(content: &Content, verified: Evidence) -> Self {
        Self { value: (!content.secret).then(|| clip(&content.value, MAX_ECHO)), verified }
    }
}

/// The named field, else the focused one, once it can take input.
pub async fn find_field(cx: &Context, target: &Target) -> Result<Field> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Described {
        handle: Handle,
        kind: Kind,
        label: String,
        suggests: bool,
        awaits_press: bool,
        boxes: Vec<(Handle, usize)>,
        order: String,
        frame: Option<String>,
    }
    let attempt = async || {
        let mut element = match target.is_given() {
            true => locate_now(cx, target, Purpose::Field).await?,
            false => focused(cx).await?,
        };
        cx.link_children(&element.frame).await?;
        // In the main frame the aim need not wait for the description.
        let aiming = element.frame.parent.is_none().then(|| aim(cx, &element, Needs::FIELD));
        let describing = cx.js::<Described>(&element.frame, PageFn::DescribeField, element.arg());
        let (described, mut aimed) = tokio::join!(biased; describing, OptionFuture::from(aiming));
        let mut described = described?;
        // A frame stands for the editor in it, and a page with nothing focused for its designMode frame.
        let editor_frame = match &described.frame {
            Some(key) => Some(cx.frame(key)?),
            None if !target.is_given() && described.kind == Kind::None => cx.editor_frame().await?,
            None => None,
        };
        if let Some(frame) = editor_frame {
            described = cx.js(&frame, PageFn::DescribeField, json!({})).await?;
            (element.frame, aimed) = (frame, None);
        }
        element.handle = described.handle;
        match aimed {
            _ if described.kind == Kind::None => {}
            Some(aimed) => element.handle = aimed?.element.handle,
            None => drop(aim(cx, &element, Needs::FIELD).await?),
        }
        let Described { kind, label, suggests, awaits_press, boxes, order, .. } = described;
        Ok(Field { element, kind, label, suggests, awaits_press, boxes, order })
    };
    patiently(cx, target.wait_ms, attempt).await
}

pub async fn read_field(cx: &Context, field: &Field) -> Result<Content> {
    cx.js(&field.element.frame, PageFn::ReadField, field.element.arg()).await
}
