//! Levels 2 and 3: one generated program behaves alike when built by stock and by swapped code.
//!
//! One program cannot link both, so each side is a process. It greets with the allocator that it
//! really has, and then answers each line of hexadecimal bytes with a line of JSON.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::process::{Process, Silence};
use crate::report::{Blame, Finding, Log};
use crate::{Target, build, repository};

const PATIENCE: Duration = Duration::from_secs(30);

/// The exit status of a runner that lacks a tool, such as QEMU.
const UNAVAILABLE: i32 = 3;

/// The error of a target that cannot run on this computer, with the reason.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub String);

/// The two builds of the runner.
#[derive(Clone)]
pub struct Programs {
    /// Built on upstream regalloc2.
    pub stock: PathBuf,
    /// Built on Hoistway.
    pub swapped: PathBuf,
}

impl Programs {
    /// Builds both, which the first time means building Wasmtime twice.
    pub fn build() -> Result<Self> {
        fn plain(cargo: &mut Command) -> &mut Command {
            // `cargo fuzz` leaves flags here that only its own targets can link with.
            if cfg!(feature = "libfuzzer") { cargo.env_remove("RUSTFLAGS") } else { cargo }
        }
        Ok(Self {
            stock: build(&repository().join("stock"), "stock-exec", plain)?,
            swapped: build(repository(), "swapped-exec", plain)?,
        })
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Ran { outcome: String, functions: u64, features: Vec<String> },
    Failed { failure: String },
    Skipped { skipped: String },
}

struct Runner {
    program: PathBuf,
    allocator: &'static str,
    process: Option<Process>,
}

/// Both sides of one target. A side is started when it is needed, and again after it fails.
pub struct Runners {
    target: Target,
    sides: [Runner; 2],
}

impl Runners {
    /// Runners for a target of level 2 or 3.
    pub fn new(target: Target, programs: Programs) -> Self {
        let runner = |program, allocator| Runner { program, allocator, process: None };
        let sides = [runner(programs.stock, "regalloc2"), runner(programs.swapped, "hoistway")];
        Self { target, sides }
    }

    /// Runs the program that `bytes` stand for on both sides.
    pub fn test(&mut self, bytes: &[u8], log: &mut Log) -> Result<()> {
        let line = hex::encode(bytes);
        let [stock, swapped] = &mut self.sides;
        let answers = (stock.ask(self.target, &line)?, swapped.ask(self.target, &line)?);
        log.tally.cases += 1;
        let (blame, mut message) = match answers {
            (Answer::Failed { failure }, _) => (Blame::Upstream, format!("stock: {failure}")),
            (_, Answer::Failed { failure }) => (Blame::Hoistway, format!("swapped: {failure}")),
            (Answer::Skipped { skipped }, _) | (_, Answer::Skipped { skipped }) => {
                log.tally.skipped += 1;
                log.tally.count(&format!("skipped: {skipped}"), 1);
                return Ok(());
            }
            (
                Answer::Ran { outcome: expected, .. },
                Answer::Ran { outcome, functions, features },
            ) => {
                log.tally.executed += functions;
                features.iter().for_each(|feature| log.tally.count(feature, 1));
                if outcome == expected {
                    return Ok(());
                }
                (Blame::Hoistway, "stock and swapped differ in results, memory or traps".into())
            }
        };
        if log.verbose {
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(&file, bytes)?;
            for side in &self.sides {
                message += &format!(
                    "\n\nWith {}:\n{}",
                    side.allocator,
                    side.show(self.target, file.path())?
                );
            }
        }
        log.findings.push(Finding::new(blame, message));
        Ok(())
    }
}

impl Runner {
    fn ask(&mut self, target: Target, line: &str) -> Result<Answer> {
        let mut process = self.process.take().map_or_else(|| self.start(target), Ok)?;
        process.send(line);
        let answer = match process.receive(PATIENCE)? {
            Ok(line) => {
                serde_json::from_str(&line).with_context(|| format!("a runner said {line:?}"))?
            }
            Err(silence) => Answer::Failed { failure: silence.to_string() },
        };
        self.process = (!matches!(answer, Answer::Failed { .. })).then_some(process);
        Ok(answer)
    }

    fn start(&self, target: Target) -> Result<Process> {
        let (program, allocator) = (self.program.display(), self.allocator);
        let mut process =
            Process::start(Command::new(&self.program).args(["worker", &target.to_string()]))?;
        match process.receive(PATIENCE)? {
            Ok(greeting) => ensure!(
                greeting == format!("hello {allocator}"),
                "{program} should allocate with {allocator}, but says {greeting:?}"
            ),
            Err(Silence::Died(status, reason)) if status.code() == Some(UNAVAILABLE) => {
                bail!(Unavailable(reason))
            }
            Err(silence) => bail!("{program} does not start: {silence}"),
        }
        Ok(process)
    }

    /// The program and its results in words, as far as the runner gets.
    fn show(&self, target: Target, file: &Path) -> Result<String> {
        let mut command = Command::new(&self.program);
        let mut process = Process::start(command.args(["show", &target.to_string()]).arg(file))?;
        let mut text = String::new();
        while let Ok(line) = process.receive(PATIENCE)? {
            text += &(line + "\n");
        }
        Ok(text)
    }
}
