//! Click, hover and highlight.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::error::{Code, Result};
use crate::base::geometry::Point;
use crate::driver::keys::Modifiers;
use crate::driver::pointer::{Button, Pointer};
use crate::element::aim::{Aimed, MAY_BE_PROMPTING, Needs};
use crate::element::locate::{Purpose, Target};
use crate::page::context::Call;
use crate::page::refs::Element;
use crate::page::terms::Pressable;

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

impl Click {
    fn point(&self) -> Result<Option<Point>> {
        match (self.x, self.y) {
            (None, None) => self.target.require().map(|()| None),
            (Some(x), Some(y)) if !self.target.is_given() => Ok(Some(Point { x, y })),
            _ => Err(Code::InvalidRequest.error("Pass either an element, or both x and y.")),
        }
    }
}

fn click_steps(point: Point, button: Button, count: u8) -> Vec<Pointer> {
    let presses = (1..=count).flat_map(|nth| [Pointer::Down(point, button, nth), Pointer::Up(point, button, nth)]);
    [Pointer::Move(point)].into_iter().chain(presses).collect()
}

impl Call {
    pub async fn click(&self, click: Click) -> Result<Clicked> {
        let point = click.point()?;
        let modifiers = Modifiers::named(&click.modifiers, self.is_mac(&click.modifiers.concat()).await?)?;
        let needs = Needs { keep_opener: click.keep_opener, ..Needs::CLICK };
        let count = click.click_count.unwrap_or(1);
        let attempt = async || {
            let aimed = match point {
                Some(point) => self.aim_at_point(point, needs).await?,
                None if click.synthetic => {
                    let element = self.locate_now(&click.target, Purpose::Any).await?;
                    let target = self.js(&element.frame, "aimSynthetic", element.arg()).await?;
                    Aimed { element, point: Point::default(), point_in_frame: Point::default(), target }
                }
                None => self.aim(&self.locate_now(&click.target, Purpose::Any).await?, needs).await?,
            };
            let (guard, frame) = (&self.terms.guard, &aimed.element.frame);
            let mut graded = Graded {
                destructive: guard.is_destructive(&aimed.target),
                target: aimed.target.clone(),
                blocked: None,
            };
            if click.dry_run {
                self.js_do(frame, "stopWatchingInput", Value::Null).await?;
                graded.blocked = Some(guard.permit(&aimed.target).is_err());
                return Ok(Clicked { clicked: None, would_click: Some(graded), trusted: None });
            }
            if click.synthetic {
                self.permit(frame, Some(&aimed.target)).await?;
                let steps: Vec<_> =
                    click_steps(aimed.point, click.button, count).iter().map(Pointer::for_page).collect();
                let args = json!({ "handle": aimed.element.handle, "steps": steps, "keys": modifiers });
                self.prepare_for_input(frame).await?;
                self.send_input(frame, self.js_do(frame, "clickSynthetic", args)).await?;
                self.input_arrived(true);
                self.settle(frame).await?;
            } else {
                self.press_at(&aimed, click.button, count, modifiers).await?;
            }
            Ok(Clicked {
                clicked: Some(graded),
                would_click: None,
                trusted: Some(!click.synthetic && self.untrusted_because().is_none()),
            })
        };
        self.patiently(click.target.wait_ms, attempt).await
    }

    /// A plain click, as a step of another recipe.
    pub(crate) async fn click_element(&self, element: &Element) -> Result<()> {
        let attempt = async || {
            self.press_at(&self.aim(element, Needs::CLICK).await?, Button::Left, 1, Modifiers::default()).await
        };
        self.patiently(None, attempt).await
    }

    async fn press_at(&self, aimed: &Aimed, button: Button, count: u8, modifiers: Modifiers) -> Result<()> {
        let Aimed { element: Element { frame, .. }, target, .. } = aimed;
        self.permit(frame, Some(target)).await?;
        self.send_input(frame, self.pointer_on(aimed, |at| click_steps(at, button, count), modifiers)).await?;
        match self.settle(frame).await? {
            // The page saw nothing of this press, so it may be tried again.
            Some(arrival) if arrival.missed => {
                self.input_arrived(false);
                Err(Code::ElementCovered.error("Something else came under the pointer, so the click was held back."))
            }
            Some(arrival) if !arrival.pressed => {
                Err(Code::InputNotDelivered.error("The element saw no press.").with_hint(MAY_BE_PROMPTING))
            }
            _ => {
                self.input_arrived(true);
                Ok(())
            }
        }
    }

    pub async fn hover(&self, target: Target) -> Result<Pointed> {
        target.require()?;
        let attempt = async || {
            let aimed = self.aim(&self.locate_now(&target, Purpose::Any).await?, Needs::HOVER).await?;
            let frame = &aimed.element.frame;
            self.send_input(frame, self.pointer_on(&aimed, |at| vec![Pointer::Move(at)], Modifiers::default())).await?;
            match self.settle(frame).await? {
                Some(arrival) if !arrival.moved => {
                    Err(Code::ElementNotStill.error("The pointer did not reach the element."))
                }
                _ => Ok(Pointed { target: aimed.target }),
            }
        };
        self.patiently(target.wait_ms, attempt).await
    }

    /// Outlines the element for three seconds.
    pub async fn highlight(&self, target: Target) -> Result<Pointed> {
        target.require()?;
        let element = self.locate(&target).await?;
        Ok(Pointed { target: self.js(&element.frame, "highlight", element.arg()).await? })
    }
}
