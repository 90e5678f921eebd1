//! What an allocation costs once Cranelift has emitted it, block by block.
//!
//! Besides its edits, it costs a save and a restore of each callee-saved register that it writes,
//! and the jump of each edge block that would have vanished had it stayed empty.

use std::iter::Sum;
use std::ops::{AddAssign, Mul};

use hoistway::{
    Access, Allocation, Block, Class, Edit, EditKind, Flow, Function, Location, Machine, Position,
    RegisterSet,
};
use hoistway_text::{Document, machines};

/// Instructions of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    pub moves: f64,
    pub spills: f64,
    pub reloads: f64,
    /// Saves and restores of callee-saved registers.
    pub saves: f64,
    /// Jumps of edge blocks.
    pub jumps: f64,
    /// An estimate of all others: the function's own, its branches and its frame's upkeep.
    pub rest: f64,
}

impl Cost {
    /// Stands for an allocator that was left out: every figure made from it is NaN too.
    pub const UNMEASURED: Cost = {
        let nan = f64::NAN;
        Cost { moves: nan, spills: nan, reloads: nan, saves: nan, jumps: nan, rest: nan }
    };

    /// The allocator's own instructions, with their names.
    pub fn kinds(self) -> [(&'static str, f64); 5] {
        let Cost { moves, spills, reloads, saves, jumps, .. } = self;
        [
            ("Moves", moves),
            ("Spills", spills),
            ("Reloads", reloads),
            ("Saves", saves),
            ("Jumps", jumps),
        ]
    }

    /// The edits alone.
    pub fn narrow(self) -> f64 {
        self.moves + self.spills + self.reloads
    }

    /// All that the allocator causes.
    pub fn wide(self) -> f64 {
        self.narrow() + self.saves + self.jumps
    }

    /// The part of [`Cost::wide`] that accesses memory.
    pub fn memory(self) -> f64 {
        self.spills + self.reloads + self.saves
    }

    pub fn instructions(self) -> f64 {
        self.wide() + self.rest
    }

    pub fn add_edit(&mut self, edit: &Edit, times: f64) {
        *match edit.kind() {
            EditKind::Move | EditKind::Swap | EditKind::Recompute => &mut self.moves,
            EditKind::Spill => &mut self.spills,
            EditKind::Reload => &mut self.reloads,
        } += times;
    }

    fn parts(&mut self) -> [&mut f64; 6] {
        let Cost { moves, spills, reloads, saves, jumps, rest } = self;
        [moves, spills, reloads, saves, jumps, rest]
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, mut other: Cost) {
        self.parts().into_iter().zip(other.parts()).for_each(|(part, more)| *part += *more);
    }
}

impl Mul<f64> for Cost {
    type Output = Cost;
    fn mul(mut self, factor: f64) -> Cost {
        self.parts().into_iter().for_each(|part| *part *= factor);
        self
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Cost>>(costs: I) -> Cost {
        let mut total = Cost::default();
        costs.for_each(|cost| total += cost);
        total
    }
}

/// Pushing and setting the frame pointer, less the instruction that defines the arguments.
const PROLOGUE: f64 = 1.0;
/// Resetting and popping the frame pointer.
const EPILOGUE: f64 = 2.0;
/// Wasmtime checks the stack limit in each function that calls or has a frame.
const STACK_CHECK: f64 = 5.0;

/// An allocation, seen as the code that it becomes.
pub struct Code<'a> {
    pub function: &'a Function,
    pub allocation: &'a Allocation,
    /// The machine, with its real callee-saved registers.
    pub machine: Machine,
    /// The edits of each block.
    pub edits: Vec<&'a [Edit]>,
    counts: &'a [u64],
}

impl<'a> Code<'a> {
    /// `allocation` must have no edits on edges, as none from regalloc2's interface does.
    pub fn new(document: &'a Document, allocation: &'a Allocation) -> Self {
        let function = &document.function;
        let first_at = |inst| {
            allocation.edits.partition_point(|edit| match edit.position {
                Position::Before(place) | Position::After(place) => place < inst,
                Position::Edge(_) => unreachable!("regalloc2's clients split their edges"),
            })
        };
        let ranges = function.blocks().map(|block| function.instruction_range(block));
        let edits =
            ranges.map(|range| &allocation.edits[first_at(range.start)..first_at(range.end)]);
        // A capture holds the drop-in's guess at the costs, which must not be its own judge.
        let mut known = [machines::x86_64(), machines::aarch64()].into_iter();
        let machine = known.find(|known| known.allocatable == document.machine.allocatable);
        let machine = machine.unwrap_or_else(|| document.machine.clone());
        Self { function, allocation, machine, edits: edits.collect(), counts: &document.counts }
    }

