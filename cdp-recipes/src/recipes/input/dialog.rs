//! Answers alert, confirm, prompt and beforeunload.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Code, Result};
use crate::driver::events::Dialog;
use crate::page::context::Call;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AnswerDialog {
    /// true for OK, false for Cancel
    pub accept: bool,
    /// The answer to a prompt
    #[serde(default, deserialize_with = "crate::base::json::text")]
    pub value: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Answered {
    answered: Dialog,
    accepted: bool,
}

impl Call {
    /// A dialog from a frame that is out of reach can only be dismissed.
    pub async fn answer_dialog(&self, answer: AnswerDialog) -> Result<Answered> {
        let dialog = self.page.look(|state| {
            let dialog =
                self.page.dialog(state).ok_or_else(|| Code::NoDialog.error("No dialog is open in this tab."))?;
            if answer.accept && dialog.kind != "alert" {
                self.page.check_dialog(state, &dialog)?;
            }
            Ok::<_, crate::base::error::Error>(dialog)
        })?;
        let text = answer.value.as_deref().unwrap_or(&dialog.default);
        self.driver().answer_dialog(answer.accept, Some(text)).await?;
        self.page
            .until(|state| state.ended.is_some() || state.dialog.as_ref().is_none_or(|now| now.opened != dialog.opened))
            .await;
        // What the dialog held up counts as this call's work.
        let main = self.main_frame();
        self.driver().state().send_modify(|state| state.resume_work(&main.key));
        self.settle(&self.frame(&dialog.frame).unwrap_or(main)).await?;
        Ok(Answered { answered: dialog, accepted: answer.accept })
    }
}
