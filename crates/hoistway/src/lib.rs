//! A fast SSA register allocator.
//!
//! A compiler with mutable variables starts at [`Builder`], and one that has SSA form at
//! [`Function`]. [`Convention`] has ready machines. The manual is `docs/library.md`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod allocation;
mod allocator;
mod bank;
mod budget;
mod builder;
mod convention;
mod draft;
mod error;
mod extras;
mod function;
mod graph;
mod ids;
mod job;
mod labels;
pub mod limits;
mod liveness;
mod lookahead;
mod machine;
mod mask;
mod matching;
mod operand;
mod output;
mod register;
mod resolve;
mod sets;
mod stream;
mod survey;
mod tuning;
mod unreachable;
mod walk;

pub use allocation::{Action, Allocation, Edit, EditKind, LabelRange, Location, Position, Reason};
pub use allocator::{Allocator, Effort};
pub use builder::{Builder, Placement, Program, ProgramError};
pub use convention::Convention;
pub use error::Error;
pub use function::{Flow, Function, Label};
pub use ids::{Block, Edge, Inst, Slot};
pub use machine::Machine;
pub use operand::{Access, Constraint, Operand, Subset, Timing, Value};
pub use register::{Class, Register, RegisterSet};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
