//! The tables of what the allocators' code executes, from real block counts.

use std::collections::BTreeMap;

use anyhow::Result;
use enum_map::EnumMap;
use hoistway::{Block, Reason};
use hoistway_text::Document;

use crate::allocators::Allocator::{self, Fastalloc, Hoistway, Ion, Quick};
use crate::allocators::{Lineup, explain};
use crate::corpus::{Captured, Corpus, Measured, by_program};
use crate::loops;
use crate::score::{Code, Cost};
use crate::table::{Table, Unit};

/// The column that says how much of Ion's overhead remains.
pub const OVERHEAD: &str = "Overhead";
/// The column of predicted instructions in the table of counts.
pub const INSTRUCTIONS: &str = "Instructions";
/// The subject of the tables that rank functions and blocks.
pub const PLACE: &str = "Place";

/// What one function executed.
#[derive(Default)]
struct Executed {
    /// By allocator and block. Empty for an allocator that was left out.
    blocks: EnumMap<Allocator, Vec<Cost>>,
    needless: EnumMap<Allocator, Cost>,
    /// Hoistway's edits.
    reasons: BTreeMap<Reason, Cost>,
}

impl Executed {
    fn measure(document: &Document, lineup: &Lineup) -> Result<Self> {
        let mut executed = Self::default();
        for (allocator, allocation) in lineup.allocate(document)? {
            let code = Code::new(document, &allocation);
            executed.blocks[allocator] = code.executed();
            executed.needless[allocator] = loops::needless(&code);
        }
        if lineup.allocators.contains(&Hoistway) {
            let allocation = explain(document)?.allocation;
            let code = Code::new(document, &allocation);
            for (block, edits) in document.function.blocks().zip(&code.edits) {
                for edit in *edits {
                    let cost = executed.reasons.entry(edit.reason).or_default();
                    cost.add_edit(edit, code.count(block));
                }
            }
        }
        Ok(executed)
    }

    fn total(&self, allocator: Allocator) -> Cost {
        match &self.blocks[allocator][..] {
            [] => Cost::UNMEASURED,
            blocks => blocks.iter().copied().sum(),
        }
    }
}

fn totals(functions: &[&Executed]) -> EnumMap<Allocator, Cost> {
    EnumMap::from_fn(|allocator| functions.iter().map(|each| each.total(allocator)).sum())
}

/// Scores the functions that executed. Lists of functions and blocks have `top` rows.
pub fn tables(corpus: &Corpus, lineup: &Lineup, top: usize) -> Result<Vec<Table>> {
    let measure = |document: &Document| Executed::measure(document, lineup);
    let measured = corpus.measure("scoring", Captured::executed, measure)?;
    let mut tables = vec![counts(&measured), reasons(&measured)];
    tables.extend(rankings(&measured, top));
    tables.extend([kinds(&measured, lineup), ratios(&measured)]);
    Ok(tables)
}

fn ratios(measured: &Measured<'_, Executed>) -> Table {
    let mut table =
        Table::new("quality", "Program", "Executed by the generated code, against Ion's");
    for (program, functions) in by_program(measured) {
        let costs = totals(&functions);
        let ratio = |allocator, part: fn(Cost) -> f64| part(costs[allocator]) / part(costs[Ion]);
        let mut row = table.row(program);
        row.set(
            "Ion: edits / instructions",
            Unit::Share,
            costs[Ion].narrow() / costs[Ion].instructions(),
        )
        .set(OVERHEAD, Unit::Ratio, ratio(Hoistway, Cost::wide))
        .set("Edits", Unit::Ratio, ratio(Hoistway, Cost::narrow))
        .set("Memory overhead", Unit::Percent, ratio(Hoistway, Cost::memory))
        .set("Instructions", Unit::Ratio, ratio(Hoistway, Cost::instructions));
        for other in [Quick, Fastalloc] {
            row.set(other.column(OVERHEAD), Unit::Ratio, ratio(other, Cost::wide));
            row.set(other.column("Instructions"), Unit::Ratio, ratio(other, Cost::instructions));
        }
    }
    table.with_halves().summarised()
}

/// The name of a row in the table of counts.
pub fn count_row(program: &str, allocator: Allocator) -> String {
    format!("{program}, {allocator}")
}

fn counts(measured: &Measured<'_, Executed>) -> Table {
    let mut table = Table::new("counts", "Program", "Executed instructions by kind").detailed();
    for (program, functions) in by_program(measured) {
        for (allocator, cost) in
            totals(&functions).into_iter().filter(|(_, cost)| !cost.rest.is_nan())
        {
            let mut row = table.row(count_row(program, allocator));
            for (kind, count) in
                cost.kinds().into_iter().chain([(INSTRUCTIONS, cost.instructions())])
            {
                row.set(kind, Unit::Count, count);
            }
        }
    }
    table
}

