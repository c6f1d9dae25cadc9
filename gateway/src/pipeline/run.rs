//! The one way in for every surface: validate, stop switch, paths, tab, grant, claim, queue, risk, run, report, audit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cdp_recipes::{Code, Level, Result};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

use crate::access::ask::PERSON_WAIT;
use crate::access::grant::{Access, Reach, Touched};
use crate::access::{stop, watch};
use crate::base::config::Risk;
use crate::base::json::{merge, replace_in_strings};
use crate::base::reply;
use crate::pipeline::declaration::Action;
use crate::pipeline::work::{Common, Work};
use crate::pipeline::{timeline, validate};
use crate::state::caller::Caller;
use crate::state::gateway::Gateway;

/// Lets the part that ran out of time say what it was waiting for.
const GRACE: Duration = Duration::from_millis(100);
const MAX_DEPTH: usize = 8;

/// Runs an action and gives the body of its reply.
pub async fn run(gateway: &Arc<Gateway>, caller: &Caller, action: &Action, request: Value) -> Value {
    run_within(None, gateway, caller, action, request).await
}

/// `outer` is the call of which this is a step.
pub(super) async fn run_within(
    outer: Option<&Work>,
    gateway: &Arc<Gateway>,
    caller: &Caller,
    action: &Action,
    request: Value,
) -> Value {
    static CALLS: AtomicU64 = AtomicU64::new(1);
    let number = CALLS.fetch_add(1, Ordering::Relaxed);
    let span = tracing::debug_span!("call", n = number, action = action.name, agent = caller.agent());
    let mut entry = gateway.audit_call(caller, action.name);
    if action.name == "cdp" {
        entry.line["method"] = request["method"].as_str().map(crate::base::audit::method_name).into();
    }
    let (mut about, mut sent) = (json!({}), Vec::new());
    let outcome = async {
        let (work, own) = Box::pin(admit(outer, gateway, caller, (action, number), request)).await?;
        let (intent, began) = (timeline::intent(action.name, &own), Instant::now());
        let mut outcome = run_bounded(&work, action, own).await;
        gateway.questions.withdraw_left(|left| left.call == number);
        match Box::pin(work.send_staged()).await {
            Ok(files) => sent = files,
            Err(error) => outcome = outcome.and(Err(work.progress.explain(error))),
        }
        outcome.iter_mut().for_each(|data| gateway.vault.known(None).mask_json(data));
        let Touched { tab, site, granted_url } = work.touched();
        (entry.line["forced"], entry.line["site"]) = (json!(work.forced().then_some(true)), json!(site));
        if let Some(chosen) = tab {
            if work.has_changed_tab.load(Ordering::Relaxed) {
                chosen.tab.memory.note_action(
                    began.elapsed(),
                    &granted_url,
                    &timeline::with_outcome(&intent, &outcome),
                );
                if outcome.is_ok() {
                    Box::pin(gateway.videos.show_step(caller.agent(), &chosen)).await;
                }
            }
            about = json!({ "tabId": chosen.tab.id, "browser": chosen.browser.name });
            if let Some(matches) = chosen.matches {
                about["matchCount"] = matches.into();
            }
            entry.line["tabId"] = chosen.tab.id.into();
            if work.facts.acts && gateway.pictures.is_on() {
                entry.line["picture"] = Box::pin(watch::keep_picture(gateway, &chosen)).await.into();
            }
        }
        if let (Some(draft), Ok(data)) = (work.draft.lock().unwrap().take(), &outcome) {
            gateway.recorder.add(caller.agent(), action.name, draft, &about["tabId"], data);
        }
        outcome
    };
    let outcome = outcome.instrument(span.clone()).await;
    // An error's message may quote the page, so only its code is logged.
    let code = outcome.as_ref().err().map(|error| error.code.name());
    tracing::debug!(parent: &span, tab = about["tabId"].as_u64(), outcome = code.unwrap_or("ok"));
    entry.end(&outcome);
    tokio::join!(gateway.audit.written(), gateway.tabs.stored());
    let joined = |mut first: Value, second| {
        merge(&mut first, second);
        first
    };
    let mut body = match outcome {
        Ok(data) if action.flat => joined(json!({ "ok": true }), data),
        Ok(data) => Value::from_iter([("ok", true.into()), ("data", joined(about, data))]),
        Err(error) => {
            let mut body = joined(reply::failure(&error), about);
            gateway.vault.known(None).mask_json(&mut body);
            body
        }
    };
    sent.iter().for_each(|(here, there)| replace_in_strings(&mut body, here, there));
    body
}

