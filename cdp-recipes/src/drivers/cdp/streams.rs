//! Reads what the browser holds as a stream: a print, a trace, or a response's body.

use base64::prelude::{BASE64_STANDARD, Engine};
use chromiumoxide::cdp::browser_protocol::{fetch, io, network};
use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesOrdered;
use serde::Deserialize;

use crate::base::error::{Code, Result};
use crate::base::json::decode;
use crate::driver::requests::{Head, Parts};
use crate::drivers::cdp::connection::multiplexer::Session;

/// Many small parts on their way at once pass twice as fast as parts of a megabyte.
const PART_BYTES: i64 = 64 << 10;
const PARTS_ASKED_AHEAD: usize = 8;
/// A smaller body gains little, and the page hands a slow one over as it comes.
const MIN_STREAMED_BYTES: u64 = 2 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    data: String,
    eof: bool,
    #[serde(default)]
    base64_encoded: bool,
}

/// Dropping it frees the browser's copy.
pub struct Stream {
    session: Session,
    handle: io::StreamHandle,
    asked: FuturesOrdered<BoxFuture<'static, Result<Part>>>,
    has_ended: bool,
}

impl Stream {
    pub fn new(session: Session, handle: io::StreamHandle) -> Self {
        Self { session, handle, asked: FuturesOrdered::new(), has_ended: false }
    }

    /// None at its end.
    pub async fn next_part(&mut self) -> Result<Option<Vec<u8>>> {
        if self.has_ended {
            return Ok(None);
        }
        while self.asked.len() < PARTS_ASKED_AHEAD {
            let read = io::ReadParams { handle: self.handle.clone(), offset: None, size: Some(PART_BYTES) };
            self.asked.push_back(Box::pin(self.session.send(read)));
        }
        let Some(Part { data, eof, base64_encoded }) = self.asked.next().await.transpose()? else { return Ok(None) };
        self.has_ended = eof;
        let garbled = |_| Code::Interrupted.error("The browser garbled a part.");
        Ok(Some(if base64_encoded { BASE64_STANDARD.decode(data).map_err(garbled)? } else { data.into_bytes() }))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.session.post(io::CloseParams::new(self.handle.clone()));
    }
}

/// Only its length can show that a stream is whole. And the browser hands over what it takes for text as UTF-8, which it may not be.
pub fn suits_a_stream(head: &Head) -> bool {
    let kind = head.headers.get("content-type").unwrap_or("text/").to_ascii_lowercase();
    let is_text = ["text/", "json", "/xml", "+xml", "script"].iter().any(|word| kind.contains(word));
    matches!(head.status, 200 | 206) && head.length() >= Some(MIN_STREAMED_BYTES) && !is_text
}

/// Of a request that is paused at its answer. It stays so until the body is dropped.
pub fn take_body(session: &Session, id: String, then: impl FnOnce(Result<Parts>) + Send + 'static) {
    let command = fetch::TakeResponseBodyAsStreamParams::new(id.clone());
    let paused = scopeguard::guard(session.clone(), |session| {
        session.post(fetch::FailRequestParams::new(id, network::ErrorReason::Aborted));
    });
    session.send_then(command, move |reply| {
        then(reply.and_then(decode::<fetch::TakeResponseBodyAsStreamReturns>).map(|taken| {
            let parts = futures::stream::try_unfold(
                (Stream::new((*paused).clone(), taken.stream), paused),
                async |mut held| Ok(held.0.next_part().await?.map(|part| (part, held))),
            );
            parts.fuse().boxed()
        }))
    });
}
