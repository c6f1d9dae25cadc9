//! A program that uses every public Rust item of release 0.1.0. That it compiles is the test.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::options::*;
use cdp_recipes::*;
use futures::future::BoxFuture;
use reqwest::Url;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::time::Instant;

macro_rules! fields {
    ($($holder:ty { $($field:ident: $kind:ty),* })*) => { $($(const _: fn(&$holder) -> &$kind = |it| &it.$field;)*)* };
}

macro_rules! implement {
    ($check:ident: $($kind:ty),*) => { $(const _: fn() = $check::<$kind>;)* };
}

fn request<T: Clone + Debug + Default + DeserializeOwned + JsonSchema + Send + Sync>() {}
fn reply<T: Serialize + JsonSchema + Send>() {}
fn shared<T: Send + Sync>() {}
fn cloned<T: Clone>() {}
fn compared<T: Copy + Debug + PartialEq>() {}
fn printed<T: Debug>() {}
fn made<T: Default>() {}
fn read<T: DeserializeOwned>() {}
fn failure<T: std::error::Error>() {}

fields! {
    Click { target: Target, x: Option<f64>, y: Option<f64>, click_count: Option<u8>, modifiers: Vec<String>, dry_run:
        bool, synthetic: bool, keep_opener: bool }
    AnswerDialog { accept: bool, value: Option<String> }
    Drag { from_ref: Option<String>, to_ref: Option<String>, from_selector: Option<String>, to_selector:
        Option<String>, from_text: Option<String>, to_text: Option<String>, from: Option<Target>, to: Option<Target>,
        from_x: Option<f64>, from_y: Option<f64>, to_x: Option<f64>, to_y: Option<f64>, hold_ms: u64 }
    Eval { code: String, frame_id: Option<u32> }
    Download { source: Source, max_bytes: Option<u64> }
    Source { url: String, headers: BTreeMap<String, Option<String>>, wait_ms: Option<u64>, frame_id: Option<u32>,
        page: Option<String>, name: Option<String> }
    Fill { submit: bool }
    Target { reference: Option<String>, selector: Option<String>, text: Option<String>, href: Option<String>, role:
        Option<String>, name: Option<String>, index: Option<usize>, frame_id: Option<u32>, wait_ms: Option<u64> }
    Media { min_image_size: Option<u32> }
    Pdf { paper: Option<String>, landscape: bool, scale: Option<f64>, print_background: Option<bool> }
    Press { key: String, ctrl: bool, shift: bool, alt: bool, meta: bool, target: Target }
    Links { selector: Option<String>, text: Option<String> }
    Read { target: Target, include_links: bool, return_html: bool, max_chars: Option<usize>, offset: usize }
    Screenshot { target: Target, full: bool, quality: Option<u8>, annotate: bool, max_side: Option<u32> }
    Scroll { amount: Option<u32>, until_text: Option<String>, target: Target }
    Select { target: Target, value: Vec<String> }
    ReadSession { name: Option<String>, key: Option<String>, storage: Option<bool>, frame_id: Option<u32> }
    Find { text: Option<String>, role: Option<String>, name: Option<String>, limit: Option<usize> }
    Snapshot { target: Target, full: bool, interactive: bool, boxes: bool, max_tokens: Option<usize>, cursor:
        Option<String> }
    Console { since_id: Option<u64>, limit: Option<usize>, redact: Option<bool> }
    Har { redact: Option<bool> }
    Mock { url: Option<String>, method: Option<String>, times: Option<u64>, status: Option<u16>, headers:
        BTreeMap<String, Option<String>>, request_headers: BTreeMap<String, Option<String>>, request_body:
        Option<String>, redirect: Option<String>, block: bool, id: Option<u64> }
    Network { id: Option<u64>, limit: Option<usize>, body: Option<bool>, max_chars: Option<usize>, redact:
        Option<bool> }
    Replay { id: u64, url: Option<String>, method: Option<String>, query: serde_json::Map<String, serde_json::Value>,
        headers: BTreeMap<String, Option<String>>, max_chars: Option<usize>, redact: Option<bool> }
    Type { value: Option<String>, target: Target, clear: bool, submit: bool, allow_non_input: bool }
    Upload { files: Vec<Value>, target: Target }
    Wait { selector: Option<String>, text: Option<String>, url: Option<String>, count: Option<usize>, idle_ms:
        Option<u64>, js: Option<String>, ms: Option<u64> }
    WebMcp { name: Option<String>, args: Map<String, Value> }
    replies::Download { filename: Option<String>, suggested_name: String, bytes: u64, state: replies::DownloadState,
        key: String, url: String, began: Instant, ended_at_message: u64 }
    replies::Fetched { name: String, mime: String, bytes: u64, note: Option<String> }
    replies::Location { url: String, title: String, granted: bool }
    replies::Navigated { location: replies::Location, redirected: bool, status: Option<u16>, wait_timed_out: bool }
    replies::Picture { data_url: String, width: u32, height: u32, scale: Option<f64> }
    replies::Followed { navigated: bool, url_before: String, url_after: String, downloads: Vec<replies::Download>,
        file_chooser: bool, unsettled: bool, tab_closed: bool, changes: Option<String>, took_focus: bool,
        windows_opened: u64, pressed: bool }
    Pressable { tag: String, text: String, href: Option<String>, is_link: bool, is_button_like: bool, labels:
        Vec<String> }
    Terms { reader: String, deadline: Instant, guard: Arc<dyn Guard>, resumes: bool }
    Settings { quiet_exit: bool, screencast: bool, record: bool }
    Mark { text: Option<String>, rgb: u32, lasts: Duration }
    BidiTab { context: String, url: String, original_opener: Option<String>, client_window: String }
    Error { code: Code, message: String }
}

