//! Which variable is in which register, now and at the borders of nodes.
//!
//! A live variable that is in no register is in its slot. So a state never lists more variables
//! than there are registers, however many are live.

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::ids::reset;
use crate::mask::{Mask, PerReg, Reg};
use crate::stream::Var;

/// The registers at the current point.
///
/// Freeing a register only changes the masks. Its last holder, and that variable's entry in
/// `places`, are put right when it is filled again.
// Side by side, the two masks would be read as one vector, which stalls after a store to either.
#[repr(C)]
#[derive(Default)]
pub(crate) struct Registers {
    pub occupied: Mask,
    holders: PerReg<Var>,
    /// The occupied registers whose variables are in their slots too, on every path to here. At
    /// the quick effort, they will be if anything reads the slot.
    pub clean: Mask,
    /// The registers whose last holder is each variable.
    places: IndexVec<Var, Mask>,
}

impl Registers {
    pub fn prepare(&mut self, variables: usize) {
        (self.occupied, self.clean) = (Mask::EMPTY, Mask::EMPTY);
        self.holders = PerReg::default();
        reset(&mut self.places, variables.max(1), Mask::EMPTY);
        self.places[Var::default()] = Mask::ALL;
    }

    #[inline(always)]
    pub fn holder(&self, register: Reg) -> Var {
        debug_assert!(self.occupied.contains(register));
        self.holders[register]
    }

    /// The registers that hold `var`.
    #[inline(always)]
    pub fn of(&self, var: Var) -> Mask {
        self.places[var] & self.occupied
    }

    /// Whether the slot of the live variable `var` holds it.
    #[inline(always)]
    pub fn is_stored(&self, var: Var) -> bool {
        (self.of(var) - self.clean).is_empty()
    }

    #[inline(always)]
    pub fn delivery(&self, var: Var) -> Delivery {
        Delivery { holders: self.of(var), is_stored: self.is_stored(var) }
    }

    #[inline(always)]
    pub fn put(&mut self, register: Reg, var: Var, is_stored: bool) {
        debug_assert!(!self.occupied.contains(register));
        self.places[core::mem::replace(&mut self.holders[register], var)] -= register.mask();
        self.places[var] |= register.mask();
        self.occupied |= register.mask();
        self.clean |= register.mask().only_if(is_stored);
    }

    #[inline(always)]
    pub fn vacate(&mut self, registers: Mask) {
        self.occupied -= registers;
        self.clean -= registers;
    }
}

/// A saved state.
#[derive(Clone, Copy, Default)]
pub(crate) struct Snapshot {
    pub occupied: Mask,
    pub clean: Mask,
    /// The first of its pages, which reach as far as its occupied registers.
    start: usize,
}

/// The registers on a page. A fixed size lets whole pages be copied and compared at once.
const PAGE: usize = 16;

#[derive(Default)]
pub(crate) struct Album {
    pages: Vec<[Var; PAGE]>,
}

/// Where a live variable is as a link starts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Delivery {
    pub holders: Mask,
    pub is_stored: bool,
}

impl Album {
    pub fn clear(&mut self) {
        self.pages.clear();
    }

    #[inline]
    pub fn save(&mut self, registers: &Registers) -> Snapshot {
        let (occupied, start) = (registers.occupied, self.pages.len());
        let pages = registers.holders.0.as_chunks::<PAGE>().0;
        pages[..occupied.width().div_ceil(PAGE)].iter().for_each(|page| self.pages.push(*page));
        Snapshot { occupied, clean: registers.clean, start }
    }

    #[inline]
    pub fn restore(&self, snapshot: Snapshot, registers: &mut Registers) {
        let unchanged = self.unchanged(snapshot, registers);
        registers.occupied = unchanged;
        for register in snapshot.occupied - unchanged {
            registers.put(register, self.holder(snapshot, register), false);
        }
        registers.clean = snapshot.clean;
    }

    #[inline(always)]
    pub fn holder(&self, snapshot: Snapshot, register: Reg) -> Var {
        self.pages[snapshot.start + register.index() / PAGE][register.index() % PAGE]
    }

    /// The first of `likely` if it holds `var` in `snapshot`, and else all registers that do.
    #[inline(always)]
    pub fn find_near(&self, snapshot: Snapshot, var: Var, likely: Mask) -> Mask {
        match (likely & snapshot.occupied).first() {
            Some(register) if self.holder(snapshot, register) == var => register.mask(),
            _ => self.find(snapshot, var),
        }
    }

    /// The registers that hold `var` in `snapshot`.
    #[inline]
    pub fn find(&self, snapshot: Snapshot, var: Var) -> Mask {
        self.compare(snapshot, |_| [var; PAGE])
    }

    /// The registers that hold the same variable in `snapshot` as they do now.
    #[inline]
    pub fn agreement(&self, snapshot: Snapshot, registers: &Registers) -> Mask {
        self.unchanged(snapshot, registers) & registers.occupied
    }

    /// The registers of `snapshot` that nothing else has been put in, though they may be free now.
    #[inline]
    fn unchanged(&self, snapshot: Snapshot, registers: &Registers) -> Mask {
        self.compare(snapshot, |page| registers.holders.0.as_chunks().0[page])
    }

    #[inline(always)]
    fn compare(&self, snapshot: Snapshot, other: impl Fn(usize) -> [Var; PAGE]) -> Mask {
        let mut equal = 0;
        for page in 0..snapshot.occupied.width().div_ceil(PAGE) {
            let (ours, theirs) = (&self.pages[snapshot.start + page], other(page));
            // Variables have 30 bits, so only zero borrows from the sign. Unlike `==` and a shift
            // by zero, this keeps the lanes in vector registers.
            let matches = |lane: usize| {
                ((ours[lane].raw() ^ theirs[lane].raw()) as i32).wrapping_sub(1) >> 31
            };
            let mut bits = 0;
            for lane in 0..PAGE {
                bits |= matches(lane) & (2 << lane);
            }
            equal |= u64::from(bits as u32 >> 1) << (page * PAGE);
        }
        snapshot.occupied & Mask(equal)
    }
}
