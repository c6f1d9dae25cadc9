//! The [`Driver`] for a tab that no debugger can attach to. The extension injects the page scripts for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::base::error::{Code, Result};
use crate::base::json::{decode, mend_surrogates, random_name};
use crate::driver::capability::DriverKind;
use crate::driver::code::{forms, uncompiled};
use crate::driver::events::Frame;
use crate::driver::failures::{document_gone, no_such_page};
use crate::driver::requests::Cookie;
use crate::driver::scripts::{BUNDLE, PATCH_PAGE, STAND_IN};
use crate::driver::settings::Sites;
use crate::driver::state::{TabState, while_held};
use crate::driver::traits::{
    Capture, Destination, Devices, Driver, Emulator, Hidden, Navigation, Requests, Route, Scripts, World, answered,
};
use crate::drivers::cdp::connection::multiplexer::Session;
use crate::drivers::scripting::events::Watcher;

const OWN_SCRIPTS: &str = "page.js";
const MAIN_SCRIPTS: &str = "page-main.js";
/// For what the browser does at once, or not at all.
const PROMPTLY: Duration = Duration::from_secs(1);

/// A tab, as the extension reaches it.
#[non_exhaustive]
pub struct Scripting {
    extension: Session,
    tab_id: i64,
    folder: PathBuf,
    why: String,
}

impl Scripting {
    /// `folder` is the extension's, and holds [`Scripting::files`]. It is empty for one that may be given no code.
    /// `why` says why there is no debugger.
    pub fn new(extension: Session, tab_id: i64, folder: PathBuf, why: String) -> Self {
        Self { extension, tab_id, folder, why }
    }

    pub(crate) fn driver(
        self,
        sites: Arc<dyn Sites>,
    ) -> (impl Driver + use<>, impl Future<Output = Result<()>> + Send + use<>) {
        let watcher = Watcher::start(&self.extension, self.tab_id);
        (ScriptingDriver { tab: self, watcher: watcher.clone(), sites }, watcher.read_load())
    }

    /// An extension may inject only its own files, so these must lie among them. Each has its name and text.
    pub fn files() -> [(&'static str, String); 2] {
        let report = "globalThis.abbPopup = (report) => void chrome.runtime.sendMessage({ report }).catch(() => {});";
        [
            (OWN_SCRIPTS, format!("{report}\n{}\nabb.run('takeOver', {{ standsIn: true }});", *BUNDLE)),
            (MAIN_SCRIPTS, format!("{};\n({})(true);", *PATCH_PAGE, *STAND_IN)),
        ]
    }
}

pub(crate) struct ScriptingDriver {
    tab: Scripting,
    watcher: Arc<Watcher>,
    sites: Arc<dyn Sites>,
}

impl ScriptingDriver {
    /// Sent at once. The extension gives null where nothing ran, and refuses what a frozen or busy page would start late.
    fn send(&self, frame: &Frame, world: World, mut injection: Value) -> impl Future<Output = Result<Value>> + use<> {
        injection["target"] = json!({ "tabId": self.tab.tab_id, "documentIds": [frame.document] });
        injection["world"] = if world == World::Main { "MAIN" } else { "ISOLATED" }.into();
        let reply = while_held(&self.watcher.state, frame, self.watcher.ask("inject", injection));
        async move {
            match reply.await?.get_mut("result").map(Value::take).unwrap_or_default() {
                late if late == "late" => Err(Code::TabUnresponsive.error("The page did not start on this in time.")),
                result => Ok(result),
            }
        }
    }

    fn run(&self, frame: &Frame, function: &str, args: Value) -> impl Future<Output = Result<Value>> + use<> {
        if self.watcher.note(frame, OWN_SCRIPTS) {
            drop(self.send(frame, World::Isolated, json!({ "files": [OWN_SCRIPTS] })));
            self.catch_popups(frame);
        }
        self.send(frame, World::Isolated, json!({ "func": "call", "args": [function, args.to_string()] }))
    }

    /// As a file, since the page's policy and the extension's own may both forbid `eval`. Null if it did not compile.
    async fn run_program(&self, frame: &Frame, world: World, program: &str) -> Result<Value> {
        if self.tab.folder.as_os_str().is_empty() {
            let error = Code::Unsupported.error("An extension from a store runs an agent's code only by the debugger.");
            return Err(error.with_hint(
                "Use `read`, `extract` or `wait`, or ask the person to load the extension that `abb extension` writes.",
            ));
        }
        let unwritten = |cause| Code::WriteFailed.error(format!("Cannot write to the extension's folder: {cause}."));
        let file =
            tempfile::Builder::new().prefix("eval-").suffix(".js").tempfile_in(&self.tab.folder).map_err(unwritten)?;
        let latest = 1000.0 * crate::base::clock::now() + 5000.0;
        std::fs::write(&file, format!("Date.now() > {latest} ? 'late' : {program}")).map_err(unwritten)?;
        let name = file.path().file_name().unwrap_or_default().to_string_lossy();
        match self.send(frame, world, json!({ "files": [name] })).await {
            // The person has loaded a copy of that folder.
            Err(error) if error.message.contains("Could not load") => {
                match self.send(frame, world, json!({ "func": "evaluate", "args": [program] })).await? {
                    refused if refused == "forbidden" => {
                        Err(Code::Unsupported.error("Code cannot be run here without the debugger.").with_hint(
                            "Ask the person to load the extension from the folder that `abb extension` prints.",
                        ))
                    }
                    outcome => Ok(outcome),
                }
            }
            outcome => outcome,
        }
    }
}

#[async_trait]
impl Driver for ScriptingDriver {
    fn kind(&self) -> DriverKind {
        DriverKind::Scripting
    }

