//! Shares out cases among jobs, records their findings, and shows progress until it is time to stop.

mod state;
mod summary;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hoistway_fuzz::process::{STOP, Stopped};
use hoistway_fuzz::report::{Blame, Finding};
use hoistway_fuzz::runners::Unavailable;
use hoistway_fuzz::{Target, repository};
use indicatif::{ProgressBar, ProgressStyle};

use crate::driver::Driver;
use crate::worker::Batch;
use crate::{Options, finding_file};
use state::{Record, State};

const DEFAULT_TIME: Duration = Duration::from_secs(600);

struct Campaign<'a> {
    options: &'a Options,
    folder: PathBuf,
    state: Mutex<State>,
    /// The targets that cannot run here, and why.
    left_out: Mutex<BTreeMap<Target, String>>,
    bar: ProgressBar,
}

/// Runs or resumes a campaign. Returns whether Hoistway has no open finding.
pub fn run(options: &Options) -> Result<bool> {
    let default = || repository().join(format!("fuzz/campaigns/seed-{}", options.seed));
    let folder = options.dir.clone().unwrap_or_else(default);
    let (state, _lock) = State::open(&folder, options.seed)
        .with_context(|| format!("cannot open the campaign in {}", folder.display()))?;
    let programs = options.runners.programs_for(&options.targets())?;
    ctrlc::set_handler(|| STOP.store(true, Relaxed))?;
    let style = ProgressStyle::with_template("{spinner} {elapsed_precise} {wide_msg}")?;
    let bar = ProgressBar::new_spinner().with_style(style);
    let campaign =
        Campaign { options, folder, state: state.into(), left_out: Mutex::default(), bar };

    let mut result = campaign.retest(&mut Driver::new(programs.clone())?);
    if result.is_ok() {
        let count = options.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
        result = thread::scope(|scope| {
            let job = || {
                let result =
                    Driver::new(programs.clone()).and_then(|mut driver| campaign.work(&mut driver));
                result.inspect_err(|_| STOP.store(true, Relaxed))
            };
            let jobs: Vec<_> = (0..count).map(|_| scope.spawn(job)).collect();
            let watched = campaign.watch(|| jobs.iter().all(|job| job.is_finished()));
            STOP.store(true, Relaxed);
            let mut results = jobs.into_iter().map(|job| job.join().expect("a job panicked"));
            results.try_for_each(unless_stopped).and(watched)
        });
    }
    campaign.bar.finish_and_clear();
    let state = campaign.state();
    state.save(&campaign.folder)?;
    unless_stopped(result)?;
    summary::print(&state, &campaign.folder, &campaign.left_out.lock().expect("no job panicked"));
    Ok(state.findings.iter().all(|record| record.finding.blame != Blame::Hoistway))
}

fn unless_stopped(result: Result<()>) -> Result<()> {
    result.or_else(|error| if error.is::<Stopped>() { Ok(()) } else { Err(error) })
}

