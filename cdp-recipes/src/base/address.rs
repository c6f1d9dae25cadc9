//! Addresses that can be fetched.

use url::Url;

use crate::base::error::{Code, Result};

/// An address that can be fetched, without its fragment.
pub fn resolve(base: &str, address: &str) -> Result<Url> {
    let url = Url::options().base_url(Url::parse(base).ok().as_ref()).parse(address.trim());
    let mut url = url.map_err(|cause| Code::BadUrl.error(format!("That is not an address: {cause}.")))?;
    url.set_fragment(None);
    match url.scheme() {
        "http" | "https" | "blob" | "data" => Ok(url),
        other => Err(Code::UnsupportedScheme
            .error(format!("{other}: addresses cannot be fetched."))
            .with_hint("Use an http or https address.")),
    }
}
