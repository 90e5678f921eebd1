//! A campaign's record, from which it resumes: the cases that have run, and the findings.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hoistway_fuzz::Target;
use hoistway_fuzz::report::{Finding, Tally};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::finding_file;

const VERSION: u32 = 1;
const FILE: &str = "campaign.json";

#[derive(Serialize, Deserialize)]
pub struct State {
    version: u32,
    pub seed: u64,
    /// A hash of the program that ran the cases, which holds the allocator.
    build: u64,
    pub targets: BTreeMap<Target, Progress>,
    pub findings: Vec<Record>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    /// The first case that no batch has had.
    next: u64,
    /// Batches that are not done, each with whether a job of this run has it.
    unfinished: Vec<Unfinished>,
    pub seconds: f64,
    pub tally: Tally,
}

#[derive(Serialize, Deserialize)]
struct Unfinished {
    cases: Range<u64>,
    #[serde(skip)]
    is_running: bool,
}

/// One kind of finding.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub target: Target,
    pub finding: Finding,
    /// The saved example, relative to the campaign's folder.
    pub file: PathBuf,
    pub count: u64,
    pub is_reduced: bool,
}

impl Record {
    pub fn new(target: Target, finding: Finding) -> Self {
        let hash = FxBuildHasher.hash_one(&finding.signature) as u32;
        let extension = if target.level() == 1 { "hw" } else { "txt" };
        let file =
            Path::new(finding.blame.folder()).join(format!("{target}-{hash:08x}.{extension}"));
        Self { target, finding, file, count: 1, is_reduced: false }
    }
}

impl State {
    /// Opens the campaign in `folder`, or starts one. It is this process's until the file is dropped.
    pub fn open(folder: &Path, seed: u64) -> Result<(Self, File)> {
        fs::create_dir_all(folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().context("another campaign is running there")?;
        let build = FxBuildHasher.hash_one(fs::read(std::env::current_exe()?)?);
        let mut state = match fs::read(folder.join(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self {
                version: VERSION,
                seed,
                build,
                targets: BTreeMap::new(),
                findings: Vec::new(),
            },
            bytes => {
                serde_json::from_slice(&bytes?).with_context(|| format!("{FILE} is damaged"))?
            }
        };
        let version = state.version;
        ensure!(
            version == VERSION,
            "it has format version {version}, but this release reads {VERSION}"
        );
        ensure!(state.seed == seed, "it was started with --seed {}", state.seed);
        if std::mem::replace(&mut state.build, build) != build {
            eprintln!(
                "The allocator or the fuzzer has changed, so the count of cases starts again."
            );
            state.targets.clear();
        }
        Ok((state, lock))
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        finding_file::replace(&folder.join(FILE), &serde_json::to_string_pretty(self)?)
    }
}

impl Progress {
    /// Whether a case below `limit` waits for a job.
    pub fn has_work(&self, limit: u64) -> bool {
        self.next < limit || self.unfinished.iter().any(|batch| !batch.is_running)
    }

    /// Hands out a batch that an earlier run left, or else up to `size` new cases.
    pub fn take(&mut self, size: u64, limit: u64) -> Range<u64> {
        if let Some(left) = self.unfinished.iter_mut().find(|batch| !batch.is_running) {
            left.is_running = true;
            return left.cases.clone();
        }
        let cases = self.next..limit.min(self.next + size);
        self.next = cases.end;
        self.unfinished.push(Unfinished { cases: cases.clone(), is_running: true });
        cases
    }

    pub fn finish(&mut self, cases: &Range<u64>, tally: &Tally, seconds: f64) {
        self.unfinished.retain(|batch| batch.cases != *cases);
        self.tally += tally;
        self.seconds += seconds;
    }
}
