//! Chooses from native and ARIA lists.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::progress::Delivery;
use crate::element::field::{Field, Kind, find_field, read_field};
use crate::element::locate::{Target, patiently};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::refs::{Element, Handle};
use crate::recipes::input::click::click_element;
use crate::recipes::input::press::press_chord;
use crate::recipes::input::typing::{Method, enter};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Select {
    #[serde(flatten)]
    pub target: Target,
    /// An option's text or value. A list of them where several can be chosen
    #[serde(deserialize_with = "crate::base::json::texts")]
    #[schemars(with = "String")]
    pub value: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Selected {
    pub(crate) selected: Vec<String>,
    /// False where the control does not show the choice afterwards.
    pub(crate) verified: Evidence,
}

#[derive(Deserialize)]
struct Offer {
    option: Option<Choice>,
    options: Vec<String>,
    /// The field that narrows the list.
    filter: Option<Handle>,
    multiple: bool,
    open: bool,
}

#[derive(Deserialize)]
struct Choice {
    handle: Handle,
    label: String,
    chosen: bool,
}

pub async fn select(cx: &Context, select: Select) -> Result<Selected> {
    select.target.require()?;
    let field = find_field(cx, &select.target).await?;
    choose(cx, &field, &select.value, select.target.wait_ms).await
}

pub async fn choose(cx: &Context, field: &Field, values: &[String], wait_ms: Option<u64>) -> Result<Selected> {
    let Element { frame, handle } = &field.element;
    if field.kind == Kind::Select {
        let labels = cx.give(frame, Input::Choose(*handle, values)).await?;
        let wanted: Vec<String> = serde_json::from_value(labels).unwrap_or_else(|_| values.to_vec());
        cx.learn(Delivery::Arrived);
        cx.settle(frame).await?;
        // A list that navigates on change is gone by now.
        let shown = cx.js::<Vec<String>>(frame, PageFn::SelectedNative, field.element.arg()).await;
        let holds =
            |shown: &Vec<String>| shown.len() == wanted.len() && wanted.iter().all(|label| shown.contains(label));
        let verified = Evidence::by_look("the list's choice", shown.as_ref().map(holds));
        return Ok(Selected { selected: shown.unwrap_or(wanted), verified });
    }
    if !matches!(field.kind, Kind::List | Kind::Line | Kind::None) {
        return Err(Code::NotEditable
            .error(format!("{} is not a list.", field.label))
            .with_hint("Set it with `fill`."));
    }
    let (mut selected, mut evidence) = (Vec::new(), Vec::new());
    for value in values {
        let one = choose_in_list(cx, field, value, Duration::from_millis(wait_ms.unwrap_or(2000))).await?;
        selected.extend(one.selected);
        evidence.push(one.verified);
    }
    // A list of several choices stays open, over the rest of the form.
    close_list(cx, field).await?;
    Ok(Selected { selected, verified: Evidence::of_all(evidence) })
}

async fn look_for_option(cx: &Context, field: &Field, value: &str) -> Result<Offer> {
    cx.js(&field.element.frame, PageFn::FindOption, json!({ "handle": field.element.handle, "value": value })).await
}

/// Opens the list, then looks, types into its filter, or scrolls through it, until the option is there.
async fn choose_in_list(cx: &Context, field: &Field, value: &str, patience: Duration) -> Result<Selected> {
    let Element { frame, handle } = &field.element;
    if !cx.js::<bool>(frame, PageFn::PrepareList, field.element.arg()).await? {
        click_element(cx, &field.element).await?;
    }
    let mut since = Instant::now();
    let (mut listed, mut filtered, mut scrolled) = (Vec::new(), None, false);
    loop {
        let offer = look_for_option(cx, field, value).await?;
        if offer.option.is_some() {
            return pick(cx, field, offer).await;
        }
        let has_options = !offer.options.is_empty();
        if listed.is_empty() {
            listed = offer.options;
        }
        if let (Some(handle), None) = (offer.filter, &filtered) {
            let element = Element { frame: frame.clone(), handle };
            let filter = Field { element, kind: Kind::Line, label: field.label.clone(), suggests: false };
            let before = read_field(cx, &filter).await?.value;
            enter(cx, &filter, value, true, Method::Text).await?;
            (filtered, since) = (Some((filter, before)), Instant::now());
        } else if has_options
            && cx.js(frame, PageFn::ScrollList, json!({ "handle": handle, "restart": !scrolled })).await?
        {
            scrolled = true;
            cx.js_do(frame, PageFn::Settle, json!({})).await?;
        } else if since.elapsed() < patience {
            cx.next_change().await;
        } else {
            break;
        }
    }
    if let Some((filter, before)) = filtered {
        enter(cx, &filter, &before, true, Method::Text).await?;
    }
    close_list(cx, field).await?;
    let message = format!("{} has no option {value:?}.", field.label);
    Err(Code::NoElementMatched.error(message).with("options", listed).with_hint("Pass one of the listed options."))
}

/// For a field that has just been typed into.
pub async fn pick_if_offered(cx: &Context, field: &Field, value: &str) -> Result<Option<Selected>> {
    let offer = look_for_option(cx, field, value).await?;
    if offer.option.is_none() || offer.options.is_empty() {
        return Ok(None);
    }
    pick(cx, field, offer).await.map(Some)
}

async fn pick(cx: &Context, field: &Field, offer: Offer) -> Result<Selected> {
    let Element { frame, handle } = &field.element;
    let Some(Choice { handle: option, label, chosen }) = offer.option else {
        return Err(Code::Internal.error("No option."));
    };
    // Among several choices, a second click would take this one away.
    if !(chosen && offer.multiple) {
        click_element(cx, &Element { frame: frame.clone(), handle: option }).await?;
    }
    let args = json!({ "handle": handle, "option": option, "label": label });
    let shown = async || match cx.js(frame, PageFn::ShowsChoice, args.clone()).await? {
        true => Ok(()),
        false => Err(Code::NoElementMatched.error("The choice does not show.")),
    };
    let verified = Evidence::by("what the control shows", patiently(cx, Some(500), shown).await.is_ok());
    Ok(Selected { selected: vec![label], verified })
}

/// Escape is pressed only in an open list, since elsewhere it would close the dialog around it.
async fn close_list(cx: &Context, field: &Field) -> Result<()> {
    if look_for_option(cx, field, "\0").await.is_ok_and(|offer| offer.open) {
        press_chord(cx, &field.element.frame, "Escape").await?;
    }
    // Its fading backdrop would still hide the page from the next snapshot.
    let _ = cx.js_do(&field.element.frame, PageFn::ListGone, json!(null)).await;
    Ok(())
}
