//! Gives files to an input, to the chooser that a button opens, or to a drop zone.

use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::base::error::{Code, Error, Result};
use crate::base::evidence::Evidence;
use crate::base::progress::Delivery;
use crate::driver::events::{Chooser, Frame};
use crate::driver::state::TabState;
use crate::element::locate::{Purpose, Target, locate_now, patiently};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::refs::{Element, Handle};
use crate::recipes::input::click::click_element;

const MAX_BYTES: u64 = 2 << 30;
const PART_BYTES: u64 = 1 << 20;
/// After the click has settled, for a page that opens its chooser from a timer.
const CHOOSER_WAIT: Duration = Duration::from_secs(1);
/// A drop zone may read the files before it sends them, and Firefox tells of a request late.
const SENDING_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Upload {
    /// Each a path, or an object with name, mime and base64
    #[schemars(with = "Vec<String>", length(max = 200))]
    pub files: Vec<Value>,
    #[serde(flatten)]
    pub target: Target,
}

#[derive(Serialize, JsonSchema)]
pub struct Uploaded {
    files: Vec<String>,
    /// input, chooser or drop.
    via: &'static str,
    /// False where a drop zone showed no sign of having taken them.
    verified: Evidence,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Inline {
    name: String,
    #[serde(alias = "type", alias = "mimeType")]
    mime: Option<String>,
    base64: String,
}

#[derive(Serialize)]
struct File {
    name: String,
    mime: String,
    /// In ms since 1970.
    modified: Option<u64>,
    #[serde(skip)]
    bytes: u64,
    #[serde(skip)]
    content: Box<dyn AsyncRead + Send + Sync + Unpin>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Way {
    input: Option<Handle>,
    drops: bool,
    click_first: bool,
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Error {
    Code::UploadFailed.error(format!("Cannot read {name}: {cause}.")).with_hint("Check the file and its path.")
}

impl File {
    async fn open(named: &Value) -> Result<Self> {
        let guessed =
            |name: &str| mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream").to_owned();
        let Some(path) = named.as_str() else {
            let invalid = |cause: &dyn std::fmt::Display| {
                Code::InvalidRequest.error(format!("A file is a path, or has name, mime and base64: {cause}."))
            };
            let Inline { name, mime, base64 } = Inline::deserialize(named).map_err(|cause| invalid(&cause))?;
            let bytes = BASE64_STANDARD
                .decode(base64.split_whitespace().collect::<String>())
                .map_err(|cause| invalid(&cause))?;
            let mime = mime.unwrap_or_else(|| guessed(&name));
            return Ok(Self {
                name,
                mime,
                modified: None,
                bytes: bytes.len() as u64,
                content: Box::new(std::io::Cursor::new(bytes)),
            });
        };
        let facts = tokio::fs::metadata(path).await.map_err(|cause| unreadable(path, cause))?;
        if !facts.is_file() {
            return Err(unreadable(path, "it is a folder, or no plain file"));
        }
        let modified = facts.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        Ok(Self {
            name: Path::new(path).file_name().unwrap_or_default().to_string_lossy().into(),
            mime: guessed(path),
            modified: modified.map(|since| since.as_millis() as u64),
            bytes: facts.len(),
            content: Box::new(tokio::fs::File::open(path).await.map_err(|cause| unreadable(path, cause))?),
        })
    }
}

pub async fn upload(cx: &Context, upload: Upload) -> Result<Uploaded> {
    let mut files = futures::future::try_join_all(upload.files.iter().map(File::open)).await?;
    if files.is_empty() {
        return Err(Code::MissingFiles.error("`files` is empty."));
    }
    if files.iter().map(|file| file.bytes).sum::<u64>() > MAX_BYTES {
        return Err(Code::TooLarge.error("An upload has at most 2 GiB."));
    }
    let element = upload_target(cx, upload.target).await?;
    let way: Way = cx.js(&element.frame, PageFn::UploadWay, element.arg()).await?;
    let chooser = if way.click_first { open_chooser(cx, &element, way.drops).await? } else { None };
    let (via, frame, handle) = match (way.input, chooser) {
        (Some(input), _) => ("input", element.frame, Some(input)),
        (None, Some(frame)) => ("chooser", frame, None),
        (None, None) if way.drops => ("drop", element.frame, Some(element.handle)),
        _ => {
            return Err(
                Code::UploadFailed.error("The element was clicked and opened no file chooser, and it takes no drop.")
            );
        }
    };
    scopeguard::defer! {
        cx.post(&frame, PageFn::Unstage, Value::Null);
    }
    let drop = via == "drop";
    if drop {
        let names: Vec<_> = files.iter().map(|file| &file.name).collect();
        cx.js_do(&frame, PageFn::NoteFileDrop, json!({ "handle": handle, "names": names })).await?;
    } else {
        cx.js_do(&frame, PageFn::CheckFileInput, json!({ "handle": handle, "count": files.len() })).await?;
    }
    stage(cx, &frame, &mut files).await?;
    let began = tokio::time::Instant::now();
    if cx.give(&frame, Input::Files { to: handle, drop, files: &json!(files) }).await? == false {
        cx.learn(Delivery::Rejected);
        return Err(Code::UploadFailed.error("The page did not take the files."));
    }
    cx.learn(Delivery::Arrived);
    cx.settle(&frame).await?;
    let has_sent = |state: &TabState| state.last_work > Some(began);
    let mut verified = match drop {
        true => {
            let verdict = cx.js::<Value>(&frame, PageFn::JudgeDrag, Value::Null).await;
            Evidence::by_look("the drop zone, or the files' names", verdict.map(|verdict| verdict["verified"] == true))
        }
        false => Evidence::by("the input's files", true),
    };
    if !verified.is_confirmed() && tokio::time::timeout(SENDING_WAIT, cx.page().until(has_sent)).await.is_ok() {
        verified = Evidence::by("a request that followed the drop", true);
    }
    Ok(Uploaded { files: files.into_iter().map(|file| file.name).collect(), via, verified })
}

async fn upload_target(cx: &Context, mut target: Target) -> Result<Element> {
    if !target.is_given() {
        target.selector = Some("input[type=file]".into());
    }
    let found = patiently(cx, target.wait_ms, || locate_now(cx, &target, Purpose::Files)).await;
    found.map_err(|error| match error.code {
        Code::NoElementMatched => error.with_code(Code::ElementNotFound).with_hint(Code::UploadFailed.hint()),
        _ => error,
    })
}

/// Gives the frame whose input asked for files.
async fn open_chooser(cx: &Context, button: &Element, has_other_way: bool) -> Result<Option<Frame>> {
    click_element(cx, button).await?;
    let opened = |state: &TabState| state.chooser.as_ref().is_some_and(|chooser| chooser.opened >= cx.began());
    let wait = if has_other_way { CHOOSER_WAIT / 4 } else { CHOOSER_WAIT };
    if tokio::time::timeout(wait, cx.page().until(opened)).await.is_err() {
        return Ok(None);
    }
    let mut chooser = None;
    cx.update_state(|state| chooser = state.chooser.take());
    let Some(chooser @ Chooser { node: Some(_), .. }) = chooser else {
        let refusal =
            Code::Unsupported.error("The page asks for a handle to a file on disk, which only the person can give.");
        return if has_other_way { Ok(None) } else { Err(refusal.with_hint("Use a drop zone, if the page has one.")) };
    };
    let frame = cx.frame(&chooser.frame)?;
    cx.reveal_chooser(&frame, &chooser).await?;
    Ok(Some(frame))
}

async fn stage(cx: &Context, frame: &Frame, files: &mut [File]) -> Result<()> {
    cx.step("handing the files to the page");
    for (nth, file) in files.iter_mut().enumerate() {
        for _ in 0..file.bytes.div_ceil(PART_BYTES) {
            let mut part = Vec::new();
            (&mut file.content)
                .take(PART_BYTES)
                .read_to_end(&mut part)
                .await
                .map_err(|cause| unreadable(&file.name, cause))?;
            cx.js_do(frame, PageFn::StagePart, json!({ "file": nth, "base64": BASE64_STANDARD.encode(part) })).await?;
        }
    }
    Ok(())
}
