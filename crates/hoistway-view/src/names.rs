//! The words that the page shows for registers, edits and reasons.

use hoistway::{Class, EditKind, Location, Machine, Reason};
use hoistway_text::machines;

const X86_64: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];

/// A location's name: the assembler's on a machine that the text format knows.
pub(crate) fn location(machine: &Machine, location: Location) -> String {
    let Location::Register(register) = location else { return location.to_string() };
    let is_x86_64 = machine.allocatable == machines::x86_64().allocatable;
    let is_aarch64 = machine.allocatable == machines::aarch64().allocatable;
    match (register.class(), usize::from(register.number())) {
        (Class::Int, number @ ..8) if is_x86_64 => X86_64[number].to_owned(),
        (Class::Int, number @ ..16) if is_x86_64 => format!("r{number}"),
        (Class::Float, number @ ..16) if is_x86_64 => format!("xmm{number}"),
        (Class::Int, number @ ..31) if is_aarch64 => format!("x{number}"),
        // Not `v`, which starts the name of a value.
        (Class::Float, number @ ..32) if is_aarch64 => format!("q{number}"),
        _ => register.to_string(),
    }
}

pub(crate) fn kind(kind: EditKind) -> &'static str {
    match kind {
        EditKind::Move => "move",
        EditKind::Spill => "spill",
        EditKind::Reload => "reload",
        EditKind::Swap => "swap",
        EditKind::Recompute => "recompute",
    }
}

/// A reason's name and its explanation.
pub(crate) fn reason(reason: Reason) -> (&'static str, &'static str) {
    match reason {
        Reason::Operand => ("operand", "An instruction needs the value here."),
        Reason::Reuse => ("reuse", "A result takes over its register while it is still needed."),
        Reason::Displaced => ("displaced", "An instruction overwrites or needs its register."),
        Reason::Pressure => ("pressure", "More values are live than there are registers."),
        Reason::Definition => ("definition", "One store here serves all later reloads."),
        Reason::Parameter => ("parameter", "A branch passes it to a block parameter."),
        Reason::Merge => ("merge", "Paths that join must agree on its place."),
        Reason::LoopEntry => ("loop entry", "The loop ahead keeps it in another place."),
        Reason::BackEdge => ("back edge", "The next iteration starts with it in another place."),
        Reason::Temporary => ("temporary", "It breaks a cycle of copies, or passes between slots."),
    }
}
