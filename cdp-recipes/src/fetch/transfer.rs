//! One answer, read from the page in parts.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesOrdered;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;
use url::Url;

use super::Fetcher;
use crate::driver::{Frame, Head, OwnRequest};
use crate::headers::Headers;
use crate::{Call, Code, Error, Result};

/// The page encodes one part while another travels.
const PARTS_ASKED_AHEAD: usize = 4;

pub struct Transfer<'c> {
    pub url: Url,
    pub head: Head,
    call: &'c Call,
    frame: Frame,
    mark: String,
    patience: Duration,
    asked: FuturesOrdered<BoxFuture<'c, Result<Option<String>>>>,
    parts_asked: usize,
}

#[derive(Deserialize)]
struct Opened {
    status: u16,
    headers: Vec<(String, String)>,
}

/// Ends the interception however the call ends.
struct Expected<'c>(&'c Call);

impl Drop for Expected<'_> {
    fn drop(&mut self) {
        self.0.driver().forget_own();
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        self.call.driver().post(&self.frame, "endFetch", json!({ "mark": self.mark }));
    }
}

fn cut_short(error: Error) -> Error {
    match error.code {
        Code::PageChanged => Code::Interrupted.error("The page navigated during the transfer."),
        _ => error,
    }
}

impl<'c> Transfer<'c> {
    /// Without `own`, the address is one that never leaves the page: `blob:` or `data:`.
    pub(super) async fn begin(
        fetcher: &Fetcher<'c>,
        url: &Url,
        own: Option<OwnRequest>,
        with_cookies: bool,
    ) -> Result<Self> {
        let Fetcher { call, patience, .. } = *fetcher;
        let mark = crate::json::random_name()?;
        let mut transfer = Self {
            url: url.clone(),
            head: Head { status: 0, headers: Headers::default() },
            frame: fetcher.frame.clone(),
            mark: mark.clone(),
            asked: FuturesOrdered::new(),
            parts_asked: 0,
            call,
            patience,
        };
        let method = own
            .as_ref()
            .map_or("GET", |own| if ["GET", "HEAD"].contains(&&*own.method) { &own.method } else { "POST" });
        let args = json!({ "mark": mark, "url": url.as_str(), "method": method, "withCookies": with_cookies });
        let expected = own.as_ref().map(|_| Expected(call));
        if let Some(own) = own {
            call.unless_blocked(call.driver().expect_own(OwnRequest { mark, ..own })).await?;
        }
        if args["method"] == "POST" {
            call.input_sent();
        }
        let opened = timeout(patience, call.js::<Option<Opened>>(&transfer.frame, "beginFetch", args)).await;
        let opened = opened.map_err(|_| transfer.stalled())?.map_err(cut_short)?;
        transfer.head = match (expected.and_then(|_held| call.driver().own_head()), opened) {
            (Some(Ok(head)), opened) if opened.is_some() || head.redirect().is_some() => head,
            (Some(Ok(head)), _) => {
                return Err(
                    Code::DownloadFailed.error(format!("The browser refused the answer (HTTP {}).", head.status))
                );
            }
            (Some(Err(reason)), _) => return Err(Code::DownloadFailed.error(format!("The request failed: {reason}."))),
            (None, Some(Opened { status, headers })) if status != 0 => {
                Head { status, headers: headers.into_iter().collect() }
            }
            (None, _) if url.scheme().starts_with("http") => return Err(fetcher.kept_in()),
            (None, _) => {
                let error = Code::GrabFailed.error("That address holds no file. It was revoked, is another frame's, or is a stream that the page feeds.");
                return Err(error.with_hint("Play the video, then `grab` one of the streams that `media` lists."));
            }
        };
        Ok(transfer)
    }

    fn stalled(&self) -> Error {
        Code::Interrupted.error(format!("Nothing came for {} ms.", self.patience.as_millis()))
    }

    /// Without its parameters, in lower case.
    pub fn mime(&self) -> String {
        let full = self.head.headers.get("content-type").unwrap_or("application/octet-stream");
        full.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    }

    /// Known only where the bytes come as they are stored.
    pub fn length(&self) -> Option<u64> {
        let headers = &self.head.headers;
        headers.get("content-length").filter(|_| headers.get("content-encoding").is_none())?.parse().ok()
    }

    /// None once it is whole.
    pub async fn next_part(&mut self) -> Result<Option<Vec<u8>>> {
        while self.asked.len() < PARTS_ASKED_AHEAD {
            let (call, frame) = (self.call, self.frame.clone());
            let args = json!({ "mark": self.mark, "nth": self.parts_asked });
            self.asked.push_back(Box::pin(async move { call.js(&frame, "readFetch", args).await }));
            self.parts_asked += 1;
        }
        let part = timeout(self.patience, self.asked.next()).await.map_err(|_| self.stalled())?;
        let base64 = part.transpose().map_err(cut_short)?.flatten();
        base64
            .map(|base64| {
                BASE64_STANDARD.decode(base64).map_err(|_| Code::Interrupted.error("The browser garbled a part."))
            })
            .transpose()
    }
}
