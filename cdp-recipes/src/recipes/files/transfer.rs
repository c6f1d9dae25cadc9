//! One answer, read in parts: from the page, or where it is long, from the driver.

use std::io::Write;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::BoxFuture;
use futures::stream::FuturesOrdered;
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;
use url::Url;

use crate::base::error::{Code, Error, Result, unwritten};
use crate::base::headers::Headers;
use crate::driver::events::Frame;
use crate::driver::requests::{Head, OwnRequest, Parts};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;

/// The page encodes one part while another travels.
const PARTS_ASKED_AHEAD: usize = 4;

pub struct Transfer<'c> {
    pub url: Url,
    pub head: Head,
    cx: &'c Context,
    frame: Frame,
    mark: String,
    patience: Duration,
    asked: FuturesOrdered<BoxFuture<'c, Result<Option<String>>>>,
    parts_asked: usize,
    /// What the driver reads itself, and how many bytes of that are still to come.
    direct: Option<(Parts, u64)>,
    /// The driver still steers its request.
    is_steered: bool,
}

#[derive(Deserialize)]
struct Opened {
    status: u16,
    headers: Vec<(String, String)>,
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        self.direct = None;
        self.end_steering();
        self.cx.post(&self.frame, PageFn::EndFetch, json!({ "mark": self.mark }));
    }
}

fn stalled(patience: Duration) -> Error {
    Code::Interrupted.error(format!("Nothing came for {} ms.", patience.as_millis()))
}

fn cut_short(error: Error) -> Error {
    match error.code {
        Code::PageChanged => Code::Interrupted.error("The page navigated during the transfer."),
        _ => error,
    }
}

