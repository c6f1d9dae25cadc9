//! Waits for the person. Meanwhile the tab is marked, and free for other calls.

use std::sync::Arc;

use cdp_recipes::{Error, Result};
use tokio::time::{Instant, timeout_at};

use crate::access::grant::Access;
use crate::access::marks::Activity;
use crate::base::cleanup::Cleanup;
use crate::base::secret::random_hex;
use crate::policy::address;
use crate::state::questions::Question;
use crate::state::tabs::chosen::Chosen;

impl Access {
    /// Gives the person's yes or no, or None when time has run out.
    pub async fn ask_the_person(
        self: &Arc<Self>,
        chosen: &Chosen,
        kind: &'static str,
        text: &str,
    ) -> Result<Option<bool>> {
        let site = address::outline(&self.enter(chosen).await?.url);
        let ask = Question {
            id: random_hex(3),
            kind,
            agent: self.agent().into(),
            tab_id: chosen.tab.id,
            site,
            text: text.into(),
        };
        let (access, marked) = (self.clone(), chosen.clone());
        let _unmark = Cleanup::new(async move { access.again().unmark(&marked).await });
        self.progress.step("waiting for the person");
        let lasts = self.deadline.saturating_duration_since(Instant::now());
        let call = async {
            let words = format!("{} needs you: {text:.60}", self.agent());
            let _ = self.again().mark(chosen, &words, lasts, Activity::NeedsThePerson).await;
            // The person's own file chooser must open.
            chosen.tab.page().inspect(|page| page.rest());
            std::future::pending().await
        };
        let answer = async {
            tokio::select! { biased; answer = self.gateway.questions.ask(ask) => answer, never = call => never }
        };
        timeout_at(self.deadline, answer).await.ok().transpose()
    }

    /// Passes if the person approves the press that was refused.
    pub async fn get_approval(self: &Arc<Self>, chosen: &Chosen, refusal: Error) -> Result<()> {
        let label =
            refusal.details().get("target").and_then(|target| target["text"].as_str()).unwrap_or_default().to_owned();
        match self.ask_the_person(chosen, "approval", &label).await? {
            Some(true) => Ok(()),
            Some(false) => Err(refusal.with("approval", "declined").with_hint("The person declined. Don't press it another way.")),
            None => Err(refusal
                .with("approval", "timeout")
                .with_hint("The person did not answer. Tell them that you wait: they approve in the popup, in `abb ui` or by `abb approve`.")),
        }
    }
}
