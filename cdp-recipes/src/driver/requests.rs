//! A fetch that a recipe makes from inside a page, as a driver needs to know it to set its headers and read its answer.

use futures::stream::BoxStream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::headers::Headers;

/// One hop of a fetch that a recipe makes.
pub struct OwnRequest {
    pub url: String,
    /// The fragment of its address, which no server sees.
    pub mark: String,
    pub method: String,
    pub headers: Headers,
    pub body: Option<Vec<u8>>,
    /// Whether to send the Origin that a page's script would.
    pub with_origin: bool,
}

/// A body that the driver reads itself. It ends in the same way whether or not it is whole.
pub type Parts = BoxStream<'static, Result<Vec<u8>>>;

impl OwnRequest {
    /// Its headers, on top of those with which it left the page.
    pub fn headers_over(&self, sent: &Headers) -> Headers {
        let is_replaced = |name: &str| {
            self.headers.get(name).is_some()
                || ["referer", "content-length"].contains(&name)
                || (name == "origin" && !self.with_origin)
        };
        sent.without(is_replaced).iter().chain(self.headers.iter()).collect()
    }
}

pub struct Head {
    pub status: u16,
    pub headers: Headers,
}

impl Head {
    /// Known only where the bytes come as they are stored.
    pub fn length(&self) -> Option<u64> {
        self.headers.get("content-length").filter(|_| self.headers.get("content-encoding").is_none())?.parse().ok()
    }

    pub fn redirect(&self) -> Option<&str> {
        self.headers.get("location").filter(|_| matches!(self.status, 301..=303 | 307 | 308))
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cookie {
    pub name: String,
    pub value: String,
    domain: String,
    path: String,
    secure: bool,
    http_only: bool,
    same_site: Option<String>,
    pub session: bool,
    /// Seconds since 1970.
    #[serde(alias = "expires", skip_serializing_if = "Option::is_none")]
    pub expiration_date: Option<f64>,
}
