//! How the CLI and `abb mcp` find the gateway, start it, and call it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use cdp_recipes::{Code, Error, Result};
use serde_json::Value;

use crate::base::config::{Config, port_from_env};
use crate::base::home::Home;
use crate::base::published::{LOCK, PUBLISHED, Published, STOP_WANTED};
use crate::base::secret::{self, Secret, random_hex};
use crate::base::{process, reply};
use crate::state::agents::check_agent_name;
use crate::state::switch::Switch;
use crate::surfaces::protocol;

const PROBE_WAIT: Duration = Duration::from_secs(2);
const PAUSE_WAIT: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const STOP_WAIT: Duration = Duration::from_secs(10);

pub struct Client {
    pub home: Home,
    pub agent: String,
    pub via: &'static str,
    pub working_folder: Option<PathBuf>,
    /// The AI client that it serves, by which the person is to know its agent.
    pub serves: OnceLock<String>,
    /// Names this client's transfer.
    transfer: String,
    http: reqwest::Client,
    /// A connection that is held open, and its port.
    staying: tokio::sync::Mutex<Option<(tokio::task::JoinHandle<()>, u16)>>,
}

fn unavailable(cause: impl std::fmt::Display) -> Error {
    Code::GatewayUnavailable.error(format!("The gateway did not answer: {cause}."))
}

fn token_from_env() -> Option<Secret> {
    std::env::var("ABB_TOKEN").ok().filter(|token| !token.is_empty()).map(|token| Secret::new(&token))
}

/// How far a client's call has come, in bytes or in rows.
pub struct Progress {
    pub done: u64,
    pub total: Option<u64>,
    pub in_rows: bool,
}

impl Client {
    pub fn new(home: Home, agent: String, via: &'static str) -> Result<Self> {
        check_agent_name(&agent)?;
        // Now, before an upgrade can replace the file.
        let _ = process::program();
        Ok(Self {
            home,
            agent,
            via,
            working_folder: None,
            serves: OnceLock::new(),
            transfer: random_hex(8),
            http: crate::base::http::client(),
            staying: Default::default(),
        })
    }

    /// Read at each call, so that a long-lived client outlives a rotation.
    fn token(&self) -> Result<Secret> {
        token_from_env().map_or_else(|| Secret::of(&self.home, secret::TOKEN), Ok)
    }

    /// The port of a gateway that has proved that it knows the token.
    pub async fn running(&self) -> Result<Option<u16>> {
        let Published { port: published, pid } = self.home.load(PUBLISHED).unwrap_or_default();
        // With ABB_TOKEN, the gateway may be one of another home.
        let port = match (published, token_from_env()) {
            (0, None) => return Ok(None),
            (0, Some(_)) => Config::load(&self.home)?.port,
            (_, Some(_)) => port_from_env()?.filter(|port| *port != 0).unwrap_or(published),
            _ => published,
        };
        let nonce = random_hex(16);
        let probe = async {
            self.http
                .get(format!("http://127.0.0.1:{port}/health?nonce={nonce}"))
                .timeout(PROBE_WAIT)
                .send()
                .await?
                .json::<Value>()
                .await
        };
        let health = match probe.await {
            // The lock tells this gateway from another program that has taken its port since.
            Err(cause) if cause.is_timeout() && self.home.open(LOCK)?.try_lock_shared().is_err() => {
                let error = Code::GatewayUnavailable
                    .error(format!("The gateway (pid {pid}) is running, but it is stalled and does not answer."));
                return Err(error
                    .with("stalled", true)
                    .with_hint(format!("Wait for it, or end process {pid} and run `abb restart`. `abb pause` stops the agents as soon as it runs again.")));
            }
            health => health.unwrap_or_default(),
        };
        match health["proof"].as_str() {
            Some(proof) if self.token()?.proof("gateway", port, &nonce).is(proof) => Ok(Some(port)),
            Some(_) if token_from_env().is_some() => {
                Err(Code::TokenRequired.error(format!("ABB_TOKEN is not the token of the gateway on port {port}.")))
            }
            _ => Ok(None),
        }
    }

    /// Starts the gateway unless it runs. Of several clients that try at once, one starts it and the others wait.
    pub async fn started(&self) -> Result<u16> {
        if let Some(port) = self.running().await? {
            return Ok(port);
        }
        let lock = self.home.open("start.lock")?;
        let _lock = tokio::task::spawn_blocking(|| lock.lock().map(|()| lock))
            .await
            .map_err(unavailable)?
            .map_err(unavailable)?;
        if let Some(port) = self.running().await? {
            return Ok(port);
        }
        let mut command = Command::new(process::program()?);
        command.args(["serve", "--detached"]).env("ABB_HOME", self.home.folder()).current_dir(self.home.folder());
        crate::base::process::detach(&mut command, false);
        let mut child =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(unavailable)?;
        let mut first_line = String::new();
        child.stdout.take().map(|output| BufReader::new(output).read_line(&mut first_line));
        std::thread::spawn(move || child.wait());
        let told: Value = serde_json::from_str(&first_line).map_err(|_| unavailable("it ended as it started"))?;
        if told["ok"] != true {
            return Err(reply::error_of(&told));
        }
        self.running().await?.ok_or_else(|| unavailable("it started, and then was gone"))
    }

    /// Gives the reply's body, or that of a failure to get one.
    pub async fn action(&self, name: &str, request: &Value) -> Value {
        self.act_at(self.started(), name, request).await
    }

