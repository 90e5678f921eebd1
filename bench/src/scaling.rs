//! How time and memory grow on each generated shape, from a tenth of its size to all of it.
//!
//! Each trial runs in a process of its own, on a small stack, under caps on time and memory. It
//! allocates once: a repeat would find the smaller size in the caches and its branches learnt.

use std::fmt;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use hoistway_gen::shapes::{SHAPES, Shape};
use hoistway_text::{Document, machines};
use serde::{Deserialize, Serialize};

use crate::allocators::Allocator::{self, Hoistway, Ion};
use crate::allocators::{Contexts, Input, Lineup};
use crate::score::Code;
use crate::speed::seconds;
use crate::table::{Table, Unit};
use crate::{heap, progress};

const STACK_BYTES: usize = 1 << 20;
const HEAP_BYTES: isize = 4 << 30;
/// Building a shape and checking its allocation may take this many times the cap on allocation.
const PATIENCE: u32 = 10;
/// Trials are repeated for a steadier time, this often or as far as the cap has room for them.
const REPEATS: usize = 5;

/// One allocator on one shape at one size. A child process gets it as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trial {
    shape: String,
    size: usize,
    allocator: Allocator,
    target: String,
    cap: Duration,
    is_checked: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Figures {
    instructions: f64,
    seconds: f64,
    bytes: f64,
    edits: f64,
    spill_area: f64,
    frame: f64,
    /// Only Hoistway's results are checked.
    check_seconds: Option<f64>,
}

#[derive(Serialize, Deserialize)]
enum Outcome {
    Done(Figures),
    OverTime,
    OverMemory,
    OverStack,
    Failed(String),
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Outcome::Done(_) => "done",
            Outcome::OverTime => "over the time cap",
            Outcome::OverMemory => "over the memory cap",
            Outcome::OverStack => "stack overflow",
            Outcome::Failed(why) => why,
        })
    }
}

impl Outcome {
    fn figure(&self, pick: fn(&Figures) -> f64) -> f64 {
        if let Outcome::Done(figures) = self { pick(figures) } else { f64::NAN }
    }
}

/// What a trial's thread tells the thread that watches the clock.
enum News {
    /// The next news is due within this time.
    Expect(Duration),
    Ended(Result<Figures>),
}

impl Trial {
    /// Runs the trial that `json` describes in this process, and prints its outcome.
    pub fn serve(json: &str) -> Result<()> {
        let trial: Trial = serde_json::from_str(json)?;
        let mut limit = trial.cap * PATIENCE;
        let (sender, receiver) = mpsc::sync_channel(4);
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let result = trial.measure(|limit| _ = sender.send(News::Expect(limit)));
            _ = sender.send(News::Ended(result));
        })?;
        let outcome = loop {
            match receiver.recv_timeout(limit) {
                Ok(News::Expect(next)) => limit = next,
                Ok(News::Ended(Ok(figures))) => break Outcome::Done(figures),
                Ok(News::Ended(Err(error))) => break Outcome::Failed(format!("{error:#}")),
                Err(RecvTimeoutError::Timeout) => break Outcome::OverTime,
                Err(RecvTimeoutError::Disconnected) => break Outcome::Failed("panic".into()),
            }
        };
        println!("{}", serde_json::to_string(&outcome)?);
        Ok(())
    }

    fn measure(&self, expect: impl Fn(Duration)) -> Result<Figures> {
        let shape =
            SHAPES.iter().find(|shape| shape.name == self.shape).context("no such shape")?;
        let machine =
            if self.target == "aarch64" { machines::aarch64() } else { machines::x86_64() };
        let functions = shape.build(self.size, &machine).into_iter();
        let documents: Vec<_> =
            functions.map(|each| Document::new(machine.clone(), each)).collect();
        let inputs: Vec<_> = documents
            .iter()
            .map(|document| Input::new(document, &[self.allocator]))
            .collect::<Result<_>>()?;
        let mut contexts = Contexts::default();
        let pass =
            || seconds(|| inputs.iter().try_for_each(|input| contexts.run(self.allocator, input)));

        expect(self.cap);
        let (took, usage) = heap::measure(HEAP_BYTES, pass);
        expect(self.cap * PATIENCE);
        let mut figures = Figures {
            instructions: documents
                .iter()
                .map(|each| each.function.instructions().len() as f64)
                .sum(),
            seconds: took?,
            bytes: usage.peak as f64,
            edits: 0.0,
            spill_area: 0.0,
            frame: 0.0,
            check_seconds: self.is_checked.then_some(0.0),
        };
        for (document, input) in documents.iter().zip(&inputs) {
            // The context still holds the last function's result.
            if inputs.len() > 1 {
                contexts.run(self.allocator, input)?;
            }
            let allocation = contexts.result(self.allocator, input)?;
            figures.edits += allocation.edits.len() as f64;
            figures.spill_area += f64::from(allocation.frame_size);
            figures.frame += Code::new(document, &allocation).frame_size();
            if let Some(total) = &mut figures.check_seconds {
                *total += seconds(|| crate::allocators::check(document, &allocation))?;
            }
        }
        Ok(figures)
    }

    /// The outcomes at this size, if it ends, and at ten times it, each with its best time. A
    /// repeat that fails is the outcome.
    fn run_both_sizes(self) -> Result<(Option<Outcome>, Outcome)> {
        let large = Trial { size: self.size * 10, ..self.clone() };
        let mut before = self.run()?;
        if !matches!(before, Outcome::Done(_)) {
            return Ok((None, before));
        }
        let mut after = large.run()?;
        let room = self.cap.as_secs_f64() / after.figure(|figures| figures.seconds);
        for _ in 1..REPEATS.min(room as usize) {
            for (trial, outcome) in [(&self, &mut before), (&large, &mut after)] {
                let Outcome::Done(best) = outcome else { continue };
                match (Trial { is_checked: false, ..trial.clone() }).run()? {
                    Outcome::Done(again) => best.seconds = best.seconds.min(again.seconds),
                    failure => return Ok((None, failure)),
                }
            }
        }
        Ok((Some(before), after))
    }

    fn run(&self) -> Result<Outcome> {
        let mut child = Command::new(std::env::current_exe()?);
        let output = child.arg("--trial").arg(serde_json::to_string(self)?).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        Ok(if output.status.success() {
            serde_json::from_slice(&output.stdout)?
        } else if complaint.contains("memory allocation of") {
            Outcome::OverMemory
        } else if complaint.contains("overflowed its stack") {
            Outcome::OverStack
        } else {
            Outcome::Failed(output.status.to_string())
        })
    }
}

