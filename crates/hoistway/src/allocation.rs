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

impl Location {
    /// The register, if this is one.
    #[inline]
    pub fn register(self) -> Option<Register> {
        match self {
            Location::Register(register) => Some(register),
            Location::Slot(_) => None,
        }
    }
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

/// The kinds of [`Action`], for statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EditKind {
    /// Copies a register to another of its class.
    Move,
    /// Stores a register in a slot.
    Spill,
    /// Loads a register from a slot.
    Reload,
    /// Exchanges two registers.
    Swap,
    /// Computes a value again.
    Recompute,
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

/// An operation that the client must emit. It leaves all else as it is, condition flags included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Copies a location to another, never from memory to memory.
    Copy {
        /// The location that it reads.
        from: Location,
        /// The location that it writes.
        to: Location,
    },
    /// Exchanges two registers of a class that has [`Machine::swaps`](crate::Machine::swaps).
    Swap(Register, Register),
    /// Computes one of the [`Function::recomputable`](crate::Function::recomputable) values again.
    Recompute {
        /// The value.
        value: Value,
        /// The register that it writes.
        to: Register,
    },
}

impl Action {
    fn kind(self) -> EditKind {
        match self {
            Action::Copy { from: Location::Slot(_), .. } => EditKind::Reload,
            Action::Copy { to: Location::Slot(_), .. } => EditKind::Spill,
            Action::Copy { .. } => EditKind::Move,
            Action::Swap(..) => EditKind::Swap,
            Action::Recompute { .. } => EditKind::Recompute,
        }
    }

    /// The locations that it reads.
    pub fn sources(self) -> impl Iterator<Item = Location> + Clone {
        let sources = match self {
            Action::Copy { from, .. } => [Some(from), None],
            Action::Swap(first, second) => [first, second].map(|it| Some(Location::Register(it))),
            Action::Recompute { .. } => [None, None],
        };
        sources.into_iter().flatten()
    }

    /// The locations that it writes, each at the same index as its source.
    pub fn destinations(self) -> impl Iterator<Item = Location> + Clone {
        let destinations = match self {
            Action::Copy { to, .. } => [Some(to), None],
            Action::Swap(first, second) => [second, first].map(|it| Some(Location::Register(it))),
            Action::Recompute { to, .. } => [Some(Location::Register(to)), None],
        };
        destinations.into_iter().flatten()
    }
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Action::Copy { from, to } => {
                let word = match self.kind() {
                    EditKind::Reload => "reload",
                    EditKind::Spill => "spill",
                    _ => "move",
                };
                write!(formatter, "{word} {from} -> {to}")
            }
            Action::Swap(first, second) => write!(formatter, "swap {first}, {second}"),
            Action::Recompute { value, to } => write!(formatter, "recompute {value} -> {to}"),
        }
    }
}

/// Something that the client must insert between its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edit {
    /// Where it executes.
    pub position: Position,
    /// What it does.
    pub action: Action,
    /// The value that it delivers, in a swap to the second register. `None` if it saves or restores
    /// a borrowed register.
    pub value: Option<Value>,
    /// Why it exists.
    pub reason: Reason,
}

impl Edit {
    /// The kind of its action.
    pub fn kind(&self) -> EditKind {
        self.action.kind()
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
    /// The location of each operand; see
    /// [`Function::operand_range`](crate::Function::operand_range).
    pub locations: Vec<Location>,
    /// The edits to insert. Those at instructions come first, by instruction number and with
    /// `Before` ahead of `After`; those on edges follow, by edge number. Edits at one position
    /// execute in this order.
    pub edits: Vec<Edit>,
    /// The size of the spill area, in frame units.
    pub frame_size: u32,
    /// The locations of labelled variables, sorted, and disjoint within each label.
    pub label_ranges: Vec<LabelRange>,
}

impl Allocation {
    /// The edits at `position`, in the order in which they execute.
    pub fn edits_at(&self, position: Position) -> &[Edit] {
        let rank = |position| match position {
            Position::Before(inst) => (false, inst.raw(), false),
            Position::After(inst) => (false, inst.raw(), true),
            Position::Edge(edge) => (true, edge.raw(), false),
        };
        let start = self.edits.partition_point(|edit| rank(edit.position) < rank(position));
        let rest = &self.edits[start..];
        &rest[..rest.partition_point(|edit| edit.position == position)]
    }

    /// The edges that have edits, in ascending order. These, and no others, need a block.
    pub fn split_edges(&self) -> impl Iterator<Item = Edge> {
        let runs = self.edits.chunk_by(|a, b| a.position == b.position);
        runs.filter_map(|run| match run[0].position {
            Position::Edge(edge) => Some(edge),
            _ => None,
        })
    }
}
