//! The public face of the recipes: one call on one page, with a method for each.
//!
//! A recipe is a function over a narrow [`Context`]. These methods only pass the call on, so this is the one place
//! that knows every recipe.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::driver::events::Popup;
use crate::driver::writes::Scene;
use crate::element::lasting;
use crate::element::locate::Target;
use crate::page::attached::Page;
use crate::page::context::Context;
use crate::page::marks::Mark;
use crate::page::settle::Followed;
use crate::page::terms::{Approval, Terms};
use crate::recipes::development::emulate::{self, Emulate, Emulated};
use crate::recipes::development::timeline::{self, Happened, Timeline};
use crate::recipes::development::vitals::{self, Measured, Vitals};
use crate::recipes::files::download::{self, Download, Downloaded, Source};
use crate::recipes::files::media::{self, Found, Media};
use crate::recipes::files::pdf::{self, Pdf};
use crate::recipes::files::seen;
use crate::recipes::files::session::{self, Login, ReadSession};
use crate::recipes::files::transfer::{Fetched, Sink};
use crate::recipes::files::upload::{self, Upload, Uploaded};
use crate::recipes::input::click::{self, Click, Clicked, Hover, Pointed};
use crate::recipes::input::dialog::{self, AnswerDialog, Answered};
use crate::recipes::input::drag::{self, Drag, Dragged};
use crate::recipes::input::entry::Typed;
use crate::recipes::input::eval::{self, Eval, Evaluated};
use crate::recipes::input::fill::{self, Fill, Filled};
use crate::recipes::input::native_list::Selected;
use crate::recipes::input::press::{self, Press, Pressed};
use crate::recipes::input::raw;
use crate::recipes::input::scroll::{self, Scroll, Scrolled};
use crate::recipes::input::select::{self, Select};
use crate::recipes::input::typing::{self, Type};
use crate::recipes::input::webmcp::{self, PageTools, WebMcp};
use crate::recipes::navigation::navigate::{self, Location, Navigated};
use crate::recipes::navigation::popup;
use crate::recipes::seeing::extract::request::{self, Extract, Extracted};
use crate::recipes::seeing::inspect::{self, Frames, Inspected};
use crate::recipes::seeing::read::{self, Links, Listed, Read, Reading};
use crate::recipes::seeing::screenshot::{self, Picture, Screenshot};
use crate::recipes::seeing::snapshot::take::{self, Find, Hits, Snapshot, Taken};
use crate::recipes::seeing::wait::{self, Wait, Waited};
use crate::recipes::seeing::{mark, observe, outcome, veil};
use crate::recipes::traffic::console::{self, Console, Logged};
use crate::recipes::traffic::har::{self, Archive, Har};
use crate::recipes::traffic::mock::{self, Mock, Mocked};
use crate::recipes::traffic::network::{self, Network, Recorded};
use crate::recipes::traffic::replay::{self, Replay, Replayed};

pub struct Call(Context);

impl Page {
    /// Starts a call. Calls on one page must not overlap, except to answer a dialog.
    pub fn begin(self: &Arc<Self>, terms: Terms) -> Call {
        Call(Context::new(self.clone(), terms))
    }
}

impl Call {
    /// Runs recipes until the deadline. A failure then says which step it was in, and whether input went out.
    pub async fn bounded<T>(&self, recipes: impl Future<Output = Result<T>>) -> Result<T> {
        self.0.bounded(recipes).await
    }

    /// What the call set off. With `changes` if asked for and the reader holds a snapshot of this tab.
    pub async fn followed(&self, with_changes: bool) -> Followed {
        outcome::followed(&self.0, with_changes).await
    }

    /// Comes before a recipe that acts, so that `changes` leaves out what calls that wanted none have done.
    pub async fn expect_changes(&self, wanted: bool) {
        if wanted { take::catch_up(&self.0).await } else { take::skip_changes(&self.0) }
    }

    /// The part of [`Self::followed`] that is known without a look at the page.
    pub fn followed_so_far(&self) -> Followed {
        self.0.followed()
    }

    /// What the guard or the level last refused. Once the person has agreed, pass it in [`Terms::approved`] and run the recipe again.
    pub fn refused(&self) -> Option<Approval> {
        self.0.refused()
    }

    /// The element that was last refused or given input, where the person may be asked about it.
    pub fn scene(&self) -> Option<Arc<Scene>> {
        self.0.page().look(|state| state.holds.scene.clone())
    }

