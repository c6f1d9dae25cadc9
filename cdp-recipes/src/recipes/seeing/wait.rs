//! Waits until the page is in a given state, across frames and navigations.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::base::error::{Code, Error, Result};
use crate::driver::traits::Hidden;
use crate::element::locate::{Purpose, Target, locate_now};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::recipes::input::eval::Evaluated;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Wait {
    /// A visible element matches this CSS
    pub selector: Option<String>,
    /// This text is visible
    pub text: Option<String>,
    /// The address contains this
    pub url: Option<String>,
    /// At least this many match `selector` or `text`
    pub count: Option<usize>,
    /// No request and no change of content for this long
    pub idle_ms: Option<u64>,
    /// This expression is truthy
    pub js: Option<String>,
    /// This much time has passed
    pub ms: Option<u64>,
    /// This element is visible
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// A visible element has this ARIA role
    pub role: Option<String>,
    /// A visible element has this accessible name
    pub name: Option<String>,
    /// The element, or else the page, has text that has not changed for this long. Of several, none has changed
    pub stable_ms: Option<u64>,
    /// disappear turns elements, text and url around
    state: State,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Appear,
    Disappear,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Waited {
    elapsed_ms: u64,
    url: String,
    /// With `stableMs`: the element's, and of several the last one's.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
}

#[derive(Deserialize, PartialEq)]
struct Shown {
    text: String,
    busy: bool,
}

pub async fn wait(cx: &Context, wait: Wait) -> Result<Waited> {
    let Wait { selector, text, url, js, reference, role, name, .. } = &wait;
    if [selector, text, url, js, reference, role, name].iter().all(|given| given.is_none())
        && wait.idle_ms.or(wait.ms).or(wait.stable_ms).is_none()
    {
        return Err(Code::MissingCondition.error("There is nothing to wait for."));
    }
    if [selector, text, url, js, reference, role, name].into_iter().flatten().any(|given| given.trim().is_empty()) {
        return Err(Code::MissingCondition.error("A condition is empty."));
    }
    let began = Instant::now();
    let late = |unmet: &str| cx.if_late(Some(Code::WaitTimeout.error(format!("Time ran out: {unmet}."))));
    late("the page did not answer");
    if let Some(ms) = wait.ms {
        late("`ms` is longer than timeoutMs");
        tokio::time::sleep(Duration::from_millis(ms)).await;
    }
    let mut watched = (Vec::new(), Instant::now());
    loop {
        let unmet = async {
            Ok::<_, Error>(unmet_by_element(cx, &wait, &mut watched).await?.or(unmet_condition(cx, &wait).await?))
        };
        match unmet.await {
            Ok(None) => {
                let text = watched.0.pop().filter(|_| wait.stable_ms.is_some()).map(|shown| shown.text);
                return Ok(Waited { elapsed_ms: began.elapsed().as_millis() as u64, url: cx.page().shown_url(), text });
            }
            Ok(Some(unmet)) => late(&unmet),
            // A sign-in passes through other sites and comes back.
            Err(error) if error.code == Code::PermissionDenied && !error.details().contains_key("level") => {
                cx.if_late(Some(error))
            }
            Err(error) if matches!(error.code, Code::PageChanged | Code::NavigationFailed) => {}
            Err(error) => return Err(error),
        }
        cx.next_change().await;
    }
}

/// `watched` is what the elements said at the last look, and since when.
async fn unmet_by_element(cx: &Context, wait: &Wait, watched: &mut (Vec<Shown>, Instant)) -> Result<Option<String>> {
    let Wait { reference, selector, role, name, .. } = wait.clone();
    if wait.stable_ms.is_none() && [&reference, &role, &name].iter().all(|given| given.is_none()) {
        return Ok(None);
    }
    let target = Target { reference, selector, role, name, ..Target::default() };
    let shown = match texts_shown(cx, &target).await {
        Err(error) if error.code == Code::StaleRef && wait.state == State::Disappear => Vec::new(),
        shown => shown?,
    };
    if shown != watched.0 {
        *watched = (shown, Instant::now());
    }
    let (shown, since) = watched;
    Ok(match (shown.last(), wait.stable_ms.map(Duration::from_millis)) {
        (last, _) if wait.state == State::Disappear => last.map(|_| "the element is still there".into()),
        (None, _) => Some("no such element is visible".into()),
        (Some(last), Some(_)) if last.text.is_empty() || last.busy => {
            Some("the element is still empty, or busy".into())
        }
        (_, Some(time)) if since.elapsed() < time => Some("the element's text keeps changing".into()),
        _ => None,
    })
}

async fn texts_shown(cx: &Context, target: &Target) -> Result<Vec<Shown>> {
    if target.reference.is_some() {
        let element = locate_now(cx, target, Purpose::Any).await?;
        return cx.js(&element.frame, PageFn::TextsShown, element.arg()).await;
    }
    let query = target.is_given().then(|| target.query(Purpose::Any)).transpose()?;
    let frames = cx.frames_in_reach(query.is_none().then_some(0))?;
    let found = cx.in_frames(&frames, async |frame| {
        cx.reveal(frame, Hidden::ShadowRoots).await?;
        cx.js::<Vec<Shown>>(frame, PageFn::TextsShown, json!({ "query": query })).await
    });
    Ok(found.await?.into_iter().flat_map(|(_, shown)| shown).collect())
}

/// The first condition that does not hold.
async fn unmet_condition(cx: &Context, wait: &Wait) -> Result<Option<String>> {
    cx.check_not_blocked()?;
    let appear = wait.state == State::Appear;
    let url = cx.page().shown_url();
    if wait.url.as_ref().is_some_and(|part| url.contains(part) != appear) {
        return Ok(Some(format!("the address is {url}")));
    }
    for (key, wanted) in [("selector", &wait.selector), ("text", &wait.text)] {
        let Some(wanted) = wanted else { continue };
        let frames = cx.frames_in_reach(None)?;
        let counts = cx.in_frames(&frames, async |frame| {
            cx.reveal(frame, Hidden::ShadowRoots).await?;
            cx.js::<usize>(frame, PageFn::CountShown, json!({ key: wanted })).await
        });
        let counts = counts.await?;
        let count: usize = counts.iter().map(|(_, count)| count).sum();
        let needed = wait.count.filter(|_| key == "selector" || wait.selector.is_none()).unwrap_or(1);
        if (count >= needed.max(1)) != (appear && needed > 0) {
            return Ok(Some(format!("{count} visible elements match {key} {wanted:?}")));
        }
        // No answer is not absence.
        if counts.len() < frames.len() && !(appear && needed > 0) {
            return Ok(Some(format!("a frame that may hold {key} {wanted:?} does not answer")));
        }
    }
    if let Some(code) = &wait.js {
        match cx.evaluate_condition(code).await.and_then(Evaluated::of) {
            // What is waited for often does not exist yet, so a throw is a no. Code that cannot compile never will.
            Err(error) if error.code == Code::EvalError && !error.message.starts_with("SyntaxError") => {
                return Ok(Some(format!("`js` throws {}", error.message)));
            }
            outcome => {
                let value = outcome?.value;
                if [Value::Null, json!(false), json!(0), json!(""), json!("NaN")].contains(&value) {
                    return Ok(Some(format!("`js` gives {value}")));
                }
            }
        }
    }
    if let Some(idle) = wait.idle_ms.map(Duration::from_millis) {
        let frames = cx.frames_in_reach(None)?;
        let quiet = cx.in_frames(&frames, |frame| cx.js::<f64>(frame, PageFn::QuietMs, Value::Null)).await?;
        let requests_quiet = cx.page().look(|state| {
            state.work.values().all(|work| work.answered) && state.last_work.is_none_or(|last| last.elapsed() >= idle)
        });
        if !requests_quiet || quiet.len() < frames.len() || quiet.iter().any(|(_, ms)| *ms < idle.as_millis() as f64) {
            return Ok(Some(format!(
                "the page's {} changing",
                if requests_quiet { "content keeps" } else { "requests keep" }
            )));
        }
    }
    Ok(None)
}
