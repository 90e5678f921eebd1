//! The machines that a document can name. Stored files rely on them, so they never change.

use hoistway::{Convention, Machine};

type Constructor = fn() -> Machine;

pub(crate) const NAMED: [(&str, Constructor); 2] = [("x86_64", x86_64), ("aarch64", aarch64)];

/// x86-64 as Cranelift allocates it, with the callee-saved registers of System V.
pub fn x86_64() -> Machine {
    Machine { swaps: [false; 3], ..Convention::system_v().machine }
}

/// AArch64 as Cranelift allocates it, with the callee-saved registers of AAPCS64.
pub fn aarch64() -> Machine {
    Convention::aarch64().machine
}
