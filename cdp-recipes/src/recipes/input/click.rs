//! Click, hover and highlight.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::{Code, Error, Result};
use crate::base::evidence::Evidence;
use crate::base::geometry::Point;
use crate::base::json::decode;
use crate::base::progress::Delivery;
use crate::driver::events::Frame;
use crate::driver::keys::Modifiers;
use crate::driver::pointer::Button;
use crate::element::aim::{MAY_BE_PROMPTING, Needs, aim, aim_at_point, aim_in_frame};
use crate::element::locate::{Purpose, Target, locate, locate_now, patiently};
use crate::page::aimed::Aimed;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::refs::Element;
use crate::page::settle::Arrival;
use crate::page::terms::Pressable;
use crate::recipes::input::native_list::choose_native;
use crate::recipes::input::press::is_mac;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Click {
    #[serde(flatten)]
    pub target: Target,
    /// A point of the viewport, in CSS pixels as in a screenshot
    pub x: Option<f64>,
    /// Goes with `x`
    pub y: Option<f64>,
    /// Which button (left)
    button: Button,
    /// 2 for a double click
    #[schemars(range(min = 1, max = 3))]
    pub click_count: Option<u8>,
    /// Alt, Control, Meta, Shift or ControlOrMeta
    pub modifiers: Vec<String>,
    /// Say what would be clicked, and don't
    pub dry_run: bool,
    /// Click by script, even what is covered
    pub synthetic: bool,
    /// Let a new window keep its opener, though that takes the person's focus for a moment
    pub keep_opener: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Graded {
    #[serde(flatten)]
    target: Pressable,
    destructive: bool,
    /// In a dry run: whether the click would be refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Clicked {
    #[serde(skip_serializing_if = "Option::is_none")]
    clicked: Option<Graded>,
    #[serde(skip_serializing_if = "Option::is_none")]
    would_click: Option<Graded>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trusted: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Pointed {
    target: Pressable,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Hover {
    #[serde(flatten)]
    pub target: Target,
    /// A point of the viewport, in CSS pixels as in a screenshot
    pub x: Option<f64>,
    /// Goes with `x`
    pub y: Option<f64>,
}

/// None where an element is named.
fn point_of(target: &Target, x: Option<f64>, y: Option<f64>) -> Result<Option<Point>> {
    match (x, y) {
        (None, None) => target.require().map(|()| None),
        (Some(x), Some(y)) if !target.is_given() => Ok(Some(Point { x, y })),
        _ => Err(Code::InvalidRequest.error("Pass either an element, or both x and y.")),
    }
}

pub async fn click(cx: &Context, click: Click) -> Result<Clicked> {
    let point = point_of(&click.target, click.x, click.y)?;
    let modifiers = Modifiers::named(&click.modifiers, is_mac(cx, &click.modifiers.concat()).await?)?;
    let needs = Needs { keep_opener: click.keep_opener, ..Needs::CLICK };
    let count = click.click_count.unwrap_or(1);
    let attempt = async || {
        let aimed = match point {
            Some(point) => aim_at_point(cx, cx.in_viewport(point).await?, needs).await?,
            None if click.synthetic => {
                let element = locate_now(cx, &click.target, Purpose::Any).await?;
                let target = cx.js(&element.frame, PageFn::AimSynthetic, element.arg()).await?;
                Aimed { element, point: Point::default(), point_in_frame: Point::default(), target }
            }
            None => {
                let element = locate_now(cx, &click.target, Purpose::Any).await?;
                match aim(cx, &element, needs).await {
                    Err(refusal) if !click.dry_run => {
                        if refusal.code == Code::ElementDisabled {
                            cx.js_do(&element.frame, PageFn::LeaveFocusedField, Value::Null).await?;
                        }
                        return click_option(cx, &element.frame, refusal).await;
                    }
                    aimed => aimed?,
                }
            }
        };
        let (guard, frame) = (cx.guard(), &aimed.element.frame);
        let mut graded =
            Graded { destructive: guard.is_destructive(&aimed.target), target: aimed.target.clone(), blocked: None };
        if click.dry_run {
            cx.js_do(frame, PageFn::StopWatchingInput, Value::Null).await?;
            graded.blocked = Some(guard.permit(&aimed.target).is_err());
            return Ok(Clicked { clicked: None, would_click: Some(graded), trusted: None });
        }
        let input = Input::Click { at: &aimed, button: click.button, count, modifiers, by_script: click.synthetic };
        if click.synthetic {
            cx.give(frame, input).await?;
            cx.learn(Delivery::Arrived);
            cx.settle(frame).await?;
        } else {
            cx.give(frame, input).await?;
            require_arrival(cx, cx.before_changes(cx.settle(frame)).await?)?;
        }
        Ok(Clicked {
            clicked: Some(graded),
            would_click: None,
            trusted: Some(!click.synthetic && cx.untrusted_because().is_none()),
        })
    };
    patiently(cx, click.target.wait_ms, attempt).await
}

/// A click on an option of a closed `select` chooses it. The refusal to aim at it names the list.
async fn click_option(cx: &Context, frame: &Frame, refusal: Error) -> Result<Clicked> {
    let (Some(list), Some(label)) = (refusal.details().get("list"), refusal.details().get("option")) else {
        return Err(refusal);
    };
    let (list, text) =
        (Element { frame: frame.clone(), handle: decode(&list.to_string())? }, label.as_str().unwrap_or_default());
    patiently(cx, None, || aim(cx, &list, Needs::FIELD)).await?;
    let chosen = choose_native(cx, &list, &[text.to_owned()]).await?;
    if let Evidence::Contradicted(_) = chosen.verified {
        return Err(
            Code::InputNotDelivered.error(format!("The page put the list back to {:?}.", chosen.selected.join(", ")))
        );
    }
    let target = Pressable { tag: "option".into(), text: text.into(), ..Pressable::default() };
    Ok(Clicked {
        clicked: Some(Graded { target, destructive: false, blocked: None }),
        would_click: None,
        trusted: None,
    })
}

/// A plain click, as a step of another recipe.
pub async fn click_element(cx: &Context, element: &Element) -> Result<()> {
    patiently(cx, None, async || press_once(cx, &aim(cx, element, Needs::CLICK).await?).await).await
}

/// Likewise, at a point of a frame.
pub async fn click_point(cx: &Context, frame: &Frame, point: Point) -> Result<()> {
    press_once(cx, &aim_in_frame(cx, frame, point, Needs::CLICK).await?).await
}

async fn press_once(cx: &Context, at: &Aimed) -> Result<()> {
    let click = Input::Click { at, button: Button::Left, count: 1, modifiers: Modifiers::default(), by_script: false };
    cx.give(&at.element.frame, click).await?;
    require_arrival(cx, cx.settle(&at.element.frame).await?)
}

fn require_arrival(cx: &Context, arrival: Option<Arrival>) -> Result<()> {
    match arrival {
        // The page saw nothing of this press, so it may be tried again.
        Some(arrival) if arrival.missed => {
            cx.learn(Delivery::NotSent);
            Err(Code::ElementCovered.error("Something else came under the pointer, so the click was held back."))
        }
        Some(arrival) if !arrival.pressed => {
            Err(Code::InputNotDelivered.error("The element saw no press.").with_hint(MAY_BE_PROMPTING))
        }
        _ => {
            cx.learn(Delivery::Arrived);
            Ok(())
        }
    }
}

pub async fn hover(cx: &Context, Hover { target, x, y }: Hover) -> Result<Pointed> {
    let point = point_of(&target, x, y)?;
    let attempt = async || {
        let aimed = match point {
            Some(point) => aim_at_point(cx, cx.in_viewport(point).await?, Needs::HOVER).await?,
            None => aim(cx, &locate_now(cx, &target, Purpose::Any).await?, Needs::HOVER).await?,
        };
        move_to(cx, aimed).await
    };
    patiently(cx, target.wait_ms, attempt).await
}

pub async fn hover_element(cx: &Context, element: &Element) -> Result<Pointed> {
    patiently(cx, None, async || move_to(cx, aim(cx, element, Needs::HOVER).await?).await).await
}

async fn move_to(cx: &Context, aimed: Aimed) -> Result<Pointed> {
    let frame = &aimed.element.frame;
    cx.give(frame, Input::Hover(&aimed)).await?;
    match cx.settle(frame).await? {
        Some(arrival) if !arrival.moved => Err(Code::ElementNotStill.error("The pointer did not reach the element.")),
        _ => Ok(Pointed { target: aimed.target }),
    }
}

/// Outlines the element for three seconds.
pub async fn highlight(cx: &Context, target: Target) -> Result<Pointed> {
    target.require()?;
    let element = locate(cx, &target).await?;
    Ok(Pointed { target: cx.js(&element.frame, PageFn::Highlight, element.arg()).await? })
}
