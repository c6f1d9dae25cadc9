//! The [`Driver`] for Chromium, over a port or the relay.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use chromiumoxide::cdp::browser_protocol::{input, inspector, network, page};
use chromiumoxide::cdp::js_protocol::runtime;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::base::error::{Code, Result};
use crate::base::geometry::Rect;
use crate::driver::capability::DriverKind;
use crate::driver::emulation::Emulation;
use crate::driver::events::{Chooser, Frame};
use crate::driver::failures::was_a_download;
use crate::driver::keys::{Modifiers, Stroke};
use crate::driver::pointer::Pointer;
use crate::driver::requests::{Cookie, Head, OwnRequest, Parts};
use crate::driver::retained::Retained;
use crate::driver::scripts::{PATCH_PAGE, PATCH_PAGE_AND_TIMERS, PATCH_PRINT, QUIET_EXIT};
use crate::driver::settings::{Settings, Sites};
use crate::driver::state::TabState;
use crate::driver::traits::{
    Capture, Destination, Devices, Driver, Emulator, Hidden, History, HistoryEntry, Layout, Navigation, Requests,
    Route, Scripts, Trace, World,
};
use crate::drivers::cdp::awake::UNDRAWN;
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::cdp::tab::CdpDriver;
use crate::drivers::cdp::tracker::{DocumentNotes, Tracker};

/// `patch.js` stays for eight seconds, of which input needs five.
const CATCH_AGAIN_AFTER: Duration = Duration::from_secs(1);

impl CdpDriver {
    /// The future ends once the page has answered; the driver can be detached without that.
    pub(crate) fn attach(
        session: Session,
        memory: Arc<Retained>,
        sites: Arc<dyn Sites>,
        settings: Settings,
    ) -> (Self, impl Future<Output = Result<()>> + use<>) {
        let tracker = Tracker::new(session, memory, sites, settings);
        let recording = tracker.is_recording();
        tracker.memory.traffic().console.expect_repeats();
        if recording {
            tracker.memory.traffic().log.resume(crate::base::clock::now());
        }
        tracker.top.listen(tracker.clone());
        // Only this tells of a crash that came before the debugger did.
        tracker.top.post(inspector::EnableParams::default());
        let ready = tracker.follow(&tracker.top);
        let driver = Self {
            tracker,
            settings,
            casting: AtomicBool::new(false),
            mouse: Mutex::default(),
            choosers_held: Mutex::default(),
            recording: recording.into(),
        };
        driver.emulate_focus();
        driver.give_a_size();
        driver.follow_memory();
        if settings.quiet_exit {
            let mut script = page::AddScriptToEvaluateOnNewDocumentParams::new(format!("({})()", *QUIET_EXIT));
            script.world_name = Some("abb-exit".into());
            script.run_immediately = Some(true);
            driver.top().post(script);
            driver.top().post(page::AddScriptToEvaluateOnNewDocumentParams::new(&*PATCH_PRINT));
        }
        (driver, ready)
    }

    /// A clip is in the window's pixels, which differ from the page's by its zoom.
    async fn clip_for(&self, area: Rect) -> Result<page::Viewport> {
        let metrics: Value = self.top().send(page::GetLayoutMetricsParams::default()).await?;
        let zoom = metrics["cssVisualViewport"]["zoom"].as_f64().unwrap_or(1.0);
        let Rect { x, y, width, height } = area;
        Ok(page::Viewport { x: x * zoom, y: y * zoom, width: width * zoom, height: height * zoom, scale: 1.0 })
    }
}

#[async_trait]
impl Driver for CdpDriver {
    fn kind(&self) -> DriverKind {
        DriverKind::Cdp
    }

    fn state(&self) -> &watch::Sender<TabState> {
        &self.tracker.state
    }

    fn wake(&self) {
        self.start_screencast();
    }

    async fn await_drawn(&self, frame: &Frame) -> Result<()> {
        self.prove_frames(frame).await
    }

    fn ping(&self) {
        let mut is_new = false;
        self.tracker.state.send_modify(|state| is_new = state.begin_ping());
        if is_new {
            let state = self.tracker.state.clone();
            // It does nothing, but it does so on the main thread.
            self.top().send_then(runtime::ReleaseObjectGroupParams::new("abb-ping"), move |_| {
                state.send_modify(|state| state.pinged = None)
            });
        }
    }

    fn interrupt(&self) {
        self.top().post(runtime::TerminateExecutionParams::default());
    }

