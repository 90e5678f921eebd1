//! The API of regalloc2 0.15.4, served by the Hoistway register allocator.
//!
//! Select this package with `[patch.crates-io]`, and Cranelift, Wasmtime or any other client of
//! regalloc2 builds against it unchanged. It holds no allocation logic: [`run_with_ctx`] maps the
//! client's [`Function`] to the allocator's form, and the result back to an [`Output`].
//!
//! It differs from upstream in these ways:
//!
//! - Input is always validated, and [`Ctx::failure`] says what was wrong with it.
//! - The [`checker`] is stricter.
//! - The `fuzzing` and `indexset` modules, the `define_index` macro and Ion's counters are absent.
//! - The `observer` feature and the [`native`] module are additions.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(feature = "observer")]
extern crate std;

pub mod checker;
mod error;
mod function;
mod index;
mod listing;
pub mod native;
#[cfg(feature = "observer")]
pub mod observer;
mod operand;
mod output;
mod register;
mod run;
#[cfg(feature = "enable-serde")]
pub mod serialize;
pub mod ssa;

pub use hoistway;

pub use error::{Failure, RegAllocError};
pub use function::{Function, MachineEnv};
pub use index::{Block, Inst, InstPosition, InstRange, ProgPoint};
pub use operand::{Operand, OperandConstraint, OperandKind, OperandPos};
pub use output::{
    Allocation, AllocationKind, Edit, InstOrEdit, Output, OutputIter, SpillSlot, Stats,
};
pub use register::{PReg, PRegSet, PRegSetIter, RegClass, VReg};
pub use run::{Algorithm, Ctx, RegallocOptions, run, run_with_ctx};