impl<'c> Transfer<'c> {
    /// `refused_by_browser` is the error for a request that the browser does not let out.
    /// Without `own`, the address is one that never leaves the page: `blob:` or `data:`.
    pub(super) async fn begin(
        (cx, frame, patience): (&'c Context, Frame, Duration),
        url: &Url,
        own: Option<OwnRequest>,
        with_cookies: bool,
        refused_by_browser: Error,
    ) -> Result<Self> {
        cx.step("fetching");
        let mark = crate::base::json::random_name()?;
        let mut transfer = Self {
            url: url.clone(),
            head: Head { status: 0, headers: Headers::default() },
            frame,
            mark: mark.clone(),
            asked: FuturesOrdered::new(),
            parts_asked: 0,
            direct: None,
            is_steered: own.is_some(),
            cx,
            patience,
        };
        let method = own
            .as_ref()
            .map_or("GET", |own| if ["GET", "HEAD"].contains(&&*own.method) { &own.method } else { "POST" })
            .to_owned();
        if let Some(own) = own {
            cx.unless_blocked(cx.requests().expect_own(OwnRequest { mark: mark.clone(), ..own })).await?;
        }
        let request = Input::Request { mark: &mark, url: url.as_str(), method: &method, with_cookies };
        let opening = async {
            tokio::select! {
                biased;
                body = cx.requests().own_body() => body.map(|body| (Some(body), None)),
                opened = cx.give(&transfer.frame, request) => opened.map(|opened| (None, Opened::deserialize(opened).ok())),
            }
        };
        let (body, opened) = timeout(patience, opening).await.map_err(|_| stalled(patience))?.map_err(cut_short)?;
        transfer.head = match (cx.requests().own_head(), opened) {
            (Some(Ok(head)), opened) if opened.is_some() || body.is_some() || head.redirect().is_some() => head,
            (Some(Ok(head)), _) => {
                return Err(
                    Code::DownloadFailed.error(format!("The browser refused the answer (HTTP {}).", head.status))
                );
            }
            (Some(Err(reason)), _) => return Err(Code::DownloadFailed.error(format!("The request failed: {reason}."))),
            (None, Some(Opened { status, headers })) if status != 0 => {
                Head { status, headers: headers.into_iter().collect() }
            }
            (None, _) if url.scheme().starts_with("http") => return Err(refused_by_browser),
            (None, _) => {
                let error = Code::GrabFailed.error("That address holds no file. It was revoked, is another frame's, or is a stream that the page feeds.");
                return Err(error.with_hint("Play the video, then `grab` one of the streams that `media` lists."));
            }
        };
        transfer.direct = body.zip(transfer.head.length());
        if transfer.direct.is_none() {
            transfer.end_steering();
        }
        Ok(transfer)
    }

    fn end_steering(&mut self) {
        if std::mem::take(&mut self.is_steered) {
            self.cx.requests().forget_own();
        }
    }

    /// Without its parameters, in lower case.
    pub fn mime(&self) -> String {
        let full = self.head.headers.get("content-type").unwrap_or("application/octet-stream");
        full.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// None once it is whole.
    pub async fn next_part(&mut self) -> Result<Option<Vec<u8>>> {
        if let Some((parts, left)) = &mut self.direct {
            let part = timeout(self.patience, self.cx.unless_blocked(parts.try_next())).await;
            let part = part.map(|part| self.cx.check(&self.frame).and(part)).map_err(|_| stalled(self.patience))?;
            let part = part.map_err(cut_short)?;
            return match left.checked_sub(part.as_ref().map_or(0, Vec::len) as u64) {
                Some(rest) if part.is_some() || rest == 0 => {
                    *left = rest;
                    if part.is_none() {
                        self.end_steering();
                    }
                    Ok(part)
                }
                _ => Err(Code::Interrupted.error("The connection broke before the file was whole.")),
            };
        }
        while self.asked.len() < PARTS_ASKED_AHEAD {
            let (cx, frame) = (self.cx, self.frame.clone());
            let args = json!({ "mark": self.mark, "nth": self.parts_asked });
            self.asked.push_back(Box::pin(async move { cx.js(&frame, PageFn::ReadFetch, args).await }));
            self.parts_asked += 1;
        }
        let part = timeout(self.patience, self.asked.next()).await.map_err(|_| stalled(self.patience))?;
        let base64 = part.transpose().map_err(cut_short)?.flatten();
        base64
            .map(|base64| {
                BASE64_STANDARD.decode(base64).map_err(|_| Code::Interrupted.error("The browser garbled a part."))
            })
            .transpose()
    }
}

/// Where a file's bytes go.
pub trait Sink: Write + Send {
    /// How many bytes there will be in all, as far as is known. It may be told again.
    fn expect(&mut self, _bytes: u64) {}
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// As the server proposes it, without any folder. It is untrusted.
    pub name: String,
    pub mime: String,
    pub bytes: u64,
    /// What a joined stream lacks.
    pub note: Option<String>,
}

impl Transfer<'_> {
    pub(super) fn name(&self) -> String {
        let in_path = || {
            Some(
                percent_encoding::percent_decode_str(self.url.path_segments()?.next_back()?)
                    .decode_utf8_lossy()
                    .into_owned(),
            )
        };
        let told = self.head.headers.file_name().or_else(in_path).unwrap_or_default();
        let name =
            told.rsplit(['/', '\\']).next().filter(|name| !name.trim_matches('.').is_empty()).unwrap_or("download");
        match usual_ending(&self.mime()) {
            Some(ending) if !name.contains('.') => format!("{name}.{ending}"),
            _ => name.to_owned(),
        }
    }

    /// A server that wants a login often says so with a page, and status 200.
    pub(super) fn require_file(&self, wanted: &[&str]) -> Result<()> {
        let status = self.head.status;
        if status >= 300 {
            return Err(Code::HttpStatus.error(format!("The server answered {status}.")).with("status", status));
        }
        let is_no_page = |name: &&str| {
            let kinds = mime_guess::from_path(name).first_raw().unwrap_or("html");
            !["html", "php", "text/plain", "xml", "octet-stream", "msdownload"].iter().any(|kind| kinds.contains(kind))
                || name.ends_with(".bin")
                || kinds.contains("openxml")
        };
        if self.mime() == "text/html"
            && self.head.headers.get("content-disposition").is_none()
            && wanted.iter().any(is_no_page)
        {
            return Err(Code::DownloadFailed
                .error("The server sent a web page in place of the file, perhaps a login or an error page."));
        }
        Ok(())
    }

    /// Writes `first` and all that follows it, and gives how many bytes that was.
    pub async fn write_to(&mut self, first: &[u8], out: &mut (dyn Write + Send), max_bytes: u64) -> Result<u64> {
        let too_large = || {
            Code::TooLarge
                .error(format!("The file has over {max_bytes} bytes."))
                .with_hint("Save it to disk with `grab` or `save`.")
        };
        let mut bytes = first.len() as u64;
        out.write_all(first).map_err(unwritten)?;
        while bytes.max(self.head.length().unwrap_or(0)) <= max_bytes {
            let Some(part) = self.next_part().await? else { return Ok(bytes) };
            bytes += part.len() as u64;
            out.write_all(&part).map_err(unwritten)?;
        }
        Err(too_large())
    }
}

fn usual_ending(mime: &str) -> Option<&str> {
    let endings = mime_guess::get_mime_extensions_str(mime).filter(|_| mime != "application/octet-stream")?;
    let usual = ["txt", "mp3", "jpg", "js", "svg"].into_iter().chain(mime.split('/').nth(1));
    usual.filter_map(|ending| endings.iter().find(|known| **known == ending)).chain(endings).next().copied()
}
