//! Registers within one class. Classes are allocated one at a time, so a set is a single word.

use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Index, IndexMut, Sub, SubAssign};

use crate::{Class, Register};

/// A register of the class that is being allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reg(u8);

impl Reg {
    pub const FIRST: Self = Self(0);

    #[inline]
    pub fn of(register: Register) -> Self {
        Self(register.number())
    }

    #[inline]
    pub fn in_class(self, class: Class) -> Register {
        Register::new(class, self.0 & 63)
    }

    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0 & 63)
    }

    #[inline]
    pub fn mask(self) -> Mask {
        Mask(1 << self.index())
    }
}

/// A set of [`Reg`]s. Iterates in ascending order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mask(pub u64);

impl Mask {
    pub const EMPTY: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    /// The registers whose numbers are below `limit`.
    pub fn below(limit: u8) -> Self {
        Self(1u64.checked_shl(limit.into()).map_or(u64::MAX, |bit| bit - 1))
    }

    /// The members that pass `test`.
    #[inline]
    pub fn matching(self, mut test: impl FnMut(Reg) -> bool) -> Self {
        Self(self.fold(0, |bits, register| bits | u64::from(test(register)) << register.index()))
    }

    /// One more than the number of the highest member.
    #[inline]
    pub fn width(self) -> usize {
        (u64::BITS - self.0.leading_zeros()) as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    #[inline]
    pub fn has_several(self) -> bool {
        self.0 & self.0.wrapping_sub(1) != 0
    }

    #[inline]
    pub fn contains(self, register: Reg) -> bool {
        self.intersects(register.mask())
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// This set if `condition` holds, and else the empty one.
    #[inline]
    pub fn only_if(self, condition: bool) -> Self {
        Self(self.0 & u64::from(condition).wrapping_neg())
    }

    /// The members that are also in `wanted` or, if there are none, all members.
    #[inline]
    pub fn prefer(self, wanted: Self) -> Self {
        if self.intersects(wanted) { self & wanted } else { self }
    }

    /// The members outside `unwanted` or, if there are none, all members.
    #[inline]
    pub fn avoid(self, unwanted: Self) -> Self {
        self.prefer(Self(!unwanted.0))
    }
}

impl Iterator for Mask {
    type Item = Reg;

    #[inline]
    fn next(&mut self) -> Option<Reg> {
        let register = self.first()?;
        self.0 &= self.0.wrapping_sub(1);
        Some(register)
    }
}

impl FromIterator<Reg> for Mask {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Reg>>(registers: I) -> Self {
        registers.into_iter().fold(Self::EMPTY, |all, register| all | register.mask())
    }
}

macro_rules! set_operator {
    ($operator:ident $method:ident $assign:ident $assign_method:ident, $apply:expr) => {
        impl $operator for Mask {
            type Output = Self;
            #[inline]
            fn $method(self, other: Self) -> Self {
                Self($apply(self.0, other.0))
            }
        }

        impl $assign for Mask {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}

set_operator!(BitOr bitor BitOrAssign bitor_assign, u64::bitor);
set_operator!(BitAnd bitand BitAndAssign bitand_assign, u64::bitand);
set_operator!(Sub sub SubAssign sub_assign, |left: u64, right: u64| left & !right);

/// A table with an entry for each [`Reg`].
#[derive(Clone, Debug)]
pub(crate) struct PerReg<T>(pub [T; Register::PER_CLASS]);

impl<T: Copy + Default> Default for PerReg<T> {
    fn default() -> Self {
        Self([T::default(); Register::PER_CLASS])
    }
}

impl<T> Index<Reg> for PerReg<T> {
    type Output = T;
    #[inline]
    fn index(&self, register: Reg) -> &T {
        &self.0[register.index()]
    }
}

impl<T> IndexMut<Reg> for PerReg<T> {
    #[inline]
    fn index_mut(&mut self, register: Reg) -> &mut T {
        &mut self.0[register.index()]
    }
}
