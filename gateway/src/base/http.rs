//! The HTTP client for the gateway and for a browser's debugging port.

/// Loopback traffic never goes through a proxy, nor follows a redirect.
pub fn client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .expect("a plain HTTP client can be built")
}
