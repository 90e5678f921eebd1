//! What the checker reads of a function, its machine and its allocation.

use core::ops::Range;

use hoistway::{
    Action, Allocation, Block, Edge, Function, Inst, Label, LabelRange, Location, Machine, Operand,
    Position, RegisterSet, Subset, Value,
};

use crate::Error;

/// What an edit does, without the allocator's account of why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// Where it executes.
    pub position: Position,
    /// What it does.
    pub action: Action,
}

/// A function, its machine and its allocation, in whatever form the client holds them.
///
/// Edges are numbered by block, and within a block in the order of its successors. The checker
/// asks only about blocks and instructions below the two counts.
pub trait View {
    /// The registers and slot sizes. Preferences and costs are ignored.
    fn machine(&self) -> &Machine;
    /// Whether a slot of several units goes by the number of its highest, and not of its lowest.
    fn names_slots_by_last_unit(&self) -> bool;
    /// Whether one instruction may define a value in several operands.
    fn allows_repeated_defs(&self) -> bool;
    /// The block at which execution starts.
    fn entry(&self) -> Block;
    /// The number of blocks.
    fn block_count(&self) -> usize;
    /// The number of instructions.
    fn instruction_count(&self) -> usize;
    /// The instructions of `block`.
    fn instructions(&self, block: Block) -> Range<Inst>;
    /// The parameters of `block`.
    fn parameters(&self, block: Block) -> impl Iterator<Item = Value>;
    /// The targets of the edges that leave `block`.
    fn successors(&self, block: Block) -> impl Iterator<Item = Block>;
    /// The values that `block` passes to the successor at index `successor`.
    fn arguments(&self, block: Block, successor: usize) -> impl Iterator<Item = Value>;
    /// The operands of `inst`, each with the location that it was given.
    fn operands(&self, inst: Inst) -> impl Iterator<Item = (Operand, Location)>;
    /// The registers that `inst` overwrites besides its defs.
    fn clobbers(&self, inst: Inst) -> RegisterSet;
    /// The members of `subset`.
    fn subset(&self, subset: Subset) -> RegisterSet;
    /// Whether the client can recompute `value`.
    fn can_recompute(&self, _value: Value) -> bool {
        false
    }
    /// Whether the client can insert a block into `edge`.
    fn can_split(&self, _edge: Edge) -> bool {
        true
    }
    /// The variables whose locations were asked for.
    fn labels(&self) -> impl Iterator<Item = Label>;
    /// The size of the spill area, in frame units.
    fn frame_size(&self) -> u32;
    /// The edits, in the allocation's order.
    fn edits(&self) -> impl Iterator<Item = Transfer>;
    /// The reported locations of variables, in the allocation's order.
    fn label_ranges(&self) -> impl Iterator<Item = LabelRange>;
}

/// The view of the allocator's own types.
pub(crate) struct Native<'a> {
    function: &'a Function,
    machine: &'a Machine,
    allocation: &'a Allocation,
}

impl<'a> Native<'a> {
    pub fn new(
        function: &'a Function,
        machine: &'a Machine,
        allocation: &'a Allocation,
    ) -> Result<Self, Error> {
        let (operands, locations) = (function.all_operands().len(), allocation.locations.len());
        if operands != locations {
            return Err(Error::LocationCount { operands, locations });
        }
        Ok(Self { function, machine, allocation })
    }
}

impl View for Native<'_> {
    fn machine(&self) -> &Machine {
        self.machine
    }

    fn names_slots_by_last_unit(&self) -> bool {
        false
    }

    fn allows_repeated_defs(&self) -> bool {
        self.function.allow_repeated_defs
    }

    fn entry(&self) -> Block {
        self.function.entry
    }

    fn block_count(&self) -> usize {
        self.function.blocks().len()
    }

    fn instruction_count(&self) -> usize {
        self.function.instructions().len()
    }

    fn instructions(&self, block: Block) -> Range<Inst> {
        self.function.instruction_range(block)
    }

    fn parameters(&self, block: Block) -> impl Iterator<Item = Value> {
        self.function.parameters(block).iter().copied()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.function.edges(block).map(|edge| self.function.target(edge))
    }

    fn arguments(&self, block: Block, successor: usize) -> impl Iterator<Item = Value> {
        // Counted from the first edge, as `nth` would walk a large table once for each entry.
        let edge = self.function.edges(block).next().map(|first| first + successor);
        edge.into_iter().flat_map(|edge| self.function.arguments(edge)).copied()
    }

    fn operands(&self, inst: Inst) -> impl Iterator<Item = (Operand, Location)> {
        let locations = &self.allocation.locations[self.function.operand_range(inst)];
        self.function.operands(inst).iter().copied().zip(locations.iter().copied())
    }

    fn clobbers(&self, inst: Inst) -> RegisterSet {
        self.function.clobbers(inst)
    }

    fn subset(&self, subset: Subset) -> RegisterSet {
        self.function.subsets().get(usize::from(subset.0)).copied().unwrap_or_default()
    }

    fn can_recompute(&self, value: Value) -> bool {
        self.function.recomputable.contains(&value)
    }

    fn can_split(&self, edge: Edge) -> bool {
        !self.function.unsplittable.contains(&edge)
    }

    fn labels(&self) -> impl Iterator<Item = Label> {
        self.function.labels().iter().copied()
    }

    fn frame_size(&self) -> u32 {
        self.allocation.frame_size
    }

    fn edits(&self) -> impl Iterator<Item = Transfer> {
        let edits = self.allocation.edits.iter();
        edits.map(|edit| Transfer { position: edit.position, action: edit.action })
    }

    fn label_ranges(&self) -> impl Iterator<Item = LabelRange> {
        self.allocation.label_ranges.iter().copied()
    }
}
