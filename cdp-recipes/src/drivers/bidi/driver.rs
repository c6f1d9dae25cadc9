//! The [`Driver`] for Firefox.

use std::io::Write;
use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::sync::watch;
use url::Url;

use crate::base::error::{Code, Error, Result};
use crate::base::geometry::Rect;
use crate::base::json::text;
use crate::driver::capability::DriverKind;
use crate::driver::events::Frame;
use crate::driver::failures::{no_such_page, was_a_download};
use crate::driver::keys::{Modifiers, Stroke};
use crate::driver::pointer::Pointer;
use crate::driver::requests::{Cookie, Head, OwnRequest};
use crate::driver::state::TabState;
use crate::driver::traits::{
    Capture, Destination, Devices, Driver, Emulator, Hidden, Layout, Navigation, Requests, Route, Scripts, World,
    answered,
};
use crate::drivers::bidi::input::is_typable;
use crate::drivers::bidi::network::bytes_of;
use crate::drivers::bidi::tracker::Tracker;

const CM_AN_INCH: f64 = 2.54;

pub struct BidiDriver(pub Arc<Tracker>);

#[async_trait]
impl Driver for BidiDriver {
    fn kind(&self) -> DriverKind {
        DriverKind::Bidi
    }

    fn state(&self) -> &watch::Sender<TabState> {
        &self.0.state
    }

    async fn catch_up(&self) -> Result<()> {
        let is_due = std::mem::take(&mut self.0.known.lock().unwrap().has_unread_frames);
        if is_due { self.0.read_frames().await } else { Ok(()) }
    }

    fn ping(&self) {
        let (mut is_new, state) = (false, self.state().clone());
        state.send_modify(|state| is_new = state.begin_ping());
        if is_new {
            let asked = json!({ "context": self.0.context });
            self.0.bidi.send_then("script.getRealms", asked, move |_| state.send_modify(|state| state.pinged = None));
        }
    }

    async fn detach(&self) {
        // The person may take the tab over, and should then be warned of unsaved work again.
        let frames = self.state().borrow().frames.clone();
        for frame in frames.iter().filter(|_| self.0.settings.quiet_exit) {
            self.0.post_to_page(frame, "dispatchEvent(new Event('abb:allow-prompts'))");
        }
        self.0.detach().await;
    }
}

#[async_trait]
impl Scripts for BidiDriver {
    async fn call(&self, frame: &Frame, function: &str, args: Value) -> Result<String> {
        self.0.call(frame, function, args).await
    }

    fn post(&self, frame: &Frame, function: &str, args: Value) -> bool {
        self.0.post(frame, function, args)
    }

    async fn evaluate(&self, frame: &Frame, code: &str, world: World) -> Result<Value> {
        answered(self).await;
        self.0.evaluate(frame, code, world).await
    }

    async fn link_frame(&self, parent: &Frame, child: &Frame) -> Result<()> {
        self.0.link_frame(parent, child).await
    }

    /// The protocol does not tell of listeners.
    async fn reveal(&self, frame: &Frame, _: Hidden) -> Result<bool> {
        self.0.reveal_closed_roots(frame).await
    }
}

#[async_trait]
impl Devices for BidiDriver {
    fn catch_popups(&self, frame: &Frame) {
        self.0.catch_popups(frame);
    }

    fn route(&self) -> Route<'_> {
        Route::ToFrame
    }

    async fn pointer(&self, frame: &Frame, steps: &[Pointer], modifiers: Modifiers) -> Result<()> {
        self.0.pointer(frame, steps, modifiers).await
    }

    fn dragging(&self, _: bool) {
        self.0.let_go();
    }

    async fn keys(&self, frame: &Frame, strokes: &[Stroke]) -> Result<()> {
        self.0.keys(frame, strokes).await
    }

    async fn insert_text(&self, frame: &Frame, text: &str) -> Result<()> {
        if self.call(frame, "insertText", json!({ "text": text })).await? == "false" && is_typable(text) {
            let strokes: Vec<_> = text.chars().filter_map(|ch| Stroke::of_key(&ch.to_string())).collect();
            self.keys(frame, &strokes).await?;
        }
        Ok(())
    }

    async fn answer_dialog(&self, accept: bool, words: Option<&str>) -> Result<()> {
        let dialog = self.state().borrow().dialog.clone();
        let mut answer =
            json!({ "context": dialog.as_ref().map_or(&self.0.context, |dialog| &dialog.frame), "accept": accept });
        if dialog.is_some_and(|dialog| dialog.kind == "prompt") {
            answer["userText"] = words.unwrap_or_default().into();
        }
        self.0.bidi.send("browsingContext.handleUserPrompt", answer).await.map(drop)
    }
}

