//! The allocator's output: a location for each operand, and the copies between instructions.

use alloc::vec::Vec;
use core::fmt;

use crate::{Edge, Inst, Register, Slot, Value};

/// A place that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    /// A register.
    Register(Register),
    /// A spill slot, as wide as [`Machine::slot_size`](crate::Machine::slot_size) says.
    Slot(Slot),
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Register(register) => register.fmt(formatter),
            Location::Slot(slot) => slot.fmt(formatter),
        }
    }
}

/// Where an edit executes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// Just before an instruction.
    Before(Inst),
    /// Just after an instruction, which never ends its block.
    After(Inst),
    /// On an edge, which the client must split to hold it. This occurs only where the target has
    /// several predecessors, and the source has several successors or a branch with operands.
    Edge(Edge),
}

/// What an edit does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EditKind {
    /// Copies a register to another of its class.
    Move,
    /// Stores a register in a slot.
    Spill,
    /// Loads a register from a slot.
    Reload,
}

/// Why an edit exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// An operand needs the value where it was not.
    Operand,
    /// A def reuses the register of an input that is still needed.
    Reuse,
    /// The instruction overwrites the value's register, or needs it for another value.
    Displaced,
    /// The value gives up its register, as there are too few.
    Pressure,
    /// The value is stored once at its definition, for all the places where it loses its register.
    Definition,
    /// A branch argument becomes a block parameter.
    Parameter,
    /// Paths that join must agree on where the value is.
    Merge,
    /// A loop expects the value elsewhere than it is on entry.
    LoopEntry,
    /// A loop's next iteration expects the value elsewhere than this one leaves it.
    BackEdge,
    /// A temporary breaks a cycle of copies, or carries a value from memory to memory.
    Temporary,
}

/// A copy that the client must insert. It never goes from memory to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Where it executes.
    pub position: Position,
    /// The location that it reads.
    pub from: Location,
    /// The location that it writes.
    pub to: Location,
    /// The value that it copies, or `None` if it saves or restores a borrowed register.
    pub value: Option<Value>,
    /// Why it exists.
    pub reason: Reason,
}

impl Edit {
    /// What the edit does.
    pub fn kind(&self) -> EditKind {
        match (self.from, self.to) {
            (Location::Slot(_), _) => EditKind::Reload,
            (_, Location::Slot(_)) => EditKind::Spill,
            _ => EditKind::Move,
        }
    }
}

/// Where a labelled variable is over a run of instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LabelRange {
    /// The [`Label::label`](crate::Label::label) of the variable.
    pub label: u32,
    /// The first instruction of the run.
    pub start: Inst,
    /// The instruction after the run's last, by number.
    pub end: Inst,
    /// Holds the variable as each instruction of the run starts, after the edits before it.
    pub location: Location,
}

/// The result of allocating a [`Function`](crate::Function).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// The location of each operand; see [`Function::operand_range`](crate::Function::operand_range).
    pub locations: Vec<Location>,
    /// The copies to insert. Those at instructions come first, by instruction number and with
    /// `Before` ahead of `After`; those on edges follow, by edge number. Edits at one position
    /// execute in this order.
    pub edits: Vec<Edit>,
    /// The size of the spill area, in frame units.
    pub frame_size: u32,
    /// The locations of labelled variables, sorted, and disjoint within each label.
    pub label_ranges: Vec<LabelRange>,
}
