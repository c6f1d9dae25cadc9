//! Chooses in a `select` element, whose open list is the browser's own and takes no input from a debugger.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::evidence::Evidence;
use crate::base::progress::Delivery;
use crate::element::field::ReadBack;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::input::Input;
use crate::page::refs::Element;
use crate::page::settle::ANSWER_TIMER_MS;

#[derive(Serialize, JsonSchema)]
pub struct Selected {
    pub(crate) selected: Vec<String>,
    /// False where the control does not show the choice afterwards.
    pub(crate) verified: Evidence,
}

impl From<Selected> for ReadBack {
    fn from(chosen: Selected) -> Self {
        Self { value: Some(chosen.selected.join(", ")), verified: chosen.verified }
    }
}

pub async fn choose_native(cx: &Context, list: &Element, values: &[String]) -> Result<Selected> {
    let labels = cx.give(&list.frame, Input::Choose(list.handle, values)).await?;
    let wanted: Vec<String> = serde_json::from_value(labels).unwrap_or_else(|_| values.to_vec());
    cx.learn(Delivery::Arrived);
    cx.settle_and_read(&list.frame, None, ANSWER_TIMER_MS).await?;
    // A list that navigates on change is gone by now.
    let shown = cx.js::<Vec<String>>(&list.frame, PageFn::SelectedNative, list.arg()).await;
    let holds = |shown: &Vec<String>| shown.len() == wanted.len() && wanted.iter().all(|label| shown.contains(label));
    let verified = Evidence::by_look("the list's choice", shown.as_ref().map(holds));
    Ok(Selected { selected: shown.unwrap_or(wanted), verified })
}
