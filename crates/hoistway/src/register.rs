//! Register classes, registers and sets of them.

use core::fmt;
use core::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// A register file. Values never move between classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// General-purpose registers.
    Int = 0,
    /// Floating-point registers, which on most targets also hold vectors.
    Float = 1,
    /// Vector registers, where they are a file of their own.
    Vector = 2,
}

impl Class {
    /// Every class, in index order.
    pub const ALL: [Class; 3] = [Class::Int, Class::Float, Class::Vector];

    /// The position of this class in [`Class::ALL`] and in per-class arrays.
    #[inline]
    pub const fn index(self) -> usize {
        self as usize
    }

    /// The letter that ends the printed name of this class's registers and values.
    pub const fn letter(self) -> char {
        ['i', 'f', 'v'][self.index()]
    }

    #[inline]
    pub(crate) const fn from_bits(bits: u32) -> Self {
        match bits {
            0 => Class::Int,
            1 => Class::Float,
            _ => Class::Vector,
        }
    }
}

/// A set of classes, with a bit for each index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Classes(pub u8);

impl Classes {
    #[inline]
    pub fn contains(self, class: Class) -> bool {
        self.0 & 1 << class.index() != 0
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A physical register: a class and a hardware number. Prints as `p3i`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(u8);

impl Register {
    /// The number of registers that a class can have.
    pub const PER_CLASS: usize = 64;
    /// The number of distinct values of [`Register::index`].
    pub const COUNT: usize = Self::PER_CLASS * Class::ALL.len();

    /// The register of `class` with hardware number `number`.
    ///
    /// # Panics
    /// If `number` is not below [`Register::PER_CLASS`].
    #[inline]
    pub const fn new(class: Class, number: u8) -> Self {
        assert!((number as usize) < Self::PER_CLASS, "register numbers end at 63");
        Self((class as u8) << 6 | number)
    }

    /// The register's class.
    #[inline]
    pub const fn class(self) -> Class {
        Class::from_bits(self.0 as u32 >> 6)
    }

    /// The hardware number within the class.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 & 63
    }

    /// A dense index over all classes: `class * 64 + number`.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Register {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "p{}{}", self.number(), self.class().letter())
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A set of registers of any classes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet([u64; 3]);

impl RegisterSet {
    /// The set without registers.
    pub const EMPTY: Self = Self([0; 3]);

    /// The set given by one mask per class, in which bit `n` stands for register number `n`.
    #[inline]
    pub const fn from_masks(masks: [u64; 3]) -> Self {
        Self(masks)
    }

    /// The members of `class`, as a mask in which bit `n` stands for register number `n`.
    #[inline]
    pub const fn mask(&self, class: Class) -> u64 {
        self.0[class.index()]
    }

    /// This set with `register` added.
    #[inline]
    #[must_use]
    pub const fn with(mut self, register: Register) -> Self {
        self.insert(register);
        self
    }

    /// Adds `register`.
    #[inline]
    pub const fn insert(&mut self, register: Register) {
        self.0[register.class().index()] |= 1 << register.number();
    }

    /// Removes `register`.
    #[inline]
    pub const fn remove(&mut self, register: Register) {
        self.0[register.class().index()] &= !(1 << register.number());
    }

    /// Whether `register` is a member.
    #[inline]
    pub const fn contains(&self, register: Register) -> bool {
        self.mask(register.class()) >> register.number() & 1 != 0
    }

    /// Whether the set has no members.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.0[0] | self.0[1] | self.0[2] == 0
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.0.iter().map(|mask| mask.count_ones() as usize).sum()
    }

    /// The members, in ascending order.
    pub fn iter(self) -> impl Iterator<Item = Register> + Clone {
        Class::ALL.into_iter().flat_map(move |class| self.of_class(class))
    }

    /// The members of `class`, in ascending order.
    #[inline]
    pub fn of_class(self, class: Class) -> impl Iterator<Item = Register> + Clone {
        crate::mask::Mask(self.mask(class)).map(move |register| register.in_class(class))
    }

    /// The lowest member.
    #[inline]
    pub fn first(self) -> Option<Register> {
        Class::ALL.into_iter().find_map(|class| self.of_class(class).next())
    }

    /// The classes that have members.
    #[inline]
    pub(crate) fn classes(self) -> Classes {
        let [int, float, vector] = self.0.map(|mask| u8::from(mask != 0));
        Classes(int | float << 1 | vector << 2)
    }

    #[inline]
    fn combine(self, other: Self, operation: impl Fn(u64, u64) -> u64) -> Self {
        Self(core::array::from_fn(|class| operation(self.0[class], other.0[class])))
    }
}

impl BitOr for RegisterSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.combine(other, |left, right| left | right)
    }
}

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.combine(other, |left, right| left & right)
    }
}

impl Sub for RegisterSet {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self.combine(other, |left, right| left & !right)
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        registers.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl fmt::Debug for RegisterSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.iter()).finish()
    }
}
