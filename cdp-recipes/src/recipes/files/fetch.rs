//! Fetching from inside a page: with its login and Referer, past its CSP, and whether or not CORS allows it.
//!
//! Redirects are followed here, a hop at a time, so that each host is judged before anything is sent to it.

use std::collections::HashMap;
use std::time::Duration;

use url::Url;

use crate::base::address::resolve;
use crate::base::error::{Code, Error, Result};
use crate::base::headers::Headers;
use crate::base::secrets::is_secret_header;
use crate::driver::events::Frame;
use crate::driver::requests::OwnRequest;
use crate::driver::writes::Write;
use crate::page::context::Context;
use crate::recipes::files::seen::Trail;
use crate::recipes::files::transfer::Transfer;

const MAX_REDIRECTS: usize = 20;
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Outgoing {
    pub url: Url,
    pub method: String,
    pub headers: Headers,
    pub body: Option<Vec<u8>>,
    pub with_origin: bool,
}

pub struct Fetcher<'c> {
    pub(crate) cx: &'c Context,
    pub(crate) frame: Frame,
    /// The page on whose behalf it fetches: the frame's own, unless the frame is a blank stand-in.
    page: String,
    /// How long a transfer may make no progress.
    pub(crate) patience: Duration,
    private_hosts: HashMap<String, bool>,
    trail: Trail,
    /// Another granted host gets its cookies too.
    lends_cookies: bool,
}

impl Outgoing {
    pub(crate) fn get(url: Url, headers: Headers) -> Self {
        Self { url, method: "GET".into(), headers, body: None, with_origin: false }
    }

    /// Whether it says anything beside its address.
    fn carries_more(&self) -> bool {
        self.body.is_some()
            || self.method != "GET"
            || self.headers.iter().any(|(name, _)| !name.eq_ignore_ascii_case("range"))
    }

    pub(crate) fn write(&self) -> Option<Write> {
        Write::of(&self.method, self.url.as_str(), &self.headers, self.body.as_deref())
    }

    /// A login that was meant for one origin does not go to another.
    pub(crate) fn to(&self, url: Url) -> Self {
        let moved = url.origin() != self.url.origin();
        Self { headers: self.headers.without(|name| moved && is_secret_header(name)), url, ..self.clone() }
    }

    fn redirected(&self, status: u16, location: &str) -> Result<Self> {
        let mut next = self.to(resolve(self.url.as_str(), location)?);
        if !next.url.scheme().starts_with("http") {
            return Err(Code::UnsupportedScheme.error("The server redirected to something that is no web address."));
        }
        if (status == 303 && self.method != "HEAD") || (status < 303 && self.method == "POST") {
            (next.method, next.body) = ("GET".into(), None);
            next.headers = next.headers.without(|name| name.starts_with("content-"));
        }
        Ok(next)
    }
}

impl<'c> Fetcher<'c> {
    pub fn new(cx: &'c Context, frame: Frame, page: Option<&str>, wait_ms: Option<u64>) -> Self {
        let own = frame.web_address();
        let (page, patience) =
            (page.unwrap_or(own).to_owned(), wait_ms.map_or(DEFAULT_PATIENCE, Duration::from_millis));
        Self { cx, frame, page, patience, private_hosts: HashMap::new(), trail: Trail::default(), lends_cookies: true }
    }

    /// For an address that the page has chosen, and not the caller.
    pub fn with_own_cookies_only(self) -> Self {
        Self { lends_cookies: false, ..self }
    }

    /// The answer at the end of any redirects, whatever its status.
    pub async fn fetch(&mut self, mut request: Outgoing) -> Result<Transfer<'c>> {
        for _ in 0..MAX_REDIRECTS {
            let transfer = self.hop(&request).await?;
            let Some(location) = transfer.head.redirect() else { return Ok(transfer) };
            request = request.redirected(transfer.head.status, location)?;
        }
        Err(Code::DownloadFailed.error(format!("The server redirected more than {MAX_REDIRECTS} times.")))
    }

    async fn is_private(&mut self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        if !self.private_hosts.contains_key(host) {
            self.private_hosts.insert(host.to_owned(), self.cx.page().sites.is_private(url).await);
        }
        self.private_hosts[host]
    }

    /// The browser will not send it from this page. A blank tab can, given the `page` of the error.
    pub(crate) fn refused_by_browser(&self) -> Error {
        let error = Code::DownloadFailed.error("The browser does not let this page fetch that address.");
        error.with("page", &self.page).with_hint("Fetch it with `save`, which needs no page.")
    }

    async fn begin(&self, url: &Url, own: Option<OwnRequest>, with_cookies: bool) -> Result<Transfer<'c>> {
        Transfer::begin((self.cx, self.frame.clone(), self.patience), url, own, with_cookies, self.refused_by_browser())
            .await
    }

    async fn hop(&mut self, request: &Outgoing) -> Result<Transfer<'c>> {
        let url = &request.url;
        if !url.scheme().starts_with("http") {
            return self.begin(url, None, false).await;
        }
        let is_granted = match self.cx.page().sites.check(url.as_str()) {
            Err(refusal) if self.is_private(url).await => return Err(refusal),
            verdict => verdict.is_ok(),
        };
        self.trail.follow(self.cx, url, request.carries_more(), is_granted).await?;
        let own = Url::parse(self.frame.origin.as_ref().unwrap_or(&self.frame.url)).ok().filter(Url::has_host);
        let is_own_host = own.as_ref().is_some_and(|own| own.host() == url.host() && own.scheme() == url.scheme());
        if let Some(own) = own.filter(|_| is_granted && !is_own_host)
            && self.is_private(url).await
            && !self.is_private(&own).await
        {
            // The browser would ask the person whether this site may reach their network.
            return Err(self.refused_by_browser());
        }
        if let Some(write) = request.write() {
            self.cx.permit_write(&self.frame, write).await?;
        }
        let mut headers = request.headers.without(|name| name == "cookie" && !is_granted);
        let by_browser = is_own_host && is_granted && headers.get("cookie").is_none();
        if is_granted && !by_browser && self.lends_cookies {
            // The browser would hold back the SameSite ones, a login among them.
            let cookies = self.cx.unless_blocked(self.cx.requests().cookies(url.as_str())).await?;
            let pairs: Vec<_> = cookies.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
            if !pairs.is_empty() {
                headers = headers.with_default("Cookie", &pairs.join("; "));
            }
        }
        if let Ok(mut page) = resolve("", &self.page)
            && page.has_host()
        {
            let _ = (page.set_username(""), page.set_password(None));
            let referrer = if is_granted { page.into() } else { page.origin().ascii_serialization() + "/" };
            headers = headers.with_default("Referer", &referrer);
        }
        let Outgoing { method, body, with_origin, .. } = request.clone();
        let own = OwnRequest { url: url.to_string(), mark: String::new(), method, headers, body, with_origin };
        self.begin(url, Some(own), by_browser).await
    }
}
