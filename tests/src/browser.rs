//! A display with a window manager, a headed Chromium on it, and a plain CDP client to see its true state.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use futures::{SinkExt, StreamExt};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::{Abb, eventually, text};

/// Ends its whole process group when dropped.
pub(crate) struct Process(Child, Signal);

impl Process {
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn start(command: &mut Command, signal: Signal) -> Self {
        let child = command.process_group(0).stdin(Stdio::null()).stderr(Stdio::null()).spawn();
        Self(
            child.unwrap_or_else(|cause| {
                panic!("cannot start {:?} (./run test installs it): {cause}", command.get_program())
            }),
            signal,
        )
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), self.1);
        let _ = self.0.wait();
    }
}

pub struct Desktop {
    pub display: String,
    /// The window manager, and the display.
    pub(crate) processes: [Process; 2],
}

impl Desktop {
    pub async fn start() -> Self {
        let mut xvfb = Command::new("Xvfb");
        let mut server = Process::start(
            xvfb.args(["-displayfd", "1", "-screen", "0", "1600x1200x24", "-nolisten", "tcp", "-noreset"])
                .stdout(Stdio::piped()),
            Signal::TERM,
        );
        let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
        let mut openbox = Command::new("openbox");
        let mut manager = Process::start(
            openbox.args(["--startup", "echo up"]).env("DISPLAY", &display).stdout(Stdio::piped()),
            Signal::KILL,
        );
        assert!(
            BufReader::new(manager.0.stdout.take().unwrap()).lines().any(|line| line.is_ok_and(|line| line == "up"))
        );
        Self { display, processes: [manager, server] }
    }

    /// As the person would, in another program. They have also selected it, for a middle click to paste.
    pub async fn copy(&self, words: &str) {
        for selection in ["clipboard", "primary"] {
            let mut xclip = Command::new("xclip");
            xclip.args(["-selection", selection, "-display", &self.display]);
            let mut child = xclip.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::io::Write::write_all(&mut child.stdin.take().unwrap(), words.as_bytes()).unwrap();
            child.wait().unwrap();
        }
        eventually("the copy", async || (self.clipboard().await == words).then_some(())).await;
    }

    pub async fn clipboard(&self) -> String {
        let args = ["-out", "-selection", "clipboard", "-display", &self.display];
        Abb::finish(tokio::process::Command::new("xclip").args(args)).await.text
    }
}

pub struct Browser {
    pub port: u16,
    pub path: String,
    pub cdp: Cdp,
    pub(crate) process: Process,
}

impl Browser {
    /// No flag here works against throttling.
    pub async fn start(desktop: &Desktop, profile: &Path, args: &[String]) -> Self {
        let mut command = Command::new("chromium");
        command
            .env("DISPLAY", &desktop.display)
            .envs(["TMPDIR", "XDG_CONFIG_HOME"].map(|name| (name, profile.parent().unwrap())))
            .arg(format!("--user-data-dir={}", profile.display()));
        command.args([
            "--remote-debugging-port=0",
            "--no-first-run",
            "--no-default-browser-check",
            "--window-size=1000,750",
        ]);
        command
            .args(Abb::BROWSER_ARGS)
            .args(geteuid().is_root().then_some("--no-sandbox"))
            .args(args)
            .stdout(Stdio::null());
        let _ = std::fs::remove_file(profile.join("DevToolsActivePort"));
        let process = Process::start(&mut command, Signal::KILL);
        let (port, path) = eventually("the browser listens", async || {
            let written = std::fs::read_to_string(profile.join("DevToolsActivePort")).ok()?;
            written.split_once('\n').map(|(port, path)| (port.parse().unwrap(), path.to_owned()))
        })
        .await;
        Self { port, cdp: Cdp::connect(&format!("ws://127.0.0.1:{port}{path}"), None).await, path, process }
    }

    /// As the person would, so that the profile is saved.
    pub async fn quit(&mut self) {
        let command = json!({ "id": 0, "method": "Browser.close" });
        self.cdp.0.lock().await.0.send(Message::text(command.to_string())).await.unwrap();
        eventually("the browser ends", async || self.process.0.try_wait().unwrap()).await;
    }

    /// Waits until the person's tab has the focus, and starts its count of disturbances.
    pub async fn settle_in(&self) {
        let is_there =
            "document.hasFocus() && document.visibilityState === 'visible' && disturbances.splice(0) && true";
        self.cdp.until("user.html", is_there).await;
    }

    pub async fn assert_undisturbed(&self) {
        let state =
            self.cdp.eval_in("user.html", "[disturbances, document.hasFocus(), document.visibilityState]").await;
        assert_eq!(state, json!([[], true, "visible"]), "the person was disturbed");
    }
}

/// The flag is for Firefox, where only the methods that look at a page or open one work.
pub struct Cdp(Mutex<(WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>, u64)>, bool);

impl Cdp {
    pub(crate) async fn connect(url: &str, firefox_ids: Option<u64>) -> Self {
        let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        let (socket, _) = tokio_tungstenite::connect_async_with_config(url, Some(config), true).await.unwrap();
        Self(Mutex::new((socket, firefox_ids.unwrap_or(0))), firefox_ids.is_some())
    }

    pub fn is_firefox(&self) -> bool {
        self.1
    }

