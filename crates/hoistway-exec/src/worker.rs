//! Runs fuzz cases for a campaign, which compares the answers of a stock and a swapped worker.
//!
//! A worker first prints `hello` and its allocator's name. Then it reads one case per line, in
//! hexadecimal, and answers each with a [`Report`] on one line of JSON.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hasher};

use anyhow::{Context, Result};

use crate::{Architecture, catch_panic, module, program};

/// What kind of case a byte string describes.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Level {
    /// A cranelift-frontend program for x86-64.
    #[value(name = "cranelift-x86_64")]
    CraneliftX86_64,
    /// A cranelift-frontend program for aarch64.
    CraneliftAarch64,
    /// A cranelift-frontend program for riscv64.
    CraneliftRiscv64,
    /// A cranelift-frontend program for s390x.
    CraneliftS390x,
    /// A wasm-smith module for this machine.
    Wasmtime,
}

/// The answer to a case.
#[derive(Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub enum Report {
    /// The case ran.
    Ran {
        /// A digest of results, memory and traps, which every correct allocator must give.
        outcome: String,
        /// How many different functions were entered.
        functions: usize,
        /// What the code that ran contains, and the ways in which it ended.
        features: BTreeSet<&'static str>,
    },
    /// Compilation failed, or the code crashed or hung.
    Failed {
        /// The error or panic message.
        failure: String,
    },
    /// Two correct allocators may give different outcomes.
    Skipped {
        /// The reason.
        skipped: &'static str,
    },
}

/// Collects what a case does.
#[derive(Default)]
pub(crate) struct Trace {
    /// Whether to print the case and all that is observed.
    is_shown: bool,
    digest: DefaultHasher,
    pub functions: usize,
    pub features: BTreeSet<&'static str>,
    pub skipped: Option<&'static str>,
}

impl Trace {
    pub fn is_shown(&self) -> bool {
        self.is_shown
    }

    /// Notes something that is not part of the outcome.
    pub fn explain(&self, text: impl Display) {
        if self.is_shown {
            println!("{text}");
        }
    }

    pub fn observe(&mut self, event: impl Display) {
        let event = format!(";; {event}");
        self.digest.write(event.as_bytes());
        self.explain(event);
    }

    pub fn observe_memory(&mut self, memory: &[u8]) {
        const ROW: usize = 16;
        self.digest.write(memory);
        if self.is_shown {
            for (index, row) in memory.chunks(ROW).enumerate().filter(|it| it.1 != [0; ROW]) {
                println!(";;   {:05x}: {row:02x?}", index * ROW);
            }
        }
    }
}

enum Runner {
    Program(Box<program::Runner>),
    Module(module::Runner),
}

/// Runs the cases of one level. Every byte string is a case.
pub struct Worker(Runner);

impl Worker {
    /// With `check`, the symbolic checker verifies each allocation before it runs.
    pub fn new(level: Level, check: bool) -> Result<Self> {
        let architecture = match level {
            Level::CraneliftX86_64 => Architecture::X86_64,
            Level::CraneliftAarch64 => Architecture::Aarch64,
            Level::CraneliftRiscv64 => Architecture::Riscv64,
            Level::CraneliftS390x => Architecture::S390x,
            Level::Wasmtime => return Ok(Self(Runner::Module(module::Runner::new(check)))),
        };
        Ok(Self(Runner::Program(Box::new(program::Runner::new(architecture, check)?))))
    }

    /// Runs a case. With `is_shown`, prints its code and all that goes into its outcome.
    pub fn run(&mut self, case: &[u8], is_shown: bool) -> Report {
        let mut trace = Trace { is_shown, ..Trace::default() };
        let result = catch_panic(|| match &mut self.0 {
            Runner::Program(runner) => runner.run(case, &mut trace),
            Runner::Module(runner) => runner.run(case, &mut trace),
        });
        let Trace { digest, functions, features, skipped, .. } = trace;
        match (result, skipped) {
            (Err(error), _) => Report::Failed { failure: format!("{error:#}") },
            (Ok(()), Some(skipped)) => Report::Skipped { skipped },
            (Ok(()), None) => {
                Report::Ran { outcome: format!("{:016x}", digest.finish()), functions, features }
            }
        }
    }

    /// Answers the cases on standard input until it ends.
    pub(crate) fn serve(&mut self, allocator: &str) -> Result<()> {
        println!("hello {allocator}");
        for line in std::io::stdin().lines() {
            let case = hex::decode(line?.trim()).context("a case must be hexadecimal")?;
            println!("{}", serde_json::to_string(&self.run(&case, false))?);
        }
        Ok(())
    }
}
