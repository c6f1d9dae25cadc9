//! A bare CDP client of the gateway, which remembers all that it was told.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::text;

pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>,
    last_id: u64,
    pub heard: Vec<Value>,
    /// Where commands go. Empty for the browser.
    pub session: String,
}

impl Socket {
    /// Fails with the HTTP status of a refusal.
    pub async fn try_connect(url: &str) -> Result<Self, u16> {
        let config = WebSocketConfig::default().max_frame_size(None).max_message_size(None);
        match tokio_tungstenite::connect_async_with_config(url, Some(config), true).await {
            Ok((stream, _)) => Ok(Self { stream, last_id: 0, heard: Vec::new(), session: String::new() }),
            Err(Error::Http(reply)) => Err(reply.status().as_u16()),
            Err(other) => panic!("{other}"),
        }
    }

    pub async fn connect(url: &str) -> Self {
        Self::try_connect(url).await.unwrap()
    }

    /// Attaches to the one tab that the address names.
    pub async fn in_tab(url: &str) -> Self {
        let mut this = Self::connect(url).await;
        let target = this.ok("Target.getTargets", json!({})).await["targetInfos"][0]["targetId"].take();
        this.session =
            text(&this.ok("Target.attachToTarget", json!({ "targetId": target, "flatten": true })).await["sessionId"])
                .into();
        this
    }

    pub async fn write(&mut self, message: impl Into<Message>) {
        self.stream.send(message.into()).await.unwrap();
    }

    /// None once the gateway has closed the socket.
    pub async fn read(&mut self) -> Option<Value> {
        let message =
            tokio::time::timeout(Duration::from_secs(45), self.stream.next()).await.expect("the gateway answers");
        let message: Value = serde_json::from_str(message?.ok()?.to_text().ok()?).ok()?;
        self.heard.push(message.clone());
        Some(message)
    }

    /// The first such message, whether it has come already or not.
    pub async fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        let mut found = self.heard.iter().find(|message| fits(message)).cloned();
        while found.is_none() {
            found = Some(self.read().await.expect("the socket stays open")).filter(&fits);
        }
        found.unwrap()
    }

    /// The parameters of the first such event that has these words.
    pub async fn event(&mut self, method: &str, words: &str) -> Value {
        self.until(|message| message["method"] == method && message["params"].to_string().contains(words)).await["params"].take()
    }

    pub async fn post(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let mut command = json!({ "id": self.last_id, "method": method, "params": params });
        if !self.session.is_empty() {
            command["sessionId"] = self.session.clone().into();
        }
        self.write(command.to_string()).await;
        self.last_id
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.post(method, params).await;
        self.until(|message| message["id"] == id).await
    }

    pub async fn ok(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.call(method, params.clone()).await;
        assert!(reply.get("result").is_some(), "{method} {params}: {reply}");
        reply["result"].take()
    }

    pub async fn refused(&mut self, method: &str, params: Value, words: &str) {
        let reply = self.call(method, params.clone()).await;
        let fits = reply["error"]["code"].is_i64()
            && reply["error"]["message"].as_str().is_some_and(|message| message.contains(words));
        assert!(fits, "{method} {params} should be refused with {words:?}: {reply}");
    }

    pub async fn eval(&mut self, code: &str) -> Value {
        let params = json!({ "expression": code, "returnByValue": true, "awaitPromise": true });
        self.ok("Runtime.evaluate", params).await["result"]["value"].take()
    }
}