implement!(request: Click, AnswerDialog, Drag, Eval, Download, Source, Fill, Target, Media, Pdf, Press, Links, Read,
        Screenshot, Scroll, Select, ReadSession, Find, Snapshot, Console, Har, Mock, Network, Replay, Type, Upload,
        Wait, WebMcp);
implement!(reply: replies::Download, replies::DownloadState, replies::Downloaded, replies::Location, replies::Navigated,
    replies::Picture, replies::Followed, replies::Logged, replies::Mocked, replies::Recorded, Pressable);
implement!(shared: Call, Page, Memory, Terms, Connection, Session, Bidi, Scripting, Error, Popup, replies::Archive);
implement!(cloned: Connection, Session, Bidi, Error, Mark, Pressable, Settings, replies::Download);
implement!(compared: Code, DriverKind, replies::DownloadState);
implement!(printed: Mark, Popup, Pressable, Settings, replies::Fetched, replies::Followed, replies::Navigated);
implement!(made: Memory, Pressable, Settings, replies::Followed);
implement!(read: BidiTab, Popup, Pressable);
implement!(failure: Error);

struct Own;

impl Guard for Own {
    fn is_destructive(&self, _: &Pressable) -> bool {
        false
    }
    fn permit(&self, _: &Pressable) -> Result<()> {
        Ok(())
    }
}

impl Sites for Own {
    fn check(&self, _: &str) -> Result<()> {
        Ok(())
    }
    fn outline(&self, url: &str) -> String {
        url.into()
    }
    fn check_cookies(&self) -> Result<()> {
        Ok(())
    }
    fn is_private<'a>(&'a self, _: &'a Url) -> BoxFuture<'a, bool> {
        Box::pin(async { false })
    }
}

impl Listener for Own {
    fn event(&self, _: &Session, _: &str, _: &str) {}
    fn disconnected(&self) {}
}

impl Write for Own {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        Ok(bytes.len())
    }
    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Sink for Own {
    fn expect(&mut self, _: u64) {}
}

async fn sendable<T>(work: impl Future<Output = T> + Send) -> T {
    work.await
}

async fn recipe<T: Serialize + JsonSchema>(work: impl Future<Output = Result<T>> + Send) -> Result<T> {
    work.await
}

