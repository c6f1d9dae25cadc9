//! What a site's level means for a call: whether it may give input or run code, and what became of its writes.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::base::error::{Code, Error, Result};
use crate::driver::capability::Capability;
use crate::driver::events::Frame;
use crate::driver::holds::Cause;
use crate::driver::judge::{Judge, level_of};
use crate::driver::writes::{BlockedWrite, Fate, Level, Write};
use crate::page::attached::Page;
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::settle::REPLY_MARGIN;
use crate::page::terms::Approval;

const MAX_TOLD: usize = 5;

impl Page {
    /// That of the top document's site.
    pub fn level(&self) -> Level {
        self.look(|state| level_of(&*self.sites, state, "", &[]).0)
    }

    /// The address of each frame's site.
    pub fn sites(&self) -> Vec<String> {
        self.look(|state| state.frames.iter().map(|frame| frame.web_address().into()).collect())
    }

    /// Whether the tab's writes are held, and an agent has acted in it.
    pub fn holds_writes(&self) -> bool {
        self.look(|state| state.holds.is_on && !state.holds.is_persons)
    }

    /// Holds the tab's writes by the levels as they are now, if it is an agent's or an agent has acted in it.
    pub async fn follow_levels(&self) -> Result<()> {
        let is_due = self.look(|state| (self.is_agents || state.holds.is_on) && !state.holds.is_persons);
        if is_due { self.hold_writes_for(None).await } else { Ok(()) }
    }

    pub(super) async fn hold_writes_for(&self, next: Option<&str>) -> Result<()> {
        let is_needed = !self.sites.levels().is_empty();
        if !self.driver.kind().has(Capability::HoldWrites) || !(is_needed || self.look(|state| state.holds.is_on)) {
            return Ok(());
        }
        self.driver.state().send_modify(|state| {
            state.holds.origin = state.main().origin.clone().filter(|_| !self.is_agents);
            (state.holds.is_on, state.holds.is_persons) = (is_needed, false);
            state.holds.acted = Some(Instant::now());
        });
        self.driver.hold_writes(next).await
    }

    /// For a caller that sends its own commands to the tab. They may give it input, or code.
    pub fn note_raw_command(&self) {
        self.memory.has_had_raw_access.store(true, Ordering::Relaxed);
        self.driver.state().send_if_modified(|state| {
            let document = state.main().document.clone();
            state.holds.gave_input(&document);
            (state.holds.coded_document, state.holds.acted) = (document, Some(Instant::now()));
            state.holds.is_persons = false;
            false
        });
    }
}

fn below_full(level: Level, site: &str, message: &str) -> Error {
    let error = Code::PermissionDenied
        .error(format!("{site} is at level {}, {message}.", json!(level).as_str().unwrap_or_default()));
    error.with("level", level).with("site", site)
}

impl Context {
    /// With the site that has it, as far as that may be named.
    pub fn level_of(&self, frame: &Frame) -> (Level, String) {
        let (level, site) = self.page.look(|state| level_of(&*self.page.sites, state, &frame.key, &[]));
        (level, self.page.sites.outline(&site))
    }

    /// Comes before anything that may make the page write: input, code, scrolling, or a load of the address `next`.
    pub async fn before_acting(&self, frame: &Frame, next: Option<&str>) -> Result<()> {
        let (level, site) = self.level_of(frame);
        if level == Level::Read && !self.page.is_agents {
            let hint = "Read this tab as it is, or `duplicate` it and work in the copy.";
            return Err(below_full(level, &site, "and this tab is the person's").with_hint(hint));
        }
        if level < Level::Full && next.is_none() {
            self.require_holding(frame, level, &site).await?;
        }
        if !self.has_acted.swap(true, Ordering::Relaxed) || next.is_some() {
            self.unless_blocked(self.page.hold_writes_for(next)).await.or_else(|error| match error.code {
                // The tab was held before its dialog opened, or the answer to that comes first.
                Code::DialogOpen => Ok(()),
                _ => Err(error),
            })?;
        }
        self.driver().state().send_if_modified(|state| {
            let document = if next.is_none() { state.main().document.clone() } else { String::new() };
            state.holds.gave_input(&document);
            state.holds.acted = Some(Instant::now());
            false
        });
        Ok(())
    }

