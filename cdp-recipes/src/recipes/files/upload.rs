//! Gives files to an input, to the chooser that a button opens, or to a drop zone.

use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::base::error::{Code, Error, Result};
use crate::driver::events::{Chooser, Frame};
use crate::driver::state::TabState;
use crate::element::locate::{Purpose, Target};
use crate::page::context::Call;
use crate::page::refs::{Element, Handle};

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
    verified: bool,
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

/// Frees the page's copy however the call ends.
struct Staged<'a>(&'a Call, &'a Frame);

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        self.0.driver().post(self.1, "unstage", Value::Null);
    }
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

impl Call {
    pub async fn upload(&self, upload: Upload) -> Result<Uploaded> {
        let mut files = futures::future::try_join_all(upload.files.iter().map(File::open)).await?;
        if files.is_empty() {
            return Err(Code::MissingFiles.error("`files` is empty."));
        }
        if files.iter().map(|file| file.bytes).sum::<u64>() > MAX_BYTES {
            return Err(Code::TooLarge.error("An upload has at most 2 GiB."));
        }
        let element = self.upload_target(upload.target).await?;
        let way: Way = self.js(&element.frame, "uploadWay", element.arg()).await?;
        let chooser = if way.click_first { self.open_chooser(&element, way.drops).await? } else { None };
        let (via, frame, handle) = match (way.input, chooser) {
            (Some(input), _) => ("input", element.frame, Some(input)),
            (None, Some(frame)) => ("chooser", frame, None),
            (None, None) if way.drops => ("drop", element.frame, Some(element.handle)),
            _ => {
                return Err(Code::UploadFailed
                    .error("The element was clicked and opened no file chooser, and it takes no drop."));
            }
        };
        let _staged = Staged(self, &frame);
        let drop = via == "drop";
        if drop {
            self.js_do(&frame, "noteArrangement", json!({ "handle": handle })).await?;
        } else {
            self.js_do(&frame, "checkFileInput", json!({ "handle": handle, "count": files.len() })).await?;
        }
        self.stage(&frame, &mut files).await?;
        let began = tokio::time::Instant::now();
        self.prepare_for_input(&frame).await?;
        self.input_sent();
        match self.js(&frame, "deliverFiles", json!({ "handle": handle, "drop": drop, "files": files })).await {
            Ok(false) => {
                return Err(Code::UploadFailed.error("The page did not take the files.").with("delivered", false));
            }
            Err(error) if !matches!(error.code, Code::DialogOpen | Code::PageChanged) => return Err(error),
            _ => self.input_arrived(true),
        }
        self.settle(&frame).await?;
        let has_sent = |state: &TabState| state.last_work > Some(began);
        let verified = !drop
            || self.js(&frame, "rearranged", Value::Null).await.unwrap_or(true)
            || tokio::time::timeout(SENDING_WAIT, self.page.until(has_sent)).await.is_ok();
        Ok(Uploaded { files: files.into_iter().map(|file| file.name).collect(), via, verified })
    }

    async fn upload_target(&self, mut target: Target) -> Result<Element> {
        if !target.is_given() {
            target.selector = Some("input[type=file]".into());
        }
        let found = self.patiently(target.wait_ms, || self.locate_now(&target, Purpose::Files)).await;
        found.map_err(|error| match error.code {
            Code::NoElementMatched => error.with_code(Code::ElementNotFound).with_hint(Code::UploadFailed.hint()),
            _ => error,
        })
    }

    /// Gives the frame whose input asked for files.
    async fn open_chooser(&self, button: &Element, has_other_way: bool) -> Result<Option<Frame>> {
        self.click_element(button).await?;
        let opened = |state: &TabState| state.chooser.as_ref().is_some_and(|chooser| chooser.opened >= self.start.at);
        let wait = if has_other_way { CHOOSER_WAIT / 4 } else { CHOOSER_WAIT };
        if tokio::time::timeout(wait, self.page.until(opened)).await.is_err() {
            return Ok(None);
        }
        let mut chooser = None;
        self.driver().state().send_modify(|state| chooser = state.chooser.take());
        let Some(chooser @ Chooser { node: Some(_), .. }) = chooser else {
            let refusal = Code::Unsupported
                .error("The page asks for a handle to a file on disk, which only the person can give.");
            return if has_other_way {
                Ok(None)
            } else {
                Err(refusal.with_hint("Use a drop zone, if the page has one."))
            };
        };
        let frame = self.frame(&chooser.frame)?;
        self.check(&frame)?;
        self.unless_blocked(self.driver().reveal_chooser(&frame, &chooser)).await?;
        Ok(Some(frame))
    }

    async fn stage(&self, frame: &Frame, files: &mut [File]) -> Result<()> {
        for (nth, file) in files.iter_mut().enumerate() {
            for _ in 0..file.bytes.div_ceil(PART_BYTES) {
                let mut part = Vec::new();
                (&mut file.content)
                    .take(PART_BYTES)
                    .read_to_end(&mut part)
                    .await
                    .map_err(|cause| unreadable(&file.name, cause))?;
                self.js_do(frame, "stagePart", json!({ "file": nth, "base64": BASE64_STANDARD.encode(part) })).await?;
            }
        }
        Ok(())
    }
}