    fn state(&self) -> &watch::Sender<TabState> {
        &self.watcher.state
    }

    async fn catch_up(&self) -> Result<()> {
        self.watcher.read_frames().await
    }

    fn ping(&self) {
        let (mut is_new, state) = (false, self.state().clone());
        state.send_modify(|state| is_new = state.begin_ping());
        if is_new {
            let main = state.borrow().main().clone();
            let in_reach = state.borrow().site_of(&*self.sites, &main).is_some();
            let answer = in_reach.then(|| self.send(&main, World::Isolated, json!({ "func": "ping" })));
            tokio::spawn(async move {
                futures::future::OptionFuture::from(answer).await;
                state.send_modify(|state| state.pinged = None);
            });
        }
    }

    async fn detach(&self) {
        self.watcher.stop().await;
    }
}

#[async_trait]
impl Scripts for ScriptingDriver {
    async fn call(&self, frame: &Frame, function: &str, args: Value) -> Result<String> {
        match self.run(frame, function, args).await? {
            Value::String(json) => match json.strip_prefix('?') {
                Some(thrown) => Err(Code::Internal.error(format!("A page script failed: {thrown}"))),
                None => Ok(json),
            },
            _ => {
                self.watcher.forget_notes(frame);
                self.watcher.read_frames().await.and(Err(document_gone()))
            }
        }
    }

    fn post(&self, frame: &Frame, function: &str, args: Value) -> bool {
        drop(self.run(frame, function, args));
        true
    }

    async fn evaluate(&self, frame: &Frame, code: &str, world: World) -> Result<Value> {
        answered(self).await;
        self.catch_popups(frame);
        for program in forms(code) {
            match self.run_program(frame, world, &program).await? {
                Value::String(outcome) => return decode(&mend_surrogates(&outcome)),
                // A document that has gone gives null too, and there the code did run.
                _ => drop(self.call(frame, "epoch", Value::Null).await?),
            }
        }
        Err(uncompiled("SyntaxError: the code does not compile.".into()))
    }

    async fn link_frame(&self, parent: &Frame, child: &Frame) -> Result<()> {
        if self.watcher.has_note(parent, &child.key) {
            return Ok(());
        }
        let args = json!({ "key": child.key, "url": child.url, "token": random_name()? });
        if child.failed || self.state().borrow().site_of(&*self.sites, child).is_none() {
            self.call(parent, "guessFrame", args).await?;
        } else {
            self.call(parent, "expectGreeting", args.clone()).await?;
            self.post(child, "greetParent", args.clone());
            timeout(3 * PROMPTLY, self.call(parent, "awaitGreeting", args)).await.map_err(|_| document_gone())??;
        }
        self.watcher.note(parent, &child.key);
        Ok(())
    }

    /// Only a debugger sees listeners.
    async fn reveal(&self, frame: &Frame, _: Hidden) -> Result<bool> {
        self.post(frame, "openClosedRoots", Value::Null);
        Ok(false)
    }
}

#[async_trait]
impl Devices for ScriptingDriver {
    fn catch_popups(&self, frame: &Frame) {
        drop(self.send(frame, World::Main, json!({ "files": [MAIN_SCRIPTS] })));
    }

    fn route(&self) -> Route<'_> {
        Route::ByScript(&self.tab.why)
    }
}

#[async_trait]
impl Navigation for ScriptingDriver {
    async fn navigate(&self, to: Destination<'_>) -> Result<()> {
        let (main, before, began) = {
            let state = self.state().borrow();
            (state.main().clone(), state.navigations, tokio::time::Instant::now())
        };
        let (tab_id, mut state) = (self.tab.tab_id, self.state().subscribe());
        let has_begun = |state: &TabState| state.navigations != before || state.last_work > Some(began);
        match to {
            // Nothing would load, and Firefox would not tell of that.
            Destination::Url { url, .. } if url == main.url && url.contains('#') && !main.failed => {
                self.state().send_modify(|state| state.last_work = Some(tokio::time::Instant::now()));
            }
            Destination::Url { url, .. } => {
                drop(self.watcher.ask("chrome.tabs.update", json!([tab_id, { "url": url }])).await?)
            }
            Destination::Steps(steps) => {
                // The browser's own Back would skip each page that was left without trusted input.
                if self.call(&main, "traverse", steps.into()).await.is_err() && self.state().borrow().holds(&main) {
                    let method = if steps < 0 { "chrome.tabs.goBack" } else { "chrome.tabs.goForward" };
                    self.watcher.ask(method, json!([tab_id])).await.map_err(|_| {
                        Code::Unsupported
                            .error("Without the debugger, there is no step through history from this page.")
                            .with_hint("Use `navigate`.")
                    })?;
                }
                timeout(PROMPTLY, state.wait_for(has_begun)).await.map(drop).map_err(|_| no_such_page(steps))?;
            }
            _ => drop(self.watcher.ask("chrome.tabs.reload", json!([tab_id])).await?),
        }
        let is_over = |state: &TabState| has_begun(state) && !state.leaving();
        let has_moved = state.wait_for(is_over).await.is_ok_and(|state| state.navigations != before);
        match self.watcher.take_failure() {
            Some(reason) if !has_moved || self.state().borrow().main().failed => {
                Err(Code::NavigationFailed.error(format!("The page did not load: {reason}.")))
            }
            _ => Ok(()),
        }
    }
}

impl Emulator for ScriptingDriver {}

impl Capture for ScriptingDriver {}

#[async_trait]
impl Requests for ScriptingDriver {
    async fn cookies(&self, url: &str) -> Result<Vec<Cookie>> {
        decode(&self.watcher.ask("chrome.cookies.getAll", json!([{ "url": url }])).await?.to_string())
    }
}