    /// Waits for the person where a write that the call has caused is held. Fails if one has not left.
    pub async fn check_writes(&self) -> Result<()> {
        self.0.await_writes().await;
        self.0.check_writes()
    }

    /// Comes before a caller sends its own commands to the tab. Fails where the page has been given a secret.
    pub async fn admit_raw_access(&self) -> Result<()> {
        self.0.admit_raw_access().await
    }

    /// Whether the page shows exactly this address.
    pub async fn shows_address(&self, url: &url::Url) -> bool {
        seen::shows_address(&self.0, url).await
    }

    /// Whether the same recipe may be run again with [`Terms::resumes`], after the tab lost its driver.
    pub fn is_resumable(&self) -> bool {
        self.0.is_resumable()
    }

    /// The start of what the page has copied during this call.
    pub fn copied(&self) -> Option<String> {
        self.0.copied()
    }

    pub async fn download(&self, download: Download) -> Result<Downloaded> {
        download::download(&self.0, download).await
    }

    /// Writes the file as it is.
    pub async fn save(&self, source: &Source, sink: &mut dyn Sink) -> Result<Fetched> {
        download::save(&self.0, source, sink).await
    }

    /// Like [`Self::save`], but a playlist gives what it lists, joined.
    pub async fn grab(&self, source: &Source, sink: &mut dyn Sink) -> Result<Fetched> {
        download::grab(&self.0, source, sink).await
    }

    pub async fn media(&self, request: Media) -> Result<Found> {
        media::media(&self.0, request).await
    }

    pub async fn pdf(&self, request: &Pdf, out: &mut (dyn Write + Send)) -> Result<()> {
        pdf::pdf(&self.0, request, out).await
    }

    pub async fn session(&self, request: ReadSession) -> Result<Login> {
        session::session(&self.0, request).await
    }

    pub async fn upload(&self, upload: Upload) -> Result<Uploaded> {
        upload::upload(&self.0, upload).await
    }

    pub async fn click(&self, click: Click) -> Result<Clicked> {
        click::click(&self.0, click).await
    }

    pub async fn hover(&self, target: Target) -> Result<Pointed> {
        self.hover_at(Hover { target, ..Hover::default() }).await
    }

    /// Over an element or a point.
    pub async fn hover_at(&self, hover: Hover) -> Result<Pointed> {
        click::hover(&self.0, hover).await
    }

    /// Outlines the element for three seconds.
    pub async fn highlight(&self, target: Target) -> Result<Pointed> {
        click::highlight(&self.0, target).await
    }

    /// A dialog from a frame that is out of reach can only be dismissed.
    pub async fn answer_dialog(&self, answer: AnswerDialog) -> Result<Answered> {
        dialog::answer_dialog(&self.0, answer).await
    }

    pub async fn drag(&self, drag: Drag) -> Result<Dragged> {
        drag::drag(&self.0, drag).await
    }

    pub async fn eval(&self, eval: Eval) -> Result<Evaluated> {
        eval::eval(&self.0, eval).await
    }

    pub async fn fill(&self, fill: Fill) -> Result<Filled> {
        fill::fill(&self.0, fill).await
    }

    pub async fn press(&self, press: Press) -> Result<Pressed> {
        press::press(&self.0, press).await
    }

    /// Waits until the page takes input. Refuses where one of the points, or without them the focus, lies in a frame
    /// that is out of reach.
    pub async fn admit_input(&self, points: Option<&[(f64, f64)]>) -> Result<()> {
        raw::admit_input(&self.0, points).await
    }

    /// For a few seconds, the windows that the page asks for become [`Page::take_popups`].
    pub async fn catch_popups(&self) -> Result<()> {
        raw::catch_popups(&self.0).await
    }

    pub async fn scroll(&self, scroll: Scroll) -> Result<Scrolled> {
        scroll::scroll(&self.0, scroll).await
    }

    pub async fn select(&self, select: Select) -> Result<Selected> {
        select::select(&self.0, select).await
    }

    pub async fn type_text(&self, input: Type) -> Result<Typed> {
        typing::type_text(&self.0, input).await
    }

    pub async fn webmcp(&self, request: WebMcp) -> Result<PageTools> {
        webmcp::webmcp(&self.0, request).await
    }

    /// Works while a dialog is open, too.
    pub async fn location(&self) -> Result<Location> {
        navigate::location(&self.0).await
    }

    /// `wait` bounds the wait for the load event; ten seconds by default.
    pub async fn navigate(&self, url: &str, wait: Option<Duration>) -> Result<Navigated> {
        navigate::navigate(&self.0, url, wait).await
    }

