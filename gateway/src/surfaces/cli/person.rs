//! The commands by which the person decides what agents may reach.

use cdp_recipes::{Code, Result};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::base::json::{merge, plain};
use crate::base::secret::{Secret, TOKEN};
use crate::pipeline::text::{each, lines};
use crate::state::browsers::endpoint::Endpoint;
use crate::surfaces::cli::output::{Outcome, done};
use crate::surfaces::cli::status;
use crate::surfaces::client::Client;

#[derive(Args)]
pub struct Sites {
    /// example.com, *.example.com or '*'
    #[arg(required_unless_present_any = ["files", "cookies"])]
    patterns: Vec<String>,
    /// file: pages
    #[arg(long)]
    files: bool,
    /// Reading the cookies of the sites that are granted
    #[arg(long)]
    cookies: bool,
    /// Take this rule away, as if it had never been made
    #[arg(long)]
    remove: bool,
}

#[derive(Args, Default, Serialize)]
pub struct Terms {
    /// read: no write leaves. ask: each waits for you. full: all go (the default)
    #[arg(long, requires = "patterns", conflicts_with = "remove")]
    level: Option<String>,
    /// Let a write by that only reads, such as 'POST /api/search'. Without --level, the grant stays as it is
    #[arg(long, value_name = "RULE", requires = "patterns", conflicts_with = "remove")]
    pass: Vec<String>,
    /// Take such a rule back
    #[arg(long, value_name = "RULE", requires = "patterns", conflicts_with = "remove")]
    unpass: Vec<String>,
}

#[derive(Args)]
pub struct Waiting {
    /// From `abb status`. Without it, what waits is listed
    id: Option<String>,
}

pub async fn connect(client: &Client, endpoint: Endpoint) -> Result<Outcome> {
    let request = json!(endpoint);
    let prompt = async {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        eprintln!("Waiting for the browser. If it asks whether to allow remote debugging, choose Allow.");
        std::future::pending().await
    };
    let browser =
        tokio::select! { browser = client.as_person("connect", &request) => browser?, never = prompt => never };
    let told = format!(
        "Connected to {} ({}). Grant sites with `abb allow HOST`.",
        plain(&browser["name"]),
        plain(&browser["id"])
    );
    done(browser, told)
}

pub async fn grant(client: &Client, verb: &str, sites: Sites, terms: Terms) -> Result<Outcome> {
    let Sites { patterns, files, cookies, remove } = sites;
    let mut request = json!({ "patterns": patterns, "files": files, "cookies": cookies, "remove": remove });
    merge(&mut request, json!(terms));
    let state = client.as_person(verb, &request).await?;
    let notes = status::change_text(&state, &request, verb);
    let mut data = state["grants"].clone();
    data["ended"] = state["ended"].clone();
    done(data, lines([status::grants_text(&state), notes]))
}

pub async fn take_back(client: &Client, agent: Option<String>) -> Result<Outcome> {
    let agents = client.as_person("take-back", &json!({ "agent": agent })).await?["takenBack"].take();
    let told = each(&agents, |agent| format!("Taken back from {}", status::agent_text(agent)));
    done(json!({ "agents": agents }), if told.is_empty() { "No agent is here." } else { &told })
}

/// The id must be typed, so that nobody approves what they have not seen.
pub async fn answer(client: &Client, waiting: Waiting, yes: bool, always: bool) -> Result<Outcome> {
    let Some(id) = waiting.id else {
        let listed = status::waiting_text(&client.as_person("status", &json!({})).await?);
        return Err(Code::InvalidRequest
            .error(if listed.is_empty() { "Nothing waits." } else { &listed })
            .with_hint("Pass the id of what waits."));
    };
    client.as_person("answer", &json!({ "id": id, "yes": yes, "always": always })).await?;
    done(json!({ "id": id }), if yes { "Approved." } else { "Declined." })
}

pub async fn token(client: &Client, show: bool, rotate: bool) -> Result<Outcome> {
    if rotate {
        match client.running().await? {
            Some(_) => drop(client.as_person("rotate", &json!({})).await?),
            None => drop(Secret::renew(&client.home, TOKEN)?),
        }
    }
    let (token, path) = (Secret::of(&client.home, TOKEN)?, client.home.path(TOKEN).display().to_string());
    if show {
        return done(json!({ "token": token.expose(), "path": path }), token.expose());
    }
    done(
        json!({ "path": path }),
        format!("The {}token is in {path}. `abb token --show` prints it.", if rotate { "new " } else { "" }),
    )
}