    /// Sends all before it waits for any, and gives the last reply. An empty session is the browser's own.
    pub async fn send_all(&self, session: &str, commands: &[(&str, Value)]) -> Value {
        let (socket, id) = &mut *self.0.lock().await;
        for (method, params) in commands {
            *id += 1;
            let mut command = json!({ "id": id, "method": method, "params": params });
            if !session.is_empty() {
                command["sessionId"] = session.into();
            }
            socket.send(Message::text(command.to_string())).await.unwrap();
        }
        let (mut last, mut awaited) = (Value::Null, commands.len());
        while awaited > 0 {
            let message = tokio::time::timeout(std::time::Duration::from_secs(60), socket.next())
                .await
                .expect("the browser answers")
                .unwrap()
                .unwrap();
            let mut reply: Value = serde_json::from_str(message.to_text().unwrap()).unwrap_or_default();
            awaited -= usize::from(reply["id"].as_u64() > Some(0));
            if reply["id"] == *id {
                last = reply["result"].take();
            }
        }
        last
    }

    pub async fn send(&self, session: &str, method: &str, params: Value) -> Value {
        self.send_all(session, &[(method, params)]).await
    }

    /// Sends a command, and gives the first such event after it.
    pub async fn event_after(&self, session: &str, method: &str, params: Value, event: &str) -> Value {
        let (socket, id) = &mut *self.0.lock().await;
        *id += 1;
        let command = json!({ "id": id, "method": method, "params": params, "sessionId": session });
        socket.send(Message::text(command.to_string())).await.unwrap();
        let (mut told, mut answered) = (Value::Null, false);
        while told.is_null() || !answered {
            let mut message: Value =
                serde_json::from_str(socket.next().await.unwrap().unwrap().to_text().unwrap()).unwrap();
            answered |= message["id"] == *id;
            if message["method"] == event {
                told = message["params"].take();
            }
        }
        told
    }

    pub async fn targets(&self) -> Vec<Value> {
        if self.1 {
            return self.firefox_tabs().await;
        }
        serde_json::from_value(self.send("", "Target.getTargets", json!({})).await["targetInfos"].take()).unwrap()
    }

    /// The page, the frame of another site (`?inner`) or the extension's worker (`.js`) whose address contains this.
    pub async fn target(&self, part: &str) -> Value {
        let fits = |target: &Value| {
            let kind = if part.ends_with(".js") {
                "service_worker"
            } else if part == "?inner" {
                "iframe"
            } else {
                "page"
            };
            target["type"] == kind && text(&target["url"]).contains(part)
        };
        eventually(part, async || self.targets().await.into_iter().find(fits)).await
    }

    pub async fn attach(&self, part: &str) -> String {
        let target = self.target(part).await;
        text(&self.send("", "Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true })).await["sessionId"]).to_owned()
    }

    pub async fn eval(&self, session: &str, code: &str) -> Value {
        let params = json!({ "expression": code, "returnByValue": true, "awaitPromise": true, "userGesture": code.contains("permissions.") || code.contains(".click()") });
        self.send(session, "Runtime.evaluate", params).await["result"]["value"].take()
    }

    /// Attaches for one evaluation only.
    pub async fn eval_in(&self, part: &str, code: &str) -> Value {
        if self.1 {
            return self.firefox_eval(part, code).await;
        }
        let session = self.attach(part).await;
        let value = self.eval(&session, code).await;
        self.send("", "Target.detachFromTarget", json!({ "sessionId": session })).await;
        value
    }

    pub async fn until(&self, part: &str, condition: &str) {
        eventually(condition, async || (self.eval_in(part, condition).await == true).then_some(())).await;
    }

    /// Sends a command that its target may never answer. False where there is no such target.
    pub async fn inflict(&self, part: &str, method: &str, params: Value) -> bool {
        let targets = self.targets().await;
        let Some(target) = targets.iter().find(|target| text(&target["url"]).contains(part)) else { return false };
        if method == "Target.closeTarget" {
            return self.send("", method, json!({ "targetId": target["targetId"] })).await["success"] == true;
        }
        let attached =
            self.send("", "Target.attachToTarget", json!({ "targetId": target["targetId"], "flatten": true })).await;
        let command = json!({ "id": 0, "method": method, "params": params, "sessionId": attached["sessionId"] });
        self.0.lock().await.0.send(Message::text(command.to_string())).await.is_ok()
    }

    /// Leaves no debugger of the test's own behind, since the browser treats a tab with one differently.
    pub async fn crash(&self, part: &str) {
        let session = self.attach(part).await;
        let command = json!({ "id": 0, "method": "Page.crash", "sessionId": session });
        let socket = &mut self.0.lock().await;
        socket.0.send(Message::text(command.to_string())).await.unwrap();
        while !socket.0.next().await.unwrap().unwrap().to_text().unwrap().contains("Inspector.targetCrashed") {}
        let detach = json!({ "id": 0, "method": "Target.detachFromTarget", "params": { "sessionId": session } });
        socket.0.send(Message::text(detach.to_string())).await.unwrap();
    }

    pub async fn freeze(&self, part: &str) {
        let session = self.attach(part).await;
        self.send(&session, "Page.setWebLifecycleState", json!({ "state": "frozen" })).await;
        self.send("", "Target.detachFromTarget", json!({ "sessionId": session })).await;
    }

    pub async fn hang(&self, part: &str) -> bool {
        self.inflict(part, "Runtime.evaluate", json!({ "expression": "ring('hangs'); for (;;);" })).await
    }

    pub async fn open_behind(&self, url: &str) -> Value {
        if self.1 {
            return self.firefox_open(url).await;
        }
        self.send("", "Target.createTarget", json!({ "url": url, "background": true })).await
    }

    /// Takes what [`Cdp::open_behind`] gave.
    pub async fn close(&self, tab: Value) {
        self.send("", if self.1 { "browsingContext.close" } else { "Target.closeTarget" }, tab).await;
    }
}
