//! `abb secret`.

use std::io::{IsTerminal, Read};

use cdp_recipes::{Code, Result};
use clap::Subcommand;
use serde_json::json;

use crate::base::json::plain;
use crate::pipeline::text::{each, when};
use crate::surfaces::cli::output::{Outcome, done};
use crate::surfaces::client::Client;

/// Well above the longest secret, so that the gateway can name that limit.
const MAX_READ: u64 = 1 << 16;

#[derive(Subcommand)]
pub enum Secrets {
    /// Keep a secret. Its value comes from standard input, or from a prompt that does not show it
    Set {
        name: String,
        /// The only site on which it is entered: example.com or *.example.com
        #[arg(long)]
        site: String,
        /// The value is the key for one-time codes, and agents enter the current code
        #[arg(long)]
        totp: bool,
        /// Keep it in a file that only you can read, and not in the system's key store
        #[arg(long)]
        file: bool,
    },
    /// List the names and their sites
    List,
    /// Forget one
    Remove { name: String },
}

fn read_value(name: &str) -> std::io::Result<String> {
    if std::io::stdin().is_terminal() {
        return rpassword::prompt_password(format!("Value of {name}: "));
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_READ).read_to_end(&mut bytes)?;
    Ok(crate::base::home::decode_text(&bytes)?.trim_end_matches(['\r', '\n']).into())
}

impl Secrets {
    pub async fn run(self, client: &Client) -> Result<Outcome> {
        let (command, request) = match self {
            Self::Set { name, site, totp, file } => {
                let value = read_value(&name)
                    .map_err(|cause| Code::InvalidRequest.error(format!("Cannot read the value: {cause}.")))?;
                ("set-secret", json!({ "name": name, "site": site, "totp": totp, "file": file, "value": value }))
            }
            Self::List => ("secrets", json!({})),
            Self::Remove { name } => ("remove-secret", json!({ "name": name })),
        };
        let listed = client.as_person(command, &request).await?;
        let told = each(&listed["secrets"], |secret| {
            let place = match secret["store"] == "file" {
                true => format!("{}, which only you can read", client.home.path("secrets.json").display()),
                false => "the system's key store".into(),
            };
            format!(
                "{}{} for {}, in {place}",
                plain(&secret["name"]),
                when(&secret["totp"], " (one-time codes)"),
                plain(&secret["site"])
            )
        });
        done(listed, if told.is_empty() { "No secret is kept." } else { &told })
    }
}
