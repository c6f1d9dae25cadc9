//! What a reply may show of the traffic. A value that was once seen under a secret name is masked everywhere.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use crate::base::error::{Code, Result};
use crate::base::headers::Headers;
use crate::base::known::KnownSecrets;
use crate::base::secrets::{MASK, Masker};
use crate::driver::settings::Sites;
use crate::driver::traffic::exchange::{Content, Exchange, Message};
use crate::driver::writes::Level;
use crate::page::memory::TrafficView;

/// Larger bodies are still masked, but their secrets are not looked for elsewhere.
const MAX_STUDIED_BODY: usize = 64 << 10;
const MAX_STUDIED_BODIES: usize = 300;

static WEB_TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*").expect("the expression is fixed"));

pub struct Redactor {
    /// None where secrets are to be shown.
    known: Option<KnownSecrets>,
    /// Those that the agent gives by name are never shown.
    named: Arc<KnownSecrets>,
    sites: Arc<dyn Sites>,
}

pub fn redactor_for(view: TrafficView, redact: bool, studied: &[Exchange]) -> Redactor {
    let known = redact.then(|| {
        let typed = view.retained.traffic().typed_secrets.clone();
        KnownSecrets::of(secrets_in(studied).found.into_iter().chain(typed))
    });
    Redactor { known, named: view.sites.known_secrets(None), sites: view.sites.clone() }
}

/// [`redactor_for`] for a reply that holds headers, and so cookies.
pub fn header_redactor(view: TrafficView, redact: bool, studied: &[Exchange]) -> Result<Redactor> {
    if !redact {
        let mut sites = studied.iter().flat_map(|exchange| [&exchange.request.site, &exchange.request.url]);
        if let Some(site) = sites.find(|site| view.sites.level(site) < Level::Full) {
            let message =
                format!("{} is below level full, and with its login an agent could write.", view.sites.outline(site));
            return Err(Code::PermissionDenied.error(message).with_hint("Leave `redact` out."));
        }
        view.sites.check_cookies()?;
    }
    Ok(redactor_for(view, redact, studied))
}

fn secrets_in(exchanges: &[Exchange]) -> Masker {
    let mut masker = Masker::default();
    let mut headers_seen = std::collections::HashSet::new();
    for exchange in exchanges.iter().rev() {
        masker.url(&exchange.request.url);
        for (name, value) in exchange.request_headers.iter().chain(exchange.answer_headers.iter()) {
            if headers_seen.insert((name, value)) {
                masker.header(name, value);
            }
        }
    }
    let bodies = exchanges.iter().rev().flat_map(|exchange| {
        let answer = ["json", "html", "xml"]
            .iter()
            .any(|kind| exchange.mime().contains(kind))
            .then(|| (exchange.mime(), &exchange.body));
        [(exchange.request_mime(), &exchange.request_body)].into_iter().chain(answer)
    });
    for (mime, body) in bodies.filter(|(_, body)| (1..=MAX_STUDIED_BODY).contains(&body.len())).take(MAX_STUDIED_BODIES)
    {
        masker.body(mime, &body.read().bytes);
    }
    masker
}

impl Redactor {
    fn apply(&self, plain: &[u8], by_name: impl FnOnce(&mut Masker) -> Vec<u8>) -> Vec<u8> {
        let Some(known) = &self.known else { return self.named.mask_bytes(plain).into_owned() };
        let masked = by_name(&mut Masker::default());
        WEB_TOKEN.replace_all(&known.mask_bytes(&self.named.mask_bytes(&masked)), MASK.as_bytes()).into_owned()
    }

    fn apply_to_text(&self, plain: &str, by_name: impl FnOnce(&mut Masker) -> String) -> String {
        String::from_utf8_lossy(&self.apply(plain.as_bytes(), |masker| by_name(masker).into_bytes())).into_owned()
    }

    pub fn url(&self, url: &str) -> String {
        self.apply_to_text(url, |masker| masker.url(url))
    }

    pub fn text(&self, text: &str) -> String {
        self.apply_to_text(text, |masker| masker.text(text, 0))
    }

    pub fn body(&self, mime: &str, body: &[u8]) -> Vec<u8> {
        self.apply(body, |masker| masker.body(mime, body))
    }

    pub fn message(&self, message: &Message) -> Content {
        match message.data.clone().and_then(|data| data.read()) {
            Ok(bytes) => Content { bytes: self.body("", &bytes), missing: None },
            Err(why) => Content { bytes: Vec::new(), missing: Some(why) },
        }
    }

    /// The cookies of a host that is not granted are masked whatever was asked for.
    pub fn headers(&self, url: &str, headers: &Headers) -> Headers {
        let is_stranger = || self.sites.check(&url.replacen("ws", "http", usize::from(url.starts_with("ws")))).is_err();
        let shown = |name: &str, value: &str| match name.to_ascii_lowercase().ends_with("cookie") && is_stranger() {
            true => Masker::default().header(name, value),
            false => self.apply_to_text(value, |masker| masker.header(name, value)),
        };
        headers.iter().map(|(name, value)| (name, shown(name, value))).collect()
    }
}