async fn links() -> Result<()> {
    let (memory, sites, settings) = (Arc::new(Memory::default()), Arc::new(Own), Settings::default());
    let _: usize = Connection::MAX_MESSAGE_BYTES;
    let _ = Connection::over(futures::sink::drain(), futures::stream::empty());
    let _ = sendable(Connection::open_with("", reqwest::header::HeaderMap::new())).await?;
    let connection = sendable(Connection::open("")).await?;
    let _: (Session, Option<Session>) = (connection.relayed_tab(1), connection.rejoin_relayed_tab(1));
    let session = connection.root().child("");
    session.listen(Arc::new(Own));
    session.forward("", Value::Null, |_: Result<&str>| {});
    let _: Value = sendable(session.call("", Value::Null)).await?;
    let _: Value = sendable(session.send(chromiumoxide::cdp::browser_protocol::page::EnableParams::default())).await?;
    let _: (u64, bool) = (session.messages_received(), session == session.clone());
    session.forget();
    sendable(session.detach()).await;
    connection.close();
    sendable(connection.closed()).await;
    let (_, ready): (Page, _) = Page::attach(session.clone(), memory.clone(), sites.clone(), settings);
    tokio::spawn(ready).await.unwrap()?;

    let _: [(&str, String); 2] = Scripting::files();
    let (_, ready): (Page, _) = Scripting::new(session, 1, "".into(), "".into()).attach(memory.clone(), sites.clone());
    tokio::spawn(ready).await.unwrap()?;

    let (bidi, _): (Bidi, Value) = sendable(Bidi::open("")).await?;
    let _: (Connection, Value) = (bidi.connection(), sendable(bidi.send("", Value::Null)).await?);
    let _: Option<(String, bool)> = sendable(bidi.glance(&sendable(bidi.tabs()).await?[0])).await;
    let (_, ready): (Page, _) = bidi.attach("", memory.clone(), sites, settings);
    tokio::spawn(ready).await.unwrap()?;
    sendable(bidi.end()).await;
    memory.forget("");
    memory.keep_mocks_of(Some(""));
    Ok(())
}

async fn page_and_call(page: Arc<Page>) -> Result<()> {
    let _: (DriverKind, Option<Error>, bool, String) =
        (page.driver_kind(), page.ended(), page.needs_debugger(), page.shown_url());
    let _: [(); 5] = [page.wake(), page.rest(), page.interrupt(), page.check_site()?, page.check_every_frame()?];
    sendable(page.needs_attention()).await;
    let call: Call = page.begin(Terms::new("", Instant::now(), Arc::new(Own)));
    recipe(call.click(Default::default())).await?;
    recipe(call.hover(Default::default())).await?;
    recipe(call.highlight(Default::default())).await?;
    recipe(call.fill(Default::default())).await?;
    recipe(call.type_text(Default::default())).await?;
    recipe(call.select(Default::default())).await?;
    recipe(call.press(Default::default())).await?;
    recipe(call.scroll(Default::default())).await?;
    recipe(call.drag(Default::default())).await?;
    recipe(call.answer_dialog(Default::default())).await?;
    recipe(call.eval(Default::default())).await?;
    recipe(call.webmcp(Default::default())).await?;
    recipe(call.upload(Default::default())).await?;
    recipe(call.media(Default::default())).await?;
    recipe(call.session(Default::default())).await?;
    recipe(call.screenshot(Default::default())).await?;
    recipe(call.snapshot(Default::default())).await?;
    recipe(call.find(Default::default())).await?;
    recipe(call.read(Default::default())).await?;
    recipe(call.links(Default::default())).await?;
    recipe(call.wait(Default::default())).await?;
    recipe(call.console(Default::default())).await?;
    recipe(call.mock(Default::default())).await?;
    recipe(call.network(Default::default())).await?;
    recipe(call.replay(Default::default())).await?;
    recipe(call.download(Default::default())).await?;
    recipe(call.fill(Fill::new(Target::default(), ""))).await?;
    recipe(call.frames()).await?;
    recipe(call.inspect()).await?;
    let (taken, evaluated) = (call.snapshot(Snapshot::default()).await?, call.eval(Eval::default()).await?);
    let _: (String, bool, bool, Option<String>) = (taken.snapshot, taken.incremental, taken.truncated, taken.cursor);
    let _: (Value, bool) = (evaluated.value, evaluated.truncated);
    let _: [bool; 3] = [Console::default().changes(), Mock::default().changes(), Network::default().changes()];
    let _: [replies::Navigated; 3] = [
        recipe(call.navigate("", Some(Duration::ZERO))).await?,
        recipe(call.refresh()).await?,
        recipe(call.traverse(-1)).await?,
    ];
    let popups: Vec<Popup> = page.take_popups();
    let _: (&str, Value) = (popups[0].url(), serde_json::json!([popups[0], page.driver_kind()]));
    let _: [replies::Location; 2] = [recipe(call.location()).await?, recipe(call.load_popup(&popups[0])).await?];
    let source = Source::default();
    let _: [replies::Fetched; 2] =
        [sendable(call.save(&source, &mut Own)).await?, sendable(call.grab(&source, &mut Own)).await?];
    let archive: replies::Archive = sendable(call.har(Har::default())).await?;
    let _: (usize, std::io::Result<()>) = (archive.entries(), archive.write_to(&mut Own));
    sendable(call.pdf(&Pdf::default(), &mut Own)).await?;
    let _: Value = sendable(call.portrait("", true)).await?;
    let _: (replies::Followed, bool) = (sendable(call.followed(true)).await, call.is_resumable());
    let mark = Mark::new(Some(Mark::removed_from("")), 0, Duration::ZERO);
    call.post_mark(&mark);
    sendable(call.bounded(call.mark(Some(&mark)))).await?;
    sendable(call.with_strangers_veiled(call.admit_input(Some(&[(0.0, 0.0)])))).await?;
    sendable(call.catch_popups()).await?;
    sendable(call.forget_history()).await;
    sendable(page.detach()).await;
    Ok(())
}

