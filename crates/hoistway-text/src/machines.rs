//! The machines that a document can name. Stored files rely on them, so they never change.

use core::ops::RangeInclusive;

use hoistway::{Machine, RegisterSet};

type Constructor = fn() -> Machine;

pub(crate) const NAMED: [(&str, Constructor); 2] = [("x86_64", x86_64), ("aarch64", aarch64)];

/// x86-64 as Cranelift allocates it, with the callee-saved registers of System V.
pub fn x86_64() -> Machine {
    let preferred = [mask(0..=2) | mask(6..=11), mask(0..=7), 0];
    let callee_saved = mask(3..=3) | mask(12..=15);
    cranelift(preferred, [callee_saved, mask(8..=15), 0], [callee_saved, 0, 0])
}

/// AArch64 as Cranelift allocates it, with the callee-saved registers of AAPCS64.
pub fn aarch64() -> Machine {
    let callee_saved = [mask(19..=28), mask(8..=15), 0];
    cranelift([mask(0..=15), mask(0..=7) | mask(16..=31), 0], callee_saved, callee_saved)
}

fn cranelift(preferred: [u64; 3], others: [u64; 3], callee_saved: [u64; 3]) -> Machine {
    let preferred = RegisterSet::from_masks(preferred);
    let allocatable = preferred | RegisterSet::from_masks(others);
    let mut machine = Machine { preferred, slot_size: [1, 2, 1], ..Machine::new(allocatable) };
    machine.set_first_use_cost(RegisterSet::from_masks(callee_saved), 2);
    machine
}

fn mask(numbers: RangeInclusive<u8>) -> u64 {
    numbers.map(|number| 1 << number).sum()
}
