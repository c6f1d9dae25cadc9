//! One raw CDP command.

use std::sync::Arc;

use cdp_recipes::{Capability, Code, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::access::raw_cdp::connection::Connections;
use crate::pipeline::declaration::Action;
use crate::pipeline::facts::Facts;
use crate::pipeline::validate;
use crate::pipeline::work::Work;

pub fn actions() -> Vec<Action> {
    let connections = Connections::default();
    let run = move |work, input| cdp(connections.clone(), work, input);
    vec![Action::new("cdp", Facts::WRITES.quoting().needing(Capability::RawCdp).local(), run)
            .says(
                "Send one Chrome DevTools Protocol command to the tab. What it sets lasts until you send none for 30 s.",
                r#"{"method":"Emulation.setEmulatedMedia","params":{"media":"print"}}"#,
            )
            .positional(&["method", "params"])
            .text(|data| data["result"].to_string()),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Cdp {
    /// Such as Page.getLayoutMetrics
    method: String,
    /// Its parameters
    #[serde(default)]
    params: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
struct Answered {
    result: Value,
}

async fn cdp(connections: Connections, work: Arc<Work>, input: Cdp) -> Result<Answered> {
    let params = validate::typed(input.params.into())?;
    let result = connections.call(&work, work.choose().await?, input.method, params, work.description()).await?;
    let too_deep = |_| {
        Code::TooLarge
            .error("The result is nested over 128 levels deep.")
            .with_hint("Ask for less depth, or use /devtools.")
    };
    Ok(Answered { result: serde_json::from_str(&result).map_err(too_deep)? })
}
