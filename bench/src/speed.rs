//! The tables of the time and the memory that allocation takes.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use cpu_time::ThreadTime;
use enum_map::EnumMap;
use hoistway_text::Document;

use crate::allocators::Allocator::{self, Fastalloc, Hoistway, Ion, Quick};
use crate::allocators::{Contexts, Input, Lineup};
use crate::corpus::{Captured, Corpus, Measured, Program, by_program, by_size};
use crate::table::{Table, Unit};
use crate::{heap, progress};

/// The column of the speed over Ion's.
pub const SPEED: &str = "Speed";

/// A figure for each allocator, or NaN for one that was left out.
type Figures = EnumMap<Allocator, f64>;

fn unmeasured() -> Figures {
    EnumMap::from_fn(|_| f64::NAN)
}

/// Runs `work` and returns the seconds that it took.
///
/// The thread's clock stops while other processes run, but reading it takes as long as allocating
/// a tiny function. So it is read outside the wall clock, and the shorter time counts.
pub fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let (thread, wall) = (ThreadTime::now(), Instant::now());
    black_box(work()?);
    Ok(wall.elapsed().min(thread.elapsed()).as_secs_f64())
}

struct Timing {
    size: usize,
    seconds: Figures,
}

/// Times each function at its best of `rounds`.
///
/// As in a compiler, the function has just been built, and the context is the one that allocated
/// the function before. The allocators take turns after each function, so they share any
/// disturbance. Each starts at another place in the program: Hoistway's two efforts are the same
/// code, and one would otherwise teach the processor the other's branches.
fn time<'a>(
    program: &'a Program,
    lineup: &Lineup,
    rounds: usize,
) -> Result<Vec<(&'a Captured, Timing)>> {
    let start = |function: &'a Captured| {
        (function, Timing { size: function.size(), seconds: unmeasured() })
    };
    let mut timings: Vec<_> = program.functions.iter().map(start).collect();
    let (count, mut contexts) = (timings.len(), Contexts::default());
    let starts = (0..).map(|turn| turn * count / lineup.allocators.len());
    let mut turns: Vec<_> = starts.zip(lineup.allocators.iter().copied()).collect();
    for _ in 0..rounds {
        for step in 0..count {
            for &(start, allocator) in &turns {
                let (function, timing) = &mut timings[(start + step) % count];
                let took = function.attempt(|document| {
                    let input = Input::new(document, &[allocator])?;
                    seconds(|| contexts.run(allocator, &input))
                })?;
                timing.seconds[allocator] = timing.seconds[allocator].min(took);
            }
        }
        // No allocator always finds the caches as Ion leaves them.
        turns.reverse();
    }
    Ok(timings)
}

pub fn time_tables(corpus: &Corpus, lineup: &Lineup, rounds: usize) -> Result<Vec<Table>> {
    let programs = progress::over("timing", &corpus.programs);
    let measured: Measured<'_, Timing> = programs
        .map(|program| Ok((program, time(program, lineup, rounds)?)))
        .collect::<Result<_>>()?;
    let title = "Allocation speed over Ion's";
    let mut sizes = Table::new("time-by-size", "Instructions in the function", title);
    let mut programs = Table::new("time", "Program", title);
    by_size(&measured).for_each(|(size, timings)| add_time_row(&mut sizes, size, &timings));
    by_program(&measured)
        .for_each(|(program, timings)| add_time_row(&mut programs, program, &timings));
    // A profile of Hoistway alone should hold nothing but the rounds above.
    let others =
        (lineup.allocators != [Hoistway]).then(|| other_paths(corpus, rounds)).transpose()?;
    Ok(others.into_iter().chain([sizes, programs.summarised()]).collect())
}

fn add_time_row(table: &mut Table, name: &str, timings: &[&Timing]) {
    let total =
        Figures::from_fn(|allocator| timings.iter().map(|each| each.seconds[allocator]).sum());
    let size = timings.iter().map(|each| each.size).sum::<usize>() as f64;
    let mut row = table.row(name);
    row.set("Instructions", Unit::Count, size)
        .set("Ion", Unit::Seconds, total[Ion])
        .set("Hoistway", Unit::Seconds, total[Hoistway])
        .set("Per instruction", Unit::Seconds, total[Hoistway] / size);
    for allocator in Allocator::AGAINST_ION {
        row.set(allocator.column(SPEED), Unit::Speed, total[Ion] / total[allocator]);
    }
    row.set("quick over fastalloc", Unit::Speed, total[Fastalloc] / total[Quick]);
}

