//! One tool in a browser and on a display of its own, and the words in which it takes each request.

use std::process::Stdio;

use abb_tests::{Abb, Browser, Desktop, Link, Rig, ref_in, text};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::start::{agent_browser, end_agent_browser};

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Abb(Link),
    AgentBrowser,
    Playwright,
    DevTools,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Mcp,
    Cli,
}

impl Way {
    pub fn name(self) -> &'static str {
        if self == Self::Mcp { "MCP" } else { "CLI" }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    Open,
    Click,
    Fill,
    Eval,
    Snapshot,
    Screenshot,
}

pub enum Place {
    Behind(Box<Rig>),
    // Dropped in this order.
    InFront(Box<Browser>, Abb, #[expect(dead_code)] Desktop),
}

pub struct Racer {
    pub name: &'static str,
    pub tool: Tool,
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    last_id: u64,
    place: Place,
    /// The benchmark's own, in which it reads the page's state.
    session: String,
    snapshot: String,
}

impl Tool {
    /// With telemetry and update checks off, and the fastest settings that each documents.
    pub fn server(self, home: &Abb, port: u16) -> Command {
        let by_node = |name: &str, args: &[&str]| {
            let mut command =
                home.within(Command::new(abb_fixtures::folder().join("rivals/node_modules/.bin").join(name)));
            command.args(args).arg(format!("http://127.0.0.1:{port}")).env("TMPDIR", home.user());
            command.envs(
                ["NO_UPDATE_CHECKS", "NO_USAGE_STATISTICS"].map(|name| (format!("CHROME_DEVTOOLS_MCP_{name}"), "1")),
            );
            command
        };
        match self {
            Tool::Abb(_) => home.command(&["mcp", "--agent", "racer"]),
            Tool::AgentBrowser => agent_browser(home, port, &["mcp"]),
            Tool::Playwright => by_node(
                "playwright-mcp",
                &["--snapshot-mode=none", "--timeout-settle=0", "--codegen=none", "--cdp-endpoint"],
            ),
            Tool::DevTools => {
                by_node("chrome-devtools-mcp", &["--no-usage-statistics", "--no-performance-crux", "--browserUrl"])
            }
        }
    }
}

impl Place {
    pub async fn start(tool: Tool, browser_args: &[&str]) -> Self {
        if let Tool::Abb(link) = tool {
            return Self::Behind(Box::new(Rig::start(link, "", browser_args).await));
        }
        let (home, desktop) = (Abb::new(""), Desktop::start().await);
        let args: Vec<_> = browser_args.iter().chain(&["about:blank"]).map(|arg| (*arg).to_owned()).collect();
        let browser = Browser::start(&desktop, &home.folder.path().join("chromium"), &args).await;
        Self::InFront(Box::new(browser), home, desktop)
    }

    pub async fn end(&self, tool: Tool) {
        match self {
            Self::Behind(rig) => rig.assert_undisturbed().await,
            Self::InFront(browser, home, _) if tool == Tool::AgentBrowser => {
                end_agent_browser(home, browser.port).await
            }
            _ => {}
        }
    }

    pub fn parts(&self) -> (&Browser, &Abb) {
        match self {
            Self::Behind(rig) => (&rig.browser, &rig.abb),
            Self::InFront(browser, home, _) => (browser, home),
        }
    }
}

impl Racer {
    pub async fn start(name: &'static str, tool: Tool) -> Self {
        let place = Place::start(tool, &[]).await;
        let (browser, home) = place.parts();
        let mut command = tool.server(home, browser.port);
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut this =
            Self { name, tool, server, replies, last_id: 0, place, session: String::new(), snapshot: String::new() };
        let client = json!({ "name": "bench", "version": "1" });
        this.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        )
        .await;
        this.tell(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        this
    }

    pub fn browser(&self) -> &Browser {
        self.place.parts().0
    }

