//! The tables of what stands in the allocators' code, executed or not.

use anyhow::Result;
use enum_map::EnumMap;
use hoistway_text::Document;

use crate::allocators::Allocator::{self, Ion};
use crate::allocators::{Lineup, explain};
use crate::corpus::{Corpus, by_program, by_size};
use crate::score::{Code, Cost};
use crate::table::{Table, Unit};

const PARTS: [&str; 7] =
    ["Moves", "Spills", "Reloads", "Edits", "Callee-saved", "Spill area", "Frame"];
const SHOWN_FOR_ALL: [&str; 2] = ["Edits", "Frame"];

/// Each of [`PARTS`] for the allocators that took part.
type Footprints = EnumMap<Allocator, Option<[f64; PARTS.len()]>>;

fn measure(document: &Document, lineup: &Lineup) -> Result<Footprints> {
    let mut footprints = Footprints::default();
    for (allocator, allocation) in lineup.allocate(document)? {
        let code = Code::new(document, &allocation);
        let cost: Cost = code.block_costs().into_iter().sum();
        let (saved, slots) =
            (code.saved_registers().len() as f64, f64::from(allocation.frame_size));
        footprints[allocator] = Some([
            cost.moves,
            cost.spills,
            cost.reloads,
            cost.narrow(),
            saved,
            slots,
            code.frame_size(),
        ]);
    }
    Ok(footprints)
}

pub fn tables(corpus: &Corpus, lineup: &Lineup) -> Result<Vec<Table>> {
    let measured =
        corpus.measure("counting edits", |_| true, |document| measure(document, lineup))?;
    let title = "In the generated code, against Ion's";
    let mut sizes = Table::new("footprint-by-size", "Instructions in the function", title);
    let mut programs = Table::new("footprint", "Program", title);
    by_size(&measured).for_each(|(size, functions)| add_row(&mut sizes, size, &functions));
    by_program(&measured)
        .for_each(|(program, functions)| add_row(&mut programs, program, &functions));
    Ok(vec![sizes, programs.summarised(), budgets(corpus)?])
}

/// The functions in which an analysis of Hoistway's was cut short.
fn budgets(corpus: &Corpus) -> Result<Table> {
    let exceeds = |document: &Document| Ok(explain(document)?.exceeded_budget);
    let measured = corpus.measure("checking budgets", |_| true, exceeds)?;
    let mut table = Table::new("budgets", "Instructions in the function", "Work budgets");
    for (size, functions) in by_size(&measured) {
        let exceeded = functions.iter().filter(|&&&exceeded| exceeded).count();
        let mut row = table.row(size);
        row.set("Functions", Unit::Count, functions.len() as f64);
        row.set("Past a budget", Unit::Count, exceeded as f64);
    }
    Ok(table)
}

fn add_row(table: &mut Table, name: &str, functions: &[&Footprints]) {
    let mut row = table.row(name);
    for allocator in Allocator::AGAINST_ION {
        for (index, part) in PARTS.into_iter().enumerate() {
            let total = |allocator: Allocator| -> f64 {
                functions
                    .iter()
                    .map(|each| each[allocator].map_or(f64::NAN, |parts| parts[index]))
                    .sum()
            };
            if allocator == Allocator::Hoistway || SHOWN_FOR_ALL.contains(&part) {
                row.set(allocator.column(part), Unit::Ratio, total(allocator) / total(Ion));
            }
        }
    }
}