impl Campaign<'_> {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no job panicked")
    }

    /// Closes the faults of earlier runs that no longer occur, and finishes reducing the others.
    fn retest(&self, driver: &mut Driver) -> Result<()> {
        let mut records = self.state().findings.clone();
        let targets = self.options.targets();
        records.retain(|it| it.finding.blame == Blame::Hoistway && targets.contains(&it.target));
        for record in records {
            let file = self.folder.join(&record.file);
            let is_open = file.exists() && {
                let read = finding_file::read(&file, None);
                let (target, input) =
                    read.with_context(|| format!("cannot read {}", file.display()))?;
                driver.test(target, &input, false)?.iter().any(|it| it.blame == Blame::Hoistway)
            };
            if !is_open {
                self.say(format!("No longer fails: {}", file.display()));
                self.state().findings.retain(|other| other.file != record.file);
            } else if !record.is_reduced {
                self.reduce(driver, &record)?;
            }
        }
        Ok(())
    }

    /// Shows and saves progress until the time is up or the jobs are done.
    fn watch(&self, is_done: impl Fn() -> bool) -> Result<()> {
        let limit = self.options.minutes.or(self.options.cases.is_none().then_some(DEFAULT_TIME));
        let start = Instant::now();
        for tick in 1.. {
            if is_done() || limit.is_some_and(|limit| start.elapsed() >= limit) {
                break;
            }
            thread::sleep(Duration::from_millis(100));
            let state = self.state();
            self.bar.set_message(summary::line(&state));
            if tick % 10 == 0 {
                state.save(&self.folder)?;
            }
            if tick % 300 == 0 && self.bar.is_hidden() {
                eprintln!("{} s: {}", start.elapsed().as_secs(), summary::line(&state));
            }
        }
        Ok(())
    }

    fn work(&self, driver: &mut Driver) -> Result<()> {
        while let Some(batch) = self.next_batch() {
            let start = Instant::now();
            let reply = match driver.run(&batch) {
                Err(error) if error.is::<Unavailable>() && self.options.target.is_empty() => {
                    self.left_out
                        .lock()
                        .expect("no job panicked")
                        .insert(batch.target, error.to_string());
                    continue;
                }
                reply => reply.with_context(|| format!("cannot run {}", batch.target))?,
            };
            let seconds = start.elapsed().as_secs_f64();
            let mut state = self.state();
            let mut new = Vec::new();
            for (case, finding) in reply.findings {
                new.extend(self.record(&mut state, &batch, case, finding)?);
            }
            state.targets.entry(batch.target).or_default().finish(
                &batch.cases,
                &reply.tally,
                seconds,
            );
            drop(state);
            new.sort_by_key(|record| record.finding.blame);
            for record in new {
                self.reduce(driver, &record)?;
                if self.options.fail_fast && record.finding.blame == Blame::Hoistway {
                    anyhow::bail!(Stopped);
                }
            }
        }
        Ok(())
    }

    /// Picks the target that is furthest behind its share of the time.
    fn next_batch(&self) -> Option<Batch> {
        let limit = self.options.cases.unwrap_or(u64::MAX);
        let mut state = self.state();
        let mut targets = self.options.targets();
        targets
            .retain(|target| !self.left_out.lock().expect("no job panicked").contains_key(target));
        targets.retain(|&target| state.targets.entry(target).or_default().has_work(limit));
        let lead = |target: &Target| state.targets[target].seconds / share(*target);
        let target =
            targets.into_iter().min_by(|left, right| lead(left).total_cmp(&lead(right)))?;
        let size = if target.level() == 1 { 500 } else { 10 };
        let cases = state.targets.get_mut(&target)?.take(size, limit);
        let base = fastrand::Rng::with_seed(self.options.seed).u64(..) ^ (target as u64) << 48;
        Some(Batch { target, base, cases })
    }

    /// Counts a finding. If it is the first of its kind, saves it at once and returns its record.
    fn record(
        &self,
        state: &mut State,
        batch: &Batch,
        case: u64,
        finding: Finding,
    ) -> Result<Option<Record>> {
        if let Some(known) = state.findings.iter_mut().find(|known| known.finding.is_like(&finding))
        {
            known.count += 1;
            return Ok(None);
        }
        let record = Record::new(batch.target, finding);
        let (file, input) =
            (self.folder.join(&record.file), batch.target.seeded(batch.seed(case)).0);
        finding_file::write(&file, batch.target, &record.finding.message, &input)?;
        if record.finding.blame == Blame::Hoistway {
            self.say(format!("Found {}: {}", file.display(), record.finding.signature));
        }
        state.findings.push(record.clone());
        Ok(Some(record))
    }

    fn reduce(&self, driver: &mut Driver, record: &Record) -> Result<()> {
        let file = self.folder.join(&record.file);
        let (target, input) = finding_file::read(&file, None)?;
        let input = driver.reduce(target, input, &record.finding);
        let findings = driver.test(target, &input, true)?;
        let finding =
            findings.iter().find(|it| it.is_like(&record.finding)).unwrap_or(&record.finding);
        finding_file::write(&file, target, &finding.message, &input)?;
        for known in self.state().findings.iter_mut().filter(|known| known.file == record.file) {
            known.is_reduced = true;
        }
        Ok(())
    }

    fn say(&self, line: String) {
        self.bar.suspend(|| eprintln!("{line}"));
    }
}

/// A target's share of the time, among those that are running.
fn share(target: Target) -> f64 {
    match target {
        Target::Allocator | Target::Native => 8.0,
        Target::CraneliftX86_64 | Target::CraneliftAarch64 | Target::Wasmtime => 6.0,
        Target::Copies | Target::Ssa | Target::Checker | Target::Malformed => 1.0,
        Target::Parser => 0.5,
    }
}
