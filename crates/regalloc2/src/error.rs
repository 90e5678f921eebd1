//! Why a function was refused: in full, and as the nearest of upstream's errors.

use hoistway::{Error, Value};

use crate::{Block, Inst, VReg};

/// The kind of fault in the input. [`Ctx::failure`](crate::Ctx::failure) and the log say more.
#[derive(Clone, Debug, thiserror::Error)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
#[error("{self:?}")]
pub enum RegAllocError {
    /// The first block has several successors, and the second is a merge among them.
    CritEdge(Block, Block),
    /// The value is defined twice, used where it is not defined, or numbered too high.
    SSA(VReg, Inst),
    /// The block's instructions or successors are malformed.
    BB(Block),
    /// The branch's arguments do not match its successor's parameters.
    Branch(Inst),
    /// The entry block has parameters. A use without a definition is an `SSA` error, which names
    /// it.
    EntryLivein,
    /// The branch has operands and leads to a merge.
    DisallowedBranchArg(Inst),
    /// The machine cannot satisfy an instruction's constraints, or either is self-contradictory.
    TooManyLiveRegs,
    /// The function or its frame exceeds a size limit.
    TooManyOperands,
}

/// A fault in the input, with its place and its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named in each variant's message")]
pub enum Failure {
    /// The allocator's own objection.
    #[error(transparent)]
    Allocator(#[from] Error),
    /// An edge has no place for copies, as its source also has other successors.
    #[error("the edge from {from} to {to} is critical; split it with a block of its own")]
    CriticalEdge { from: hoistway::Block, to: hoistway::Block },
    /// An edge has no place for copies, as they would have to follow the branch's operands.
    #[error("{inst} has operands and branches to the merge {to}; put a block between them")]
    BranchOperands { inst: hoistway::Inst, to: hoistway::Block },
    /// A value's number is not below [`Function::num_vregs`](crate::Function::num_vregs).
    #[error("{inst} mentions {value}, but the function declares only {count} virtual registers")]
    ValueNumber { value: Value, inst: hoistway::Inst, count: usize },
}

impl Failure {
    /// The error that [`run`](crate::run) returns for this fault.
    pub fn error(&self) -> RegAllocError {
        match *self {
            Self::CriticalEdge { from, to } => {
                RegAllocError::CritEdge(Block(from.raw()), Block(to.raw()))
            }
            Self::BranchOperands { inst, .. } => {
                RegAllocError::DisallowedBranchArg(Inst(inst.raw()))
            }
            Self::ValueNumber { value, inst, .. }
            | Self::Allocator(
                Error::Redefined { value, inst } | Error::Undefined { value, inst },
            ) => RegAllocError::SSA(VReg::from_native(value), Inst(inst.raw())),
            Self::Allocator(Error::Block { block, .. }) => RegAllocError::BB(Block(block.raw())),
            Self::Allocator(Error::StrayInstruction { .. }) => RegAllocError::BB(Block::invalid()),
            Self::Allocator(Error::EntryParameters) => RegAllocError::EntryLivein,
            Self::Allocator(Error::Arguments { inst, .. }) => {
                RegAllocError::Branch(Inst(inst.raw()))
            }
            Self::Allocator(Error::TooLarge { .. }) => RegAllocError::TooManyOperands,
            Self::Allocator(_) => RegAllocError::TooManyLiveRegs,
        }
    }
}

/// Refuses a `count` of `what` above `limit`.
pub(crate) fn within_limit(what: &'static str, count: usize, limit: usize) -> Result<(), Failure> {
    if count <= limit { Ok(()) } else { Err(Error::TooLarge { what, count, limit }.into()) }
}
