//! The person's commands, such as granting a site or stopping the agents. Each change is written to the audit log.

use std::sync::Arc;

use cdp_recipes::{Code, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::choose::{Choice, browser_of, front_tab};
use crate::access::marks::unmark_all;
use crate::access::stop;
use crate::base::secret::{Secret, TOKEN};
use crate::pipeline::validate::typed;
use crate::state::browsers::browser::Browser;
use crate::state::gateway::Gateway;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::registry::Current;
use crate::surfaces::person::sites::{self, SiteChange};
use crate::surfaces::person::views;
use crate::surfaces::setup::clients::{self, AiClient};

#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    Cli,
    Popup,
    Dashboard,
}

/// The fields of any command.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    #[serde(flatten)]
    sites: SiteChange,
    always: bool,
    name: Option<String>,
    id: String,
    yes: bool,
    browser: Option<String>,
    label: String,
    agent: String,
    client: String,
    follow: bool,
    tab_id: u64,
}

pub async fn run(gateway: &Arc<Gateway>, via: Via, name: &str, fields: Value) -> Result<Value> {
    let request: Request = if fields.is_null() { Request::default() } else { typed(fields.clone())? };
    match name {
        "status" => return Ok(views::status(gateway)),
        "state" => {
            let mut state = views::state(gateway).await;
            state["own"] = request.browser.into();
            return Ok(state);
        }
        "picture" => {
            return Ok(
                json!({ "dataUrl": gateway.questions.get(&request.id)?.scene.and_then(|scene| scene.picture.clone()) }),
            );
        }
        "secrets" if via == Via::Cli => return Ok(views::secrets(gateway)),
        "clients" => return Ok(json!(clients::all()?.iter().map(AiClient::look).collect::<Vec<_>>())),
        "thumbnail" | "requests" | "har" => {
            return views::of_tab(gateway, &tab(gateway, request.tab_id).await?, name).await;
        }
        _ => {}
    }
    let surface = match via {
        Via::Cli => "cli",
        Via::Popup => "popup",
        Via::Dashboard => "dashboard",
    };
    let mut entry = gateway.audit.begin("person", surface, &name.chars().take(20).collect::<String>());
    (entry.line["patterns"], entry.line["yes"]) = (fields["patterns"].clone(), fields["yes"].clone());
    for key in ["level", "pass", "unpass", "always", "name"].into_iter().filter(|key| is_given(&fields[key])) {
        entry.line[key] = fields[key].clone();
    }
    let outcome = match name {
        "connect" | "disconnect" | "rotate" | "stop" | "ticket" if via == Via::Cli => {
            in_terminal(gateway, name, fields).await
        }
        "set-secret" if via == Via::Cli => {
            async { gateway.vault.set(typed(fields)?).await }.await.map(|()| views::secrets(gateway))
        }
        "remove-secret" if via == Via::Cli => {
            gateway.vault.remove(&request.name.unwrap_or_default()).await.map(|()| views::secrets(gateway))
        }
        _ => change(gateway, surface, name, request).await.map(|()| views::status(gateway)),
    };
    entry.end(&outcome);
    tokio::join!(gateway.audit.written(), gateway.tabs.stored());
    outcome
}

fn is_given(field: &Value) -> bool {
    !(field.is_null() || *field == false || *field == json!([]))
}

async fn tab(gateway: &Gateway, id: u64) -> Result<Chosen> {
    let tab = gateway.tabs.by_id(id)?;
    Ok(Chosen::new(tab.clone(), browser_of(gateway, &tab).await?))
}

async fn only_browser(gateway: &Gateway, named: Option<&str>) -> Result<Arc<Browser>> {
    let several =
        |_| Code::InvalidRequest.error("Several browsers fit.").with_hint("Pass an id from `abb status` as --browser.");
    <[_; 1]>::try_from(gateway.browsers.fitting(named, None).await?).map(|[only]| only).map_err(several)
}

async fn change(gateway: &Arc<Gateway>, surface: &str, name: &str, request: Request) -> Result<()> {
    match name {
        "allow" | "deny" | "level" => request.sites.apply(gateway, name).await,
        "pause" => {
            stop::pause(gateway, &if surface == "cli" { "`abb pause`".into() } else { format!("the {surface}") });
            gateway.switch.saved().await
        }
        "resume" => stop::resume(gateway).await,
        "answer" if request.yes && request.always => sites::pass_always(gateway, &request.id).await,
        "answer" => gateway.questions.answer(&request.id, request.yes),
        "label" => {
            gateway
                .browsers
                .set_label(&*only_browser(gateway, request.browser.as_deref()).await?, request.label.trim())
                .await
        }
        "unmark" => {
            unmark_all(gateway, |_, _| true).await;
            Ok(())
        }
        "show" => {
            let chosen = tab(gateway, request.tab_id).await?;
            chosen.browser.link.activate(&chosen.tab.key(), true).await
        }
        "register" | "unregister" => {
            let named = clients::chosen(&[request.client])?;
            let problem =
                named.iter().find_map(|client| client.change(&gateway.home, name == "unregister", false).problem);
            problem.map_or(Ok(()), |problem| Err(Code::InvalidConfig.error(problem)))
        }
        "steer" => steer(gateway, request).await,
        _ => Err(Code::NotFound.error("There is no such command.")),
    }
}

/// Makes the tab in front an agent's current one, or has the agent follow whichever is in front.
async fn steer(gateway: &Gateway, Request { agent, browser, follow, .. }: Request) -> Result<()> {
    crate::state::agents::check_agent_name(&agent)?;
    let front = front_tab(gateway, &Choice { browser, ..Choice::default() }, &agent).await?;
    if !follow {
        front.check(&gateway.listing(&front).await?.url)?;
        front.tab.claim(&agent, gateway.config.claim_time())?;
    }
    gateway.agents.note(&agent, &front.browser.id);
    gateway.tabs.set_current(&agent, Some(if follow { Current::Follow } else { Current::Tab(front.tab.id) }));
    Ok(())
}

async fn in_terminal(gateway: &Arc<Gateway>, name: &str, fields: Value) -> Result<Value> {
    match name {
        "connect" => {
            let port = gateway.browsers.connect(typed(fields)?).await?;
            let listed = gateway.browsers.connected().into_iter().find(|each| each.fits(Some(&port.id), None));
            Ok(views::browser(&listed.unwrap_or(port)))
        }
        "disconnect" => {
            gateway.tabs.detach_all().await;
            let ids = gateway.browsers.disconnect().await?;
            let left = gateway.browsers.connected();
            gateway.agents.forget(|_, browser| left.iter().all(|each| each.id != browser));
            Ok(json!({ "disconnected": ids }))
        }
        "rotate" => {
            let renewed = Secret::renew(&gateway.home, TOKEN)?;
            *gateway.token.write().unwrap() = renewed;
            Ok(json!({}))
        }
        // After the #, it reaches no log.
        "ticket" => {
            Ok(json!({ "url": format!("http://127.0.0.1:{}/ui#ticket={}", gateway.port, gateway.tickets.issue()) }))
        }
        _ => {
            gateway.stop.notify_one();
            Ok(json!({}))
        }
    }
}
