//! A machine as the allocation of one class sees it.

use crate::mask::{Mask, Reg};
use crate::{Class, Location, Machine};

#[derive(Clone, Copy)]
pub(crate) struct Bank {
    pub class: Class,
    pub allocatable: Mask,
    pub preferred: Mask,
    /// The allocatable registers that cost nothing to use.
    pub gratis: Mask,
    /// The registers that stand for memory.
    pub memory: Mask,
    pub scratch: Mask,
    call_threshold: u32,
}

impl Bank {
    pub fn new(machine: &Machine, class: Class) -> Self {
        let allocatable = Mask(machine.allocatable.mask(class));
        let is_gratis =
            |register: Reg| machine.first_use_cost[register.in_class(class).index()] == 0;
        Self {
            class,
            allocatable,
            preferred: Mask(machine.preferred.mask(class)),
            gratis: allocatable.matching(is_gratis),
            memory: Mask(machine.memory_registers.mask(class)),
            scratch: machine.scratch[class.index()].map_or(Mask::EMPTY, |it| Reg::of(it).mask()),
            call_threshold: allocatable.len() / 4,
        }
    }

    /// Whether an instruction with these clobbers is treated as a call.
    #[inline]
    pub fn is_call(&self, clobbers: Mask) -> bool {
        (clobbers & self.allocatable).len() > self.call_threshold
    }

    #[inline]
    pub fn location(&self, register: Reg) -> Location {
        Location::Register(register.in_class(self.class))
    }
}
