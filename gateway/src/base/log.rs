//! The gateway's log files. `ABB_LOG=debug` adds a span for each call, with its steps and CDP methods.
//!
//! Nothing that a page shows or an agent types is ever logged: only names, ids and error codes.

use std::io::{self, Write};

use cdp_recipes::{Code, Result};
use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use tokio::sync::{mpsc, oneshot};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use crate::base::home::{Home, private_append};

pub const LOG: &str = "gateway.log";
const MAX_BYTES: usize = 5 << 20;
pub const OLD_FILES: usize = 3;
const MAX_QUEUED_LINES: usize = 100_000;

/// A log file that rotates. A thread of its own writes it, so that nobody who logs waits for the disk.
#[derive(Clone)]
pub struct LogFile(mpsc::Sender<Job>);

enum Job {
    Write(Vec<u8>),
    Tell(oneshot::Sender<()>),
}

impl LogFile {
    pub fn open(home: &Home, name: &'static str) -> Result<Self> {
        // The library would not say why it cannot open the file.
        home.open(name)?;
        let limit = ContentLimit::BytesSurpassed(MAX_BYTES);
        let mut file = FileRotate::new(
            home.path(name),
            AppendCount::new(OLD_FILES),
            limit,
            Compression::None,
            Some(private_append()),
        );
        // The standard library's bounded channel would take the memory for all of them at once.
        let (sender, mut jobs) = mpsc::channel(MAX_QUEUED_LINES);
        std::thread::spawn(move || {
            while let Some(job) = jobs.blocking_recv() {
                match job {
                    // The gateway's own log has nowhere to tell of its failure.
                    Job::Write(line) => {
                        if let Err(cause) = file.write_all(&line)
                            && name != LOG
                        {
                            tracing::error!(%cause, "cannot write {name}");
                        }
                    }
                    Job::Tell(waiting) => drop(waiting.send(())),
                }
            }
        });
        Ok(Self(sender))
    }

    /// Ends once the lines so far are in the file.
    pub async fn written(&self) {
        let (sender, is_written) = oneshot::channel();
        drop(self.0.try_send(Job::Tell(sender)));
        let _ = is_written.await;
    }
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0
            .try_send(Job::Write(line.into()))
            .map(|()| line.len())
            .map_err(|_| io::Error::other("the disk does not keep up"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts the gateway's own log at the level of `ABB_LOG`.
pub fn start(home: &Home) -> Result<LogFile> {
    let wanted = std::env::var("ABB_LOG").ok().filter(|level| !level.trim().is_empty()).unwrap_or("info".into());
    let level: LevelFilter = wanted.trim().parse().map_err(|_| {
        Code::InvalidConfig.error(format!("ABB_LOG is {wanted:?}.")).with_hint("Set it to error, warn, info or debug.")
    })?;
    // Libraries stay at warnings: below that they log the messages that they carry, with their page content.
    let targets = Targets::new()
        .with_targets([("abb", level), ("cdp_recipes", level)])
        .with_default(level.min(LevelFilter::WARN));
    let file = LogFile::open(home, LOG)?;
    let writer = file.clone();
    let lines = fmt::layer().with_writer(move || writer.clone()).with_target(false).with_span_events(FmtSpan::CLOSE);
    tracing_subscriber::registry().with(lines).with(targets).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = ?panic.location(), "panic")));
    Ok(file)
}