pub struct Plan<'a> {
    pub shapes: Vec<&'static Shape>,
    /// The part of each shape's full size to use.
    pub scale: f64,
    pub cap: Duration,
    pub target: &'a str,
}

/// Also adds to `faults` each trial of Hoistway's that did not end with a correct allocation.
pub fn tables(plan: &Plan<'_>, lineup: &Lineup, faults: &mut Vec<String>) -> Result<Vec<Table>> {
    let mut growth =
        Table::new("growth", "Shape", "Growth of time and memory over ten times the size");
    let mut full = Table::new("shapes", "Shape", "The shapes at the larger size");
    for shape in progress::over("scaling", &plan.shapes) {
        let small = ((shape.full_size as f64 * plan.scale / 10.0) as usize).max(2);
        let mut results = Vec::new();
        full.row(shape.name).text("Size", format_args!("{} {}", small * 10, shape.unit));
        for &allocator in &lineup.allocators {
            let (name, target) = (shape.name.to_owned(), plan.target.to_owned());
            let (cap, is_checked) = (plan.cap, allocator.is_ours());
            let trial = Trial { shape: name, size: small, allocator, target, cap, is_checked };
            let (before, after) = trial.run_both_sizes()?;
            let mut row = growth.row(shape.name);
            if let (Some(Outcome::Done(before)), Outcome::Done(after)) = (&before, &after) {
                row.set(allocator.column("Time"), Unit::Growth, after.seconds / before.seconds);
                row.set(allocator.column("Memory"), Unit::Growth, after.bytes / before.bytes);
            } else if allocator.is_ours() {
                row.text(allocator.column("Time"), "failed");
                faults.push(format!("{allocator} on {}: {after}", shape.name));
            } else {
                row.text(allocator.column("Time"), &after).text(allocator.column("Memory"), "");
            }
            results.push((allocator, before, after));
        }
        add_full_row(&mut full, shape, &results);
    }
    Ok(vec![full.summarised(), growth.summarised()])
}

fn add_full_row(
    table: &mut Table,
    shape: &Shape,
    results: &[(Allocator, Option<Outcome>, Outcome)],
) {
    let of = |wanted| results.iter().find(|(allocator, ..)| *allocator == wanted);
    let mut row = table.row(shape.name);
    for (allocator, _, after) in results {
        row.set("Instructions", Unit::Count, after.figure(|figures| figures.instructions));
        row.set(allocator.column("Time"), Unit::Seconds, after.figure(|figures| figures.seconds));
    }
    let Some((_, before, after)) = of(Hoistway) else { return };
    row.set("Memory", Unit::Bytes, after.figure(|figures| figures.bytes));
    row.set(
        "Checker",
        Unit::Seconds,
        after.figure(|figures| figures.check_seconds.unwrap_or(f64::NAN)),
    );
    let Some((_, ion_before, ion_after)) = of(Ion) else { return };
    // Compare at the larger size at which Ion finished.
    let (ours, ion) = match (before, ion_before, ion_after) {
        (Some(before), Some(ion_before), ion_after) if !matches!(ion_after, Outcome::Done(_)) => {
            (before, ion_before)
        }
        _ => (after, ion_after),
    };
    // One more than each, as both may be zero.
    let ratio = |pick| (ours.figure(pick) + 1.0) / (ion.figure(pick) + 1.0);
    row.set("Edits / Ion's", Unit::Ratio, ratio(|figures| figures.edits));
    row.set("Spill area / Ion's", Unit::Ratio, ratio(|figures| figures.spill_area));
    row.set("Frame / Ion's", Unit::Ratio, ratio(|figures| figures.frame));
}
