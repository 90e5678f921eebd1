//! Runs what Cranelift compiled, to compare register allocators.
//!
//! This library never names the allocator. It is built twice, into `swapped-exec` on Hoistway
//! and into `stock-exec` on upstream regalloc2. Code is always compiled on the host; for another
//! architecture, a small loader then executes it under QEMU.

#![forbid(unsafe_code)]

mod architecture;
mod choices;
mod clif;
mod image;
mod loader;
mod module;
mod program;
mod runtests;
mod spec;
mod styles;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use hoistway_engine::catch_panic;

pub use architecture::{Architecture, Unavailable};
pub use choices::seeded_case;
pub use spec::Scripts;
pub use styles::Style;
pub use worker::{Level, Report, Worker};

/// The exit status that says that this machine lacks the tools for an architecture.
const UNAVAILABLE: u8 = 3;

/// Runs compiled code. Exits with 3 if QEMU or a C compiler that it needs is missing
#[derive(Debug, clap::Parser)]
pub enum Command {
    /// Execute Cranelift's `test run` files, with the checker on
    Clif {
        /// The architecture to compile for and run on
        architecture: Architecture,
        /// `.clif` files, or folders of them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Take `.wast` scripts to another target, with the checker on
    Wast {
        /// A `.wast` file, or a folder of them
        path: PathBuf,
        /// What to do with them.
        #[command(subcommand)]
        action: Scripts,
    },
    /// Answer the fuzz cases on standard input, one per line in hexadecimal
    Worker {
        /// What the cases describe
        level: Level,
        /// Leave the checker off, so that only execution can show a fault
        #[arg(long)]
        no_check: bool,
    },
    /// Print a fuzz case's code and all that it does
    Show {
        /// What the case describes
        level: Level,
        /// The file that holds the case's bytes
        case: PathBuf,
    },
    /// Compile functions in the style of a JIT or a language's back end, to capture them
    Style {
        /// The architecture to compile for
        architecture: Architecture,
        /// The kind of code
        style: Style,
        /// How many functions to build
        #[arg(long, default_value_t = 50)]
        count: u32,
    },
}

impl Command {
    /// Runs the command in a program whose Cranelift calls `allocator`.
    pub fn run(self, allocator: &str) -> Result<ExitCode> {
        match self.succeeds(allocator) {
            Ok(true) => Ok(ExitCode::SUCCESS),
            Ok(false) => Ok(ExitCode::FAILURE),
            Err(error) if error.is::<Unavailable>() => {
                eprintln!("{error}");
                Ok(UNAVAILABLE.into())
            }
            Err(error) => Err(error),
        }
    }

    fn succeeds(self, allocator: &str) -> Result<bool> {
        // Upstream's allocations are the reference, and checking them would only cost time.
        let is_under_test = allocator != "regalloc2";
        match self {
            Self::Clif { architecture, paths } => runtests::run(&paths, architecture, allocator),
            Self::Wast { path, action } => action.run(&[path], allocator),
            Self::Worker { level, no_check } => {
                Worker::new(level, is_under_test && !no_check)?.serve(allocator).map(|()| true)
            }
            Self::Style { architecture, style, count } => {
                let size = styles::compile(architecture, style, count)?;
                println!("{architecture} with {allocator}: {count} functions, {size} bytes");
                Ok(true)
            }
            Self::Show { level, case } => {
                let bytes = std::fs::read(&case)
                    .with_context(|| format!("cannot read {}", case.display()))?;
                println!(";; allocated by {allocator}");
                let report = Worker::new(level, is_under_test)?.run(&bytes, true);
                println!(";; {}", serde_json::to_string(&report)?);
                Ok(!matches!(report, Report::Failed { .. }))
            }
        }
    }
}
