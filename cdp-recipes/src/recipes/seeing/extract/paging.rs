//! Follows one list to its end, by scrolling and by its pager, and tells why it stopped if not there.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, sleep};

use crate::base::error::{Code, Error, Result};
use crate::driver::events::Frame;
use crate::driver::state::TabState;
use crate::driver::traits::Hidden;
use crate::element::locate::{Purpose, Target, locate_now};
use crate::page::context::Context;
use crate::page::functions::PageFn;
use crate::page::refs::{Element, Handle};
use crate::recipes::input::click::click_element;
use crate::recipes::seeing::extract::columns::{Batch, Columns};

/// How long a list that is scrolled to its end gets to grow.
const GROWTH_WAIT: Duration = Duration::from_secs(2);
/// A pager may be drawn a moment after its rows.
const PAGER_WAIT: Duration = Duration::from_millis(200);
/// How long a pressed pager gets, and a page that shows that it is loading.
const LOAD_WAIT: Duration = Duration::from_secs(10);
const MAX_PAGES_OF_REPEATS: usize = 2;

pub type RowSink<'a> = dyn FnMut(Map<String, Value>) -> Result<()> + Send + Sync + 'a;

pub struct Options<'a> {
    pub all: bool,
    pub fields: Option<&'a Map<String, Value>>,
    pub next: Option<&'a str>,
    pub key: Option<&'a str>,
    pub limit: usize,
    pub delay: Duration,
    pub wait_ms: Option<u64>,
}

/// Why the end was not seen.
pub struct Stop {
    pub by: String,
    pub note: String,
}

impl Stop {
    pub fn new(by: &str, note: &str) -> Self {
        Self { by: by.into(), note: note.into() }
    }
}

/// What the page shows of whether the list goes on.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rest {
    next: Option<Handle>,
    loads_more: bool,
    is_last_page: bool,
    is_doubtful: bool,
    is_virtual: bool,
    lacks_columns: bool,
    may_load_by_scrolling: bool,
    has_scripts: bool,
    is_loading: bool,
    at_least: usize,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Found {
    NoList,
    Empty,
    Nothing,
    Repeats,
    Rows,
}

pub struct Pager<'a, 's> {
    cx: &'a Context,
    options: Options<'a>,
    frame: Frame,
    /// The `Source` of the page script.
    source: Value,
    sink: &'a mut RowSink<'s>,
    pub columns: Columns,
    pub count: usize,
    pub pages: usize,
    pub repeats: u64,
    is_over_limit: bool,
    has_pressed: bool,
    /// Requests from here on are those for rows that have not come yet.
    asked: Instant,
}

impl<'a, 's> Pager<'a, 's> {
    pub fn new(cx: &'a Context, options: Options<'a>, frame: Frame, source: Value, sink: &'a mut RowSink<'s>) -> Self {
        let (columns, asked) = (Columns::default(), Instant::now());
        Self {
            cx,
            options,
            frame,
            source,
            sink,
            columns,
            count: 0,
            pages: 1,
            repeats: 0,
            is_over_limit: false,
            has_pressed: false,
            asked,
        }
    }

    /// Gives no reason where the end was seen.
    pub async fn run(&mut self) -> Result<Option<Stop>> {
        if self.options.all {
            self.cx.await_drawn(&self.frame).await?;
            self.scroll(json!({ "toStart": true })).await?;
        }
        self.read().await?;
        let (mut pages_of_repeats, mut is_paged) = (0, false);
        while self.options.all && self.count < self.options.limit {
            if self.scroll_on().await? {
                continue;
            }
            let mut rest = self.rest().await?;
            if rest.next.is_none() {
                let is_final = is_paged || rest.is_last_page || !rest.has_scripts;
                if self.await_rows(if is_final { PAGER_WAIT } else { self.growth_wait() }).await? == Found::Rows {
                    sleep(self.options.delay).await;
                    continue;
                }
                rest = self.rest().await?;
            }
            rest.is_last_page |= is_paged;
            let Some(handle) = rest.next else { return self.end(&rest).await };
            is_paged = !rest.loads_more;
            let found = self.press(Element { frame: self.frame.clone(), handle }, rest.loads_more).await?;
            pages_of_repeats = if found == Found::Repeats { pages_of_repeats + 1 } else { 0 };
            if found != Found::Rows
                && let Some(stop) = self.obstacle().await
            {
                return Ok(Some(stop));
            }
            match found {
                Found::NoList => {
                    return Ok(Some(Stop::new("list_gone", "The next page has no such list. Look at it.")));
                }
                Found::Empty => return self.end(&Rest::default()).await,
                Found::Nothing if self.rest().await?.next.is_some() => {
                    return Ok(Some(Stop::new(
                        "stalled",
                        "The control for more brought no rows. Name it with `next`.",
                    )));
                }
                _ if pages_of_repeats > MAX_PAGES_OF_REPEATS => {
                    return Ok(Some(Stop::new("repeats", "The further pages only repeat earlier rows.")));
                }
                _ => {}
            }
        }
        let rest = self.rest().await?;
        let goes_on = rest.next.is_some() || rest.is_virtual || rest.is_doubtful || rest.may_load_by_scrolling;
        Ok(match self.is_over_limit || goes_on || rest.lacks_columns || rest.at_least > self.count {
            false => None,
            true if self.count == self.options.limit => Some(Stop::new("limit", "Raise `limit` for more.")),
            true => Some(Stop::new("page", "These are the rows that are drawn now. Pass `all` to go on to the end.")),
        })
    }

