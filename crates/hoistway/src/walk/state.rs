//! Which variable is in which register, now and at the borders of nodes.
//!
//! A live variable that is in no register is in its slot. So a state never lists more variables
//! than there are registers, however many are live.

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::ids::reset;
use crate::mask::{Mask, PerReg, Reg};
use crate::stream::Var;

/// The registers at the current point. Free ones have stale holders.
#[derive(Default)]
pub(crate) struct Registers {
    pub occupied: Mask,
    /// The occupied registers whose variables are in their slots too, on every path to here.
    pub clean: Mask,
    holders: PerReg<Var>,
    places: IndexVec<Var, Mask>,
}

impl Registers {
    pub fn prepare(&mut self, variables: usize) {
        (self.occupied, self.clean) = (Mask::EMPTY, Mask::EMPTY);
        reset(&mut self.places, variables, Mask::EMPTY);
    }

    #[inline]
    pub fn holder(&self, register: Reg) -> Var {
        debug_assert!(self.occupied.contains(register));
        self.holders[register]
    }

    /// The registers that hold `var`.
    #[inline]
    pub fn of(&self, var: Var) -> Mask {
        self.places[var]
    }

    /// Whether the slot of the live variable `var` holds it.
    #[inline]
    pub fn is_stored(&self, var: Var) -> bool {
        (self.places[var] - self.clean).is_empty()
    }

    #[inline]
    pub fn put(&mut self, register: Reg, var: Var, is_stored: bool) {
        debug_assert!(!self.occupied.contains(register));
        self.holders[register] = var;
        self.places[var] |= register.mask();
        self.occupied |= register.mask();
        self.clean |= if is_stored { register.mask() } else { Mask::EMPTY };
    }

    /// Frees those of `registers` that are occupied.
    #[inline]
    pub fn vacate(&mut self, registers: Mask) {
        for register in registers & self.occupied {
            self.places[self.holders[register]] -= registers;
        }
        self.occupied -= registers;
        self.clean -= registers;
    }

    /// Frees the registers of `var` if it `dies`. Spares the caller a branch that is hard to predict.
    #[inline]
    pub fn release_if(&mut self, var: Var, dies: bool) {
        let freed = if dies { self.places[var] } else { Mask::EMPTY };
        self.places[var] -= freed;
        self.occupied -= freed;
        self.clean -= freed;
    }
}

/// A saved state.
#[derive(Clone, Copy, Default)]
pub(crate) struct Snapshot {
    pub occupied: Mask,
    pub clean: Mask,
    /// Where its holders start in the album, indexed by register.
    start: usize,
}

#[derive(Default)]
pub(crate) struct Album {
    holders: Vec<Var>,
}

impl Album {
    pub fn clear(&mut self) {
        self.holders.clear();
    }

    #[inline]
    pub fn save(&mut self, registers: &Registers) -> Snapshot {
        let (occupied, start) = (registers.occupied, self.holders.len());
        self.holders.extend_from_slice(&registers.holders.0[..occupied.width()]);
        Snapshot { occupied, clean: registers.clean, start }
    }

    #[inline]
    pub fn restore(&self, snapshot: Snapshot, registers: &mut Registers) {
        let same = self.agreement(snapshot, registers);
        registers.vacate(registers.occupied - same);
        for register in snapshot.occupied - same {
            registers.put(register, self.holder(snapshot, register), false);
        }
        registers.clean = snapshot.clean;
    }

    #[inline]
    pub fn holder(&self, snapshot: Snapshot, register: Reg) -> Var {
        self.holders[snapshot.start + register.index()]
    }

    /// The registers that hold `var` in `snapshot`.
    #[inline]
    pub fn find(&self, snapshot: Snapshot, var: Var) -> Mask {
        snapshot.occupied & equal_places(self.row(snapshot).iter().map(|&holder| holder == var))
    }

    /// The registers that hold the same variable in `snapshot` as they do now.
    #[inline]
    pub fn agreement(&self, snapshot: Snapshot, registers: &Registers) -> Mask {
        let pairs = self.row(snapshot).iter().zip(&registers.holders.0);
        snapshot.occupied & registers.occupied & equal_places(pairs.map(|(then, now)| then == now))
    }

    #[inline]
    fn row(&self, snapshot: Snapshot) -> &[Var] {
        &self.holders[snapshot.start..][..snapshot.occupied.width()]
    }
}

#[inline]
fn equal_places(answers: impl DoubleEndedIterator<Item = bool>) -> Mask {
    Mask(answers.rev().fold(0, |bits, answer| bits << 1 | u64::from(answer)))
}
