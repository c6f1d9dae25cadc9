//! Decides whether a write may leave a tab. Every driver asks here, for what the page script holds and for what the
//! browser does.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;

use crate::base::fields::fields_of;
use crate::base::json::{clip, decode, mend_surrogates};
use crate::base::secrets::Masker;
use crate::driver::events::Frame;
use crate::driver::holds::Cause;
use crate::driver::retained::Retained;
use crate::driver::settings::Sites;
use crate::driver::state::TabState;
use crate::driver::writes::{BlockedWrite, Fate, HeldWrite, Level, Write};

const MAX_SHOWN_BODY: usize = 4000;
const MAX_SHOWN_URL: usize = 2000;
/// For a write that the page script has announced.
const COMING_WAIT: Duration = Duration::from_secs(1);
const COMING_FORM: &str = "form";

pub enum Verdict {
    Now(bool),
    /// The person is being asked.
    Later(BoxFuture<'static, bool>),
}

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub sites: &'a Arc<dyn Sites>,
    pub memory: &'a Retained,
    pub state: &'a watch::Sender<TabState>,
}

/// The strictest level of a frame and those around it, with the address that has it.
pub fn level_of(sites: &dyn Sites, state: &TabState, frame: &str, others: &[&str]) -> (Level, String) {
    let chain = std::iter::successors(state.frame(frame), |frame| state.frame(frame.parent.as_ref()?));
    let addresses = [state.main()].into_iter().chain(chain).map(Frame::web_address).chain(others.iter().copied());
    let strictest = addresses.map(|address| (sites.level(address), address)).min_by_key(|(level, _)| *level);
    strictest.map(|(level, address)| (level, address.to_owned())).unwrap_or_default()
}

