//! A strict symbolic checker for register allocations. It shares types with the allocator, and no
//! logic.
//!
//! An allocation is correct when:
//!
//! - every location suits its operand's class and constraint, and every slot is aligned and lies
//!   inside the frame;
//! - no instruction writes a location that another of its operands occupies at the time;
//! - every edit is one that the client can emit, at a position that executes;
//! - on every path, each use finds its value in its location, and so does each instruction of a
//!   label range.
//!
//! Copying garbage is no fault unless something reads it as a value. In unreachable blocks, only
//! the first rule and the form of edits are checked.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod definitions;
mod demands;
mod edits;
mod error;
mod flow;
mod graph;
mod labels;
mod operands;
mod places;
mod view;

use hoistway::{Allocation, Function, Machine};

pub use error::{Error, Found, Reader};
pub use view::{Transfer, View};

/// Checks that `allocation` is a correct allocation of `function` for `machine`.
pub fn check(function: &Function, machine: &Machine, allocation: &Allocation) -> Result<(), Error> {
    check_view(&view::Native::new(function, machine, allocation)?)
}

/// Checks an allocation that is held in other types than the allocator's. Returns the first fault
/// that it meets.
pub fn check_view(view: &impl View) -> Result<(), Error> {
    let graph = graph::Graph::new(view)?;
    let places = places::Places::new(view);
    operands::check(view, &graph, &places)?;
    let definitions = definitions::Definitions::new(view, &graph)?;
    let edits = edits::Edits::new(view, &graph, &places, &definitions)?;
    let labels = labels::Claims::new(view, &graph, &places, &definitions, &edits)?;
    let sole_arguments = definitions::sole_arguments(view, &graph);
    flow::Program { view, graph, places, definitions, sole_arguments, edits, labels }.check()
}
