//! Totals of what the allocator did, over one function or many.

use std::fmt;
use std::time::Duration;

use hoistway::{Allocation, EditKind};

/// Counts are of the code, not of a run. Frames are spill areas, in the machine's frame units.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Statistics {
    /// How many functions were allocated.
    pub functions: u64,
    /// Their instructions, before allocation.
    pub instructions: u64,
    /// The time in the allocator, summed over threads.
    pub allocation_seconds: f64,
    /// Copies between registers.
    pub moves: u64,
    /// Stores to spill slots.
    pub spills: u64,
    /// Loads from spill slots.
    pub reloads: u64,
    /// Exchanges of two registers.
    pub swaps: u64,
    /// Values computed again.
    pub recomputations: u64,
    /// The sum of the frames.
    pub frame_total: u64,
    /// The largest frame.
    pub frame_largest: u64,
}

impl Statistics {
    /// Adds one function.
    pub fn add(&mut self, instructions: usize, allocation: &Allocation, time: Duration) {
        self.functions += 1;
        self.instructions += instructions as u64;
        self.allocation_seconds += time.as_secs_f64();
        for edit in &allocation.edits {
            match edit.kind() {
                EditKind::Move => self.moves += 1,
                EditKind::Spill => self.spills += 1,
                EditKind::Reload => self.reloads += 1,
                EditKind::Swap => self.swaps += 1,
                EditKind::Recompute => self.recomputations += 1,
            }
        }
        self.frame_total += u64::from(allocation.frame_size);
        self.frame_largest = self.frame_largest.max(allocation.frame_size.into());
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "functions     {}", self.functions)?;
        writeln!(formatter, "instructions  {}", self.instructions)?;
        writeln!(formatter, "moves         {}", self.moves)?;
        writeln!(formatter, "spills        {}", self.spills)?;
        writeln!(formatter, "reloads       {}", self.reloads)?;
        if self.swaps + self.recomputations > 0 {
            writeln!(formatter, "swaps         {}", self.swaps)?;
            writeln!(formatter, "recomputed    {}", self.recomputations)?;
        }
        let (total, largest) = (self.frame_total, self.frame_largest);
        writeln!(formatter, "frame words   {total} in all, at most {largest}")?;
        writeln!(formatter, "allocation    {:.3} ms", self.allocation_seconds * 1e3)
    }
}
