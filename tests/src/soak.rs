//! Eight agents ring a till over both links while tabs, the worker, the link and the gateway are broken.
//! Some calls get too little time, and a second gateway reads their tabs. The server's ledger then says what really happened.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use fastrand::Rng;
use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::{Abb, Browser, Cable, Link, Rig, text};

const AGENTS: usize = 8;
/// A tab's log of requests grows up to its limit, which would pass for a leak.
const ROUNDS_A_LOG: usize = 50;
const FAULTS: [&str; 9] =
    ["deadline", "second gateway", "close", "freeze", "crash", "hang", "worker", "link", "gateway"];
/// In ms. From less than any step takes to more than most calls do, so that each step is at times the last.
const SHORT_DEADLINES: [u64; 16] = [1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128, 180, 256];
/// What an agent may meet. Any other code fails the run.
const EXPECTED: &[&str] = &[
    "tab_gone",
    "tab_crashed",
    "tab_unresponsive",
    "browser_not_connected",
    "extension_not_connected",
    "gateway_unavailable",
    "debugger_busy",
    "navigation_failed",
    "page_changed",
    "timeout",
];

#[derive(Default)]
pub struct Report {
    pub outcomes: BTreeMap<String, usize>,
    pub faults: BTreeMap<&'static str, usize>,
    /// The steps in which the short deadlines ran out.
    pub steps: BTreeMap<String, usize>,
    /// Rings that were acknowledged, and those of which that was said to be unknown.
    pub rings: (usize, usize),
    /// Of the gateway, after each action that was acknowledged.
    pub megabytes: Vec<f64>,
}

struct Ring {
    tab: String,
    token: String,
    times: std::ops::RangeInclusive<usize>,
}

struct Soak<'a> {
    rig: &'a Rig,
    browsers: [&'a Browser; 2],
    /// On the browser that is linked by port.
    second_gateway: Abb,
    /// For the next calls.
    deadlines: RefCell<Vec<u64>>,
    actions: usize,
    done: Cell<usize>,
    rings: RefCell<Vec<Ring>>,
    report: RefCell<Report>,
}

pub async fn run(seed: u64, actions: usize, faults: usize) -> Report {
    let rig = Rig::start(Link::Relay, "", &[]).await;
    rig.allow(&["*.localhost"]).await;
    rig.abb.cli(&["label", "side0"]).await;
    let second = rig.second_browser(false).await;
    let cable = Cable::lay(&rig.abb, &second.browser).await;
    rig.abb.cli(&["allow", "*.localhost"]).await;
    rig.abb.cli(&["label", "side1", "--browser", text(&rig.abb.status().await["browsers"][1]["id"])]).await;

    let second_gateway = Abb::new("");
    second_gateway.cli(&["connect", &format!("ws://127.0.0.1:{}{}", second.browser.port, second.browser.path)]).await;
    second_gateway.cli(&["allow", "*.localhost"]).await;

    let (deadlines, done, rings, report) = Default::default();
    let soak = Soak {
        rig: &rig,
        browsers: [&rig.browser, &second.browser],
        second_gateway,
        deadlines,
        actions,
        done,
        rings,
        report,
    };
    let mut rng = Rng::with_seed(seed);
    let agents: Vec<_> = (0..AGENTS).map(|nth| soak.work(nth, rng.fork())).collect();
    tokio::join!(join_all(agents), soak.break_things(&cable, faults, rng));
    for browser in soak.browsers {
        browser.assert_undisturbed().await;
    }
    soak.check_ledger();
    let report = soak.report.into_inner();
    // A page that hangs between a call's first ping and its input is taken for busy until the deadline.
    assert!(report.outcomes.get("timeout") <= report.faults.get("hang"), "{:?}", report.outcomes);
    report
}