    fn rest(&self) {
        self.stop_screencast();
        self.hold_back_choosers(false);
        self.follow_memory();
    }

    fn follow_memory(&self) {
        drop((self.tracker.follow_mocks(), self.tracker.follow_emulation()));
    }

    async fn detach(&self) {
        // The rest would end with the debugger, but the place is a page script's.
        drop(self.tracker.emulate(Emulation::default()));
        if self.settings.quiet_exit {
            // The person may take the tab over, and should then be warned of unsaved work again.
            let frames = self.tracker.state.borrow().frames.clone();
            for frame in &frames {
                self.post_to_page(frame, "dispatchEvent(new Event('abb:allow-prompts'))".into());
            }
        }
        self.tracker.end(Code::PageChanged.error("The debugger left the tab."));
        self.top().detach().await;
    }
}

#[async_trait]
impl Scripts for CdpDriver {
    async fn call(&self, frame: &Frame, function: &str, args: Value) -> Result<String> {
        self.call_script(frame, function, args).await
    }

    fn post(&self, frame: &Frame, function: &str, args: Value) -> bool {
        self.post_script(frame, function, args)
    }

    fn claim_reports(&self, frame: &Frame) {
        if let Ok(Some(context)) = self.slot(frame, |slot| slot.own_world.clone()) {
            context.session.post(context.evaluation(format!(
                "globalThis.abbPopup = globalThis.{}",
                *crate::drivers::cdp::tracker::REPORT_BINDING
            )));
        }
    }

    async fn evaluate(&self, frame: &Frame, code: &str, world: World) -> Result<Value> {
        self.evaluate_once(frame, code, world).await
    }

    async fn link_frame(&self, parent: &Frame, child: &Frame) -> Result<()> {
        self.reveal_frame_owner(parent, child).await
    }

    async fn reveal(&self, frame: &Frame, what: Hidden) -> Result<bool> {
        match what {
            Hidden::ShadowRoots => self.reveal_shadow_roots(frame).await.map(|roots| roots.are_news),
            Hidden::RootsAndListeners => self.reveal_roots_and_listeners(frame).await,
        }
    }

    async fn reveal_chooser(&self, frame: &Frame, chooser: &Chooser) -> Result<()> {
        crate::drivers::cdp::reveal::hand_over(&self.own_world(frame).await?, "adoptChooser", "", chooser.node).await
    }
}

#[async_trait]
impl Devices for CdpDriver {
    fn catch_popups(&self, frame: &Frame) {
        self.hold_back_choosers(true);
        drop(self.tracker.collect_bodies());
        self.patch_page(frame);
    }

    fn patch_page(&self, frame: &Frame) {
        let now = Instant::now();
        let is_due = |notes: &mut DocumentNotes| {
            let is_due = notes.catching_since.is_none_or(|since| now - since > CATCH_AGAIN_AFTER);
            notes.catching_since = if is_due { Some(now) } else { notes.catching_since };
            is_due
        };
        if self.main_world(frame).is_ok() && self.notes(frame, is_due).unwrap_or(false) {
            self.claim_reports(frame);
            self.post_to_page(frame, if self.is_undrawn() { &PATCH_PAGE } else { &PATCH_PAGE_AND_TIMERS }.to_string());
        }
    }

    fn route(&self) -> Route<'_> {
        if self.is_undrawn() { Route::ByScript(UNDRAWN) } else { Route::ToTab }
    }

    async fn pointer(&self, _: &Frame, steps: &[Pointer], modifiers: Modifiers) -> Result<()> {
        if steps.iter().any(|step| matches!(step, Pointer::Down(..))) {
            self.tracker.state.send_modify(|state| state.presses += 1);
        }
        self.send_pointer(steps, modifiers).await
    }

    fn dragging(&self, on: bool) {
        self.intercept_drags(on);
    }

    async fn keys(&self, _: &Frame, strokes: &[Stroke]) -> Result<()> {
        self.send_keys(strokes).await
    }

    async fn insert_text(&self, _: &Frame, text: &str) -> Result<()> {
        self.top().run(input::InsertTextParams::new(text)).await
    }

    async fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<()> {
        self.top().run(page::HandleJavaScriptDialogParams { accept, prompt_text: text.map(str::to_owned) }).await
    }
}

