//! The allocator's machine for a client's environment.
//!
//! An environment does not say which registers are callee-saved. The non-preferred ones are on
//! aarch64, s390x and Pulley, and are taken to be for unknown clients. Cranelift's other two
//! targets also demote registers that merely encode longer, and are recognised by their preferred
//! sets.

use hoistway::{Class, Error, Machine, RegisterSet};

use crate::{Failure, MachineEnv, PRegSet};

/// A save in the prologue and a restore in the epilogue.
const CALLEE_SAVED_COST: u8 = 2;

/// The preferred registers of aarch64, which saves and restores in pairs at half that cost.
const AARCH64: [u64; 3] = [span(0, 15), span(0, 7) | span(16, 31), 0];

/// The mask of the registers from `first` to `last`.
const fn span(first: u32, last: u32) -> u64 {
    (2 << last) - (1 << first)
}

/// The preferred and the callee-saved registers of x86-64 under System V, and of RISC-V.
const KNOWN_TARGETS: [([u64; 3], [u64; 3]); 2] = [
    ([span(0, 2) | span(6, 11), span(0, 7), 0], [span(3, 3) | span(12, 15), 0, 0]),
    (
        [span(10, 15), span(10, 15), span(8, 15)],
        [span(8, 9) | span(18, 27), span(8, 9) | span(18, 27), 0],
    ),
];

/// The machine that the drop-in allocates for under `env`, with one-unit slots. For each function
/// it then asks for the slot sizes, and waives the cost of integer registers that are clobbered.
pub fn machine(env: &MachineEnv) -> Result<Machine, Failure> {
    check_classes(env)?;
    Ok(machine_with_clobbers(env, 0))
}

/// The machine for a function whose instructions clobber this mask of integer registers.
pub(super) fn machine_with_clobbers(env: &MachineEnv, clobbered: u64) -> Machine {
    let allocatable = PRegSet::from(env).native();
    let [int, float, vector] = env.preferred_regs_by_class;
    let preferred = (int | float | vector).native();
    let mut machine = Machine {
        preferred,
        memory_registers: env.fixed_stack_slots.iter().map(|it| it.native()).collect(),
        scratch: env.scratch_by_class.map(|scratch| scratch.map(|it| it.native())),
        ..Machine::new(allocatable)
    };
    let known = KNOWN_TARGETS.iter().find(|target| RegisterSet::from_masks(target.0) == preferred);
    let callee_saved = known.map_or(allocatable - preferred, |it| RegisterSet::from_masks(it.1));
    // A clobbered integer register is saved anyway, or needs no saving. That is untrue of floats:
    // calls on aarch64 and s390x clobber the upper halves of callee-saved ones.
    let free = RegisterSet::from_masks([clobbered, 0, 0]);
    let per_instruction = if preferred == RegisterSet::from_masks(AARCH64) { 2 } else { 1 };
    let cost = CALLEE_SAVED_COST / per_instruction;
    machine.set_first_use_cost((callee_saved & allocatable) - free, cost);
    machine
}

/// Checks that each class lists only its own registers.
pub(super) fn check_classes(env: &MachineEnv) -> Result<(), Failure> {
    for class in Class::ALL {
        let index = class.index();
        let listed = env.preferred_regs_by_class[index] | env.non_preferred_regs_by_class[index];
        let others = Class::ALL.map(|other| if other == class { 0 } else { u64::MAX });
        if let Some(register) = (listed.native() & RegisterSet::from_masks(others)).first() {
            return Err(
                Error::Machine { register, problem: "is listed under another class" }.into()
            );
        }
    }
    Ok(())
}