    async fn require_holding(&self, frame: &Frame, level: Level, site: &str) -> Result<()> {
        if !self.can(Capability::HoldWrites) {
            let hint = "It can still be read. For input, ask the person to let the debugger in: see `abb doctor`.";
            return Err(below_full(level, site, "and without the debugger no write can be held").with_hint(hint));
        }
        let may_have_one = !self.can(Capability::BypassServiceWorker) && self.page.look(|state| state.dialog.is_none());
        if may_have_one && Box::pin(self.js(frame, PageFn::HasServiceWorker, Value::Null)).await? {
            let hint = "It can still be read. Input needs a browser that is built on Chromium.";
            return Err(
                below_full(level, site, "and this browser cannot hold what its service worker sends").with_hint(hint)
            );
        }
        Ok(())
    }

    /// For what could get round the holding of writes: the caller's own code, and the login itself.
    pub fn permit_full_access(&self, frame: &Frame) -> Result<()> {
        let (Level::Ask, site) = self.level_of(frame) else { return self.require_full(frame) };
        let approval = Approval(format!("full access to {site}"));
        if self.terms.approved.contains(&approval) {
            return Ok(());
        }
        *self.refused.lock().unwrap() = Some(approval);
        self.require_full(frame)
    }

    pub fn require_full(&self, frame: &Frame) -> Result<()> {
        let hint = "Use snapshot, read, extract, click and fill. Only the person can change the level.";
        match self.level_of(frame) {
            (Level::Full, _) => Ok(()),
            (level, site) => Err(below_full(level, &site, "which does not allow this").with_hint(hint)),
        }
    }

    /// Passes once a recipe's own write may leave.
    pub async fn permit_write(&self, frame: &Frame, write: Write) -> Result<()> {
        let Page { sites, memory, .. } = &*self.page;
        let judge = Judge { sites, memory: &memory.retained, state: self.driver().state() };
        match judge.judge(&frame.key, "", write, Cause::Recipe).awaited().await {
            true => Ok(()),
            false => self.check_writes().and(Err(Code::WriteBlocked.error("The request was not sent."))),
        }
    }

    /// Until the person has answered about each write that the call has caused, and the page has dealt with that.
    pub async fn await_writes(&self) {
        while self.page.look(|state| self.awaits_person(state)) && Instant::now() + REPLY_MARGIN < self.deadline() {
            self.finish_work().await;
            let _ = timeout_at(self.deadline(), self.settle(&self.main_frame())).await;
        }
    }

    /// Fails if a write that the call has caused has not left.
    pub fn check_writes(&self) -> Result<()> {
        let first =
            self.page.look(|state| state.holds.unsent_since(self.start.at).next().map(|hold| hold.shown.clone()));
        let Some(BlockedWrite { method, url, state }) = first else { return Ok(()) };
        let (level, site) = self.level_of(&self.main_frame());
        let (what, hint) = match state {
            Fate::Waiting => (
                "waits for the person".into(),
                "It is sent if they approve, so don't repeat it. Tell them that it waits in the popup, `abb ui` and `abb status`.",
            ),
            Fate::Declined => {
                ("was declined by the person".into(), "Don't send it another way. The page may show it as done.")
            }
            _ if level == Level::Read => (format!("was not sent: {site} is at level read"), Code::WriteBlocked.hint()),
            _ => ("was not sent".into(), Code::WriteBlocked.hint()),
        };
        let error = Code::WriteBlocked.error(format!("{method} {url} {what}.")).with_hint(hint);
        let approval = matches!(state, Fate::Waiting | Fate::Declined).then_some(state);
        Err(error.with("method", method).with("url", url).with("approval", approval))
    }

    /// Those of this call, and those that an earlier call's input caused after its reply.
    pub(crate) fn blocked_writes(&self) -> Vec<BlockedWrite> {
        let mut told: Vec<BlockedWrite> = Vec::new();
        self.driver().state().send_if_modified(|state| {
            let log = state.holds.log.iter_mut().filter(|hold| hold.shown.state != Fate::Approved);
            let mut new: Vec<_> =
                log.filter(|hold| hold.began >= self.start.at || (hold.is_caused && !hold.is_told)).collect();
            new.sort_by_key(|hold| !hold.is_caused);
            for hold in new {
                hold.is_told = true;
                if told.len() < MAX_TOLD && !told.contains(&hold.shown) {
                    told.push(hold.shown.clone());
                }
            }
            false
        });
        told
    }
}
