//! Cookies and storage, which the browser would give for any site.

use cdp_recipes::{Code, Result};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::access::raw_cdp::client::{Client, Next, after, answer};
use crate::access::raw_cdp::documents::text;
use crate::access::raw_cdp::session::OwnSession;
use crate::access::raw_cdp::wire::{Command, Fields, cdp_error, parse_reply};

/// As the browser answers a client: its errors keep their words.
pub async fn ask(session: &cdp_recipes::Session, method: &str, params: &Fields) -> Result<String> {
    let (sender, reply) = oneshot::channel();
    session.forward(method, params, |reply| drop(sender.send(reply.map(str::to_owned))));
    reply.await.map_err(|cause| Code::Internal.error(cause.to_string()))?
}

impl Client {
    fn check_domain(&self, domain: &str) -> Result<()> {
        let host = domain.trim_start_matches('.');
        let check = |scheme| match url::Url::parse(&format!("{scheme}://{host}/")) {
            Ok(url) if url.host_str().is_some_and(|own| own.eq_ignore_ascii_case(host)) => {
                self.sites.check(url.as_str())
            }
            _ => Err(cdp_error(-32602, "Invalid cookie fields")),
        };
        check("http").or_else(|_| check("https"))
    }

    /// The granted addresses in the client's tabs.
    fn addresses(&self, tab: Option<&str>) -> Vec<String> {
        let sessions = self.live.values().filter(|live| tab.is_none_or(|tab| tab == live.tab));
        let frames = sessions.flat_map(|live| live.documents.frames.values()).map(|frame| frame.url.clone());
        let tabs = self.tabs.iter().filter(|(target, _)| tab.is_none_or(|tab| tab == *target));
        let all = frames.chain(tabs.map(|(_, tab)| text(&tab.info["url"]).to_owned()));
        all.filter(|url| url.starts_with("http") && self.sites.check(url).is_ok()).collect()
    }

    /// A granted page also has the cookies of the domains above it.
    fn keep_granted(&self, mut reply: Value) -> Result<Next> {
        let hosts: Vec<_> = self.addresses(None).iter().map(|url| crate::policy::address::outline(url)).collect();
        let is_granted = |domain: &str| {
            self.check_domain(domain).is_ok()
                || (domain.starts_with('.') && hosts.iter().any(|host| host.ends_with(domain)))
        };
        if let Some(cookies) = reply["cookies"].as_array_mut() {
            cookies.retain(|cookie| is_granted(text(&cookie["domain"])) && self.check_partition(cookie).is_ok());
        }
        answer(reply)
    }

    /// A partitioned cookie tells of the site under which it was set.
    fn check_partition(&self, cookie: &Value) -> Result<()> {
        cookie["partitionKey"]["topLevelSite"].as_str().map_or(Ok(()), |site| self.sites.check(site))
    }

    fn check_cookie(&self, cookie: &Value) -> Result<()> {
        let (url, domain) = (cookie["url"].as_str(), cookie["domain"].as_str().filter(|domain| !domain.is_empty()));
        url.map_or(Ok(()), |url| self.sites.check(url))?;
        domain.map_or(Ok(()), |domain| self.check_domain(domain))?;
        self.check_partition(cookie)
    }

    pub(super) fn cookies(&mut self, command: &mut Command) -> Result<Next> {
        self.browser.check_cookies()?;
        let (session_id, params) = (self.live.get(&command.session_id), &mut command.params);
        params.remove("browserContextId");
        // The relay has no session on the browser, so the Storage methods go by a page too.
        let method = match &*command.method {
            "Network.getCookies" => {
                let urls: Vec<String> =
                    params.get("urls")?.unwrap_or_else(|| self.addresses(session_id.map(|live| &*live.tab)));
                // Puppeteer asks for its page's address, which may be blank.
                let urls: Vec<_> = urls.into_iter().filter(|url| !url.starts_with("about:")).collect();
                urls.iter().try_for_each(|url| self.sites.check(url))?;
                if urls.is_empty() {
                    return answer(json!({ "cookies": [] }));
                }
                params.set("urls", urls);
                "Network.getCookies"
            }
            "Network.getAllCookies" | "Storage.getCookies" => "Network.getAllCookies",
            "Network.setCookies" | "Storage.setCookies" => {
                let cookies: Vec<Value> = params.need("cookies")?;
                cookies.iter().try_for_each(|cookie| self.check_cookie(cookie))?;
                params.set("cookies", cookies);
                "Network.setCookies"
            }
            other => {
                let cookie = json!({ "url": params.text("url")?, "domain": params.text("domain")?, "partitionKey": params.get::<Value>("partitionKey")? });
                self.check_cookie(&cookie)?;
                if other == "Network.setCookie" { "Network.setCookie" } else { "Network.deleteCookies" }
            }
        };
        let session = session_id
            .or_else(|| self.live.values().find(|live| live.child.is_none()))
            .map(|live| live.session.clone());
        let (access, browser, params) = (command.access.again(), self.browser.clone(), params.clone());
        let asked = async move {
            if let Some(session) = session {
                return ask(&session, method, &params).await;
            }
            access
                .in_blank_tab(
                    &browser,
                    |blank| async move { ask(&*OwnSession::to(&blank).await?, method, &params).await },
                )
                .await
        };
        after(asked, move |client, _, reply| match method {
            "Network.getAllCookies" => client.keep_granted(parse_reply(Ok(reply))?),
            _ => Ok(Next::Answer(reply)),
        })
    }

    /// A storage key is an origin, then `^`, a digit and the top site where it is partitioned. A cache's id is a key,
    /// then `|` and the cache's name.
    fn check_storage_key(&self, key: &str) -> Result<()> {
        let mut parts = key.split('|').next().unwrap_or_default().split('^');
        self.sites.check(parts.next().unwrap_or_default())?;
        parts
            .filter_map(|part| part.get(1..))
            .filter(|part| part.contains("://"))
            .try_for_each(|site| self.sites.check(site))
    }

    pub(super) fn check_storage_id(&self, id: &Value) -> Result<()> {
        let keys = ["origin", "securityOrigin", "storageKey", "cacheId"].map(|key| id[key].as_str());
        if keys.iter().all(Option::is_none) {
            return Err(cdp_error(-32602, "Invalid parameters: an origin or a storage key is missing"));
        }
        keys.into_iter().flatten().try_for_each(|key| self.check_storage_key(key))
    }

    pub(super) fn check_origins(&self, command: &mut Command) -> Result<()> {
        let params = &mut command.params;
        let mut checked = false;
        for key in ["storageId", "storageBucket"] {
            if let Some(id) = params.get::<Value>(key)? {
                self.check_storage_id(&id)?;
                params.set(key, id);
                checked = true;
            }
        }
        let plain = ["origin", "securityOrigin", "storageKey", "cacheId"].map(|key| Ok((key, params.text(key)?)));
        let plain: Value = plain.into_iter().filter(|pair| !matches!(pair, Ok((_, None)))).collect::<Result<_>>()?;
        if !checked || plain.as_object().is_some_and(|fields| !fields.is_empty()) {
            self.check_storage_id(&plain)?;
        }
        let kinds = params.text("storageTypes")?.unwrap_or_default();
        if kinds.split(',').any(|kind| ["all", "cookies"].contains(&kind.trim())) {
            let error = Code::Unsupported.error("That would clear the cookies of the whole domain.");
            return Err(error.with_hint("Name other storageTypes, and use Network.deleteCookies."));
        }
        Ok(())
    }
}
