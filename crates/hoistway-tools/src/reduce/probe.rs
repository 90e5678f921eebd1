//! Runs the user's command on one candidate, and says how it ended.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hoistway_text::Document;
use process_wrap::std::CommandWrap;
use tempfile::TempDir;

/// The most that one run may print, so that a runaway command cannot fill the disk.
const MAX_OUTPUT: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Exit(ExitStatus),
    Timeout,
    Flood,
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            End::Exit(status) => status.fmt(out),
            End::Timeout => out.write_str("no end within the time limit"),
            End::Flood => write!(out, "over {} MiB of output", MAX_OUTPUT >> 20),
        }
    }
}

pub(super) struct Probe<'a> {
    pub timeout: Duration,
    pub runs: usize,
    command: &'a [OsString],
    stop: &'a AtomicBool,
    folder: TempDir,
}

impl<'a> Probe<'a> {
    pub fn new(command: &'a [OsString], timeout: Duration, stop: &'a AtomicBool) -> Result<Self> {
        ensure!(!command.is_empty(), "there is no command to run");
        Ok(Self { timeout, runs: 0, command, stop, folder: tempfile::tempdir()? })
    }

    /// Runs the command on a file with `document`, and then ends all that it started.
    pub fn run(&mut self, document: &Document) -> Result<End> {
        let candidate = self.folder.path().join("candidate.hw");
        fs_err::write(&candidate, document.to_string())?;
        // A file, as a pipe would stay open for as long as any descendant lives.
        let log = fs_err::File::create(self.log())?.into_file();
        let (stdout, stderr) = (log.try_clone()?, log.try_clone()?);
        let mut command = CommandWrap::with_new(&self.command[0], |command| {
            command.args(&self.command[1..]).arg(&candidate);
            command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        });
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        let mut child =
            command.spawn().with_context(|| format!("cannot run {}", self.command[0].display()))?;
        self.runs += 1;

        let start = Instant::now();
        let end = loop {
            match child.try_wait()? {
                Some(status) => break Some(End::Exit(status)),
                None if self.stop.load(Ordering::Relaxed) => break None,
                None if start.elapsed() > self.timeout => break Some(End::Timeout),
                None if log.metadata()?.len() > MAX_OUTPUT => break Some(End::Flood),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        };
        // This fails if nothing is left to end.
        let _ = child.kill();
        end.filter(|_| !self.stop.load(Ordering::Relaxed)).context("interrupted")
    }

    /// What the last run printed, on both streams.
    pub fn output(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs_err::read(self.log())?).into_owned())
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("output")
    }
}