#[async_trait]
impl Navigation for CdpDriver {
    async fn navigate(&self, to: Destination<'_>) -> Result<()> {
        drop(self.tracker.collect_bodies());
        match to {
            Destination::Reload => self.top().run(page::ReloadParams::default()).await,
            Destination::Steps(steps) => self.call_script(&self.main_frame(), "traverse", steps.into()).await.map(drop),
            Destination::Entry(id) => self.top().run(page::NavigateToHistoryEntryParams::new(id)).await,
            Destination::Url { url, referrer } => {
                let mut command = page::NavigateParams::new(url);
                command.referrer = referrer.map(str::to_owned);
                let reply: Value = self.top().send(command).await?;
                match reply["errorText"].as_str() {
                    _ if reply["isDownload"] == true => Err(was_a_download()),
                    Some(reason) if !reason.is_empty() => {
                        Err(Code::NavigationFailed.error(format!("The page did not load: {reason}.")))
                    }
                    _ => Ok(()),
                }
            }
        }
    }

    async fn history(&self) -> Result<Option<History>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            current_index: usize,
            entries: Vec<HistoryEntry>,
        }
        let reply: Reply = self.top().send(page::GetNavigationHistoryParams::default()).await?;
        Ok(Some(History { current: reply.current_index, entries: reply.entries }))
    }

    async fn forget_history(&self) -> Result<()> {
        self.top().run(page::ResetNavigationHistoryParams::default()).await
    }
}

#[async_trait]
impl Capture for CdpDriver {
    async fn capture(&self, area: Option<Rect>, jpeg_quality: Option<u8>) -> Result<String> {
        #[derive(Deserialize)]
        struct Reply {
            data: String,
        }
        if self.is_undrawn() {
            return Err(Code::TabUnresponsive
                .error(UNDRAWN)
                .with_hint("Pass autoActivate, which shows it for a moment."));
        }
        let clip = match area {
            Some(area) => Some(self.clip_for(area).await?),
            None => None,
        };
        let command = page::CaptureScreenshotParams {
            format: jpeg_quality.map(|_| page::CaptureScreenshotFormat::Jpeg),
            quality: jpeg_quality.map(i64::from),
            capture_beyond_viewport: Some(clip.is_some()),
            optimize_for_speed: Some(true),
            clip,
            ..Default::default()
        };
        Ok(self.top().send::<Reply, _>(command).await?.data)
    }

    async fn print(&self, layout: &Layout, out: &mut (dyn Write + Send)) -> Result<()> {
        self.print_to(layout, out).await
    }

    async fn start_trace(&self) -> Result<()> {
        self.tracker.start_trace().await
    }

    async fn end_trace(&self) -> Result<Trace> {
        self.tracker.end_trace().await
    }

    fn discard_trace(&self) {
        self.tracker.discard_trace();
    }
}

#[async_trait]
impl Emulator for CdpDriver {
    async fn apply_emulation(&self) -> Result<()> {
        self.tracker.follow_emulation().await
    }
}

#[async_trait]
impl Requests for CdpDriver {
    fn is_recording(&self) -> bool {
        self.tracker.is_recording()
    }

    async fn apply_recording(&self) -> Result<()> {
        let recording = self.tracker.is_recording();
        if self.recording.swap(recording, Ordering::Relaxed) != recording {
            match recording {
                true => self.tracker.memory.traffic().log.resume(crate::base::clock::now()),
                false => self.tracker.memory.traffic().log.pause(crate::base::clock::now()),
            }
            self.tracker.retune().await?;
        }
        futures::future::OptionFuture::from(self.tracker.follow_mocks()).await.unwrap_or(Ok(()))
    }

    async fn hold_writes(&self, next: Option<&str>) -> Result<()> {
        if self.tracker.hold_writes(next) {
            tokio::try_join!(self.tracker.intercept_anew(), self.tracker.retune())?;
        }
        Ok(())
    }

    async fn collect_bodies(&self) {
        self.tracker.collect_bodies().await;
    }

    async fn expect_own(&self, request: OwnRequest) -> Result<()> {
        self.tracker.expect_own(Some(request)).await
    }

    fn own_head(&self) -> Option<Result<Head, String>> {
        self.tracker.take_own_head()
    }

    async fn own_body(&self) -> Result<Parts> {
        self.tracker.own_body().await
    }

    fn forget_own(&self) {
        drop(self.tracker.expect_own(None));
    }

    async fn cookies(&self, url: &str) -> Result<Vec<Cookie>> {
        #[derive(Deserialize)]
        struct Reply {
            cookies: Vec<Cookie>,
        }
        let reply: Reply = self.top().send(network::GetCookiesParams { urls: Some(vec![url.to_owned()]) }).await?;
        Ok(reply.cookies)
    }
}