    /// [`Client::action`] for a process that lasts, and whose end is that of its agent.
    pub async fn action_and_stay(&self, name: &str, request: &Value) -> Value {
        self.act_at(self.stay(self.started()), name, request).await
    }

    async fn act_at(&self, port: impl Future<Output = Result<u16>>, name: &str, request: &Value) -> Value {
        let reply = async { self.post(port.await?, name, request, self.working_folder.is_some()).await };
        reply.await.unwrap_or_else(|error| reply::failure(&error))
    }

    /// Gives the reply's data.
    pub async fn as_person(&self, command: &str, request: &Value) -> Result<Value> {
        self.command_at(self.started().await?, command, request).await
    }

    /// The state that the person is shown. It starts no gateway.
    pub async fn status(&self) -> Result<Value> {
        let Some(port) = self.running().await? else {
            Config::load(&self.home)?;
            let stopped = if Switch::is_stopped_in(&self.home) {
                " Every agent is stopped, and stays so until `abb resume`."
            } else {
                ""
            };
            let error =
                Code::GatewayUnavailable.error(format!("The gateway is not running.{stopped}")).with("running", false);
            return Err(error.with_hint("Any action starts it, and so does `abb restart`."));
        };
        self.command_at(port, "status", &Value::Null).await
    }

    async fn command_at(&self, port: u16, command: &str, request: &Value) -> Result<Value> {
        let mut body = self.post(port, &format!("person/{command}"), request, true).await?;
        if body["ok"] == true { Ok(body["data"].take()) } else { Err(reply::error_of(&body)) }
    }

    pub async fn progress(&self) -> Option<Progress> {
        let url = format!("http://127.0.0.1:{}/progress?transfer={}", self.running().await.ok()??, self.transfer);
        let reply = self.http.get(url).header(protocol::TOKEN, self.token().ok()?.expose()).send().await.ok()?;
        let told = &reply.json::<Value>().await.ok()?["data"];
        let total = told["total"].as_u64().filter(|total| *total > 0);
        Some(Progress { done: told["bytes"].as_u64()?, total, in_rows: told["rows"] == true })
    }

    /// Holds a connection open, so that the gateway learns of this process's end however that comes.
    /// While it lasts, the port is still that of the gateway that proved itself.
    async fn stay(&self, port: impl Future<Output = Result<u16>>) -> Result<u16> {
        let mut staying = self.staying.lock().await;
        if let Some((_, port)) = staying.as_ref().filter(|(reading, _)| !reading.is_finished()) {
            return Ok(*port);
        }
        let port = port.await?;
        let client = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(self.serves.get().map(|name| ("client", name)))
            .finish();
        let reply = self.request(port, &format!("agent/stay?{client}"))?.send().await.map_err(unavailable)?;
        *staying = Some((tokio::spawn(async { drop(reply.bytes().await) }), port));
        Ok(port)
    }

    /// Has the agent listed whenever a gateway runs. It starts none, since a browser may ask the person about that.
    pub async fn stay_listed(&self) -> ! {
        loop {
            let _ = self.stay(async { self.running().await?.ok_or_else(|| unavailable("none runs")) }).await;
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    pub async fn leave(&self) {
        if let Ok(Some(port)) = self.running().await {
            let _ = self.post(port, "agent/leave", &Value::Null, false).await;
        }
    }

    /// Stops every agent. Null where the gateway did not answer, and will stop them as soon as it runs again.
    pub async fn pause(&self) -> Result<Value> {
        let is_left = self.home.open(STOP_WANTED).inspect(|file| drop(file.set_modified(SystemTime::now()))).is_ok();
        let told = tokio::time::timeout(PAUSE_WAIT, self.as_person("pause", &Value::Null)).await;
        match told.map_err(unavailable).flatten() {
            Err(error) if error.code == Code::GatewayUnavailable && is_left => Ok(Value::Null),
            told => told.inspect(|_| drop(std::fs::remove_file(self.home.path(STOP_WANTED)))),
        }
    }

    /// Returns once the process has gone. False if none was running.
    pub async fn stop(&self) -> Result<bool> {
        let Some(port) = self.running().await? else { return Ok(false) };
        // It may be gone before its reply is out.
        if let Ok(refusal) = self.post(port, "person/stop", &Value::Null, true).await
            && refusal["ok"] != true
        {
            return Err(reply::error_of(&refusal));
        }
        let lock = self.home.open(LOCK)?;
        let freed = tokio::time::timeout(STOP_WAIT, tokio::task::spawn_blocking(move || lock.lock()));
        freed.await.map(|_| true).map_err(|_| unavailable("it did not stop"))
    }

    fn request(&self, port: u16, route: &str) -> Result<reqwest::RequestBuilder> {
        let post = self.http.post(format!("http://127.0.0.1:{port}/{route}"));
        let post = post.header(protocol::TOKEN, self.token()?.expose()).header(protocol::AGENT, self.agent.as_bytes());
        Ok(post.header(protocol::VIA, self.via).header(protocol::TRANSFER, &self.transfer))
    }

    async fn post(&self, port: u16, route: &str, request: &Value, as_person: bool) -> Result<Value> {
        let mut post = self.request(port, route)?.json(request);
        if as_person {
            post = post.header(protocol::PERSON, Secret::of(&self.home, secret::PERSON)?.expose());
        }
        if let Some(folder) = &self.working_folder {
            post = post.header(protocol::FOLDER, hex::encode(folder.as_os_str().as_encoded_bytes()));
        }
        let lost = |cause| unavailable(cause).with("delivered", "unknown");
        post.send().await.map_err(lost)?.json().await.map_err(lost)
    }
}
