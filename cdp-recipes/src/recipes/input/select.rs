//! Chooses from a list that the page draws: opens it, searches it, presses the option and closes it again.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::base::evidence::Evidence;
use crate::base::geometry::Point;
use crate::element::field::{Field, Kind, find_field, read_field};
use crate::element::locate::{Target, patiently};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};
use crate::recipes::input::click::{click_element, click_point, hover_element};
use crate::recipes::input::entry::{Entry, enter};
use crate::recipes::input::native_list::{Selected, choose_native};
use crate::recipes::input::press::press_chord;

/// By then a list has answered its filter, so an option that fits only by its words is not ahead of an exact one.
const LIST_AT_REST: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Select {
    #[serde(flatten)]
    pub target: Target,
    /// An option's text or value
    #[serde(default, deserialize_with = "crate::base::json::texts")]
    #[schemars(with = "String")]
    pub value: Vec<String>,
    /// Several of them, where the list takes several. A list in `value` does the same
    #[serde(default)]
    #[schemars(length(max = 200))]
    pub values: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Offer {
    option: Option<Choice>,
    options: Vec<String>,
    /// The field that narrows the list.
    filter: Option<Handle>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    #[serde(rename(serialize = "option"))]
    handle: Handle,
    label: String,
    /// Before it was pressed.
    chosen: bool,
    multiple: bool,
    /// The list is the control, so only the option's own mark can show the choice.
    in_control: bool,
    /// That mark does not come by the pointer alone.
    #[serde(default)]
    marks: bool,
}

pub async fn select(cx: &Context, select: Select) -> Result<Selected> {
    select.target.require()?;
    if select.value.is_empty() && select.values.is_none() {
        return Err(Code::MissingValue.error("`value` is missing."));
    }
    let values = [select.value, select.values.unwrap_or_default()].concat();
    let field = find_field(cx, &select.target).await?;
    choose(cx, &field, &values, select.target.wait_ms).await
}

pub async fn choose(cx: &Context, field: &Field, values: &[String], wait_ms: Option<u64>) -> Result<Selected> {
    let frame = &field.element.frame;
    if field.kind == Kind::Select {
        return choose_native(cx, &field.element, values).await;
    }
    if !matches!(field.kind, Kind::List | Kind::Line | Kind::Lines | Kind::ReadOnly | Kind::None) {
        return Err(Code::NotEditable
            .error(format!("{} is not a list.", field.label))
            .with_hint("Set it with `fill`."));
    }
    cx.js_do(frame, PageFn::NoteChoices, field.element.arg()).await?;
    let mut is_open = cx.js(frame, PageFn::PrepareList, field.element.arg()).await?;
    let mut choices = Vec::new();
    for value in values {
        if !choices.is_empty() {
            is_open = !look_for_option(cx, field, value, false).await?.options.is_empty();
        }
        if !is_open {
            click_element(cx, &field.element).await?;
        }
        let choice = find_in_list(cx, field, value, Duration::from_millis(wait_ms.unwrap_or(2000))).await?;
        choices.push(pick(cx, field, choice).await?);
    }
    conclude(cx, field, choices).await
}

async fn look_for_option(cx: &Context, field: &Field, value: &str, by_words: bool) -> Result<Offer> {
    let args = json!({ "handle": field.element.handle, "value": value, "byWords": by_words });
    cx.js(&field.element.frame, PageFn::FindOption, args).await
}

/// Looks, types into the list's filter, or scrolls through it, until the option is there.
async fn find_in_list(cx: &Context, field: &Field, value: &str, patience: Duration) -> Result<Choice> {
    let Element { frame, handle } = &field.element;
    // A server that offers "Paris, France" may search by the town alone.
    let first_word = value.split([' ', ',', '(']).next().filter(|word| *word != value && !word.is_empty());
    let mut searches = [value].into_iter().chain(first_word);
    let mut since = Instant::now();
    let (mut listed, mut filtered, mut scrolled) = (Vec::new(), None, false);
    loop {
        let is_late = since.elapsed() >= patience;
        let offer =
            look_for_option(cx, field, value, filtered.is_some() && (is_late || since.elapsed() > LIST_AT_REST))
                .await?;
        if let Some(choice) = offer.option {
            return Ok(choice);
        }
        let has_options = !offer.options.is_empty();
        if listed.is_empty() {
            listed = offer.options;
        }
        if let Some(handle) = offer.filter.filter(|_| filtered.is_none() || is_late)
            && let Some(search) = searches.next()
        {
            let filter = field.part(Element { frame: frame.clone(), handle }, Kind::Line);
            let before = match filtered.take() {
                Some((_, before)) => before,
                None => read_field(cx, &filter).await?.value,
            };
            enter(cx, &filter, Entry::replacing(search)).await?;
            (filtered, since) = (Some((filter, before)), Instant::now());
        } else if has_options
            && cx.js(frame, PageFn::ScrollList, json!({ "handle": handle, "restart": !scrolled })).await?
        {
            scrolled = true;
            cx.js_do(frame, PageFn::Settle, json!({})).await?;
        } else if is_late {
            break;
        } else {
            cx.next_change().await;
        }
    }
    if let Some((filter, before)) = filtered {
        enter(cx, &filter, Entry::replacing(&before)).await?;
        cx.await_timers(frame).await?;
    }
    close_list(cx, field, None, false).await?;
    let message = format!("{} has no option {value:?}.", field.label);
    let hint = match listed.is_empty() {
        true => "It showed none. `fill` it with the first letters of one, or click it, and look at the changes.",
        false => "Pass one of the listed options.",
    };
    Err(Code::NoElementMatched.error(message).with("options", listed).with_hint(hint))
}

/// For a field that has just been typed into.
pub async fn pick_if_offered(cx: &Context, field: &Field, value: &str) -> Result<Option<Selected>> {
    let offer = look_for_option(cx, field, value, false).await?;
    let Some(choice) = offer.option.filter(|_| !offer.options.is_empty()) else { return Ok(None) };
    cx.js_do(&field.element.frame, PageFn::NoteChoices, field.element.arg()).await?;
    conclude(cx, field, vec![pick(cx, field, choice).await?]).await.map(Some)
}

async fn pick(cx: &Context, field: &Field, mut choice: Choice) -> Result<Choice> {
    let option = Element { frame: field.element.frame.clone(), handle: choice.handle };
    choice.marks = true;
    if choice.in_control && !choice.chosen {
        hover_element(cx, &option).await?;
        choice.marks = !shows(cx, field, &choice).await?;
    }
    // Among several choices, a second click would take this one away.
    if !(choice.chosen && choice.multiple) {
        click_element(cx, &option).await?;
    }
    Ok(choice)
}

async fn shows(cx: &Context, field: &Field, choice: &Choice) -> Result<bool> {
    let mut args = json!(choice);
    args["handle"] = json!(field.element.handle);
    cx.js(&field.element.frame, PageFn::ShowsChoice, args).await
}

/// Closes the list, since a page may take the choices only then, and looks whether the control shows them.
async fn conclude(cx: &Context, field: &Field, choices: Vec<Choice>) -> Result<Selected> {
    let shows_all = async || {
        for choice in &choices {
            if !shows(cx, field, choice).await? {
                return Err(Code::NoElementMatched.error("The choice does not show."));
            }
        }
        Ok(())
    };
    cx.await_timers(&field.element.frame).await?;
    let is_multiple = choices.len() > 1 || choices.iter().any(|choice| choice.multiple);
    // A list that stays open for one choice may have refused it. Once it is closed, the text typed into it says nothing.
    let mut look = patiently(cx, Some(if is_multiple { 0 } else { 500 }), shows_all).await;
    let has_closed = close_list(cx, field, choices.last().map(|choice| choice.handle), is_multiple).await?;
    if look.is_err() && (is_multiple || (has_closed && field.kind != Kind::Line)) {
        look = patiently(cx, Some(500), shows_all).await;
    }
    let verified = Evidence::by("what the control shows", look.is_ok());
    Ok(Selected { selected: choices.into_iter().map(|choice| choice.label).collect(), verified })
}

/// An open list would lie over the rest of the form. Gives whether there was one.
async fn close_list(cx: &Context, field: &Field, picked: Option<Handle>, is_multiple: bool) -> Result<bool> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Ways {
        /// The control says that it is open.
        is_stated: bool,
        confirm: Option<Handle>,
        outside: Option<Point>,
        toggle: Option<Handle>,
    }
    #[derive(Clone, Copy)]
    enum Way {
        Confirm,
        Outside,
        Toggle,
        Escape,
    }
    let frame = &field.element.frame;
    let args = json!({ "handle": field.element.handle, "option": picked });
    let look = async || cx.js::<Option<Ways>>(frame, PageFn::WaysToClose, args.clone()).await.ok().flatten();
    // Its fading backdrop would still hide the page from the next snapshot.
    let fade = async || drop(cx.js_do(frame, PageFn::ListGone, field.element.arg()).await);
    // Escape may take several choices back, and outside a list it would close the dialog around it.
    let order: &[Way] = match look().await {
        Some(_) if is_multiple => &[Way::Confirm, Way::Outside, Way::Toggle, Way::Escape],
        Some(Ways { is_stated: true, .. }) => &[Way::Escape, Way::Outside],
        Some(_) => {
            fade().await;
            &[Way::Outside]
        }
        None => &[],
    };
    for way in order {
        let Some(ways) = look().await else { break };
        let element = |handle| Element { frame: frame.clone(), handle };
        match (way, ways) {
            (Way::Confirm, Ways { confirm: Some(handle), .. }) | (Way::Toggle, Ways { toggle: Some(handle), .. }) => {
                click_element(cx, &element(handle)).await?
            }
            (Way::Outside, Ways { outside: Some(point), .. }) => click_point(cx, frame, point).await?,
            (Way::Escape, _) => press_chord(cx, frame, "Escape").await?,
            _ => continue,
        }
        fade().await;
    }
    if order.is_empty() {
        fade().await;
    }
    Ok(!order.is_empty())
}
