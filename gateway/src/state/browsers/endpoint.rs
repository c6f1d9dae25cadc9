//! Where a browser listens, as the person named it.

use std::path::PathBuf;

use cdp_recipes::{Code, Result};
use reqwest::header::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::Digest;
use url::Url;

use crate::policy::address;

/// Where a browser listens: at an address, or wherever its profile folder says.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Endpoint {
    pub address: Option<String>,
    pub folder: Option<PathBuf>,
    pub name: Option<String>,
    pub profile: Option<String>,
    pub launched: bool,
    /// Each as `Name: value`.
    pub headers: Vec<String>,
    /// The browser has another machine's disk, though its address may be a tunnel's.
    pub remote: bool,
}

impl Endpoint {
    pub fn id(&self) -> String {
        format!("port-{}", hex::encode(&sha2::Sha256::digest(json!([self.address, self.folder]).to_string())[..3]))
    }

    pub fn header_map(&self) -> Result<HeaderMap> {
        let parse = |line: &String| {
            let (name, value) = line.split_once(':')?;
            Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
        };
        let malformed = || Code::InvalidRequest.error("A header is malformed.").with_hint("Write it as 'Name: value'.");
        self.headers.iter().map(parse).collect::<Option<_>>().ok_or_else(malformed)
    }

    /// One that wants headers or TLS is a service, wherever its address points.
    pub fn is_remote(&self, url: &Url) -> bool {
        self.remote || !self.headers.is_empty() || url.scheme() == "wss" || !address::is_loopback(url)
    }
}

pub const SESSION_PATH: &str = "/session";
