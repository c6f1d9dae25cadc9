//! Takes a place in a script that the page ran to the place in its source, by the script's source map.

use std::time::Duration;

use futures::FutureExt;
use sourcemap::{DecodedMap, SourceView};
use tokio::time::{Instant, timeout_at};
use url::Url;

use crate::base::address::resolve;
use crate::base::error::Result;
use crate::base::headers::Headers;
use crate::base::json::clip;
use crate::driver::traffic::exchange::Exchange;
use crate::page::context::Context;
use crate::recipes::files::fetch::{Fetcher, Outgoing};

const MAX_FILE_BYTES: u64 = 64 << 20;
/// For one call. It is less than a page may be silent, so the console of one that hangs can still be read.
const TIME: Duration = Duration::from_secs(3);
/// An inline script has its page's address, and asking for a page again may do something.
const ENDINGS: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "vue", "svelte"];
const MAX_CODE: usize = 200;

/// A line and a column, both from 1.
pub type Position = (u32, u32);

pub struct Script {
    text: SourceView,
    /// With the address that its sources are relative to.
    map: Option<(DecodedMap, Url)>,
}

pub struct Source {
    pub url: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
    /// That line, where the map holds its sources.
    pub code: Option<String>,
}

impl Script {
    /// `offset` counts UTF-16 units, as the browser does.
    pub fn position_of(&self, offset: usize) -> Position {
        let before = self.text.source().encode_utf16().take(offset);
        before.fold(
            (1, 1),
            |(line, column), unit| if unit == u16::from(b'\n') { (line + 1, 1) } else { (line, column + 1) },
        )
    }

    pub fn source_of(&self, (line, column): Position, function: &str) -> Option<Source> {
        let ((map, base), line, column) = (self.map.as_ref()?, line.checked_sub(1)?, column.saturating_sub(1));
        // The library would go back to an earlier line for one that a bundler has added.
        let token = map.lookup_token(line, column);
        let token = token.filter(|token| matches!(map, DecodedMap::Index(_)) || token.get_dst_line() == line)?;
        let named = token.get_source()?;
        let own_name = map.get_original_function_name(line, column, Some(function), Some(&self.text));
        let code = token.get_source_view().and_then(|source| source.get_line(token.get_src_line()));
        Some(Source {
            url: clip(base.join(named).as_ref().map_or(named, Url::as_str), 1000),
            line: token.get_src_line().saturating_add(1),
            column: token.get_src_col().saturating_add(1),
            function: clip(own_name.unwrap_or(function), 100),
            code: code.map(|code| clip(code.trim(), MAX_CODE)),
        })
    }
}

/// Loads scripts and their maps for one call. None is kept beyond it, since a map may have many megabytes.
pub struct Scripts<'c> {
    cx: &'c Context,
    recorded: Vec<Exchange>,
    until: Instant,
}

impl<'c> Scripts<'c> {
    pub async fn new(cx: &'c Context) -> Self {
        let now = Instant::now();
        let silent_since = cx.page().look(|state| state.pinged).unwrap_or(now);
        let until = (silent_since + TIME).min(now + cx.deadline().saturating_duration_since(now) / 2);
        let _ = timeout_at(until, cx.unless_blocked(cx.requests().collect_bodies().map(Ok))).await;
        Self { cx, recorded: cx.page().traffic().granted_exchanges(), until }
    }

    fn recorded(&self, url: &str, time: f64) -> Option<&Exchange> {
        self.recorded.iter().rfind(|exchange| exchange.request.url == url && exchange.request.wall_time <= time)
    }

    /// When the page had last asked for it by then, or 0 where that is not known.
    pub fn loaded_at(&self, url: &str, time: f64) -> f64 {
        self.recorded(url, time).map_or(0.0, |exchange| exchange.request.wall_time)
    }

    /// The script as it was at that time, if it can be had. The outer None says that a later call may have more luck.
    pub async fn load(&self, url: &str, time: f64) -> Option<Option<Script>> {
        let Some(url) = Url::parse(url).ok().filter(|url| url.scheme().starts_with("http")) else { return Some(None) };
        if Instant::now() >= self.until {
            return None;
        }
        timeout_at(self.until, Box::pin(self.read(url, time))).await.ok()?.ok()
    }

    async fn read(&self, url: Url, time: f64) -> Result<Option<Script>> {
        // The recording has what ran, where the server may have an edited file by now.
        let recorded = self.recorded(url.as_str(), time);
        let kept = recorded.map(|exchange| (exchange.answer_headers.clone(), exchange.content()));
        let has_ending = || url.path().rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending));
        let is_script = recorded.map_or_else(has_ending, |exchange| exchange.request.kind == "script" || has_ending());
        let file = match kept.filter(|(_, content)| content.missing.is_none() && !content.bytes.is_empty()) {
            _ if !is_script => None,
            Some((headers, content)) => Some((headers, content.bytes)),
            None => self.fetch(&url).await?,
        };
        let Some((headers, bytes)) = file else { return Ok(None) };
        let text = SourceView::from_string(String::from_utf8_lossy(&bytes).into());
        let in_comment = text.sourcemap_reference().ok().flatten();
        let named =
            headers.get("sourcemap").or(headers.get("x-sourcemap")).or(in_comment.as_ref().map(|map| map.get_url()));
        let map = match named {
            Some(inline) if inline.starts_with("data:") => {
                let inline = inline.to_owned();
                parse(move || sourcemap::decode_data_url(&inline).ok()).await.zip(Some(url))
            }
            Some(named) => match resolve(url.as_str(), named) {
                Ok(url) => {
                    let file = self.fetch(&url).await?;
                    parse(move || sourcemap::decode_slice(strip_mark(&file?.1)).ok()).await.zip(Some(url))
                }
                Err(_) => None,
            },
            None => None,
        };
        Ok(Some(Script { text, map }))
    }

    /// None where the server has no such file.
    async fn fetch(&self, url: &Url) -> Result<Option<(Headers, Vec<u8>)>> {
        let mut fetcher = Fetcher::new(self.cx, self.cx.main_frame(), None, None).with_own_cookies_only();
        let mut transfer = fetcher.fetch(Outgoing::get(url.clone(), Headers::default())).await?;
        let mut bytes = Vec::new();
        let is_there = transfer.head.status == 200 && transfer.write_to(&[], &mut bytes, MAX_FILE_BYTES).await.is_ok();
        Ok(is_there.then(|| (transfer.head.headers.clone(), bytes)))
    }
}

fn strip_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// On a thread of its own, since a large map takes long, and a hostile one may make the library panic.
async fn parse(decode: impl FnOnce() -> Option<DecodedMap> + Send + 'static) -> Option<DecodedMap> {
    tokio::task::spawn_blocking(decode).await.ok()?
}
