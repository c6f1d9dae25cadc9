//! Marks and tab groups, which show the person where each agent works.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cdp_recipes::{Call, Mark, Result};
use futures::future::join_all;

use crate::access::choose::Choice;
use crate::access::grant::Reach;
use crate::pipeline::work::Work;
use crate::state::agents::Caller;
use crate::state::gateway::Gateway;
use crate::state::tabs::chosen::Chosen;
use crate::state::tabs::tab::{Marked, Tab};

const READS: u32 = 0x16a34a;
const NAVIGATES: u32 = 0x2563eb;
const GIVES_INPUT: u32 = 0xf59e0b;
const CHANGES: u32 = 0x9333ea;
pub const NEEDS_THE_PERSON: u32 = 0xdc2626;
const UNMARK_WAIT: Duration = Duration::from_secs(2);

impl Work {
    fn marked(&self, tab: &Tab, text: Option<String>, lasts: Duration) -> Marked {
        let is_claimed = tab.owner().as_deref() == Some(self.agent());
        Marked { agent: self.agent().into(), text, until: SystemTime::now() + lasts, is_claimed }
    }

    /// A raw client reads the title as it stands, so its tab gets no prefix.
    fn show(&self, tab: &Tab, marked: Marked, rgb: u32) -> Mark {
        let text = (!tab.is_held()).then(|| marked.text.clone().unwrap_or_else(|| marked.agent.clone()));
        let lasts = marked.until.duration_since(SystemTime::now()).unwrap_or_default();
        tab.signs.lock().unwrap().mark = Some(marked);
        Mark::new(text, rgb, lasts)
    }

    /// For as long as the debugger stays, unless a mark that was asked for still lasts.
    pub fn mark_as_worked_in(&self, tab: &Tab, call: &Call) {
        let facts = self.action.facts;
        let rgb = match facts {
            _ if self.gateway.asks.concern(tab.id) => NEEDS_THE_PERSON,
            _ if facts.acts && facts.reach == Reach::OwnTab => NAVIGATES,
            _ if facts.acts => GIVES_INPUT,
            _ if facts.writes => CHANGES,
            _ => READS,
        };
        let by_itself =
            || self.gateway.config.marks.then(|| self.marked(tab, None, self.gateway.config.detach_after()));
        if let Some(marked) = tab.mark().filter(|mark| mark.text.is_some()).or_else(by_itself) {
            call.post_mark(&self.show(tab, marked, rgb));
        }
    }

    pub async fn mark(self: &Arc<Self>, chosen: &Chosen, text: &str, lasts: Duration, rgb: Option<u32>) -> Result<()> {
        let call = self.raw_call(chosen).await?;
        let mark = self.show(&chosen.tab, self.marked(&chosen.tab, Some(text.into()), lasts), rgb.unwrap_or(NAVIGATES));
        call.bounded(call.mark(Some(&mark))).await
    }

    /// False where the tab had no mark.
    pub async fn unmark(self: &Arc<Self>, chosen: &Chosen) -> Result<bool> {
        if chosen.tab.mark().is_none() {
            return Ok(false);
        }
        let call = self.raw_call(chosen).await?;
        call.bounded(call.mark(None)).await?;
        Ok(chosen.tab.signs.lock().unwrap().mark.take().is_some())
    }
}

impl Gateway {
    /// Gives the ids of the tabs that were cleared. The mark of one that does not answer ends by its own timer.
    pub async fn unmark_all(self: &Arc<Self>, which: impl Fn(&Tab, &Marked) -> bool) -> Vec<u64> {
        let marked = self.tabs.all().into_iter().filter(|tab| tab.mark().is_some_and(|mark| which(tab, &mark)));
        let clear = async |tab: Arc<Tab>| {
            let unmark = async {
                let chosen = Chosen::new(tab.clone(), self.browser_of(&tab).await?);
                Work::for_raw_client(self, &Caller::person(), Choice::default())?.unmark(&chosen).await
            };
            let is_cleared = matches!(tokio::time::timeout(UNMARK_WAIT, unmark).await, Ok(Ok(true)));
            tab.signs.lock().unwrap().mark = None;
            is_cleared.then_some(tab.id)
        };
        join_all(marked.map(clear).collect::<Vec<_>>()).await.into_iter().flatten().collect()
    }

    /// Brings marks and groups in line with the claims.
    pub fn tidy(self: &Arc<Self>) {
        let is_left = |tab: &Tab, mark: &Marked| mark.is_claimed && tab.owner().as_ref() != Some(&mark.agent);
        let tabs = self.tabs.all();
        if tabs.iter().any(|tab| tab.mark().is_some_and(|mark| is_left(tab, &mark))) {
            let this = self.clone();
            tokio::spawn(async move { this.unmark_all(is_left).await });
        }
        tabs.iter().for_each(|tab| self.regroup(tab));
    }

    /// Only the gateway's own record is compared, so a tab that the person drags elsewhere stays there.
    pub fn regroup(&self, tab: &Tab) {
        let belongs = tab.owner().is_some() && tab.owner() == tab.opener();
        let mut signs = tab.signs.lock().unwrap();
        if signs.group.is_none() || signs.is_grouped == belongs {
            return;
        }
        let browser = self.browsers.connected().into_iter().find(|browser| browser.id == tab.browser());
        if let Some(extension) = browser.and_then(|browser| browser.extension.clone()) {
            signs.is_grouped = belongs;
            let (key, title) = (tab.key(), signs.group.clone().filter(|_| belongs));
            tokio::spawn(async move { extension.group(&key, title.as_deref()).await });
        }
    }
}
