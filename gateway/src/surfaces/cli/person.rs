//! The commands by which the person decides what agents may reach.

use cdp_recipes::{Code, Result};
use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::base::json::{merge, plain};
use crate::base::secret::{Secret, TOKEN};
use crate::pipeline::text::{lines, when};
use crate::state::browsers::endpoint::Endpoint;
use crate::surfaces::cli::output::{Outcome, done};
use crate::surfaces::cli::{doctor, status};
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
}

#[derive(Args, Default, Serialize)]
pub struct Terms {
    /// read: no write leaves. ask: each waits for you. full: all go (the default)
    #[arg(long, requires = "patterns")]
    level: Option<String>,
    /// Let a write by that only reads, such as 'POST /api/search'. Without --level, the grant stays as it is
    #[arg(long, value_name = "RULE", requires = "patterns")]
    pass: Vec<String>,
    /// Take such a rule back
    #[arg(long, value_name = "RULE", requires = "patterns")]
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
    let mut request = json!({ "patterns": sites.patterns, "files": sites.files, "cookies": sites.cookies });
    merge(&mut request, json!(terms));
    let status = client.as_person(verb, &request).await?;
    let has_extension = status["browsers"].as_array().into_iter().flatten().any(doctor::has_extension);
    let note = when(
        &(has_extension && verb == "allow" && (sites.cookies || !sites.patterns.is_empty())).into(),
        "In a browser that has the extension, only its popup grants sites and cookies. Levels hold there too.",
    );
    done(status["grants"].clone(), lines([status::grants_text(&status["grants"]), note]))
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