    /// Makes the current page the first of the tab's history.
    pub async fn forget_history(&self) {
        navigate::forget_history(&self.0).await
    }

    /// For a load that began before the driver came.
    pub async fn await_load(&self) -> Result<()> {
        navigate::await_load(&self.0).await
    }

    pub async fn refresh(&self) -> Result<Navigated> {
        navigate::refresh(&self.0).await
    }

    /// Goes back for a negative number.
    pub async fn traverse(&self, steps: isize) -> Result<Navigated> {
        navigate::traverse(&self.0, steps).await
    }

    /// Runs in a new, blank tab. The page chose the address, so it may be one that is not granted.
    pub async fn load_popup(&self, popup: &Popup) -> Result<Location> {
        popup::load_popup(&self.0, popup).await
    }

    pub async fn frames(&self) -> Result<Frames> {
        inspect::frames(&self.0).await
    }

    pub async fn inspect(&self) -> Result<Inspected> {
        inspect::inspect(&self.0).await
    }

    /// Nothing waits for it. Where this call has sent input, the cursor shows where that went.
    pub fn post_mark(&self, mark: &Mark) {
        mark::post_mark(&self.0, mark)
    }

    /// Returns once it shows, or without one, once the marks are gone.
    pub async fn mark(&self, mark: Option<&Mark>) -> Result<()> {
        mark::mark(&self.0, mark).await
    }

    pub async fn read(&self, read: Read) -> Result<Reading> {
        read::read(&self.0, read).await
    }

    /// Each row goes to `sink` as it is read, with the columns in which it has a value.
    pub async fn extract(
        &self,
        extract: &Extract,
        sink: &mut (dyn FnMut(Map<String, Value>) -> Result<()> + Send + Sync),
    ) -> Result<Extracted> {
        request::extract(&self.0, extract, sink).await
    }

    pub async fn links(&self, filter: Links) -> Result<Listed> {
        read::links(&self.0, filter).await
    }

    pub async fn screenshot(&self, shot: Screenshot) -> Result<Picture> {
        screenshot::screenshot(&self.0, shot).await
    }

    pub async fn snapshot(&self, request: Snapshot) -> Result<Taken> {
        take::snapshot(&self.0, request).await
    }

    pub async fn find(&self, find: Find) -> Result<Hits> {
        take::find(&self.0, find).await
    }

    /// Takes a picture or a print while the frames that are out of reach are invisible.
    pub async fn with_strangers_veiled<T>(&self, take: impl Future<Output = Result<T>>) -> Result<T> {
        veil::with_strangers_veiled(&self.0, take).await
    }

    /// Gives `sink` what the person does in the tab, until this is dropped or the tab can no longer be driven. It needs no deadline.
    pub async fn observe(&self, sink: &mut (dyn FnMut(Value) + Send)) -> crate::Error {
        observe::observe(&self.0, sink).await
    }

    pub async fn wait(&self, wait: Wait) -> Result<Waited> {
        wait::wait(&self.0, wait).await
    }

    /// It lasts until [`Memory`](crate::Memory) drops it with its reader's mocks.
    pub async fn emulate(&self, request: Emulate) -> Result<Emulated> {
        emulate::emulate(&self.0, request).await
    }

    pub async fn timeline(&self, request: Timeline) -> Result<Happened> {
        timeline::timeline(&self.0, request).await
    }

    pub async fn vitals(&self, request: Vitals) -> Result<Measured> {
        vitals::vitals(&self.0, request).await
    }

    pub async fn console(&self, request: Console) -> Result<Logged> {
        console::console(&self.0, request).await
    }

    pub async fn har(&self, request: Har) -> Result<Archive> {
        har::har(&self.0, request).await
    }

    pub async fn mock(&self, request: Mock) -> Result<Mocked> {
        mock::mock(&self.0, request).await
    }

    pub async fn network(&self, request: Network) -> Result<Recorded> {
        network::network(&self.0, request).await
    }

    /// Any answer is a success, whatever its status.
    pub async fn replay(&self, request: Replay) -> Result<Replayed> {
        replay::replay(&self.0, request).await
    }

    /// The fields of a [`Target`] that find this ref's element: role and name where it has them. `by_text` allows
    /// its own text, which suits what is pressed, and not what is read.
    pub async fn portrait(&self, reference: &str, by_text: bool) -> Result<Value> {
        lasting::lasting_target(&self.0, reference, by_text).await
    }
}