/// Each program with the factor that makes Ion's overhead in it count as one, or Hoistway's if
/// Ion is left out. Programs then weigh alike, however long they run.
fn weighted<'a>(
    measured: &'a Measured<'_, Executed>,
) -> impl Iterator<Item = (f64, &'a [(&'a Captured, Executed)])> {
    measured.iter().zip(by_program(measured)).filter_map(|((_, functions), (_, executed))| {
        let costs = totals(&executed);
        let overhead =
            [Ion, Hoistway].map(|each| costs[each].wide()).into_iter().find(|&wide| wide > 0.0)?;
        Some((1.0 / overhead, &functions[..]))
    })
}

/// The mean over programs of the weighted sum of `cost`.
fn mean(measured: &Measured<'_, Executed>, cost: impl Fn(&Executed) -> Cost) -> Cost {
    let program = |(weight, functions): (f64, &[(_, Executed)])| {
        functions.iter().map(|(_, executed)| cost(executed)).sum::<Cost>() * weight
    };
    weighted(measured).map(program).sum::<Cost>() * (1.0 / weighted(measured).count() as f64)
}

fn kinds(measured: &Measured<'_, Executed>, lineup: &Lineup) -> Table {
    let title = "Overhead by kind, as a share of all of Ion's, in the mean over programs";
    let mut table = Table::new("kinds", "Allocator", title);
    for &allocator in &lineup.allocators {
        let cost = mean(measured, |executed| executed.total(allocator));
        let needless = mean(measured, |executed| executed.needless[allocator]);
        let mut row = table.row(allocator);
        for (kind, share) in cost.kinds().into_iter().chain([("All", cost.wide())]) {
            row.set(kind, Unit::Percent, share);
        }
        row.set("Needless in loops / own reloads", Unit::Percent, needless.narrow() / cost.reloads);
    }
    table
}

fn reasons(measured: &Measured<'_, Executed>) -> Table {
    let title =
        "Hoistway's edits by reason, as a share of Ion's overhead, in the mean over programs";
    let mut table = Table::new("reasons", "Reason", title);
    let functions = measured.iter().flat_map(|(_, functions)| functions);
    let found = functions.flat_map(|(_, executed)| executed.reasons.keys());
    for reason in found.collect::<std::collections::BTreeSet<_>>() {
        let cost =
            mean(measured, |executed| executed.reasons.get(reason).copied().unwrap_or_default());
        let mut row = table.row(format_args!("{reason:?}"));
        for &(kind, share) in cost.kinds()[..3].iter().chain(&[("All", cost.narrow())]) {
            row.set(kind, Unit::Percent, share);
        }
    }
    table
}

/// A function or one of its blocks.
struct Place<'a> {
    function: &'a Captured,
    block: Option<Block>,
    weight: f64,
    ours: Cost,
    ion: Cost,
    needless: f64,
}

/// The places where Hoistway loses most to Ion, and where it executes most.
fn rankings(measured: &Measured<'_, Executed>, top: usize) -> Vec<Table> {
    let (mut functions, mut blocks) = (Vec::new(), Vec::new());
    for (weight, program) in weighted(measured) {
        for (function, executed) in program {
            let place =
                |block, ours, ion, needless| Place { function, block, weight, ours, ion, needless };
            let needless = executed.needless[Hoistway].narrow();
            functions.push(place(None, executed.total(Hoistway), executed.total(Ion), needless));
            for (index, &ours) in executed.blocks[Hoistway].iter().enumerate() {
                let ion = executed.blocks[Ion].get(index).copied().unwrap_or(Cost::UNMEASURED);
                blocks.extend(
                    (ours.wide() > 0.0)
                        .then(|| place(Some(Block::new(index)), ours, ion, f64::NAN)),
                );
            }
        }
    }
    let loss = |place: &Place<'_>| place.ours.wide() - place.ion.wide();
    let waste = |place: &Place<'_>| place.ours.wide();
    let rank =
        |id, title, places, amount| ranking(Table::new(id, PLACE, title), places, amount, top);
    vec![
        rank(
            "needless",
            "Functions with most needless edits in loops",
            &functions,
            (|place| place.needless) as Amount,
        ),
        rank("costly-blocks", "Blocks with most overhead", &blocks, waste),
        rank("costly-functions", "Functions with most overhead", &functions, waste),
        rank("losing-blocks", "Blocks that lose most to Ion", &blocks, loss),
        rank("losing-functions", "Functions that lose most to Ion", &functions, loss),
    ]
}

type Amount = fn(&Place<'_>) -> f64;

fn ranking(mut table: Table, places: &[Place<'_>], amount: Amount, top: usize) -> Table {
    let share = |place: &Place<'_>| amount(place) * place.weight;
    let mut places: Vec<_> = places.iter().filter(|place| share(place) > 0.0).collect();
    places.sort_by(|left, right| share(right).total_cmp(&share(left)));
    for place in places.into_iter().take(top) {
        let block = place.block.map_or(String::new(), |block| format!(" {block}"));
        let mut row = table.row(place.function.name() + &block);
        row.set("Share of Ion's in the program", Unit::Percent, share(place));
        row.set("Function's size", Unit::Count, place.function.size() as f64);
        for (kind, count) in place.ours.kinds() {
            row.set(kind, Unit::Count, count);
        }
        row.set("All", Unit::Count, place.ours.wide()).set(
            "Ion: all",
            Unit::Count,
            place.ion.wide(),
        );
    }
    table
}
