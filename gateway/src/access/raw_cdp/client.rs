//! One raw CDP client, and the loop that runs its commands.
//!
//! One task owns each [`Client`]. The browser's replies and events reach it through a mailbox, in the order that they
//! came.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use cdp_recipes::{Code, Result};
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::{broadcast, mpsc, watch};

use crate::access::grant::Access;
use crate::access::raw_cdp::client_tab::{ClientTab, Scope};
use crate::access::raw_cdp::session::ClientSession;
use crate::access::raw_cdp::sites::ClientSites;
use crate::access::raw_cdp::watch::Watch;
use crate::access::raw_cdp::wire::{Budget, Command, Outbox, ReplyTo};
use crate::state::browsers::browser::Browser;
use crate::state::switch::Stopped;
use crate::state::tabs::registry::Opened;

/// How often tabs, claims and grants are looked at again.
pub const TICK: Duration = Duration::from_secs(1);
const MAX_PENDING: usize = 10_000;

type Mail = Box<dyn FnOnce(&mut Client) + Send>;
type Step = Box<dyn FnOnce(&mut Client, &mut Command) -> Result<Next> + Send>;
type OnReply = Box<dyn FnOnce(&mut Client, &mut Command, Result<String>) -> Result<Next> + Send>;

/// What becomes of a command.
pub enum Next {
    Answer(String),
    Forward,
    ForwardThen(OnReply),
    /// Until its session's frames or contexts have changed.
    Wait,
    After(BoxFuture<'static, Result<Step>>),
    /// The same, and later commands of its session wait behind it.
    Gate(BoxFuture<'static, Result<Step>>),
}

pub fn answer(result: Value) -> Result<Next> {
    Ok(Next::Answer(result.to_string()))
}

pub fn done() -> Result<Next> {
    Ok(Next::Answer("{}".into()))
}

pub fn forward_then(
    then: impl FnOnce(&mut Client, &mut Command, Result<String>) -> Result<Next> + Send + 'static,
) -> Result<Next> {
    Ok(Next::ForwardThen(Box::new(then)))
}

pub fn followed_by<T: Send + 'static>(
    task: impl Future<Output = Result<T>> + Send + 'static,
    then: impl FnOnce(&mut Client, &mut Command, T) -> Result<Next> + Send + 'static,
) -> BoxFuture<'static, Result<Step>> {
    Box::pin(async move {
        let outcome = task.await?;
        Ok(Box::new(move |client: &mut Client, command: &mut Command| then(client, command, outcome)) as Step)
    })
}

pub fn after<T: Send + 'static>(
    task: impl Future<Output = Result<T>> + Send + 'static,
    then: impl FnOnce(&mut Client, &mut Command, T) -> Result<Next> + Send + 'static,
) -> Result<Next> {
    Ok(Next::After(followed_by(task, then)))
}

/// Whatever is sent here is charged to the budget, or is a command's next step.
#[derive(Clone)]
pub struct Mailbox(mpsc::UnboundedSender<Mail>, pub Arc<Budget>);

impl Mailbox {
    pub fn send(&self, mail: impl FnOnce(&mut Client) + Send + 'static) {
        let _ = self.0.send(Box::new(mail));
    }
}

pub struct Client {
    pub access: Arc<Access>,
    pub browser: Arc<Browser>,
    pub sites: ClientSites,
    pub scope: Scope,
    pub may_take_focus: bool,
    pub mailbox: Mailbox,
    /// None for the `cdp` action, which hears no events.
    pub outbox: Option<Outbox>,
    /// By the browser's target id.
    pub tabs: HashMap<String, ClientTab>,
    /// Tabs that are being joined or that did not answer, each with its address then.
    pub tried: HashSet<(u64, String)>,
    /// The sessions that the gateway plays itself, and those that lead to the browser.
    pub watches: HashMap<String, Watch>,
    pub live: HashMap<String, ClientSession>,
    pub pending: Arc<()>,
    pub listing: Arc<()>,
    pub leaving: bool,
}

/// What a client's task waits on.
pub struct Inbox {
    mail: mpsc::UnboundedReceiver<Mail>,
    opened: broadcast::Receiver<Opened>,
    ticks: tokio::time::Interval,
    switch: watch::Receiver<Option<Stopped>>,
}

impl Client {
    pub fn new(access: Arc<Access>, browser: Arc<Browser>) -> (Self, Inbox) {
        let (sender, mail) = mpsc::unbounded_channel();
        let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let inbox = Inbox {
            mail,
            opened: access.gateway.tabs.opened.subscribe(),
            ticks,
            switch: access.gateway.switch.changes(),
        };
        let (scope, may_take_focus, outbox, tabs, tried, watches, live, pending, listing, leaving) = Default::default();
        let mailbox = Mailbox(sender, Arc::default());
        (
            Self {
                sites: ClientSites::new(&access, &browser),
                access,
                browser,
                scope,
                may_take_focus,
                mailbox,
                outbox,
                tabs,
                tried,
                watches,
                live,
                pending,
                listing,
                leaving,
            },
            inbox,
        )
    }