    fn growth_wait(&self) -> Duration {
        self.options.wait_ms.map_or(GROWTH_WAIT, Duration::from_millis)
    }

    /// Calls the page script in the frame that has the list now. None where no frame has.
    async fn ask<T: DeserializeOwned>(&mut self, function: PageFn, mut args: Value) -> Result<Option<T>> {
        let cx = self.cx;
        let frames = match cx.check(&self.frame) {
            Ok(()) => vec![self.frame.clone()],
            Err(error) if error.code != Code::PageChanged => return Err(error),
            Err(_) => {
                self.source["handle"] = Value::Null;
                cx.frame(&self.frame.key).map_or_else(|_| cx.frames_in_reach(None), |frame| Ok(vec![frame]))?
            }
        };
        self.source.as_object().into_iter().flatten().for_each(|(key, value)| args[key] = value.clone());
        for frame in frames {
            let asking = async {
                if frame.document != self.frame.document {
                    cx.reveal(&frame, Hidden::ShadowRoots).await?;
                }
                cx.js(&frame, function, args.clone()).await
            };
            match asking.await {
                Ok(Some(answer)) => {
                    self.frame = frame;
                    return Ok(Some(answer));
                }
                Err(error) if error.code != Code::PageChanged => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }

    async fn read(&mut self) -> Result<Found> {
        self.cx.step("reading rows");
        let (mut found, args) =
            (Found::NoList, json!({ "fields": self.options.fields, "mayScroll": self.options.all }));
        while let Some(batch) = self.ask::<Batch>(PageFn::ReadRecords, args.clone()).await? {
            let (has_unread, given, drawn) = (batch.has_unread, batch.rows.len(), batch.drawn);
            let rows = self.columns.new_rows(batch, self.options.key)?;
            let now = match () {
                () if !rows.is_empty() => Found::Rows,
                () if given > 0 => Found::Repeats,
                () if drawn == 0 => Found::Empty,
                () => Found::Nothing,
            };
            found = if now > found { now } else { found };
            // A list that is drawn anew with all its earlier rows repeats none.
            if self.pages > 1 && given - rows.len() < self.count {
                self.repeats += (given - rows.len()) as u64;
            }
            for row in rows {
                self.is_over_limit = self.count == self.options.limit;
                if self.is_over_limit {
                    return Ok(found);
                }
                (self.sink)(row)?;
                self.count += 1;
            }
            if !has_unread {
                break;
            }
        }
        Ok(found)
    }

    async fn scroll(&mut self, how: Value) -> Result<String> {
        self.cx.before_acting(&self.cx.main_frame(), None).await?;
        Ok(self.ask(PageFn::ScrollRecords, how).await?.unwrap_or_default())
    }

    /// Gives whether it moved.
    async fn scroll_on(&mut self) -> Result<bool> {
        let began = Instant::now();
        let mut outcome = self.scroll(json!({})).await?;
        if outcome == "blank" {
            if self.await_rows(self.growth_wait()).await? == Found::Rows {
                return Ok(true);
            }
            outcome = self.scroll(json!({ "pastBlank": true })).await?;
        }
        if outcome != "moved" {
            return Ok(false);
        }
        // Rows that are still on their way must not be passed.
        if self.cx.has_worked_since(began) {
            self.asked = began;
            self.cx.settle(&self.frame).await?;
            sleep(self.options.delay).await;
        }
        self.read().await.map(|_| true)
    }

    async fn rest(&mut self) -> Result<Rest> {
        let mut rest: Rest = self.ask(PageFn::RestOfList, json!({})).await?.unwrap_or_default();
        if let Some(named) = self.options.next {
            rest.next = self.named_control(named).await?;
            (rest.is_doubtful, rest.loads_more) = (false, true);
        }
        Ok(rest)
    }

    /// None once it has gone or is disabled, as on the last page.
    async fn named_control(&self, named: &str) -> Result<Option<Handle>> {
        let (given, frame_id) = (Some(named.to_owned()), Some(self.cx.page().frame_number(&self.frame)));
        let by_ref = Target { reference: given.clone(), ..Target::default() };
        let by_css = Target { selector: given.clone(), frame_id, ..Target::default() };
        let by_text = Target { text: given, frame_id, ..Target::default() };
        let is_ref = self.cx.page().memory.has_ref(named);
        let mut refusal = None::<Error>;
        for target in if is_ref { vec![by_ref] } else { vec![by_css, by_text] } {
            match locate_now(self.cx, &target, Purpose::Any).await {
                Ok(element) => {
                    let is_off: bool = self.cx.js(&element.frame, PageFn::IsSwitchedOff, element.arg()).await?;
                    return Ok((!is_off).then_some(element.handle));
                }
                Err(error) => refusal = Some(error),
            }
        }
        // Its absence is the end only where it was there before, and a ref does not outlast its page.
        let is_end = |error: &Error| error.code == Code::NoElementMatched && self.has_pressed;
        refusal.filter(|error| !is_end(error)).map_or(Ok(None), Err)
    }

    async fn press(&mut self, control: Element, loads_more: bool) -> Result<Found> {
        sleep(self.options.delay).await;
        self.asked = Instant::now();
        match click_element(self.cx, &control).await {
            // Bringing it into view may be enough to set it off.
            Err(error) if matches!(error.code, Code::StaleRef | Code::ElementDisabled | Code::ElementNotVisible) => {}
            pressed => pressed?,
        }
        (self.pages, self.has_pressed) = (self.pages + 1, true);
        if !loads_more {
            self.scroll(json!({ "toStart": true })).await?;
        }
        let patience = LOAD_WAIT.max(self.growth_wait());
        loop {
            let found = self.await_rows(self.growth_wait()).await?;
            let is_unanswered = found == Found::Nothing && self.rest().await?.next.is_some();
            if !is_unanswered || self.failed_request().is_some() || self.asked.elapsed() >= patience {
                self.pages -= usize::from(found < Found::Repeats);
                return Ok(found);
            }
        }
    }

    /// Until new rows come, or the page has been quiet for this long.
    async fn await_rows(&mut self, quiet: Duration) -> Result<Found> {
        let (began, mut best) = (Instant::now(), Found::NoList);
        loop {
            let found = self.read().await?;
            best = if found == Found::Repeats || best != Found::Repeats { found } else { best };
            if found == Found::Rows {
                return Ok(found);
            }
            let is_waiting = |state: &TabState| {
                state.leaving() || state.work.values().any(|work| !work.answered && work.began >= self.asked)
            };
            if began.elapsed() >= quiet
                && (began.elapsed() >= LOAD_WAIT.max(quiet)
                    || !(self.cx.page().look(is_waiting) || self.rest().await?.is_loading))
            {
                return Ok(best);
            }
            self.cx.next_change().await;
        }
    }

    fn failed_request(&self) -> Option<String> {
        self.cx.page().look(|state| {
            let failed = state.outcome.requests_since(self.asked).rfind(|request| request.has_failed())?;
            failed.status.map(|status| format!("HTTP {status}")).or_else(|| failed.error.clone())
        })
    }

    /// What else may be the reason that no more rows came.
    async fn obstacle(&self) -> Option<Stop> {
        let blocker: Value = self.cx.js(&self.cx.main_frame(), PageFn::Blocker, Value::Null).await.unwrap_or_default();
        match blocker["type"].as_str() {
            Some(kind @ ("captcha" | "login")) => Some(Stop::new(kind, "Ask the person to pass it, with `handoff`.")),
            _ => self
                .failed_request()
                .map(|cause| Stop::new("request_failed", &format!("The page's request for more failed: {cause}."))),
        }
    }

    /// There is no way on. That is the end, unless the page says otherwise.
    async fn end(&self, rest: &Rest) -> Result<Option<Stop>> {
        let is_waiting =
            self.cx.page().look(|state| state.work.values().any(|work| !work.answered && work.began >= self.asked));
        Ok(match self.obstacle().await {
            Some(stop) if !rest.is_last_page => Some(stop),
            _ if rest.is_loading || (is_waiting && !rest.is_last_page) => {
                Some(Stop::new("loading", "The page is still loading more. Raise waitMs."))
            }
            _ if rest.is_doubtful => {
                Some(Stop::new("unsure", "The button under the list may load more. If so, name it with `next`."))
            }
            _ if rest.at_least > self.count + self.repeats as usize && self.options.key.is_none() => {
                Some(Stop::new("missing_rows", &format!("The page says that it has {} rows.", rest.at_least)))
            }
            _ => None,
        })
    }
}