#[async_trait]
impl Navigation for BidiDriver {
    async fn navigate(&self, to: Destination<'_>) -> Result<()> {
        let failed = |error: Error| match error.code {
            Code::Internal => Code::NavigationFailed
                .error(format!("The page did not load: {}.", error.message.rsplit(": ").next().unwrap_or_default())),
            _ => error,
        };
        let (began, mut state) = (tokio::time::Instant::now(), self.state().subscribe());
        match to {
            Destination::Url { url, .. } => {
                self.0.send("browsingContext.navigate", json!({ "url": url, "wait": "none" })).await
            }
            Destination::Steps(steps) => {
                self.0.clone().look_for_restored_page();
                let moved = self.0.send("browsingContext.traverseHistory", json!({ "delta": steps })).await;
                moved.map_err(|error| if error.code == Code::NavigationFailed { no_such_page(steps) } else { error })
            }
            _ => self.0.send("browsingContext.reload", json!({ "wait": "none" })).await,
        }
        .map_err(failed)?;
        // A page from the history's cache does not tell of a move to a fragment.
        self.state().send_modify(|state| {
            state.last_work = Some(tokio::time::Instant::now());
            if let Destination::Url { url, .. } = to
                && url.split_once('#').is_some_and(|(page, _)| state.main().url.split('#').next() == Some(page))
            {
                state.moved_within_document(&self.0.context, url.into());
                state.end_work(&self.0.context);
            }
        });
        let is_saved = |state: &TabState| state.downloads.last().is_some_and(|last| last.began > began);
        if state.wait_for(|state| !state.leaving()).await.is_ok_and(|state| is_saved(&state)) {
            Err(was_a_download())
        } else {
            Ok(())
        }
    }
}

impl Emulator for BidiDriver {}

#[async_trait]
impl Capture for BidiDriver {
    async fn capture(&self, area: Option<Rect>, jpeg_quality: Option<u8>) -> Result<String> {
        let mut wanted = json!({});
        if let Some(area) = area {
            (wanted["origin"], wanted["clip"]) = ("document".into(), json!(area));
            wanted["clip"]["type"] = "box".into();
        }
        if let Some(quality) = jpeg_quality {
            wanted["format"] = json!({ "type": "image/jpeg", "quality": f64::from(quality) / 100.0 });
        }
        Ok(text(&self.0.send("browsingContext.captureScreenshot", wanted).await?["data"]).into())
    }

    async fn print(&self, layout: &Layout, out: &mut (dyn Write + Send)) -> Result<()> {
        let wanted = json!({
            "page": { "width": layout.inches.0 * CM_AN_INCH, "height": layout.inches.1 * CM_AN_INCH },
            "orientation": if layout.landscape { "landscape" } else { "portrait" },
            "scale": layout.scale,
            "background": layout.background,
        });
        let printed = self.0.send("browsingContext.print", wanted).await?;
        let bytes = BASE64_STANDARD
            .decode(text(&printed["data"]))
            .map_err(|_| Code::CaptureFailed.error("The browser garbled the PDF."))?;
        out.write_all(&bytes).map_err(crate::base::error::unwritten)
    }
}

#[async_trait]
impl Requests for BidiDriver {
    fn is_recording(&self) -> bool {
        self.0.is_recording()
    }

    async fn apply_recording(&self) -> Result<()> {
        self.0.apply_recording().await
    }

    async fn hold_writes(&self, _: Option<&str>) -> Result<()> {
        self.0.hold_writes().await
    }

    async fn collect_bodies(&self) {
        self.0.collect_bodies().await;
    }

    async fn expect_own(&self, request: OwnRequest) -> Result<()> {
        self.0.expect_own(request).await
    }

    fn own_head(&self) -> Option<Result<Head, String>> {
        self.0.take_own_head()
    }

    fn forget_own(&self) {
        self.0.forget_own();
    }

    /// The browser gives all of the tab's container, so those that the address would not get are left out here.
    async fn cookies(&self, url: &str) -> Result<Vec<Cookie>> {
        let Ok(url) = Url::parse(url) else { return Ok(Vec::new()) };
        let partition = json!({ "type": "storageKey", "userContext": self.0.known.lock().unwrap().user_context });
        let mut all = self.0.bidi.send("storage.getCookies", json!({ "partition": partition })).await?;
        let neutral = |cookie: &mut Value| {
            cookie["value"] = String::from_utf8_lossy(&bytes_of(&cookie["value"])).into();
            (cookie["session"], cookie["expires"]) = (cookie["expiry"].is_null().into(), cookie["expiry"].take());
            serde_json::from_value(cookie.take()).ok()
        };
        Ok(all["cookies"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter(|cookie| cookie.is_object() && goes_to(cookie, &url))
            .filter_map(neutral)
            .collect())
    }
}

/// By RFC 6265. A leading dot marks a cookie that subdomains get too.
fn goes_to(cookie: &Value, url: &Url) -> bool {
    let (domain, path, host) = (text(&cookie["domain"]), text(&cookie["path"]), url.host_str().unwrap_or_default());
    let in_domain = host == domain || (domain.starts_with('.') && format!(".{host}").ends_with(domain));
    let in_path = url
        .path()
        .strip_prefix(path)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || path.ends_with('/'));
    in_domain
        && in_path
        && (cookie["secure"] != true || url.scheme() == "https" || ["localhost", "127.0.0.1"].contains(&host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_goes_only_where_the_browser_would_send_it() {
        let goes = |domain, path, url| {
            goes_to(&json!({ "domain": domain, "path": path, "secure": true }), &Url::parse(url).unwrap())
        };
        assert!(goes(".a.test", "/in", "https://b.a.test/in/x") && goes(".a.test", "/", "https://a.test/x"));
        assert!(!goes("a.test", "/", "https://b.a.test/") && !goes(".a.test", "/", "https://ba.test/"));
        assert!(!goes("a.test", "/in", "https://a.test/inner") && !goes("a.test", "/", "http://a.test/"));
    }
}
