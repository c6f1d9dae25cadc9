//! The gateway's end of a script's process.

use std::process::Stdio;

use cdp_recipes::{Code, Error, Result};
use futures::Stream;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::base::engine::messages::{MAX_MESSAGE_BYTES, Message, Program};
use crate::base::process;

/// The hidden command that calls [`run`](crate::base::engine::run::run).
pub const COMMAND: &str = "script-engine";
const MAX_RUNNING: usize = 32;
static PLACES: Semaphore = Semaphore::const_new(MAX_RUNNING);

/// The process ends when this is dropped.
pub struct Engine {
    input: ChildStdin,
    _process: Child,
    _place: SemaphorePermit<'static>,
}

fn lost() -> Error {
    Code::ScriptError.error("The script's engine has ended without a result, as it may when its memory is used up.")
}

impl Engine {
    pub async fn start(program: &Program) -> Result<(Self, impl Stream<Item = Result<Message>> + use<>)> {
        let full = |_| Code::QueueFull.error(format!("{MAX_RUNNING} scripts are running already."));
        let _place = PLACES.try_acquire().map_err(full)?;
        let mut command = Command::new(process::running_program()?);
        command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut process =
            command.spawn().map_err(|cause| Code::Internal.error(format!("Cannot start the script: {cause}.")))?;
        let (input, output) = process.stdin.take().zip(process.stdout.take()).ok_or_else(lost)?;
        let mut engine = Self { input, _process: process, _place };
        engine.send(&serde_json::json!(program)).await;
        let messages = futures::stream::unfold(BufReader::new(output), |mut output| async {
            Some((next_message(&mut output).await, output))
        });
        Ok((engine, messages))
    }

    /// A process that has ended says so by its messages.
    pub async fn send(&mut self, line: &Value) {
        let _ = self.input.write_all(format!("{line}\n").as_bytes()).await;
    }
}

async fn next_message(output: &mut BufReader<ChildStdout>) -> Result<Message> {
    let mut line = Vec::new();
    match output.take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await.map_err(|_| lost())? as u64 {
        MAX_MESSAGE_BYTES => Err(Code::TooLarge.error("A script's result, or a call's fields, has at most 32 MiB.")),
        _ if !line.ends_with(b"\n") => Err(lost()),
        _ => serde_json::from_slice(&line)
            .map_err(|cause| Code::ScriptError.error(format!("The script gave what JSON cannot hold: {cause}."))),
    }
}
