//! Runs cases of any target in other processes, and reduces the inputs of findings.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hoistway_fuzz::process::Process;
use hoistway_fuzz::report::{Finding, Log};
use hoistway_fuzz::runners::{Programs, Runners};
use hoistway_fuzz::{Input, Target};
use tempfile::NamedTempFile;

use crate::worker::{Batch, Reply, Request, Status};

/// A level-1 case takes under a second, even on a busy computer.
const PATIENCE: Duration = Duration::from_secs(5);

/// The time that reducing one finding may take.
const REDUCTION_TIME: Duration = Duration::from_secs(20);

/// One job's processes. Each is started when it is needed.
pub struct Driver {
    worker: Option<Process>,
    status: NamedTempFile,
    programs: Option<Programs>,
    runners: BTreeMap<Target, Runners>,
}

impl Driver {
    /// Levels 2 and 3 need `programs`.
    pub fn new(programs: Option<Programs>) -> Result<Self> {
        Ok(Self { worker: None, status: NamedTempFile::new()?, programs, runners: BTreeMap::new() })
    }

    /// Runs every case of `batch`, whatever becomes of the processes.
    pub fn run(&mut self, batch: &Batch) -> Result<Reply> {
        let mut total = Reply::default();
        if batch.target.level() > 1 {
            for case in batch.cases.clone() {
                let mut log = Log::default();
                self.run_program(batch.target, &batch.target.seeded(batch.seed(case)).0, &mut log)?;
                total.tally += &log.tally;
                total.findings.extend(log.findings.into_iter().map(|finding| (case, finding)));
            }
            return Ok(total);
        }
        let mut pending = vec![batch.cases.clone()];
        while let Some(cases) = pending.pop() {
            match self.ask(&Request::Run(Batch { cases: cases.clone(), ..*batch }))? {
                Ok(reply) => {
                    total.tally += &reply.tally;
                    total.findings.extend(reply.findings);
                }
                Err((case, finding)) => {
                    total.tally.cases += 1;
                    total.findings.push((case, finding));
                    pending.extend([cases.start..case, case + 1..cases.end]);
                }
            }
        }
        Ok(total)
    }

    /// The findings of one input.
    pub fn test(&mut self, target: Target, input: &Input, verbose: bool) -> Result<Vec<Finding>> {
        if target.level() > 1 {
            let mut log = Log { verbose, ..Log::default() };
            self.run_program(target, input, &mut log)?;
            return Ok(log.findings);
        }
        Ok(match self.ask(&Request::Test { target, input: input.to_string(), verbose })? {
            Ok(reply) => reply.findings.into_iter().map(|(_, finding)| finding).collect(),
            Err((_, finding)) => vec![finding],
        })
    }

    /// The smallest input that it finds with a finding like `finding`, in a limited time.
    pub fn reduce(&mut self, target: Target, input: Input, finding: &Finding) -> Input {
        let start = Instant::now();
        let mut fails = |input: Input| {
            let is_like = |found: Vec<Finding>| found.iter().any(|it| it.is_like(finding));
            let goes_on = start.elapsed() < REDUCTION_TIME;
            goes_on.then(|| self.test(target, &input, false).ok().map(is_like))?
        };
        match input {
            Input::Documents(documents) => {
                let mut fails = |list: &[_]| match list {
                    [] => Some(false),
                    _ => fails(Input::Documents(list.to_vec())),
                };
                let mut documents = remove_runs(documents, &mut fails);
                for index in (0..documents.len()).rev() {
                    documents[index] = hoistway_gen::reduce_while(&documents[index], |candidate| {
                        let mut list = documents.clone();
                        list[index].clone_from(candidate);
                        fails(&list)
                    });
                }
                Input::Documents(documents)
            }
            Input::Text(text) => {
                let mut fails = |parts: &[&str]| fails(Input::Text(parts.concat()));
                let text = remove_runs(text.split_inclusive('\n').collect(), &mut fails).concat();
                Input::Text(
                    remove_runs(text.split_inclusive([' ', '\n']).collect(), &mut fails).concat(),
                )
            }
            Input::Program(bytes) => {
                Input::Program(remove_runs(bytes, |bytes| fails(Input::Program(bytes.to_vec()))))
            }
        }
    }

    fn run_program(&mut self, target: Target, input: &Input, log: &mut Log) -> Result<()> {
        let (Input::Program(bytes), Some(programs)) = (input, &self.programs) else {
            unreachable!("levels 2 and 3 have bytes and runners");
        };
        let runners = self.runners.entry(target);
        runners.or_insert_with(|| Runners::new(target, programs.clone())).test(bytes, log)
    }

    /// The worker's reply, or else the case in which it died or hung.
    fn ask(&mut self, request: &Request) -> Result<Result<Reply, (u64, Finding)>> {
        let mut worker = match self.worker.take() {
            Some(worker) => worker,
            None => Process::start(
                Command::new(std::env::current_exe()?).arg("worker").arg(self.status.path()),
            )?,
        };
        self.status.as_file().set_len(0)?;
        worker.send(&serde_json::to_string(request)?);
        let mut previous = None;
        loop {
            let silence = match worker.receive(PATIENCE / 2)? {
                Ok(line) => {
                    self.worker = Some(worker);
                    return Ok(Ok(serde_json::from_str(&line)?));
                }
                Err(silence) => silence,
            };
            let status = Status::read(self.status.as_file()).ok();
            if previous.replace(status) == Some(status) {
                let status =
                    status.with_context(|| format!("the worker does not start: {silence}"))?;
                return Ok(Err((status.case, Finding::new(status.blame, silence.to_string()))));
            }
        }
    }
}

/// Removes ever shorter runs of `items`, as long as `fails` holds without them and is not `None`.
fn remove_runs<T: Clone>(mut items: Vec<T>, mut fails: impl FnMut(&[T]) -> Option<bool>) -> Vec<T> {
    let mut length = items.len().next_power_of_two() / 2;
    while length > 0 {
        let mut end = items.len();
        while end > 0 {
            let start = end.saturating_sub(length);
            let shorter = [&items[..start], &items[end..]].concat();
            match fails(&shorter) {
                Some(true) => items = shorter,
                Some(false) => {}
                None => return items,
            }
            end = start;
        }
        length /= 2;
    }
    items
}
