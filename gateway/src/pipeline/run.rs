//! The one way in for every surface: validate, stop switch, paths, tab, grant, claim, queue, risk, run, report, audit.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use cdp_recipes::{Code, Result};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::access::grant::Reach;
use crate::base::config::Risk;
use crate::base::json::merge;
use crate::base::reply;
use crate::pipeline::declaration::Action;
use crate::pipeline::validate;
use crate::pipeline::work::{Common, Touched, Work};
use crate::state::agents::Caller;
use crate::state::gateway::Gateway;

/// Lets the part that ran out of time say what it was waiting for.
const GRACE: Duration = Duration::from_millis(100);
pub const PERSON_WAIT_MS: u64 = 300_000;

/// Runs an action and gives the body of its reply.
pub async fn run(gateway: &Arc<Gateway>, caller: &Caller, action: &'static Action, request: Value) -> Value {
    let mut entry = gateway.audit.begin(caller.agent(), caller.surface, action.name);
    if action.name == "cdp" {
        entry.line["method"] = request["method"].as_str().map(crate::base::audit::method_name).into();
    }
    let mut about = json!({});
    let outcome = async {
        let (work, own) = admit(gateway, caller, action, request)?;
        let late = |_| Code::Timeout.error("The browser did not answer in time.");
        let stoppable = action.facts.reach != Reach::Gateway;
        stoppable.then(|| gateway.switch.check()).transpose()?;
        let outcome = tokio::select! {
            biased;
            refusal = gateway.switch.thrown(), if stoppable => Err(refusal.with("delivered", action.facts.writes.then_some("unknown"))),
            outcome = timeout_at(work.deadline + GRACE, (action.run)(work.clone(), own)) => outcome.map_err(late).flatten(),
        };
        entry.line["forced"] = json!(work.forced().then_some(true));
        let Touched { tab, site } = std::mem::take(&mut *work.touched.lock().unwrap());
        entry.line["site"] = site.into();
        if let Some(chosen) = tab {
            about = json!({ "tabId": chosen.tab.id, "browser": chosen.browser.name });
            if let Some(matches) = chosen.matches {
                about["matchCount"] = matches.into();
            }
            entry.line["tabId"] = chosen.tab.id.into();
        }
        if let (Some(draft), Ok(data)) = (work.draft.lock().unwrap().take(), &outcome) {
            gateway.recorder.add(caller.agent(), action, draft, &about["tabId"], data);
        }
        outcome
    }
    .await;
    entry.end(&outcome);
    let joined = |mut first: Value, second| {
        merge(&mut first, second);
        first
    };
    match outcome {
        Ok(data) if action.flat => joined(json!({ "ok": true }), data),
        Ok(data) => Value::from_iter([("ok", true.into()), ("data", joined(about, data))]),
        Err(error) => joined(reply::failure(&error), about),
    }
}

/// A press that may have to be approved has the person's time on top of its own.
pub fn default_timeout_ms(gateway: &Gateway, action: &Action) -> u64 {
    action.timeout_ms + if action.facts.presses && gateway.config.risk == Risk::Ask { PERSON_WAIT_MS } else { 0 }
}

pub fn admit(
    gateway: &Arc<Gateway>,
    caller: &Caller,
    action: &'static Action,
    request: Value,
) -> Result<(Arc<Work>, Value)> {
    let (common, mut own) = validate::split(action, request)?;
    crate::access::paths::resolve_fields(gateway, caller, action.facts.paths, &mut own)?;
    let draft = gateway.recorder.draft(caller.agent(), action, [&own, &common]);
    let common: Common = validate::typed(common)?;
    let deadline = Instant::now()
        + Duration::from_millis(common.timeout_ms.unwrap_or_else(|| default_timeout_ms(gateway, action)));
    Ok((
        Arc::new(Work {
            gateway: gateway.clone(),
            caller: caller.clone(),
            common,
            deadline,
            action,
            last_tab_id: gateway.tabs.last_id(),
            touched: Mutex::default(),
            draft: Mutex::new(draft),
        }),
        own,
    ))
}