impl Judge<'_> {
    /// For a request that the browser holds. `origin` is its header, which is known before its frame may be.
    pub fn at_network(self, frame: &str, origin: &str, mut write: Write, is_form: bool) -> Verdict {
        let mut has_ticket = false;
        self.state.send_modify(|state| {
            has_ticket = state.holds.take_ticket(&write);
            let told = state.holds.last_form.take_if(|_| is_form);
            if let Some(fields) = told.filter(|_| write.body.is_none()) {
                (write.mime, write.body) = ("application/x-www-form-urlencoded".into(), Some(fields));
            }
        });
        let cause = if is_form { Cause::Input } else { Cause::Unknown };
        let verdict = if has_ticket { Verdict::Now(true) } else { self.judge(frame, origin, write, cause) };
        is_form.then(|| self.state.send_modify(|state| state.end_work(COMING_FORM)));
        verdict
    }

    /// Takes in what `js/standalone/writes/hold.js` has said, and gives the statement that answers it.
    pub fn in_page(self, frame: &str, report: &str) -> Option<BoxFuture<'static, String>> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Report {
            /// None for a form, which the browser holds.
            id: Option<u64>,
            is_coming: bool,
            form: Option<String>,
            write: Option<Write>,
            cause: Cause,
            touched_ms_ago: Option<u64>,
        }
        let Report { id, is_coming, form, write, cause, touched_ms_ago } = decode(&mend_surrogates(report)).ok()?;
        if form.is_some() {
            self.state.send_modify(|state| state.holds.last_form = form);
            return None;
        }
        let work = id.map_or(COMING_FORM.into(), |id| format!("write {id} of {frame}"));
        if is_coming {
            self.state.send_modify(|state| state.begin_work(work, COMING_WAIT));
            return None;
        }
        if let Some(ago) = touched_ms_ago.map(Duration::from_millis) {
            self.state.send_modify(|state| {
                let is_granted = state.frame(frame).is_some_and(|frame| state.site_of(&**self.sites, frame).is_some());
                if is_granted && state.holds.coded_document != state.main().document {
                    state.holds.touched(ago);
                }
            });
        }
        let verdict = write.clone().map_or(Verdict::Now(false), |write| self.judge(frame, "", write, cause));
        id.inspect(|_| self.state.send_modify(|state| state.end_work(&work)));
        let (is_asked, state) = (matches!(verdict, Verdict::Later(_)), self.state.clone());
        let answer = move |goes| {
            if let Some(write) = write.filter(|_| goes) {
                state.send_modify(|state| state.holds.give_ticket(&write, is_asked));
            }
            let answer = json!({ "id": id, "goes": goes, "isPersons": state.borrow().holds.is_persons });
            format!("globalThis[Symbol.for('abb.writes')]?.hear({answer})")
        };
        Some(verdict.awaited().map(answer).boxed())
    }

    pub fn judge(self, frame: &str, origin: &str, write: Write, cause: Cause) -> Verdict {
        let (sites, is_recipes) = (&**self.sites, cause == Cause::Recipe);
        let ((level, site), is_persons, sender) = {
            let state = self.state.borrow();
            let sender = state.frame(frame).unwrap_or(state.main()).clone();
            (level_of(sites, &state, frame, &[origin, &write.url]), state.holds.is_persons, sender)
        };
        if level == Level::Full || (!is_recipes && (is_persons || sites.passes(&site, &write))) {
            return Verdict::Now(true);
        }
        let mut held = self.shown(site, &write);
        let state = if level == Level::Ask { Fate::Waiting } else { Fate::Blocked };
        let shown = BlockedWrite { method: held.method.clone(), url: clip(&held.url, 300), state };
        let mut asked = None;
        self.state.send_modify(|state| {
            let document = state.main().document.clone();
            let hold = state.holds.hold(&write, shown, cause, &document);
            let is_caused = hold.is_caused && !is_recipes;
            asked = (hold.shown.state == Fate::Waiting).then_some(hold.id);
            held.scene = state.holds.scene.clone().filter(|_| is_caused);
        });
        let Some(id) = asked else { return Verdict::Now(false) };
        // However the wait ends, the entry must not stay open.
        let mut ending = scopeguard::guard((self.state.clone(), Fate::Blocked), move |(state, fate)| {
            state.send_modify(|state| {
                state.holds.end(id, fate);
                state.last_work = Some(tokio::time::Instant::now());
                state.resume_work(&state.main().key.clone());
            });
        });
        let (answer, mut changes) = (sites.ask(held), self.state.subscribe());
        Verdict::Later(Box::pin(async move {
            let has_left = changes.wait_for(|state| state.ended.is_some() || !state.holds(&sender)).map(|_| None);
            let answer = tokio::select! { biased; none = has_left => none, answer = answer => answer };
            ending.1 = answer.map_or(Fate::Blocked, |yes| if yes { Fate::Approved } else { Fate::Declined });
            answer == Some(true)
        }))
    }

    fn shown(self, site: String, write: &Write) -> HeldWrite {
        let (known, mut masker) = (self.memory.traffic().secrets(), Masker::default());
        let body = write.body.as_ref().map(|body| masker.body(&write.mime, body.as_bytes()));
        let body = body.map(|body| known.mask(&String::from_utf8_lossy(&body)));
        HeldWrite {
            site,
            method: clip(&write.method, 20),
            url: clip(&known.mask(&masker.url(&write.url)), MAX_SHOWN_URL),
            fields: body.as_ref().map(|body| fields_of(&write.mime, body)).unwrap_or_default(),
            body: body.map(|body| clip(&body, MAX_SHOWN_BODY)),
            scene: None,
        }
    }
}

impl Verdict {
    pub fn awaited(self) -> BoxFuture<'static, bool> {
        match self {
            Self::Now(goes) => ready(goes).boxed(),
            Self::Later(answer) => answer,
        }
    }
}

/// At once where the future is ready, so that answers keep the order of their writes.
pub fn then<T: Send + 'static>(mut first: BoxFuture<'static, T>, next: impl FnOnce(T) + Send + 'static) {
    match (&mut first).now_or_never() {
        Some(done) => next(done),
        None => drop(tokio::spawn(first.map(next))),
    }
}