fn errors_and_names(state: replies::DownloadState) {
    use Code::*;
    let _: &[Code] = &[
        InvalidRequest,
        UnknownAction,
        MissingTarget,
        MissingClickTarget,
        MissingValue,
        MissingKey,
        MissingUrl,
        MissingCode,
        MissingCondition,
        MissingFiles,
        MissingSteps,
        TooManySteps,
        InvalidStep,
        BadUrl,
        UnsupportedScheme,
        TooLarge,
        NotFound,
        TokenRequired,
        OriginNotAllowed,
        PersonOnly,
        InvalidConfig,
        PortInUse,
        GatewayUnavailable,
        Internal,
        ExtensionNotConnected,
        BrowserNotConnected,
        Unsupported,
        DebuggerBusy,
        Timeout,
        QueueFull,
        NoTabMatched,
        AmbiguousTab,
        TabGone,
        TabCrashed,
        TabDiscarded,
        TabUnresponsive,
        TabBusy,
        RestrictedScheme,
        DialogOpen,
        NoDialog,
        NavigationFailed,
        PageChanged,
        PermissionDenied,
        PermissionNotGranted,
        DestructiveActionBlocked,
        AgentStopped,
        Declined,
        PathNotAllowed,
        NoElementMatched,
        SelectorNotFound,
        ElementNotFound,
        IndexOutOfRange,
        StaleRef,
        ElementCovered,
        ElementDisabled,
        ElementNotVisible,
        ElementNotStill,
        NotEditable,
        InputNotDelivered,
        WaitTimeout,
        EvalError,
        CaptureFailed,
        RequestNotFound,
        HttpStatus,
        DownloadFailed,
        Interrupted,
        GrabFailed,
        UploadFailed,
        CdpError,
        WriteFailed,
    ];
    let code = Code::from_name(Code::ALL[0].name()).unwrap();
    let error: Error = code.error("").with("", 1).with_hint(code.hint()).with_code(code);
    let _: (String, &str, &Map<String, Value>, bool) =
        (error.name(), error.hint(), error.details(), code.recoverable());
    let _: Result<(), u8> = Err(0);
    let _ = [DriverKind::Cdp, DriverKind::Scripting, DriverKind::Bidi];
    let (replies::DownloadState::InProgress | replies::DownloadState::Complete | replies::DownloadState::Interrupted) =
        state;
    let _: (bool, &str, &[(&str, &str)]) = (is_secret_name(""), abb_extension::ID, abb_extension::FILES);
}