/// Until the deadline, or until the person stops it, takes its tabs back or revokes a site that it has been on. Every failure
/// leaves through here, and gets its step and its delivery.
async fn run_bounded(work: &Arc<Work>, action: &Action, own: Value) -> Result<Value> {
    let (switch, stoppable) = (&work.gateway.switch, work.reach != Reach::Gateway);
    stop::pause_if_wanted(&work.gateway);
    stoppable.then(|| switch.check()).transpose()?;
    let _listed = stoppable.then(|| {
        work.gateway.agents.note_call(work.agent());
        work.gateway.calls.list(work.agent(), action.name, work.course.clone())
    });
    let late = |_| Code::Timeout.error("The browser did not answer in time.");
    work.progress.step("finding the tab");
    let ended_by_person = async {
        tokio::select! {
            biased;
            refusal = switch.until_stopped(), if stoppable => refusal,
            refusal = work.gateway.pairings.until_ended(work.caller.pairing.as_deref()) => refusal,
            refusal = work.gateway.agents.until_taken_back(work.agent()), if stoppable => refusal,
            refusal = work.sites.until_revoked(&work.gateway.grants) => refusal,
        }
    };
    let ended = tokio::select! {
        biased;
        refusal = ended_by_person => Err(refusal),
        // A step may learn of a revoked site first, and end the call with what earlier steps read there.
        outcome = timeout_at(work.deadline + GRACE, (action.run)(work.clone(), own)) => {
            work.sites.check().map(|()| outcome.map_err(late).flatten())
        }
    };
    // A write that is no input, such as a navigation, may have happened too.
    let outcome = ended.map_err(|refusal| refusal.with("delivered", work.writes.then_some("unknown"))).flatten();
    outcome.map_err(|error| work.progress.explain(error))
}

/// Checks the request, and gives the action's own fields.
async fn admit(
    outer: Option<&Work>,
    gateway: &Arc<Gateway>,
    caller: &Caller,
    (action, number): (&Action, u64),
    request: Value,
) -> Result<(Arc<Work>, Value)> {
    let (name, (facts, timeout_ms)) = (action.name, action.terms_for(&request));
    let depth = outer.map_or(0, |outer| outer.depth + 1);
    if depth > MAX_DEPTH {
        return Err(Code::TooLarge.error(format!("Scripts and playbooks run one another at most {MAX_DEPTH} deep.")));
    }
    if facts.is_local && caller.pairing.is_some() {
        return Err(Code::PersonOnly.error(format!("A paired agent has no `{name}`.")));
    }
    let (shared, mut own) = validate::split(action.schemas(), request)?;
    let common: Common = validate::typed(shared.clone())?;
    let levels = gateway.grants.levels_within(caller.scope().map(Arc::as_ref));
    let page_time = Duration::from_millis(common.timeout_ms.unwrap_or(timeout_ms));
    // What may have to be approved has the person's time on top of its own.
    let asks_for_sites = || page_time < PERSON_WAIT && levels.iter().any(|(_, level)| *level == Level::Ask);
    let may_ask =
        common.timeout_ms.is_none() && ((facts.presses && gateway.config.risk == Risk::Ask) || asks_for_sites());
    let names_timeout = common.timeout_ms.is_some() || outer.is_some_and(|outer| outer.waits_out_hangs);
    let paths = Access::new(gateway, caller);
    paths.resolve_fields(facts.paths, &mut own).await?;
    // Only now, since a paired agent's files may have taken long to come.
    let deadline = Instant::now() + page_time + if may_ask { PERSON_WAIT } else { Duration::ZERO };
    let access = Access::with(gateway, caller, |access| {
        access.take_staged_from(&paths);
        access.deadline = outer.map_or(deadline, |outer| deadline.min(outer.deadline));
        access.waits_out_hangs = names_timeout && !facts.revives && !common.auto_activate;
        (access.reach, access.writes) = (facts.reach, facts.writes);
        access.sites = outer.map(|outer| outer.sites.clone()).unwrap_or_default();
        access.call = outer.map_or(number, |outer| outer.call);
    });
    let draft = gateway.recorder.draft(caller.agent(), (name, facts.reach.takes_a_tab()), [&own, &shared]).into();
    let request = if levels.is_empty() { Value::Null } else { own.clone() };
    Ok((
        Arc::new(Work {
            access,
            common,
            name,
            facts,
            page_time,
            depth,
            draft,
            request,
            approved: Default::default(),
            has_changed_tab: facts.writes.into(),
        }),
        own,
    ))
}
