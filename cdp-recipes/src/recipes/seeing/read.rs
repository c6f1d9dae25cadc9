//! A page's content and links.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::json::{is_false, is_zero};
use crate::driver::events::Frame;
use crate::driver::traits::Hidden;
use crate::element::locate::{Target, locate};
use crate::page::context::Context;
use crate::page::frames::FrameInfo;
use crate::page::functions::PageFn;
use crate::recipes::navigation::navigate::location;
use crate::recipes::seeing::inspect::Blocker;

const DEFAULT_MAX_CHARS: usize = 200_000;
const MAX_LINKS: usize = 5000;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Read {
    #[serde(flatten)]
    pub target: Target,
    /// text, markdown, html (clean), raw (as it is) or chat (turns)
    format: Format,
    /// Also list the links
    pub include_links: bool,
    /// Also give clean HTML
    pub return_html: bool,
    /// The length of one part (200000; 0: no limit)
    pub max_chars: Option<usize>,
    /// Where to go on: the last reply's nextOffset
    pub offset: usize,
    /// Keep the text that no person could see
    pub include_hidden: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Text,
    Markdown,
    Html,
    Raw,
    Chat,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reading {
    title: String,
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    turns: Vec<Turn>,
    /// Of the whole, not of this part.
    char_count: usize,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    /// Of the text that no person could see, which was left out.
    #[serde(skip_serializing_if = "is_zero")]
    hidden_chars: u64,
    used_selector: String,
    /// False where a selector matched nothing, and the page was read in its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    selector_matched: Option<bool>,
    frame_id: u32,
    frame_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    links: Option<Vec<Link>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocker: Option<Blocker>,
    /// The address of the PDF that the tab shows, whose text is not in the page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pdf: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Turn {
    /// user or assistant.
    role: String,
    text: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Link {
    #[serde(default)]
    index: usize,
    text: String,
    href: String,
    visible: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Links {
    /// Only those in or matching this CSS
    pub selector: Option<String>,
    /// Only those whose text contains this
    pub text: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Listed {
    links: Vec<Link>,
    /// There were more than 5,000.
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Content {
    content: String,
    /// False where an editor gave only some of its lines.
    is_whole: bool,
    pdf: Option<String>,
    turns: Vec<Turn>,
    selector: String,
    html: Option<String>,
    links: Vec<Link>,
}

impl Read {
    /// The characters that it asks for.
    pub fn part(&self) -> Range<usize> {
        let limit = Some(self.max_chars.unwrap_or(DEFAULT_MAX_CHARS)).filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        self.offset..self.offset.saturating_add(limit)
    }

    /// A reply that holds only that part of the content, which is in the format asked for.
    pub fn part_of(&self, whole: &str) -> Reading {
        let (part, char_count) = (self.part(), whole.chars().count());
        let next_offset = Some(part.end).filter(|next| *next < char_count);
        let mut reading = Reading { char_count, truncated: next_offset.is_some(), next_offset, ..Reading::default() };
        *match self.format {
            Format::Text | Format::Chat => &mut reading.text,
            Format::Markdown => &mut reading.markdown,
            Format::Html | Format::Raw => &mut reading.html,
        } = Some(whole.chars().skip(part.start).take(part.len()).collect());
        reading
    }
}

pub async fn read(cx: &Context, read: Read) -> Result<Reading> {
    cx.include_hidden(read.include_hidden);
    cx.across_navigation(|| read_once(cx, &read)).await
}

async fn read_once(cx: &Context, read: &Read) -> Result<Reading> {
    let scope = match read.target.is_given() {
        true => match locate(cx, &read.target).await {
            Err(error) if error.code == Code::NoElementMatched && read.target.selector.is_some() => None,
            element => Some(element?),
        },
        false => None,
    };
    let frame = match &scope {
        Some(element) => element.frame.clone(),
        None if read.target.frame_id.is_some() || read.format == Format::Raw => {
            cx.frames_in_reach(read.target.frame_id)?.remove(0)
        }
        None => content_frame(cx).await?,
    };
    cx.reveal(&frame, Hidden::ShadowRoots).await?;
    let mut args = json!({ "format": read.format, "withHtml": read.return_html, "withLinks": read.include_links });
    if let Some(element) = &scope {
        args["handle"] = json!(element.handle);
    }
    let main = cx.main_frame();
    let (found, location, blocker) =
        tokio::try_join!(content(cx, &frame, args), location(cx), cx.js(&main, PageFn::Blocker, Value::Null))?;
    let whole = match read.format {
        Format::Markdown => htmd::convert(&found.content).map_err(|cause| Code::Internal.error(cause.to_string()))?,
        _ => found.content,
    };
    let part = read.part_of(&whole);
    Ok(Reading {
        title: location.title,
        url: location.url,
        html: part.html.clone().or(found.html),
        turns: if !part.truncated && read.offset == 0 { found.turns } else { Vec::new() },
        truncated: part.truncated || !found.is_whole,
        pdf: found.pdf,
        hidden_chars: cx.hidden_chars(),
        used_selector: scope.as_ref().and(read.target.selector.clone()).unwrap_or(found.selector),
        selector_matched: read.target.selector.as_ref().map(|_| scope.is_some()),
        frame_id: cx.page().frame_number(&frame),
        frame_count: cx.all_frames().len(),
        links: read.include_links.then(|| numbered(found.links)),
        blocker,
        ..part
    })
}

async fn content(cx: &Context, frame: &Frame, mut args: Value) -> Result<Content> {
    if let Some(content) = cx.js(frame, PageFn::Read, args.clone()).await? {
        return Ok(content);
    }
    // It holds an editor, whose model is in the page's own world.
    cx.patch_page(frame);
    args["patched"] = true.into();
    cx.js(frame, PageFn::Read, args).await
}

/// The main frame, unless another one plainly holds the content; an editor's text counts for more.
async fn content_frame(cx: &Context) -> Result<Frame> {
    if cx.all_frames().len() == 1 {
        return Ok(cx.main_frame());
    }
    let weight = |(frame, info): &(Frame, FrameInfo)| {
        info.body_text_length
            * if info.is_editor() {
                16
            } else if frame.parent.is_none() {
                2
            } else {
                1
            }
    };
    Ok(cx.frame_infos().await?.into_iter().rev().max_by_key(weight).map_or_else(|| cx.main_frame(), |(frame, _)| frame))
}

pub async fn links(cx: &Context, filter: Links) -> Result<Listed> {
    let mut args = json!({ "text": filter.text });
    if let Some(selector) = &filter.selector {
        args["selector"] = json!(selector);
    }
    let found = cx.across_navigation(async || {
        let frames = cx.frames_in_reach(None)?;
        let found = cx.in_frames(&frames, async |frame| {
            cx.reveal(frame, Hidden::ShadowRoots).await?;
            cx.js::<Option<Vec<Link>>>(frame, PageFn::Links, args.clone()).await
        });
        Ok(found.await?.into_iter().filter_map(|(_, links)| links).collect::<Vec<_>>())
    });
    let found = found.await?;
    if found.is_empty() {
        return Err(Code::SelectorNotFound
            .error(format!("Nothing matches selector {:?}.", filter.selector.unwrap_or_default())));
    }
    let mut links: Vec<_> = found.into_iter().flatten().collect();
    let truncated = links.len() > MAX_LINKS;
    links.truncate(MAX_LINKS);
    Ok(Listed { links: numbered(links), truncated })
}

fn numbered(links: Vec<Link>) -> Vec<Link> {
    links.into_iter().enumerate().map(|(index, link)| Link { index, ..link }).collect()
}