    /// How often `block` ran.
    pub fn count(&self, block: Block) -> f64 {
        self.counts.get(block.index()).map_or(0.0, |&count| count as f64)
    }

    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> + use<'a> {
        self.function.edges(block).map(|edge| self.function.target(edge))
    }

    /// The callee-saved registers that the prologue saves.
    pub fn saved_registers(&self) -> RegisterSet {
        let costly =
            |register: &hoistway::Register| self.machine.first_use_cost[register.index()] > 0;
        let callee_saved: RegisterSet = self.machine.allocatable.iter().filter(costly).collect();
        let operands = self.function.all_operands().iter().zip(&self.allocation.locations);
        let defs = operands.filter(|(operand, _)| operand.access == Access::Def);
        let targets = self.allocation.edits.iter().flat_map(|edit| edit.action.destinations());
        let mut written = registers(defs.map(|(_, &location)| location).chain(targets));
        for clobbers in self.function.instructions().map(|inst| self.function.clobbers(inst)) {
            // An ordinary aarch64 call lists v8 to v15, for their upper halves, and forces no save.
            if (clobbers & callee_saved).mask(Class::Int) != 0 {
                written |= clobbers;
            }
        }
        written & callee_saved
    }

    /// The words of the spill area and of the saved registers.
    pub fn frame_size(&self) -> f64 {
        f64::from(self.allocation.frame_size) + self.saved_registers().len() as f64
    }

    /// The cost of one execution of each block.
    pub fn block_costs(&self) -> Vec<Cost> {
        let function = self.function;
        let saved = self.saved_registers();
        let per_instruction = if self.machine == machines::aarch64() { 2 } else { 1 };
        let saves = Class::ALL.map(|class| saved.of_class(class).count().div_ceil(per_instruction));
        let has_frame = self.allocation.frame_size > 0 || !saved.is_empty();
        let frame = Cost {
            saves: saves.iter().sum::<usize>() as f64,
            rest: f64::from(has_frame),
            ..Cost::default()
        };
        let mut costs = self.bodies();
        for block in function.blocks().filter(|&block| function.edges(block).len() == 0) {
            costs[block.index()] += Cost { rest: frame.rest + EPILOGUE, ..frame };
        }
        let calls = function.instructions().any(|inst| !function.clobbers(inst).is_empty());
        let check = if calls || has_frame { STACK_CHECK } else { 0.0 };
        costs[function.entry.index()] += Cost { rest: frame.rest + PROLOGUE + check, ..frame };
        costs
    }

    /// What each block cost over the whole run.
    pub fn executed(&self) -> Vec<Cost> {
        let costs = self.function.blocks().zip(self.block_costs());
        costs.map(|(block, cost)| cost * self.count(block)).collect()
    }

    /// The blocks without prologue and epilogues. They are laid out in order of their numbers, and
    /// a jump to the next one is left out.
    fn bodies(&self) -> Vec<Cost> {
        let function = self.function;
        let mut costs = vec![Cost::default(); function.blocks().len()];
        let mut next = None;
        for block in function.blocks().rev().filter(|&block| !self.vanishes(block)) {
            let cost = &mut costs[block.index()];
            self.edits[block.index()].iter().for_each(|edit| cost.add_edit(edit, 1.0));
            let falls_through = self.successors(block).any(|to| Some(self.landing(to)) == next);
            cost.rest = function.block_instructions(block).len() as f64;
            match function.edges(block).len() {
                1 if falls_through => cost.rest -= 1.0,
                1 if self.is_edge_block(block) => (cost.rest, cost.jumps) = (0.0, 1.0),
                // A conditional jump to the first successor, and then a plain one to the second.
                2 if !falls_through => {
                    let second = self.successors(block).last().expect("there are two");
                    costs[second.index()].rest += 1.0;
                }
                _ => {}
            }
            next = Some(block);
        }
        costs
    }

