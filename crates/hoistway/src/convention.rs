//! Ready machines and calling conventions. Registers go by their hardware numbers, and a frame unit
//! is eight bytes.

use core::ops::RangeInclusive;

use crate::{Class, Machine, Register, RegisterSet};

/// A save in the prologue and a restore in the epilogue.
const SAVE_AND_RESTORE: u8 = 2;

/// A target's machine, and what its C calling convention does with the registers.
///
/// Floats and 128-bit vectors share [`Class::Float`]. The stack and frame pointers are not
/// allocatable. All fields are the client's to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Convention {
    /// The machine.
    pub machine: Machine,
    /// The allocatable registers that a function must save if it writes them.
    pub callee_saved: RegisterSet,
    /// The allocatable registers of which a call may overwrite any part.
    pub call_clobbers: RegisterSet,
    arguments: [&'static [Register]; 3],
    results: [&'static [Register]; 3],
}

/// A list of registers of one class.
macro_rules! list {
    ($class:ident: $($number:literal),*) => {
        const { &[$(Register::new(Class::$class, $number)),*] }
    };
}

impl Convention {
    /// x86-64 on Linux, macOS and the BSDs.
    pub fn system_v() -> Self {
        Self {
            arguments: [list!(Int: 7, 6, 2, 1, 8, 9), list!(Float: 0, 1, 2, 3, 4, 5, 6, 7), &[]],
            results: [list!(Int: 0, 2), list!(Float: 0, 1), &[]],
            ..Self::x86_64(set(&[3..=3, 12..=15], &[]))
        }
    }

    /// x86-64 on Windows. An argument's position among all arguments selects its register, so the
    /// second goes in `rdx` or `xmm1` whatever the first is.
    pub fn windows_x64() -> Self {
        Self {
            arguments: [list!(Int: 1, 2, 8, 9), list!(Float: 0, 1, 2, 3), &[]],
            results: [list!(Int: 0), list!(Float: 0), &[]],
            ..Self::x86_64(set(&[3..=3, 6..=7, 12..=15], &[6..=15]))
        }
    }

    /// AArch64 on any system. It leaves `x16` and `x17` to the client and the linker, and `x18` to
    /// the platform. A call preserves only the low halves of `v8` to `v15`, so they are among the
    /// clobbers; a client without vectors can subtract [`Convention::callee_saved`] from those.
    pub fn aarch64() -> Self {
        let mut plain = Self::new(set(&[0..=15, 19..=28], &[0..=31]), set(&[19..=28], &[8..=15]));
        // Registers are saved and restored in pairs.
        plain.machine.set_first_use_cost(plain.callee_saved, SAVE_AND_RESTORE / 2);
        let registers = [
            list!(Int: 0, 1, 2, 3, 4, 5, 6, 7) as &[Register],
            list!(Float: 0, 1, 2, 3, 4, 5, 6, 7),
            &[],
        ];
        let call_clobbers = plain.call_clobbers | set(&[], &[8..=15]);
        Self { arguments: registers, results: registers, call_clobbers, ..plain }
    }

    /// The convention of `triple`, if it is one of the above.
    #[cfg(feature = "target-lexicon")]
    pub fn for_triple(triple: &target_lexicon::Triple) -> Option<Self> {
        use target_lexicon::Architecture::{Aarch64, X86_64, X86_64h};
        use target_lexicon::OperatingSystem::{Cygwin, Uefi, Windows};

        let is_windows = matches!(triple.operating_system, Windows | Uefi | Cygwin);
        match triple.architecture {
            X86_64 | X86_64h if is_windows => Some(Self::windows_x64()),
            X86_64 | X86_64h => Some(Self::system_v()),
            Aarch64(_) => Some(Self::aarch64()),
            _ => None,
        }
    }

    /// The registers that carry the first arguments of `class`, in order.
    pub fn arguments(&self, class: Class) -> &'static [Register] {
        self.arguments[class.index()]
    }

    /// The registers that carry the results of `class`, in order.
    pub fn results(&self, class: Class) -> &'static [Register] {
        self.results[class.index()]
    }

    fn x86_64(callee_saved: RegisterSet) -> Self {
        let mut convention = Self::new(set(&[0..=3, 6..=15], &[0..=15]), callee_saved);
        // The upper eight float registers take a prefix that the lower ones do without.
        convention.machine.preferred = convention.machine.preferred - set(&[], &[8..=15]);
        convention.machine.swaps[Class::Int.index()] = true;
        convention
    }

    fn new(allocatable: RegisterSet, callee_saved: RegisterSet) -> Self {
        let preferred = allocatable - callee_saved;
        let mut machine = Machine { preferred, slot_size: [1, 2, 1], ..Machine::new(allocatable) };
        machine.set_first_use_cost(callee_saved, SAVE_AND_RESTORE);
        Self {
            machine,
            callee_saved,
            call_clobbers: preferred,
            arguments: [&[]; 3],
            results: [&[]; 3],
        }
    }
}

fn set(integers: &[RangeInclusive<u8>], floats: &[RangeInclusive<u8>]) -> RegisterSet {
    let mask = |runs: &[RangeInclusive<u8>]| runs.iter().cloned().flatten().map(|it| 1 << it).sum();
    RegisterSet::from_masks([mask(integers), mask(floats), 0])
}
