//! One real application, freshly seeded in a folder of its own.

use std::path::PathBuf;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub struct Application {
    /// It ends once its standard input closes.
    server: Child,
    folder: TempDir,
    port: u16,
}

impl Application {
    /// What the jobs' PDF says.
    pub const INVOICE: &str = "Total due: 42 euros";

    pub fn python() -> PathBuf {
        PathBuf::from(std::env::var("ABB_APPS").expect("run this by `./run`")).join("python/bin/python")
    }

    pub async fn start(name: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut serve = Command::new(Self::python());
        serve.arg(abb_fixtures::folder().join("apps/serve.py")).args([name, &port.to_string()]).current_dir(&folder);
        let mut server = serve.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await.unwrap();
        assert_eq!(said.as_deref(), Some("ready"), "{name} did not start");
        Self { server, folder, port }
    }

    pub async fn stop(mut self) {
        drop(self.server.stdin.take());
        self.server.wait().await.unwrap();
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
