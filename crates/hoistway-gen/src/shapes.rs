//! Functions of any size, in the shapes that have made register allocators slow.
//!
//! A shape's instructions, blocks and operands grow in proportion to its size, so an allocator that
//! is linear takes ten times as long on ten times the size. The functions obey Cranelift's rules:
//! definitions precede their uses by number, and critical edges are split.

mod branching;
mod looping;
mod straight;
mod writer;

use hoistway::{Function, Machine};

use writer::Writer;

/// A family of functions with one parameter, the size.
#[derive(Clone, Copy)]
pub struct Shape {
    /// A name for reports and command lines.
    pub name: &'static str,
    /// What the size counts.
    pub unit: &'static str,
    /// The size that an allocator is expected to handle.
    pub full_size: usize,
    write: fn(&mut Writer, usize),
}

impl Shape {
    /// Builds the shape at `size`, which counts as at least 2.
    ///
    /// # Panics
    /// If `machine` has fewer than three integer registers that cost nothing to use. Calls clobber
    /// all such registers, and pass their arguments in the first ones.
    pub fn build(&self, size: usize, machine: &Machine) -> Vec<Function> {
        let mut writer = Writer::new(machine);
        (self.write)(&mut writer, size.max(2));
        writer.finish()
    }
}

const fn shape(
    name: &'static str,
    full_size: usize,
    unit: &'static str,
    write: fn(&mut Writer, usize),
) -> Shape {
    Shape { name, unit, full_size, write }
}

/// Every shape.
pub const SHAPES: &[Shape] = &[
    shape("straight-line", 1_000_000, "instructions", straight::line),
    shape("all-live", 10_000, "live values", straight::all_live),
    shape("alternating-calls", 100_000, "calls", straight::alternating_calls),
    shape("repeated-operands", 100_000, "calls", straight::repeated_operands),
    shape("many-results", 60_000, "results", straight::many_results),
    shape("sparse-numbers", 100_000, "values", straight::sparse_numbers),
    shape("small-functions", 100_000, "functions", branching::small_functions),
    shape("wide-merge", 50_000, "predecessors", branching::wide_merge),
    shape("live-across-branches", 35_000, "branches", branching::live_across_branches),
    shape("large-match", 50_000, "arms", branching::large_match),
    shape("nested-branches", 35_000, "levels", branching::nested_branches),
    shape("throwing-calls", 35_000, "calls", branching::throwing_calls),
    shape("nested-loops", 11_000, "levels", looping::nested),
    shape("dispatch-loop", 50_000, "handlers", looping::dispatch),
    shape("irreducible", 35_000, "blocks", looping::irreducible),
    shape("cold-calls", 35_000, "calls", looping::cold_calls),
    shape("rotating-parameters", 10_000, "parameters", looping::rotating_parameters),
    shape("overlapping-parameters", 10_000, "parameters", looping::overlapping_parameters),
    shape("tangle", 35_000, "blocks", looping::tangle),
];
