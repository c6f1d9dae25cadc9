//! Answers alert, confirm, prompt and beforeunload.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Result};
use crate::base::progress::Delivery;
use crate::driver::events::Dialog;
use crate::page::context::Context;
use crate::page::input::Input;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AnswerDialog {
    /// true for OK, false for Cancel
    pub accept: bool,
    /// The answer to a prompt
    #[serde(default, deserialize_with = "crate::base::json::optional_text")]
    pub value: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Answered {
    answered: Dialog,
    accepted: bool,
}

/// A dialog from a frame that is out of reach can only be dismissed.
pub async fn answer_dialog(cx: &Context, answer: AnswerDialog) -> Result<Answered> {
    let dialog = cx.page().look(|state| {
        let dialog = cx.page().dialog(state).ok_or_else(|| Code::NoDialog.error("No dialog is open in this tab."))?;
        if answer.accept && dialog.kind != "alert" {
            cx.page().check_dialog(state, &dialog)?;
        }
        Ok::<_, crate::base::error::Error>(dialog)
    })?;
    let text = answer.value.as_deref().unwrap_or(&dialog.default);
    cx.give(&cx.main_frame(), Input::DialogAnswer { accept: answer.accept, text }).await?;
    cx.learn(Delivery::Arrived);
    cx.page()
        .until(|state| state.ended.is_some() || state.dialog.as_ref().is_none_or(|now| now.opened != dialog.opened))
        .await;
    // What the dialog held up counts as this call's work.
    let main = cx.main_frame();
    cx.update_state(|state| state.resume_work(&main.key));
    cx.settle(&cx.frame(&dialog.frame).unwrap_or(main)).await?;
    Ok(Answered { answered: dialog, accepted: answer.accept })
}