/// Times the paths beside allocation on the corpus's largest function, and what that function
/// does to the small ones after it.
fn other_paths(corpus: &Corpus, rounds: usize) -> Result<Table> {
    let mut table = Table::new("largest-function", "Function", "Hoistway on the largest function");
    let Some(largest) = corpus.functions().max_by_key(|function| function.size()) else {
        return Ok(table);
    };
    let best = |work: &mut dyn FnMut() -> Result<()>| {
        (0..rounds).try_fold(f64::NAN, |best, _| anyhow::Ok(best.min(seconds(&mut *work)?)))
    };
    let small = corpus.functions().filter(|function| function.size() < 50).take(2000);
    let small: Vec<_> =
        small.map(|function| Input::new(&function.document, &[Hoistway])).collect::<Result<_>>()?;
    let allocate_small = |contexts: &mut Contexts| {
        best(&mut || small.iter().try_for_each(|input| contexts.run(Hoistway, input)))
    };
    largest.attempt(|document| {
        let (input, text) = (Input::new(document, &[Hoistway])?, document.to_string());
        let mut contexts = Contexts::default();
        let before = allocate_small(&mut contexts)?;
        let mut row = table.row(largest.name());
        row.set("Instructions", Unit::Count, largest.size() as f64)
            .set("Allocate", Unit::Seconds, best(&mut || contexts.run(Hoistway, &input))?)
            .set("Print", Unit::Seconds, best(&mut || Ok(_ = black_box(document.to_string())))?)
            .set(
                "Parse",
                Unit::Seconds,
                best(&mut || Ok(_ = black_box(text.parse::<Document>()?)))?,
            );
        if !small.is_empty() {
            row.set(
                "Time of small functions, after / before",
                Unit::Ratio,
                allocate_small(&mut contexts)? / before,
            );
        }
        Ok(())
    })?;
    Ok(table)
}

struct Memory {
    /// The most heap that a new context held, with its output.
    peak: Figures,
    /// Hoistway's calls to the heap when given the same function again.
    warm_calls: f64,
}

fn memory(document: &Document, lineup: &Lineup) -> Result<Memory> {
    let input = Input::new(document, &lineup.allocators)?;
    let mut memory = Memory { peak: unmeasured(), warm_calls: f64::NAN };
    for &allocator in &lineup.allocators {
        let mut contexts = Contexts::default();
        let mut usage = || {
            let (result, usage) = heap::measure(isize::MAX, || contexts.run(allocator, &input));
            result.map(|()| usage)
        };
        memory.peak[allocator] = usage()?.peak as f64;
        if allocator == Hoistway {
            memory.warm_calls = usage()?.calls as f64;
        }
    }
    Ok(memory)
}

pub fn memory_tables(corpus: &Corpus, lineup: &Lineup) -> Result<Vec<Table>> {
    let measured =
        corpus.measure("measuring memory", |_| true, |document| memory(document, lineup))?;
    let title = "Peak memory of the mean function, against Ion's";
    let mut sizes = Table::new("memory-by-size", "Instructions in the function", title);
    for (size, functions) in by_size(&measured) {
        let count = functions.len() as f64;
        add_memory_row(&mut sizes, size, &functions, |total, peak| total + peak / count);
    }
    let mut programs = Table::new("memory", "Program", "Peak memory, against Ion's");
    for (program, functions) in by_program(&measured) {
        add_memory_row(&mut programs, program, &functions, f64::max);
    }
    Ok(vec![sizes, programs.summarised()])
}

fn add_memory_row(
    table: &mut Table,
    name: &str,
    functions: &[&Memory],
    combine: impl Fn(f64, f64) -> f64,
) {
    let peak = |allocator: Allocator| {
        let peaks = functions.iter().map(|each| each.peak[allocator]);
        if functions[0].peak[allocator].is_nan() { f64::NAN } else { peaks.fold(0.0, &combine) }
    };
    let mut row = table.row(name);
    row.set("Ion", Unit::Bytes, peak(Ion)).set("Hoistway", Unit::Bytes, peak(Hoistway));
    for allocator in Allocator::AGAINST_ION {
        row.set(allocator.column("Memory"), Unit::Ratio, peak(allocator) / peak(Ion));
    }
    row.set(
        "Heap calls when warm",
        Unit::Count,
        functions.iter().map(|each| each.warm_calls).sum(),
    );
}
