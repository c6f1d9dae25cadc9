//! From an endpoint to the browser's socket, and to the link that fits it.

use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Code, Result};
use serde_json::Value;
use url::Url;

use crate::policy::address;
use crate::policy::grants::Grants;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::endpoint::{Endpoint, SESSION_PATH};
use crate::state::browsers::{discover, firefox, port};

const ANSWER_WAIT: Duration = Duration::from_secs(3);

pub async fn socket_url(endpoint: &Endpoint) -> Result<Url> {
    if let Some(folder) = &endpoint.folder {
        return discover::live_socket(folder).await;
    }
    let typed = endpoint.address.as_deref().unwrap_or_default().trim();
    let full = match typed.parse::<u16>() {
        Ok(port) => format!("http://127.0.0.1:{port}"),
        Err(_) if typed.contains("://") => typed.to_owned(),
        Err(_) => format!("http://{typed}"),
    };
    let url = Url::parse(&full)
        .ok()
        .filter(|url| matches!(url.scheme(), "ws" | "wss") || (url.scheme() == "http" && url.port().is_some()));
    let mut url = url.ok_or_else(|| {
        Code::BadUrl
            .error(format!("{:?} is no endpoint.", typed.split('?').next().unwrap_or_default()))
            .with_hint("Pass a port, an http:// address with one, or a ws:// or wss:// address.")
    })?;
    if url.scheme() != "http" && (url.path() != "/" || url.query().is_some() || endpoint.is_remote(&url)) {
        return Ok(url);
    }
    let _ = url.set_scheme("http");
    url.set_path("/json/version");
    let reply =
        crate::base::http::client().get(url.clone()).headers(endpoint.header_map()?).timeout(ANSWER_WAIT).send().await;
    let reply = reply.map_err(|_| {
        Code::BrowserNotConnected
            .error(format!("Nothing answers at {}.", url.origin().ascii_serialization()))
            .with_hint(discover::HOW_TO_ENABLE)
    })?;
    if reply.headers().get("server").is_some_and(|server| server == "httpd.js") {
        url.set_path(SESSION_PATH);
        let _ = url.set_scheme("ws");
        return Ok(url);
    }
    let told =
        reply.json::<Value>().await.ok().and_then(|version| Url::parse(version["webSocketDebuggerUrl"].as_str()?).ok());
    // The switch at chrome://inspect serves no /json.
    let known = told.or_else(|| discover::sockets().find(|socket| socket.port() == url.port()));
    url.set_path(known.as_ref().map_or("/devtools/browser", Url::path));
    let _ = url.set_scheme("ws");
    Ok(url)
}

/// Opens the link that fits the socket.
pub async fn open(grants: &Arc<Grants>, endpoint: &Endpoint, url: &Url) -> Result<Browser> {
    let mut browser = match url.path() {
        SESSION_PATH => firefox::connect(grants, endpoint, url).await?,
        _ => port::connect(grants, endpoint, url).await?,
    };
    (browser.is_remote, browser.launched_as) = (endpoint.is_remote(url), endpoint.profile.clone());
    url.port().filter(|_| address::is_loopback(url)).into_iter().for_each(|port| grants.close_port(port));
    Ok(browser)
}