    fn is_edge_block(&self, block: Block) -> bool {
        let (function, first) = (self.function, self.function.instruction_range(block).start);
        let is_jump = function.flow(first) == Flow::Branch && function.operands(first).is_empty();
        is_jump && function.edges(block).len() == 1 && block != function.entry
    }

    fn vanishes(&self, block: Block) -> bool {
        self.is_edge_block(block) && self.edits[block.index()].is_empty()
    }

    /// Where a jump to `block` really goes. Chains of empty blocks are short, unless endless.
    fn landing(&self, block: Block) -> Block {
        let onward =
            |&block: &Block| self.successors(block).next().filter(|_| self.vanishes(block));
        std::iter::successors(Some(block), onward).take(16).last().unwrap_or(block)
    }
}

/// The registers among `locations`.
pub fn registers(locations: impl IntoIterator<Item = Location>) -> RegisterSet {
    let register = |location| match location {
        Location::Register(register) => Some(register),
        Location::Slot(_) => None,
    };
    locations.into_iter().filter_map(register).collect()
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn with_code<T>(text: &str, look: impl FnOnce(&Code<'_>) -> T) -> T {
        let document: Document = text.parse().unwrap();
        look(&Code::new(&document, document.allocation.as_ref().unwrap()))
    }

    fn executed(text: &str) -> [f64; 5] {
        let total: Cost = with_code(text, |code| code.executed().into_iter().sum());
        total.kinds().map(|(_, count)| count)
    }

    fn counted_loop(back_edge: &str, exit_edge: &str) -> String {
        format!(
            "machine x86_64\nframe 1
            block0 count(2):\n op def v0@p0\n spill p0 -> slot0\n branch -> block1
            block1 count(100):\n op v0@p0\n branch -> block2, block3
            block2 count(98):\n {back_edge}\n branch -> block1
            block3 count(2):\n {exit_edge}\n branch -> block4
            block4 count(2):\n return"
        )
    }

    #[test]
    fn empty_edge_blocks_cost_nothing() {
        assert_eq!(executed(&counted_loop("", "")), [0.0, 2.0, 0.0, 0.0, 0.0]);
    }

    #[test]
    fn an_edit_on_a_back_edge_also_costs_a_jump() {
        let text = counted_loop("reload slot0 -> p0", "");
        assert_eq!(executed(&text), [0.0, 2.0, 98.0, 0.0, 98.0]);
    }

    #[test]
    fn an_edge_block_that_falls_into_its_target_needs_no_jump() {
        assert_eq!(executed(&counted_loop("", "move p0 -> p1")), [2.0, 2.0, 0.0, 0.0, 0.0]);
    }

    #[test]
    fn a_callee_saved_register_in_a_cold_block_taxes_every_call() {
        let text = "machine x86_64\nframe 0
            block0 count(10):\n op def v0@p0\n branch -> block1, block2
            block1 count(0):\n move p0 -> p3\n move p0 -> p12\n return
            block2 count(10):\n return";
        assert_eq!(executed(text), [0.0, 0.0, 0.0, 40.0, 0.0]);
    }

    #[test]
    fn the_captured_costs_are_not_trusted() {
        let text = "machine x86_64\ncost 0 p3\nframe 0\nblock0 count(1):\n op def v0@p3\n return";
        assert_eq!(executed(text), [0.0, 0.0, 0.0, 2.0, 0.0]);
    }

    #[test]
    fn aarch64_saves_in_pairs_and_only_for_calls_that_clobber_everything() {
        let saves = |operation: &str| {
            executed(&format!(
                "machine aarch64\nframe 0\nblock0 count(1):\n op {operation}\n return"
            ))[3]
        };
        assert_eq!(saves("def v0@p19, def v1@p20, def v2@p21"), 4.0);
        assert_eq!(saves("clobbers(p0-p17, p0f-p31f)"), 0.0);
        assert_eq!(saves("clobbers(p0-p28, p0f-p31f)"), 18.0);
    }
}
