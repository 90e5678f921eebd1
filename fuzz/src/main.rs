//! `cargo xtask fuzz`: runs a campaign, replays a finding, or measures the campaign itself.

mod campaign;
mod coverage;
mod driver;
mod finding_file;
mod planted;
mod worker;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use hoistway_fuzz::Target;
use hoistway_fuzz::report::Blame;
use hoistway_fuzz::runners::Programs;

use driver::Driver;

/// Fuzz Hoistway against regalloc2; see docs/fuzzing.md.
///
/// Exits with 1 if it finds a fault in Hoistway, and with 2 if it cannot run.
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz", args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    task: Option<Task>,
    #[command(flatten)]
    campaign: Options,
}

#[derive(clap::Subcommand)]
enum Task {
    /// Test a saved finding, or any valid .hw file, again
    Replay {
        file: PathBuf,
        /// The target to test [default: the one that the file names, or else `native`]
        #[arg(long)]
        target: Option<Target>,
        #[command(flatten)]
        runners: RunnerPaths,
    },
    /// Plant faults in a copy of the allocator, and check that a campaign finds each in a minute
    Planted {
        /// The faults to try [default: all in fuzz/planted.toml]
        names: Vec<String>,
    },
    /// Report the allocator's lines that a level-1 campaign executes
    Coverage {
        /// The cases of each target
        #[arg(long, default_value_t = 100_000)]
        cases: u64,
    },
    #[command(hide = true)]
    Worker { status: PathBuf },
}

#[derive(clap::Args)]
struct Options {
    /// Stop after this long, not counting builds [default: 10, or no limit with --cases]
    #[arg(long, value_name = "N", value_parser = parse_minutes)]
    minutes: Option<std::time::Duration>,
    /// Stop each target once it has run this many cases, earlier runs included
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// Decides every case
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The number of workers [default: one for each core]
    #[arg(long, value_name = "J")]
    jobs: Option<NonZero<usize>>,
    /// Run only these levels: 1 (allocator), 2 (Cranelift), 3 (Wasmtime)
    #[arg(long, value_delimiter = ',', value_parser = clap::value_parser!(u8).range(1..=3))]
    level: Vec<u8>,
    /// Run only these targets
    #[arg(long, value_delimiter = ',', conflicts_with = "level")]
    target: Vec<Target>,
    /// Where progress and findings are kept [default: fuzz/campaigns/seed-S]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Stop at the first fault in Hoistway
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    runners: RunnerPaths,
}

#[derive(clap::Args)]
struct RunnerPaths {
    /// A built stock runner for levels 2 and 3, instead of building one
    #[arg(long, value_name = "FILE", requires = "swapped")]
    stock: Option<PathBuf>,
    /// A built swapped runner
    #[arg(long, value_name = "FILE", requires = "stock")]
    swapped: Option<PathBuf>,
}

impl Options {
    fn targets(&self) -> Vec<Target> {
        let is_chosen = |target: &Target| {
            (self.level.is_empty() || self.level.contains(&target.level()))
                && (self.target.is_empty() || self.target.contains(target))
        };
        Target::value_variants().iter().copied().filter(is_chosen).collect()
    }
}

impl RunnerPaths {
    /// The runners, if any of `targets` needs them.
    fn programs_for(&self, targets: &[Target]) -> Result<Option<Programs>> {
        let given = self.stock.clone().zip(self.swapped.clone());
        let programs = || {
            given.map_or_else(Programs::build, |(stock, swapped)| Ok(Programs { stock, swapped }))
        };
        targets.iter().any(|target| target.level() > 1).then(programs).transpose()
    }
}

fn parse_minutes(text: &str) -> Result<std::time::Duration> {
    Ok(std::time::Duration::try_from_secs_f64(text.parse::<f64>()? * 60.0)?)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let passed = match arguments.task {
        None => campaign::run(&arguments.campaign),
        Some(Task::Replay { file, target, runners }) => replay(&file, target, &runners)
            .with_context(|| format!("cannot replay {}", file.display())),
        Some(Task::Planted { names }) => planted::run(&names),
        Some(Task::Coverage { cases }) => coverage::run(cases),
        Some(Task::Worker { status }) => worker::serve(&status).map(|()| true),
    };
    ExitCode::from(passed.map(|passed| u8::from(!passed)).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        2
    }))
}

fn replay(file: &std::path::Path, target: Option<Target>, runners: &RunnerPaths) -> Result<bool> {
    let (target, input) = finding_file::read(file, target)?;
    let findings = Driver::new(runners.programs_for(&[target])?)?.test(target, &input, true)?;
    for finding in &findings {
        println!("[{}] {}\n", finding.blame.folder(), finding.message);
    }
    let passed = findings.iter().all(|finding| finding.blame != Blame::Hoistway);
    if passed {
        println!("Hoistway passes the {target} target on this input.");
    }
    Ok(passed)
}
