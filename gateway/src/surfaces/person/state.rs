//! The one state that the person is shown. The terminal, the dashboard, the popup and the badge all draw from it.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use cdp_recipes::masked_url;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use crate::state::browsers::browser::Browser;
use crate::state::browsers::link::Listing;
use crate::state::browsers::requests::SiteRequest;
use crate::state::calls::RunningCall;
use crate::state::gateway::Gateway;
use crate::state::questions::Question;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::registry::{Current, NEXT_AGENT};
use crate::surfaces::person::pairings;

/// A browser that does not answer must not keep the rest from the person.
const LIST_WAIT: Duration = Duration::from_millis(500);
const MAX_REQUESTS_SHOWN: usize = 8;
const MAX_CALLS_SHOWN: usize = 5;
const MAX_STEPS_SHOWN: usize = 4;

/// The tabs as their browsers last listed them. It is the one part of the state that takes a round trip.
#[derive(Default)]
pub struct Listings {
    tabs: HashMap<u64, (Chosen, Listing)>,
    asked: Option<(Instant, BTreeSet<u64>)>,
}

impl Listings {
    /// Asks the browsers if an agent has another tab by now, or if the last answer is older than this.
    pub async fn renew(&mut self, gateway: &Gateway, max_age: Duration) {
        let wanted: BTreeSet<_> = uses(gateway).into_iter().map(|(_, id)| id).collect();
        if self.asked.as_ref().is_some_and(|(at, asked)| at.elapsed() < max_age && *asked == wanted) {
            return;
        }
        let tabs: Vec<_> = wanted.iter().filter_map(|id| gateway.tabs.by_id(*id).ok()).collect();
        let mut browsers = gateway.browsers.connected();
        browsers.retain(|browser| tabs.iter().any(|tab| browser.fits(Some(&tab.browser()), None)));
        self.tabs
            .retain(|id, (chosen, _)| wanted.contains(id) && browsers.iter().any(|each| each.id == chosen.browser.id));
        for browser in browsers {
            let Ok(Ok(listed)) = timeout(LIST_WAIT, gateway.tabs.list(&browser)).await else { continue };
            self.tabs.retain(|_, (chosen, _)| chosen.browser.id != browser.id);
            for (tab, listing) in listed.into_iter().filter(|(tab, _)| wanted.contains(&tab.id)) {
                self.tabs.insert(tab.id, (Chosen::new(tab, browser.clone()), listing));
            }
        }
        self.asked = Some((Instant::now(), wanted));
    }
}

/// Each agent with each tab that it holds, has as its current one, or has a call in.
fn uses(gateway: &Gateway) -> BTreeSet<(String, u64)> {
    let held = gateway.tabs.all().into_iter().filter_map(|tab| Some((tab.owner()?, tab.id)));
    let current = gateway.tabs.all_current().into_iter().filter_map(|(agent, current)| match current {
        Current::Tab(id) => Some((agent, id)),
        Current::Follow => None,
    });
    let called = gateway.calls.running().into_iter().filter_map(|call| call.tab_id().map(|id| (call.agent, id)));
    held.chain(current).chain(called).collect()
}

fn tab(gateway: &Gateway, agent: &str, (chosen, listing): &(Chosen, Listing)) -> Value {
    let (tab, (shown, is_granted)) = (&chosen.tab, chosen.shown(listing.clone()));
    json!({
        "id": tab.id,
        "granted": is_granted,
        "url": masked_url(&shown.url),
        // A page without a title has its address for one.
        "title": masked_url(&shown.title),
        "current": gateway.tabs.current(agent) == Some(Current::Tab(tab.id)),
        "held": tab.owner().as_deref() == Some(agent),
        "own": tab.opener().as_deref() == Some(agent),
        "profile": chosen.browser.label(),
        "emulation": tab.memory.emulation(),
    })
}

fn call(gateway: &Gateway, call: &RunningCall) -> Value {
    // A page that waits for a held write is all that the call itself knows of.
    let is_asking = call.tab_id().is_some_and(|id| gateway.questions.concern(id));
    json!({
        "action": call.action,
        "began": call.began,
        "tabId": call.tab_id(),
        "step": if is_asking { Some("waiting for the person") } else { call.course.progress.doing() },
        "transfer": call.course.transfer.lock().unwrap().upgrade(),
    })
}