    async fn tell(&mut self, message: Value) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.tell(json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })).await;
        loop {
            let line = self.replies.next_line().await.unwrap().unwrap_or_else(|| panic!("{} ended", self.name));
            let reply: Value = serde_json::from_str(&line).unwrap();
            if reply["id"] == self.last_id && reply.get("method").is_none() {
                return reply;
            }
        }
    }

    /// The element with these words, by the ref that the tool gave it.
    fn element(&self, words: &str) -> String {
        let line = self
            .snapshot
            .lines()
            .find(|line| line.contains(words))
            .unwrap_or_else(|| panic!("{}: {}", self.name, self.snapshot));
        match self.tool {
            Tool::DevTools => line.trim().trim_start_matches("uid=").split(' ').next().unwrap().into(),
            Tool::AgentBrowser => format!("@{}", ref_in(line, words)),
            _ => ref_in(line, words),
        }
    }

    fn tool_call(&self, job: Job, words: &str) -> (&'static str, Value) {
        let (button, field) = (|| self.element("button \"Add to"), || self.element("textbox"));
        let function = format!("() => {words}");
        match (self.tool, job) {
            (Tool::Abb(_) | Tool::Playwright, Job::Open) => ("browser_navigate", json!({ "url": words })),
            (Tool::Abb(_), Job::Click) => ("browser_click", json!({ "ref": button() })),
            (Tool::Abb(_), Job::Fill) => ("browser_fill", json!({ "ref": field(), "value": words })),
            (Tool::Abb(_), Job::Eval) => ("browser_eval", json!({ "code": words })),
            (Tool::Abb(_), Job::Snapshot) => ("browser_snapshot", json!({ "full": true })),
            (Tool::Abb(_), Job::Screenshot) => ("browser_screenshot", json!({})),
            (Tool::Playwright, Job::Click) => ("browser_click", json!({ "target": button() })),
            (Tool::Playwright, Job::Fill) => ("browser_type", json!({ "target": field(), "text": words })),
            (Tool::Playwright, Job::Eval) => ("browser_evaluate", json!({ "function": function })),
            (Tool::Playwright, Job::Snapshot) => ("browser_snapshot", json!({})),
            (Tool::Playwright, Job::Screenshot) => ("browser_take_screenshot", json!({ "scale": "css" })),
            (Tool::DevTools, Job::Open) => ("navigate_page", json!({ "pageId": 1, "url": words })),
            (Tool::DevTools, Job::Click) => ("click", json!({ "pageId": 1, "uid": button() })),
            (Tool::DevTools, Job::Fill) => ("fill", json!({ "pageId": 1, "uid": field(), "value": words })),
            (Tool::DevTools, Job::Eval) => {
                ("evaluate_script", json!({ "pageId": 1, "function": function, "waitForStableDom": false }))
            }
            (Tool::DevTools, Job::Snapshot) => ("take_snapshot", json!({ "pageId": 1 })),
            (Tool::DevTools, Job::Screenshot) => ("take_screenshot", json!({ "pageId": 1 })),
            (Tool::AgentBrowser, Job::Open) => ("agent_browser_open", json!({ "url": words })),
            (Tool::AgentBrowser, Job::Click) => ("agent_browser_click", json!({ "selector": button() })),
            (Tool::AgentBrowser, Job::Fill) => ("agent_browser_fill", json!({ "selector": field(), "text": words })),
            (Tool::AgentBrowser, Job::Eval) => ("agent_browser_eval", json!({ "script": words })),
            (Tool::AgentBrowser, Job::Snapshot) => ("agent_browser_snapshot", json!({ "interactive": false })),
            (Tool::AgentBrowser, Job::Screenshot) => ("agent_browser_screenshot", json!({})),
        }
    }

    pub fn has(&self, way: Way) -> bool {
        way == Way::Mcp || matches!(self.tool, Tool::Abb(_) | Tool::AgentBrowser)
    }

    pub async fn cli(&self, args: &[&str]) -> String {
        let (browser, home) = self.place.parts();
        let mut command =
            if self.tool == Tool::AgentBrowser { agent_browser(home, browser.port, args) } else { home.command(args) };
        Abb::finish(command.env("ABB_AGENT", "racer").env("TMPDIR", home.user()).kill_on_drop(true)).await.text
    }

    /// Gives the reply's text, with `image` for a picture in it.
    pub async fn run(&mut self, way: Way, job: Job, words: &str) -> String {
        if way == Way::Cli {
            return match job {
                Job::Open => self.cli(&["open", words]).await,
                Job::Click => self.cli(&["click", &self.element("button \"Add to")]).await,
                Job::Fill => self.cli(&["fill", &self.element("textbox"), words]).await,
                Job::Eval => self.cli(&["eval", words]).await,
                Job::Snapshot if self.tool == Tool::AgentBrowser => self.cli(&["snapshot"]).await,
                Job::Snapshot => self.cli(&["snapshot", "--full", "--max-tokens=0"]).await,
                Job::Screenshot => self.cli(&["screenshot"]).await,
            };
        }
        let (name, arguments) = self.tool_call(job, words);
        let reply = self.request("tools/call", json!({ "name": name, "arguments": arguments })).await;
        let Some(parts) = reply["result"]["content"].as_array() else { return reply.to_string() };
        parts.iter().map(|part| text(part.get("text").unwrap_or(&part["type"]))).collect::<Vec<_>>().join("\n")
    }

    pub async fn open(&mut self, url: &str) {
        self.run(Way::Mcp, Job::Open, url).await;
        self.session = self.browser().cdp.attach(url).await;
        self.look().await;
    }

    /// Some tools number their refs anew with each snapshot.
    pub async fn look(&mut self) {
        self.snapshot = self.run(Way::Mcp, Job::Snapshot, "").await;
    }

    pub async fn page(&self, code: &str) -> Value {
        self.browser().cdp.eval(&self.session, code).await
    }

    /// By the browser's own account: a tool that emulates focus makes the page say so anywhere.
    pub async fn is_in_front(&self, url: &str) -> bool {
        let tabs = self.browser().cdp.send("", "Target.getTargets", json!({ "filter": [{ "type": "tab" }] })).await;
        tabs["targetInfos"]
            .as_array()
            .unwrap()
            .iter()
            .any(|tab| tab["url"] == url && tab["embedderData"]["tabActive"] == true)
    }

    /// Resident, of the MCP server and the process that it talks to.
    pub fn megabytes(&self) -> f64 {
        let home = self.place.parts().1;
        let daemon = match self.tool {
            Tool::Abb(_) => Some(home.published()["pid"].to_string()),
            _ => std::fs::read_to_string(home.user().join("default.pid")).ok(),
        };
        let pids = daemon.into_iter().chain(self.server.id().map(|pid| pid.to_string()));
        pids.filter_map(|pid| abb_tests::megabytes_of(pid.trim(), "VmRSS:")).sum()
    }

    pub async fn end(self) {
        self.place.end(self.tool).await;
    }
}
