//! What the person is shown, in the terminal, the popup and the dashboard.

use std::collections::BTreeMap;
use std::sync::Arc;

use cdp_recipes::{Code, Result};
use serde_json::{Value, json};

use crate::access::grant::Access;
use crate::pipeline::validate::typed;
use crate::state::agents::Caller;
use crate::state::browsers::browser::Browser;
use crate::state::gateway::Gateway;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::registry::Current;

pub fn browser(browser: &Browser) -> Value {
    let is_open =
        |host: &String| ["http", "https"].iter().all(|scheme| browser.check(&format!("{scheme}://{host}/")).is_err());
    json!({
        "id": browser.id,
        "name": browser.name,
        "profile": browser.label(),
        "link": browser.link.kind(),
        "remote": browser.is_remote,
        "grantedOrigins": browser.permissions().map(|given| given.origins.clone()),
        "cookies": browser.check_cookies().is_ok(),
        "asked": browser.asked.all().into_iter().filter(is_open).take(8).collect::<Vec<_>>(),
    })
}

pub fn secrets(gateway: &Gateway) -> Value {
    json!({ "secrets": gateway.vault.list() })
}

pub fn status(gateway: &Gateway) -> Value {
    let mut waiting = json!(gateway.questions.list());
    gateway.vault.known(None).mask_json(&mut waiting);
    json!({
        "running": true,
        "version": env!("CARGO_PKG_VERSION"),
        "port": gateway.port,
        "pid": std::process::id(),
        "home": gateway.home.folder().to_string_lossy(),
        "devtools": format!("ws://127.0.0.1:{}/devtools?token=TOKEN", gateway.port),
        "browsers": gateway.browsers.connected().iter().map(|each| browser(each)).collect::<Vec<_>>(),
        "misfit": gateway.browsers.misfit(),
        "grants": gateway.grants.rules(),
        "stopped": gateway.switch.stopped(),
        "waiting": waiting,
    })
}

/// The status, with each agent's tabs and the latest actions.
pub async fn state(gateway: &Gateway) -> Value {
    let mut tabs = Vec::new();
    for browser in gateway.browsers.connected() {
        let listed = gateway.tabs.list(&browser).await.unwrap_or_default();
        tabs.extend(listed.into_iter().map(|(tab, listing)| (Chosen::new(tab, browser.clone()), listing)));
    }
    let names = gateway.agents.recent().into_iter().chain(tabs.iter().filter_map(|(chosen, _)| chosen.tab.owner()));
    let agent = |name: String| {
        let current = gateway.tabs.current(&name);
        let is_current = |chosen: &Chosen| current == Some(Current::Tab(chosen.tab.id));
        let own = tabs.iter().filter(|(chosen, _)| is_current(chosen) || chosen.tab.owner().as_ref() == Some(&name));
        let own = own.map(|(chosen, listing)| {
            let (listing, granted) = chosen.shown(listing.clone());
            json!({
                "id": chosen.tab.id, "title": listing.title, "url": listing.url, "granted": granted, "current": is_current(chosen),
                "profile": chosen.browser.label(), "lastCall": chosen.tab.last_visit(),
            })
        });
        let told =
            json!({ "name": name, "follows": current == Some(Current::Follow), "tabs": own.collect::<Vec<_>>() });
        (name, told)
    };
    let mut state = status(gateway);
    state["agents"] = names.chain(["default".into()]).map(agent).collect::<BTreeMap<_, _>>().into_values().collect();
    gateway.vault.known(None).mask_json(&mut state["agents"]);
    state["log"] = gateway.audit.latest().into();
    state
}

/// A tab's picture, its requests, or those as HAR.
pub async fn of_tab(gateway: &Arc<Gateway>, chosen: &Chosen, view: &str) -> Result<Value> {
    let call = Access::new(gateway, &Caller::person()).raw_call(chosen).await?;
    let look = async {
        match view {
            "thumbnail" => {
                let _between_calls = chosen.tab.quiet().await;
                Ok(json!(call.screenshot(typed(json!({ "format": "jpeg", "quality": 60, "maxSide": 400 }))?).await?))
            }
            "requests" => Ok(json!(call.network(typed(json!({ "limit": 200 }))?).await?)),
            _ => {
                let (archive, home) = (call.har(Default::default()).await?, gateway.home.clone());
                let exported =
                    tokio::task::spawn_blocking(move || crate::actions::traffic::export(&home, &archive, None));
                Ok(json!(exported.await.map_err(|cause| Code::Internal.error(cause.to_string()))??))
            }
        }
    };
    call.bounded(look).await
}
