//! A child process that answers lines with lines, and that may die or hang at any time.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Set to make every wait for an answer end with [`Stopped`].
pub static STOP: AtomicBool = AtomicBool::new(false);

/// The error of a wait that [`STOP`] has ended.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Stopped;

/// Why no answer came.
#[derive(Debug, thiserror::Error)]
pub enum Silence {
    /// The process ended, with this status and these last words.
    #[error("the process died ({0})\n{1}")]
    Died(ExitStatus, String),
    /// The time ran out.
    #[error("the process hung")]
    Hung,
}

/// A running child. Dropping it ends the child.
pub struct Process {
    child: Child,
    lines: Receiver<String>,
    errors: std::fs::File,
}

impl Process {
    /// Starts `command` in a process group of its own, so that Ctrl-C does not look like a crash.
    pub fn start(command: &mut Command) -> Result<Self> {
        let errors = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let child = command.env("RUST_BACKTRACE", "0").process_group(0).spawn();
        let mut child =
            child.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let output = BufReader::new(child.stdout.take().expect("the output is piped"));
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Ok(Self { child, lines, errors })
    }

    /// Sends one line.
    pub fn send(&mut self, line: &str) {
        // A write fails only if the process has died, which `receive` reports.
        let input = self.child.stdin.as_mut().expect("the input is piped");
        let _ = input.write_all(format!("{line}\n").as_bytes());
    }

    /// Waits for one line.
    pub fn receive(&mut self, patience: Duration) -> Result<Result<String, Silence>> {
        // Polls are counted instead of time, so that a suspended campaign finds no hangs.
        const POLL: Duration = Duration::from_millis(100);
        for _ in 0..patience.div_duration_f64(POLL).ceil() as u64 {
            anyhow::ensure!(!STOP.load(Ordering::Relaxed), Stopped);
            match self.lines.recv_timeout(POLL) {
                Ok(line) => return Ok(Ok(line)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.end()?;
                    let mut words = Vec::new();
                    self.errors.rewind()?;
                    self.errors.read_to_end(&mut words)?;
                    let last = String::from_utf8_lossy(&words[words.len().saturating_sub(2000)..]);
                    return Ok(Err(Silence::Died(status, last.trim().into())));
                }
            }
        }
        Ok(Err(Silence::Hung))
    }

    /// Lets the process exit by itself, which writes its coverage profile, or else kills it.
    fn end(&mut self) -> std::io::Result<ExitStatus> {
        self.child.stdin = None;
        let start = Instant::now();
        while self.child.try_wait()?.is_none() && start.elapsed() < Duration::from_millis(500) {
            std::thread::sleep(Duration::from_millis(2));
        }
        self.child.kill()?;
        self.child.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
