//! Addresses as people type them.

use std::net::IpAddr;
use std::sync::LazyLock;
use std::time::Duration;

use cdp_recipes::{Code, Result};
use regex::Regex;
use url::{Host, Url};

const MAX_LENGTH: usize = 32 << 10;

/// Without a scheme, a loopback, private or single-label host gets http, and any other https.
pub fn complete(typed: &str) -> Result<Url> {
    let typed = typed.trim();
    if typed.is_empty() {
        return Err(Code::MissingUrl.error("The address is empty."));
    }
    let bad = |cause: &dyn std::fmt::Display| Code::BadUrl.error(format!("That is not an address: {cause}."));
    if typed.len() > MAX_LENGTH || (typed.starts_with(['/', '.', '\\', '~']) && !typed.starts_with("//")) {
        return Err(bad(&"it has no host, or is over 32 KiB"));
    }
    // `localhost:3000` parses as a scheme and a path.
    let has_port = |url: &Url| url.path().split('/').next().is_some_and(|port| port.parse::<u16>().is_ok());
    let url = match Url::parse(typed) {
        Ok(url) if url.is_special() || !has_port(&url) || matches!(url.scheme(), "javascript" | "data" | "tel") => url,
        Err(cause) if typed.split('?').next().is_some_and(|start| start.contains("://")) => return Err(bad(&cause)),
        _ => {
            let plain = Url::parse(&format!("http://{typed}")).map_err(|cause| bad(&cause))?;
            if is_local(&plain) {
                plain
            } else {
                Url::parse(&format!("https://{typed}")).map_err(|cause| bad(&cause))?
            }
        }
    };
    match url.scheme() {
        "http" | "https" | "file" => Ok(url),
        _ if url.as_str() == "about:blank" => Ok(url),
        other => Err(Code::UnsupportedScheme.error(format!("{other}: addresses cannot be opened."))),
    }
}

/// The hosts that are this machine, as a URL spells them. Page scripts get this very expression.
pub const LOOPBACK_HOSTS: &str =
    r"^(([^:]*\.)?localhost\.*|127(\.[0-9]+){3}|0\.0\.0\.0|\[::(1|ffff:(7f[0-9a-f]{2}:[0-9a-f]+|0:0))?\])$";

pub fn is_loopback(url: &Url) -> bool {
    static HOSTS: LazyLock<Regex> = LazyLock::new(|| Regex::new(LOOPBACK_HOSTS).expect("the expression is fixed"));
    url.host_str().is_some_and(|host| HOSTS.is_match(host))
}

fn is_local(url: &Url) -> bool {
    is_loopback(url)
        || match url.host() {
            Some(Host::Domain(name)) => !name.contains('.'),
            Some(Host::Ipv4(ip)) => is_private_ip(ip.into()),
            Some(Host::Ipv6(ip)) => is_private_ip(ip.into()),
            None => false,
        }
}

fn is_private_ip(ip: IpAddr) -> bool {
    match ip.to_canonical() {
        // The last are "this network" and the carriers' shared range, which private overlay networks use.
        IpAddr::V4(ip) => {
            ip.is_loopback()
                || ip.is_private()
                || ip.is_link_local()
                || matches!(ip.octets(), [0, ..] | [100, 64..128, ..])
        }
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unspecified() || ip.is_unique_local() || ip.is_unicast_link_local(),
    }
}

/// By its name, or by what the system resolves that to. The browser may resolve it differently.
pub async fn is_private(url: &Url) -> bool {
    const LOOKUP_WAIT: Duration = Duration::from_secs(2);
    let Some(name) = url.domain().map(|name| name.trim_end_matches('.')) else { return is_local(url) };
    if is_loopback(url)
        || !name.contains('.')
        || [".local", ".internal", ".lan", ".home.arpa"].iter().any(|ending| name.ends_with(ending))
    {
        return true;
    }
    let found = tokio::time::timeout(LOOKUP_WAIT, tokio::net::lookup_host((name, 0))).await;
    found.into_iter().flatten().flatten().any(|address| is_private_ip(address.ip()))
}

/// That of a page, a socket, or the page that made a blob.
pub fn host(address: &str) -> Option<String> {
    Some(Url::parse(address.strip_prefix("blob:").unwrap_or(address)).ok()?.host_str()?.to_owned())
}

/// All that is told of a site that is not granted: its host, or its scheme where it has none.
pub fn outline(address: &str) -> String {
    match Url::parse(address.strip_prefix("blob:").unwrap_or(address)) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url.host_str().unwrap_or_default().to_owned(),
        Ok(url) if url.as_str() == "about:blank" => url.into(),
        Ok(url) => format!("{}:", url.scheme()),
        Err(_) => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn private_hosts_in_any_spelling() {
        for (host, private) in [
            ("0x7f.1", true),
            ("[::ffff:10.0.0.1]", true),
            ("169.254.1.1", true),
            ("nas.", true),
            ("a.local", true),
            ("100.64.0.1", true),
            ("203.0.113.5", false),
        ] {
            assert_eq!(is_private(&Url::parse(&format!("http://{host}/")).unwrap()).await, private, "{host}");
        }
    }

    #[test]
    fn this_machine_is_known_by_each_of_its_spellings() {
        let is_own = |host: &&str| is_loopback(&Url::parse(&format!("http://{host}/")).unwrap());
        let own = [
            "LocalHost.",
            "a.localhost",
            "127.9.0.1",
            "2130706433",
            "0",
            "[::1]",
            "[::]",
            "[::ffff:127.0.0.1]",
            "[::ffff:0.0.0.0]",
        ];
        let others = ["notlocalhost", "localhost.test", "127.0.0.1.test", "128.0.0.1", "[::2]", "[::ffff:7f:1]"];
        assert_eq!(own.into_iter().chain(others).filter(is_own).collect::<Vec<_>>(), own);
    }

    #[test]
    fn the_scheme_follows_from_the_host() {
        for (typed, url) in [
            ("localhost:3000/a", "http://localhost:3000/a"),
            ("127.0.0.1:81", "http://127.0.0.1:81/"),
            ("192.168.1.4", "http://192.168.1.4/"),
            ("[::1]:8", "http://[::1]:8/"),
            (" wiki/a?b=http://c ", "http://wiki/a?b=http://c"),
            ("Example.com:8443", "https://example.com:8443/"),
            ("example.com", "https://example.com/"),
        ] {
            assert_eq!(complete(typed).unwrap().as_str(), url);
        }
        for (typed, code) in [
            ("javascript:1", Code::UnsupportedScheme),
            ("data:,a", Code::UnsupportedScheme),
            ("http://", Code::BadUrl),
            ("not a url", Code::BadUrl),
        ] {
            assert_eq!(complete(typed).unwrap_err().code, code, "{typed}");
        }
    }
}
