//! A fast SSA register allocator.

#![no_std]
#![forbid(unsafe_code)]
#![allow(dead_code)]

extern crate alloc;

mod allocation;
mod error;
mod function;
mod ids;
pub mod limits;
mod machine;
mod mask;
mod operand;
mod register;

pub use allocation::{Allocation, Edit, EditKind, LabelRange, Location, Position, Reason};
pub use error::Error;
pub use function::{Flow, Function, Label};
pub use ids::{Block, Edge, Inst, Slot};
pub use machine::Machine;
pub use operand::{Access, Constraint, Operand, Subset, Timing, Value};
pub use register::{Class, Register, RegisterSet};

/// How much analysis to spend on a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effort {
    /// The best code.
    #[default]
    Full,
    /// The same walk with less analysis: sooner done, with more copies.
    Quick,
}

/// The allocator and its reusable buffers. What it allocated before never affects a result.
#[derive(Default)]
pub struct Allocator {
    allocation: Allocation,
}

impl Allocator {
    /// Allocates `function` for `machine`.
    pub fn allocate(
        &mut self,
        function: &Function,
        machine: &Machine,
        effort: Effort,
    ) -> Result<&Allocation, Error> {
        let _ = (machine, effort);
        Err(Error::Block { block: function.entry, problem: "cannot be allocated yet" })
    }
}
