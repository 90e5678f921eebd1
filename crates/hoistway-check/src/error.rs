//! The faults that the checker reports.

use core::fmt;

use hoistway::{Action, Block, Inst, LabelRange, Location, Position, Value};

use crate::Transfer;

/// A fault in an allocation, or in the function if that leaves no way to judge the allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named in each variant's message")]
pub enum Error {
    /// The function's blocks or edges are malformed.
    #[error("{block} {problem}")]
    Block { block: Block, problem: &'static str },
    /// The function is not in SSA form.
    #[error("{value} {problem} at {inst}")]
    Value { value: Value, inst: Inst, problem: &'static str },
    /// The allocation does not have one location for each operand.
    #[error("there are {locations} locations for {operands} operands")]
    LocationCount { operands: usize, locations: usize },
    /// An operand has a location that it may not have.
    #[error("operand {index} of {inst} has {value} in {location}, which {problem}")]
    Operand { inst: Inst, index: usize, value: Value, location: Location, problem: &'static str },
    /// A def writes where another operand of its instruction still is.
    #[error("operand {def} of {inst} writes {location}, which operand {other} also occupies")]
    Overlap { inst: Inst, def: usize, other: usize, location: Location },
    /// An edit cannot be emitted, or not at its position.
    #[error("{edit} {problem}")]
    Edit { edit: Transfer, problem: &'static str },
    /// A label range is malformed, or was not asked for.
    #[error("the range {}..{} of label {} in {} {problem}",
        range.start, range.end, range.label, range.location)]
    LabelRange { range: LabelRange, problem: &'static str },
    /// On some path a location does not hold the value that is read from it. Followed back through
    /// edits and block parameters, the read needs `needed` in `origin`, which holds `found`.
    #[error("{reader}, but on some path that takes {needed} from {origin}, which {found}")]
    WrongValue { reader: Reader, needed: Value, origin: Location, found: Found },
}

/// Something that relies on a location's holding a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named in each variant's message")]
pub enum Reader {
    /// The operand `index` of `inst`.
    Operand { inst: Inst, index: u32, value: Value, location: Location },
    /// A range of `label` that covers `inst`.
    Label { inst: Inst, label: u32, value: Value, location: Location },
}

impl Reader {
    /// The value that it expects, and where.
    pub(crate) fn expectation(self) -> (Value, Location) {
        let (Self::Operand { value, location, .. } | Self::Label { value, location, .. }) = self;
        (value, location)
    }
}

impl fmt::Display for Reader {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operand { inst, index, .. } => write!(formatter, "operand {index} of {inst}")?,
            Self::Label { inst, label, .. } => write!(formatter, "label {label} at {inst}")?,
        }
        let (value, location) = self.expectation();
        write!(formatter, " expects {value} in {location}")
    }
}

/// What a location holds instead of the value that is needed there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named in each variant's message")]
pub enum Found {
    /// Nothing has written it since the function's entry.
    Nothing,
    /// `inst` wrote `value` to `location`, which is or overlaps it.
    Def { inst: Inst, value: Value, location: Location },
    /// The instruction clobbered it.
    Clobber(Inst),
    /// An edit wrote a part of it, or wrote it with a register of another class.
    Fragment(Transfer),
    /// An edit recomputed another value in it.
    Recomputed(Transfer),
}

impl fmt::Display for Found {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => write!(formatter, "nothing has written"),
            Self::Def { inst, value, location } => {
                write!(formatter, "holds {value} since {inst} wrote it to {location}")
            }
            Self::Clobber(inst) => write!(formatter, "{inst} has clobbered"),
            Self::Fragment(edit) => {
                write!(formatter, "{edit} has overwritten in part or with another class")
            }
            Self::Recomputed(edit) => write!(formatter, "{edit} has overwritten"),
        }
    }
}

impl fmt::Display for Transfer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.action {
            Action::Copy { from, to } => write!(formatter, "the copy from {from} to {to} ")?,
            Action::Swap(first, second) => write!(formatter, "the swap of {first} and {second} ")?,
            Action::Recompute { value, to } => {
                write!(formatter, "the recomputation of {value} in {to} ")?;
            }
        }
        match self.position {
            Position::Before(inst) => write!(formatter, "before {inst}"),
            Position::After(inst) => write!(formatter, "after {inst}"),
            Position::Edge(edge) => write!(formatter, "on {edge}"),
        }
    }
}