impl Soak<'_> {
    async fn call(&self, agent: &str, action: &str, mut request: Value) -> Value {
        let (abb, deadline) = (&self.rig.abb, self.deadlines.borrow_mut().pop());
        request["timeoutMs"] = deadline.into();
        let post = abb.request(Method::POST, action).header("X-ABB-Agent", agent).json(&request);
        let body = match async { post.send().await?.json::<Value>().await }.await {
            Ok(body) => body,
            Err(_) => {
                // Any command starts it again.
                abb.try_cli(&["health"]).await;
                json!({ "error": "gateway_unavailable", "delivered": "unknown" })
            }
        };
        let outcome = body["error"].as_str().unwrap_or("ok");
        assert!(outcome == "ok" || EXPECTED.contains(&outcome), "{agent} {action} {request}: {body}");
        let mut report = self.report.borrow_mut();
        match deadline.filter(|_| outcome == "timeout") {
            Some(_) => *report.steps.entry(body["during"].as_str().expect("a step").into()).or_default() += 1,
            None => *report.outcomes.entry(outcome.into()).or_default() += 1,
        }
        if outcome == "ok" {
            self.done.set(self.done.get() + 1);
            report.megabytes.extend(abb.megabytes("VmRSS:"));
        }
        body
    }

    /// Each agent has a site, and so a process, of its own.
    async fn work(&self, nth: usize, mut rng: Rng) {
        let (agent, mut stalled) = (format!("agent{nth}"), 0);
        for opened in 0.. {
            let (tab, before) = (format!("{agent}-{opened}"), self.rings.borrow().len());
            let (url, profile) = (
                self.rig.site.url_on(&format!("{agent}.localhost"), &format!("till.html?{tab}")),
                format!("side{}", nth % 2),
            );
            if self.call(&agent, "close", json!({ "mine": true, "profile": profile })).await["ok"] == true
                && self.call(&agent, "open", json!({ "url": url, "profile": profile })).await["ok"] == true
            {
                self.use_tab(&agent, &tab, &mut rng).await;
            }
            if self.done.get() >= self.actions {
                return;
            }
            stalled = if self.rings.borrow()[before..].iter().any(|ring| ring.tab == tab) { 0 } else { stalled + 1 };
            assert!(stalled < 300, "{agent} did not recover: {:?}", self.report.borrow().outcomes);
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }

    /// Until the tab is of no more use. A lost link is no reason to give it up.
    async fn use_tab(&self, agent: &str, tab: &str, rng: &mut Rng) {
        for round in (0..).take_while(|_| self.done.get() < self.actions) {
            let token = format!("{tab}-{round}");
            let (action, request) = match rng.usize(..8) {
                _ if (round + 1) % ROUNDS_A_LOG == 0 => ("network", json!({ "op": "clear" })),
                0..=2 => ("click", json!({ "selector": "#once" })),
                3 => ("key", json!({ "selector": "input", "key": "Enter" })),
                4 | 5 => ("eval", json!({ "code": format!("ring({token:?})") })),
                _ => (["snapshot", "read", "tabs"][rng.usize(..3)], json!({})),
            };
            let mut body = json!({ "ok": true });
            if matches!(action, "click" | "key") {
                body = self.call(agent, "fill", json!({ "selector": "input", "value": token })).await;
            }
            if body["ok"] == true {
                body = self.call(agent, action, request).await;
                let times = match &body["delivered"] {
                    _ if body["ok"] == true => 1..=1,
                    Value::Null | Value::Bool(false) => 0..=0,
                    _ => 0..=1,
                };
                if matches!(action, "click" | "key" | "eval") {
                    self.rings.borrow_mut().push(Ring { tab: tab.into(), token, times });
                }
            }
            match body["error"].as_str() {
                None => {}
                Some(code) if code.ends_with("not_connected") || code == "gateway_unavailable" => {
                    tokio::time::sleep(Duration::from_millis(200)).await
                }
                Some(_) => return,
            }
        }
    }

    /// The gateway is spared in the second half, so that its memory can show a trend.
    async fn break_things(&self, cable: &Cable, faults: usize, mut rng: Rng) {
        for nth in 0..faults {
            let due = self.actions * (nth + 1) / (faults + 1);
            while self.done.get() < due {
                tokio::time::sleep(Duration::from_millis(rng.u64(1..20))).await;
            }
            let (fault, victim) = (FAULTS[FAULTS.len() - 1 - nth % FAULTS.len()], rng.usize(..AGENTS));
            let (cdp, part) = (&self.browsers[victim % 2].cdp, format!("?agent{victim}-"));
            let happened = match fault {
                "deadline" => {
                    self.deadlines.borrow_mut().extend(SHORT_DEADLINES);
                    rng.shuffle(&mut self.deadlines.borrow_mut());
                    true
                }
                "second gateway" => {
                    let read = json!({ "match": format!("?agent{}-", victim | 1) });
                    self.second_gateway.call_as("other", "snapshot", read).await.1["ok"] == true
                }
                "close" => cdp.inflict(&part, "Target.closeTarget", Value::Null).await,
                "freeze" => cdp.inflict(&part, "Page.setWebLifecycleState", json!({ "state": "frozen" })).await,
                "crash" => cdp.inflict(&part, "Page.crash", json!({})).await,
                "hang" => cdp.hang(&part).await,
                "worker" => self.rig.kill_worker().await,
                "link" => {
                    cable.cut();
                    true
                }
                _ if 2 * due > self.actions => false,
                _ => {
                    self.rig.abb.kill().await;
                    true
                }
            };
            *self.report.borrow_mut().faults.entry(fault).or_default() += usize::from(happened);
        }
    }

    fn check_ledger(&self) {
        let (ledger, mut tabs_by_token) = (self.rig.site.ledger(), HashMap::<_, Vec<_>>::new());
        for words in ledger.iter().map(|line| line.split(' ').collect::<Vec<_>>()).filter(|words| words[2] != "hangs") {
            tabs_by_token.entry(words[2]).or_default().push(words[1]);
        }
        let (acknowledged, unknown) = &mut self.report.borrow_mut().rings;
        for Ring { tab, token, times } in self.rings.borrow().iter() {
            let tabs = tabs_by_token.remove(&**token).unwrap_or_default();
            assert!(
                times.contains(&tabs.len()) && tabs.iter().all(|each| each == tab),
                "{token} should be rung {times:?} times, and was in {tabs:?}"
            );
            *acknowledged += times.start();
            *unknown += times.end() - times.start();
        }
        assert!(tabs_by_token.is_empty(), "nobody asked for these: {tabs_by_token:?}");
    }
}
