//! What a tab's events tell of, in terms that name no protocol: frames, loads, dialogs, downloads and popups.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    pub key: String,
    pub parent: Option<String>,
    pub url: String,
    /// Set where the origin is not opaque. A blank document has its creator's.
    pub origin: Option<String>,
    /// Differs for each document that the frame loads.
    pub document: String,
    /// The browser shows its own error page in place of `url`.
    pub failed: bool,
}

/// Something that the page has begun and not finished.
#[derive(Clone, Copy)]
pub struct Work {
    pub began: Instant,
    /// Settling gives up on it after this.
    pub until: Instant,
    /// A request whose reply has begun, or a document that has been committed.
    pub answered: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Dialog {
    /// alert, confirm, prompt or beforeunload.
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    #[serde(skip)]
    pub frame: String,
    /// What a prompt proposes.
    #[serde(skip)]
    pub default: String,
    /// Tells it from the next one, which may read the same.
    #[serde(skip)]
    pub opened: Instant,
}

#[derive(Clone)]
pub struct Chooser {
    pub frame: String,
    /// The driver's own name for the input. None for a picker that has no input.
    pub node: Option<i64>,
    pub opened: Instant,
}

/// A file that the browser saves, as it does the person's own.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Download {
    /// The absolute path, where the browser has told it.
    pub filename: Option<String>,
    /// The name that the page proposed.
    pub suggested_name: String,
    pub bytes: u64,
    pub state: DownloadState,
    /// The debugger's id for it.
    #[serde(skip)]
    pub key: String,
    /// At most its first 2,000 characters.
    #[serde(skip)]
    pub url: String,
    #[serde(skip)]
    pub began: Instant,
    /// See [`crate::Session::messages_received`].
    #[serde(skip)]
    pub ended_at_message: u64,
}

impl Download {
    pub(crate) fn begun(key: String, url: String, suggested_name: String) -> Self {
        let (state, began) = (DownloadState::InProgress, Instant::now());
        Self { filename: None, suggested_name, bytes: 0, state, key, url, began, ended_at_message: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DownloadState {
    InProgress,
    Complete,
    Interrupted,
}

/// A window that a page asked for.
#[derive(Debug, Deserialize, Serialize)]
pub struct Popup {
    pub(crate) url: String,
    pub(crate) referrer: Option<String>,
    pub(crate) form: Option<Form>,
}

impl Popup {
    pub fn url(&self) -> &str {
        &self.url
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Form {
    /// A blank document of the page's origin, from which to post.
    pub(crate) stage: String,
    fields: Vec<(String, String)>,
    enctype: String,
}

impl Frame {
    pub(crate) fn at(key: String, parent: Option<String>, url: String, document: String) -> Self {
        let origin = url.starts_with("http").then(|| origin_or_whole(&url));
        Self { key, parent, url, origin, document, failed: false }
    }

    /// Chromium draws a PDF in a frame of this extension, under a frame that has the PDF's own address.
    pub(crate) fn is_pdf_viewer(&self) -> bool {
        self.url.starts_with("chrome-extension://mhjfbmdgcfjbbpaeojofohoefgiehjai/")
    }

    /// The address whose cookies it has. A blank document has its creator's.
    pub(crate) fn web_address(&self) -> &str {
        self.origin.as_ref().filter(|_| !self.url.starts_with("http")).unwrap_or(&self.url)
    }
}

pub(crate) fn origin_or_whole(address: &str) -> String {
    let origin = url::Url::parse(address).map(|url| url.origin()).ok().filter(url::Origin::is_tuple);
    origin.map_or_else(|| address.to_owned(), |origin| origin.ascii_serialization())
}
