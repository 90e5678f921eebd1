//! The description of a target's registers and spill slots.

use crate::{Class, Register, RegisterSet};

/// What the allocator may use on a target, and what each register costs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The registers that the allocator may choose. Any other register holds a value only where a
    /// [`Constraint::Fixed`](crate::Constraint::Fixed) operand names it.
    pub allocatable: RegisterSet,
    /// The allocatable registers to try first, for instance because they encode shorter.
    pub preferred: RegisterSet,
    /// Registers that stand for fixed places in memory, such as stack arguments. Only fixed
    /// operands name them, and no edit copies between one of them and other memory.
    pub memory_registers: RegisterSet,
    /// By class, a register outside `allocatable` that edits may overwrite at any time. None is
    /// needed: without one, the allocator borrows a register.
    pub scratch: [Option<Register>; 3],
    /// By class, the number of frame units in a spill slot. A slot is aligned to its size, rounded
    /// up to a power of two. Zero counts as one.
    pub slot_size: [u32; 3],
    /// By [`Register::index`], the number of instructions that a function pays on each call if it
    /// writes the register at all: 2 for a callee-saved one (1 if saved in pairs), 0 for most
    /// others.
    pub first_use_cost: [u8; Register::COUNT],
    /// By class, whether the client can emit an [`Action::Swap`](crate::Action::Swap). If so, swaps
    /// resolve each cycle of copies among registers.
    pub swaps: [bool; 3],
}

impl Machine {
    /// A machine whose `allocatable` registers are all alike and free to use, with one-unit slots.
    pub const fn new(allocatable: RegisterSet) -> Self {
        Self {
            allocatable,
            preferred: allocatable,
            memory_registers: RegisterSet::EMPTY,
            scratch: [None; 3],
            slot_size: [1; 3],
            first_use_cost: [0; Register::COUNT],
            swaps: [false; 3],
        }
    }

    /// Sets the first-use cost of each of `registers`.
    pub fn set_first_use_cost(&mut self, registers: RegisterSet, cost: u8) {
        for class in Class::ALL {
            for register in registers.of_class(class) {
                self.first_use_cost[register.index()] = cost;
            }
        }
    }
}