    /// Handles one thing. It loses nothing if it is dropped meanwhile.
    pub async fn turn(&mut self, inbox: &mut Inbox) {
        tokio::select! {
            biased;
            _ = inbox.switch.changed() => {
                if self.access.gateway.switch.check().is_err() {
                    self.stop();
                }
            }
            _ = inbox.ticks.tick() => self.tick(),
            Some(mail) = inbox.mail.recv() => mail(self),
            Ok(opened) = inbox.opened.recv() => self.popup_opened(opened),
        }
    }

    fn tick(&mut self) {
        self.review_tabs();
        self.renew_scripts();
        self.give_up_waiting();
    }

    pub fn emit(&self, session_id: &str, method: &str, params: &str) {
        if let Some(outbox) = &self.outbox {
            outbox.send(session_id, format_args!(r#""method":"{method}","params":"#), params);
        }
    }

    pub fn accept(&mut self, mut command: Command) {
        if Arc::strong_count(&self.pending) > MAX_PENDING {
            return command.answer(Err(Code::QueueFull.error(format!("{MAX_PENDING} commands are unanswered."))));
        }
        command.tickets.push(self.pending.clone());
        self.run_in_order(command);
    }

    pub fn run_in_order(&mut self, command: Command) {
        // These free a page that the command at the gate may be waiting for.
        let overtakes = [
            "Fetch.",
            "Debugger.",
            "Page.handleJavaScriptDialog",
            "Runtime.runIfWaiting",
            "Page.stopLoading",
            "Page.close",
        ];
        match self.live.get_mut(&command.session_id).and_then(|live| live.behind_gate.as_mut()) {
            Some(queue) if !overtakes.iter().any(|start| command.method.starts_with(start)) => queue.push_back(command),
            _ => self.run(command),
        }
    }

    fn run(&mut self, mut command: Command) {
        let next = self.decide(&mut command);
        self.proceed(command, next);
    }

    /// For work that no command asked for.
    pub fn by_itself(&mut self, next: Result<Next>) {
        let (session_id, method, params, reply_to, tickets) = Default::default();
        self.proceed(Command { session_id, method, params, reply_to, tickets, access: self.access.clone() }, next);
    }

    fn proceed(&mut self, mut command: Command, next: Result<Next>) {
        match next {
            Err(error) => command.answer(Err(error)),
            Ok(Next::Answer(result)) => command.answer(Ok(result)),
            Ok(Next::Forward) => self.forward(command, Box::new(|_, _, reply| reply.map(Next::Answer))),
            Ok(Next::ForwardThen(then)) => self.forward(command, then),
            Ok(Next::Wait) => {
                if let Some(live) = self.live.get_mut(&command.session_id) {
                    live.waiting.push((tokio::time::Instant::now(), command));
                }
            }
            Ok(Next::After(task)) => self.await_step(command, task, false),
            Ok(Next::Gate(task)) => {
                self.live.get_mut(&command.session_id).map(|live| live.behind_gate.get_or_insert_default());
                self.await_step(command, task, true);
            }
        }
    }

    fn forward(&mut self, mut command: Command, then: OnReply) {
        let Some(live) = self.live.get(&command.session_id) else { return };
        let (mailbox, method) = (self.mailbox.clone(), command.method.clone());
        let params = serde_json::value::to_raw_value(&command.params).expect("parameters are plain data");
        // The person may take the site back while the command runs.
        let site = self
            .tabs
            .get(&live.tab)
            .and_then(|tab| tab.info["url"].as_str())
            .filter(|url| self.sites.check(url).is_ok());
        let site = site.map(str::to_owned);
        live.session.forward(&method, params, move |reply| {
            let (charge, reply) = (mailbox.1.charge(reply.as_ref().map_or("", |text| text)), reply.map(str::to_owned));
            mailbox.send(move |client| {
                drop(charge);
                let reply = site.map_or(Ok(()), |site| client.sites.check(&site)).and(reply);
                let next = then(client, &mut command, reply);
                client.proceed(command, next);
            });
        });
    }

    fn await_step(&mut self, mut command: Command, task: BoxFuture<'static, Result<Step>>, is_gate: bool) {
        let mailbox = self.mailbox.clone();
        tokio::spawn(async move {
            let step = task.await;
            mailbox.send(move |client| {
                let behind = client
                    .live
                    .get_mut(&command.session_id)
                    .filter(|_| is_gate)
                    .and_then(|live| live.behind_gate.take());
                let next = step.and_then(|step| step(client, &mut command));
                client.proceed(command, next);
                behind.into_iter().flatten().for_each(|command| client.run_in_order(command));
            });
        });
    }
}

impl ReplyTo {
    pub fn note(&mut self, tab_id: u64, site: String) {
        if let Self::Socket(pending) = self {
            (pending.audit.line["tabId"], pending.audit.line["site"]) = (tab_id.into(), site.into());
        }
    }
}
