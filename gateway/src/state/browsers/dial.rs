//! TODO

use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Code, Result};
use serde_json::Value;
use url::Url;

use crate::policy::address;
use crate::state::browsers::browser::Browser;
use crate::state::browsers::endpoint::{Endpoint, SESSION_PATH};
use crate::state::browsers::registry::Browsers;
use crate::state::browsers::{discover, firefox, port};

const ANSWER_WAIT: Duration = Duration::from_secs(3);

async fn socket_url(endpoint: &Endpoint) -> Result<Url> {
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

pub async fn connect(browsers: &Arc<Browsers>, endpoint: &Endpoint) -> Result<Arc<Browser>> {
    let url = socket_url(endpoint).await?;
    let kept = browsers.sockets.lock().unwrap().get(&url).cloned();
    if let Some(same) = browsers.with_hidden().into_iter().find(|each| Some(&each.id) == kept.as_ref()) {
        return Ok(same);
    }
    let mut browser = match url.path() {
        SESSION_PATH => firefox::connect(browsers, endpoint, &url).await?,
        _ => port::connect(browsers, endpoint, &url).await?,
    };
    browser.is_remote = endpoint.is_remote(&url);
    url.port().filter(|_| address::is_loopback(&url)).into_iter().for_each(|port| browsers.grants.close_port(port));
    {
        let mut sockets = browsers.sockets.lock().unwrap();
        sockets.retain(|_, id| *id != endpoint.id());
        sockets.insert(url, endpoint.id());
    }
    browser.launched_as.clone_from(&endpoint.profile);
    Ok(browsers.add(browser).await)
}
