//! Marks and tab groups, which show the person where each agent works.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cdp_recipes::{Call, Mark, Result};
use futures::future::join_all;

use crate::access::choose::tab_by_id;
use crate::access::grant::Access;
use crate::state::caller::Caller;
use crate::state::gateway::Gateway;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::tab::{Marked, Tab};

const UNMARK_WAIT: Duration = Duration::from_secs(2);

/// What is going on in a tab. Each has the colour of its dot.
#[derive(Clone, Copy)]
pub enum Activity {
    Reads = 0x16a34a,
    Navigates = 0x2563eb,
    GivesInput = 0xf59e0b,
    Changes = 0x9333ea,
    NeedsThePerson = 0xdc2626,
}

impl Access {
    fn marked(&self, tab: &Tab, text: Option<String>, lasts: Duration) -> Marked {
        let is_claimed = tab.owner().as_deref() == Some(self.agent());
        Marked { agent: self.agent().into(), text, until: SystemTime::now() + lasts, is_claimed }
    }

    /// A raw client reads the title as it stands, so its tab gets no prefix.
    fn show(&self, tab: &Tab, marked: Marked, activity: Activity) -> Mark {
        let text =
            (!tab.is_held()).then(|| marked.text.clone().unwrap_or_else(|| self.gateway.agents.name_of(&marked.agent)));
        let lasts = marked.until.duration_since(SystemTime::now()).unwrap_or_default();
        tab.indicators.lock().unwrap().mark = Some(marked);
        Mark::new(text, activity as u32, lasts)
    }

    /// For as long as the debugger stays, unless a mark that was asked for still lasts.
    pub fn mark_as_worked_in(&self, tab: &Tab, call: &Call, activity: Activity) {
        let activity = if self.gateway.questions.concern(tab.id) { Activity::NeedsThePerson } else { activity };
        let by_itself =
            || self.gateway.config.marks.then(|| self.marked(tab, None, self.gateway.config.detach_after()));
        if let Some(marked) = tab.mark().filter(|mark| mark.text.is_some()).or_else(by_itself) {
            call.post_mark(&self.show(tab, marked, activity));
        }
    }

    pub async fn mark(
        self: &Arc<Self>,
        chosen: &Chosen,
        text: &str,
        lasts: Duration,
        activity: Activity,
    ) -> Result<()> {
        let call = self.raw_call(chosen).await?;
        let mark = self.show(&chosen.tab, self.marked(&chosen.tab, Some(text.into()), lasts), activity);
        call.bounded(call.mark(Some(&mark))).await
    }

    /// False where the tab had no mark.
    pub async fn unmark(self: &Arc<Self>, chosen: &Chosen) -> Result<bool> {
        if chosen.tab.mark().is_none() {
            return Ok(false);
        }
        let call = self.raw_call(chosen).await?;
        call.bounded(call.mark(None)).await?;
        Ok(chosen.tab.indicators.lock().unwrap().mark.take().is_some())
    }
}

/// Gives the ids of the tabs that were cleared. The mark of one that does not answer ends by its own timer.
pub async fn unmark_all(gateway: &Arc<Gateway>, which: impl Fn(&Tab, &Marked) -> bool) -> Vec<u64> {
    let marked = gateway.tabs.all().into_iter().filter(|tab| tab.mark().is_some_and(|mark| which(tab, &mark)));
    let clear = async |tab: Arc<Tab>| {
        let unmark = async { Access::new(gateway, &Caller::person()).unmark(&tab_by_id(gateway, tab.id).await?).await };
        let is_cleared = matches!(tokio::time::timeout(UNMARK_WAIT, unmark).await, Ok(Ok(true)));
        tab.indicators.lock().unwrap().mark = None;
        is_cleared.then_some(tab.id)
    };
    join_all(marked.map(clear).collect::<Vec<_>>()).await.into_iter().flatten().collect()
}

/// Brings marks, groups, mocks and emulations in line with the claims.
pub fn update_indicators(gateway: &Arc<Gateway>) {
    let is_left = |tab: &Tab, mark: &Marked| mark.is_claimed && tab.owner().as_ref() != Some(&mark.agent);
    let tabs = gateway.tabs.all();
    if tabs.iter().any(|tab| tab.mark().is_some_and(|mark| is_left(tab, &mark))) {
        let this = gateway.clone();
        tokio::spawn(async move { unmark_all(&this, is_left).await });
    }
    for tab in tabs {
        regroup(gateway, &tab);
        tab.follow_claim();
    }
}

/// Only the gateway's own record is compared, so a tab that the person drags elsewhere stays there.
pub fn regroup(gateway: &Gateway, tab: &Tab) {
    let belongs = tab.owner().is_some() && tab.owner() == tab.opener();
    let mut indicators = tab.indicators.lock().unwrap();
    if indicators.group.is_none() || indicators.is_grouped == belongs {
        return;
    }
    let browser = gateway.browsers.connected().into_iter().find(|browser| browser.id == tab.browser());
    if let Some(extension) = browser.and_then(|browser| browser.extension.clone()) {
        indicators.is_grouped = belongs;
        let (key, title) = (tab.key(), indicators.group.clone().filter(|_| belongs));
        tokio::spawn(async move { extension.group(&key, title.as_deref()).await });
    }
}