/// Whoever can reach a tab without naming it is listed, however long it has been idle.
fn agents(gateway: &Gateway, listings: &Listings) -> Vec<Value> {
    let (running, latest, mut uses) = (gateway.calls.running(), gateway.audit.latest(), uses(gateway));
    uses.retain(|(_, id)| listings.tabs.contains_key(id));
    let mut ids: BTreeSet<_> = gateway.agents.present().into_iter().chain(gateway.tabs.followers()).collect();
    ids.extend(uses.iter().map(|(agent, _)| agent.clone()).chain(running.iter().map(|call| call.agent.clone())));
    let agent = |id: &String| {
        let tabs = uses.iter().filter(|(agent, _)| agent == id).map(|(_, own)| tab(gateway, id, &listings.tabs[own]));
        let calls = running.iter().filter(|call| call.agent == *id).take(MAX_CALLS_SHOWN);
        let steps = latest.iter().filter(|line| line["agent"] == **id && line["via"] != "devtools");
        // The latest failure stays in view.
        let failure = steps.clone().position(|line| line["ok"] == false);
        let steps = steps.enumerate().filter(|(at, _)| *at < MAX_STEPS_SHOWN || Some(*at) == failure);
        json!({
            "id": id,
            "name": if id == NEXT_AGENT { String::new() } else { gateway.agents.name_of(id) },
            "connected": gateway.agents.is_connected(id),
            "takesVideo": gateway.videos.is_taking(id),
            "follows": gateway.tabs.current(id) == Some(Current::Follow),
            "tabs": tabs.collect::<Vec<_>>(),
            "calls": calls.map(|each| call(gateway, each)).collect::<Vec<_>>(),
            "steps": steps.map(|(_, line)| &**line).collect::<Vec<_>>(),
        })
    };
    ids.iter().map(agent).collect()
}

/// A request for a site that has since been allowed, or denied by name, has its answer.
fn site_requests(gateway: &Gateway, browser: &Browser) -> Vec<SiteRequest> {
    let denied = gateway.grants.rules().deny;
    let is_answered = |host: &str| {
        ["http", "https"].iter().any(|scheme| browser.check(&format!("{scheme}://{host}/")).is_ok())
            || denied.iter().any(|pattern| pattern.as_str() == host)
    };
    browser.asked.open(is_answered).into_iter().take(MAX_REQUESTS_SHOWN).collect()
}

pub fn browser(gateway: &Gateway, browser: &Browser) -> Value {
    let (permissions, requests) = (browser.permissions(), site_requests(gateway, browser));
    let request = |each: &SiteRequest| json!({ "host": each.host, "agent": each.agent, "times": each.times });
    json!({
        "id": browser.id,
        "name": browser.name,
        "profile": browser.label(),
        "link": browser.link.kind(),
        "driver": browser.link.driver(),
        "remote": browser.is_remote,
        "grantedOrigins": permissions.as_ref().map(|given| &given.origins),
        "sites": gateway.grants.rules().sites(permissions.as_deref()),
        "cookies": browser.check_cookies().is_ok(),
        "files": gateway.grants.check_files_in(permissions.as_deref()).is_ok(),
        "asked": requests.iter().map(|each| &each.host).collect::<Vec<_>>(),
        "requests": requests.iter().map(request).collect::<Vec<_>>(),
    })
}

/// What the extension's button shows. It takes no round trip, since it is kept up while nobody watches.
pub fn badge(gateway: &Gateway) -> Value {
    let requests: usize = gateway.browsers.connected().iter().map(|each| site_requests(gateway, each).len()).sum();
    let waiting = gateway.questions.list().len() + requests;
    let followers: Vec<_> = gateway.tabs.followers().iter().map(|id| gateway.agents.name_of(id)).collect();
    let state = match () {
        () if gateway.switch.stopped().is_some() => "stopped",
        () if gateway.teaching.is_running() => "teaching",
        () if waiting > 0 => "waiting",
        () if !followers.is_empty() => "following",
        () if gateway.calls.are_working() => "working",
        () => "idle",
    };
    json!({ "state": state, "waiting": waiting, "followers": followers, "lastWord": gateway.switch.last_word() })
}

pub fn state(gateway: &Gateway, listings: &Listings) -> Value {
    let named = |question: Question| Question { agent: gateway.agents.name_of(&question.agent), ..question };
    let mut waiting = json!(gateway.questions.list().into_iter().map(named).collect::<Vec<_>>());
    let (mut agents, rules) = (json!(agents(gateway, listings)), gateway.grants.rules());
    [&mut waiting, &mut agents].into_iter().for_each(|told| gateway.vault.known(None).mask_json(told));
    json!({
        "running": true,
        "version": env!("CARGO_PKG_VERSION"),
        "port": gateway.port,
        "pid": std::process::id(),
        "home": gateway.home.folder().to_string_lossy(),
        "devtools": format!("ws://127.0.0.1:{}/devtools?token=TOKEN", gateway.port),
        "browsers": gateway.browsers.connected().iter().map(|each| browser(gateway, each)).collect::<Vec<_>>(),
        "misfit": gateway.browsers.misfit(),
        "sites": rules.sites(None),
        "grants": rules,
        "stopped": gateway.switch.stopped(),
        "badge": badge(gateway),
        "waiting": waiting,
        "agents": agents,
        "pairings": pairings::list(gateway),
        "teaching": gateway.teaching.now(),
        "pictures": gateway.pictures.is_on(),
        "logged": gateway.audit.count(),
    })
}

pub async fn state_now(gateway: &Gateway) -> Value {
    let mut listings = Listings::default();
    listings.renew(gateway, Duration::ZERO).await;
    state(gateway, &listings)
}
