//! The process that runs level-1 cases, so that a crash or a hang ends nothing but itself.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use hoistway_fuzz::Target;
use hoistway_fuzz::report::{Blame, Finding, Log, Tally};
use serde::{Deserialize, Serialize};

/// Turns a loop that allocates without end into a crash, before it harms the computer.
const MEMORY_LIMIT: u64 = 2 << 30;

/// Cases that are numbered by their seeds, less `base`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub target: Target,
    pub base: u64,
    pub cases: Range<u64>,
}

impl Batch {
    pub fn seed(&self, case: u64) -> u64 {
        self.base.wrapping_add(case)
    }
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Run(Batch),
    Test { target: Target, input: String, verbose: bool },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub tally: Tally,
    /// Each with the number of its case.
    pub findings: Vec<(u64, Finding)>,
}

/// What a worker is doing. It keeps this in a file, which outlives a crash.
#[derive(Clone, Copy, PartialEq)]
pub struct Status {
    pub case: u64,
    pub blame: Blame,
}

impl Status {
    fn write(self, file: &File) {
        let word = self.case << 1 | u64::from(self.blame == Blame::Upstream);
        file.write_all_at(&word.to_le_bytes(), 0).expect("the status file is writable");
    }

    /// Fails if the worker has not begun a case.
    pub fn read(file: &File) -> io::Result<Self> {
        let mut bytes = [0; 8];
        file.read_exact_at(&mut bytes, 0)?;
        let word = u64::from_le_bytes(bytes);
        Ok(Self {
            case: word >> 1,
            blame: if word & 1 == 0 { Blame::Hoistway } else { Blame::Upstream },
        })
    }
}

/// Answers each line of the standard input, until it ends.
pub fn serve(status: &Path) -> Result<()> {
    if cfg!(target_os = "linux") {
        let limit = MEMORY_LIMIT.min(rlimit::Resource::AS.get()?.1);
        rlimit::Resource::AS.set(limit, limit)?;
    }
    let file = File::options().write(true).open(status)?;
    let current = Cell::new(0);
    let on_enter = |blame| Status { case: current.get(), blame }.write(&file);
    for line in io::stdin().lines() {
        let mut log = Log { on_enter: &on_enter, ..Log::default() };
        let mut findings = Vec::new();
        match serde_json::from_str(&line?)? {
            Request::Run(batch) => {
                let mut counts = [0; u64::BITS as usize];
                for case in batch.cases.clone() {
                    current.set(case);
                    on_enter(Blame::Hoistway);
                    let (input, features) = batch.target.seeded(batch.seed(case));
                    batch.target.test(&input, &mut log);
                    findings.extend(log.findings.drain(..).map(|finding| (case, finding)));
                    counts
                        .iter_mut()
                        .zip(0..)
                        .for_each(|(count, bit)| *count += features.bits() >> bit & 1);
                }
                for (name, feature) in hoistway_gen::Features::all().iter_names() {
                    let count = counts[feature.bits().ilog2() as usize];
                    log.tally.count(&name.to_lowercase(), count);
                }
            }
            Request::Test { target, input, verbose } => {
                let input = target.read(&input)?;
                on_enter(Blame::Hoistway);
                log.verbose = verbose;
                target.test(&input, &mut log);
                findings.extend(log.findings.drain(..).map(|finding| (0, finding)));
            }
        }
        writeln!(
            io::stdout(),
            "{}",
            serde_json::to_string(&Reply { tally: log.tally, findings })?
        )?;
    }
    Ok(())
}
