//! Physical and virtual registers. Cranelift depends on their bit layouts.

use core::fmt;
use core::ops::{BitAnd, BitOr};

use hoistway::{Class, Register, RegisterSet, Value};

use crate::MachineEnv;

/// A register file. Values never move between classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum RegClass {
    /// General-purpose registers.
    Int = 0,
    /// Floating-point registers.
    Float = 1,
    /// Vector registers, where they are a file of their own.
    Vector = 2,
}

impl RegClass {
    pub(crate) const ALL: [Self; 3] = [Self::Int, Self::Float, Self::Vector];

    /// The class that the two lowest bits encode.
    #[inline]
    pub(crate) const fn from_bits(bits: usize) -> Self {
        match bits & 3 {
            0 => Self::Int,
            1 => Self::Float,
            _ => Self::Vector,
        }
    }

    #[inline]
    pub(crate) const fn native(self) -> Class {
        match self {
            Self::Int => Class::Int,
            Self::Float => Class::Float,
            Self::Vector => Class::Vector,
        }
    }
}

/// A physical register: a class and a hardware number. Prints as `p3i`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PReg {
    bits: u8,
}

impl PReg {
    /// The width of a hardware number.
    pub const MAX_BITS: usize = 6;
    /// The highest hardware number.
    pub const MAX: usize = 63;
    /// The length of a table that any [`PReg::index`] fits.
    pub const NUM_INDEX: usize = 256;
    /// The index of [`PReg::invalid`].
    pub const INVALID: u8 = 63;

    /// The register of `class` with the hardware number `hw_enc`, at most [`PReg::MAX`].
    #[inline]
    pub const fn new(hw_enc: usize, class: RegClass) -> Self {
        debug_assert!(hw_enc <= Self::MAX, "hardware numbers end at 63");
        Self::from_index(class as usize * 64 + hw_enc)
    }

    /// The hardware number within the class.
    #[inline]
    pub const fn hw_enc(self) -> usize {
        self.index() % 64
    }

    /// The register's class.
    #[inline]
    pub const fn class(self) -> RegClass {
        RegClass::from_bits(self.index() / 64)
    }

    /// A dense index over all classes: `class * 64 + hw_enc`.
    #[inline]
    pub const fn index(self) -> usize {
        self.bits as usize
    }

    /// The register with this [`PReg::index`].
    #[inline]
    pub const fn from_index(index: usize) -> Self {
        Self { bits: index as u8 }
    }

    /// A placeholder: the last integer register.
    #[inline]
    pub const fn invalid() -> Self {
        Self { bits: Self::INVALID }
    }

    /// This register, unless it is the placeholder.
    #[inline]
    pub const fn as_valid(self) -> Option<Self> {
        if self.bits != Self::INVALID { Some(self) } else { None }
    }

    #[inline]
    pub(crate) const fn native(self) -> Register {
        Register::new(self.class().native(), self.hw_enc() as u8)
    }
}

impl Default for PReg {
    fn default() -> Self {
        Self::invalid()
    }
}

impl fmt::Debug for PReg {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, class, index) = (self.hw_enc(), self.class(), self.index());
        write!(formatter, "PReg(hw = {number}, class = {class:?}, index = {index})")
    }
}

impl fmt::Display for PReg {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.native(), formatter)
    }
}

/// A set of physical registers of any classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PRegSet {
    /// A word for each class, and one for the indices beyond them.
    bits: [u64; 4],
}

#[expect(clippy::len_without_is_empty, reason = "upstream asks `is_empty` about one class")]
impl PRegSet {
    /// The set without registers.
    #[inline]
    pub const fn empty() -> Self {
        Self { bits: [0; 4] }
    }

    /// Whether `reg` is a member.
    #[inline]
    pub fn contains(&self, reg: PReg) -> bool {
        self.bits[reg.index() / 64] >> reg.hw_enc() & 1 != 0
    }

    /// This set with `reg` added.
    #[inline]
    pub const fn with(mut self, reg: PReg) -> Self {
        self.add(reg);
        self
    }

    /// Adds `reg`.
    #[inline]
    pub const fn add(&mut self, reg: PReg) {
        self.bits[reg.index() / 64] |= 1 << reg.hw_enc();
    }

    /// Removes `reg`.
    #[inline]
    pub fn remove(&mut self, reg: PReg) {
        self.bits[reg.index() / 64] &= !(1 << reg.hw_enc());
    }

    /// Adds the members of `other`.
    #[inline]
    pub fn union_from(&mut self, other: PRegSet) {
        *self = *self | other;
    }

    /// Keeps only the members of `other`.
    #[inline]
    pub fn intersect_from(&mut self, other: PRegSet) {
        *self = *self & other;
    }

    /// The indices that are not members.
    #[inline]
    pub fn invert(&self) -> PRegSet {
        Self { bits: self.bits.map(|word| !word) }
    }

    /// Whether no member is of `regclass`.
    #[inline]
    pub fn is_empty(&self, regclass: RegClass) -> bool {
        self.native().mask(regclass.native()) == 0
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> u32 {
        self.bits.into_iter().map(u64::count_ones).sum()
    }

    /// The member with the highest index.
    pub fn max_preg(&self) -> Option<PReg> {
        self.into_iter().max()
    }

    /// Adds every register whose index is below that of `reg`. As upstream does, this also removes
    /// `reg` and the rest of its class.
    pub fn add_up_to(&mut self, reg: PReg) {
        let word = reg.index() / 64;
        self.bits[..word].fill(u64::MAX);
        self.bits[word] = !(u64::MAX << reg.hw_enc());
    }

    #[inline]
    pub(crate) fn native(self) -> RegisterSet {
        let [int, float, vector, _] = self.bits;
        RegisterSet::from_masks([int, float, vector])
    }
}

impl BitAnd for PRegSet {
    type Output = Self;
    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self { bits: core::array::from_fn(|word| self.bits[word] & other.bits[word]) }
    }
}

impl BitOr for PRegSet {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self { bits: core::array::from_fn(|word| self.bits[word] | other.bits[word]) }
    }
}

/// The members of a [`PRegSet`], in ascending order.
#[derive(Clone, Debug)]
pub struct PRegSetIter(PRegSet);

impl Iterator for PRegSetIter {
    type Item = PReg;

    #[inline]
    fn next(&mut self) -> Option<PReg> {
        let (place, word) = self.0.bits.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
        let lowest = PReg::from_index(place * 64 + word.trailing_zeros() as usize);
        *word &= *word - 1;
        Some(lowest)
    }
}

impl IntoIterator for PRegSet {
    type Item = PReg;
    type IntoIter = PRegSetIter;
    #[inline]
    fn into_iter(self) -> PRegSetIter {
        PRegSetIter(self)
    }
}

impl IntoIterator for &PRegSet {
    type Item = PReg;
    type IntoIter = PRegSetIter;
    #[inline]
    fn into_iter(self) -> PRegSetIter {
        PRegSetIter(*self)
    }
}

impl FromIterator<PReg> for PRegSet {
    fn from_iter<I: IntoIterator<Item = PReg>>(registers: I) -> Self {
        registers.into_iter().fold(Self::empty(), Self::with)
    }
}

/// The allocatable registers.
impl From<&MachineEnv> for PRegSet {
    fn from(env: &MachineEnv) -> Self {
        let sets = env.preferred_regs_by_class.iter().chain(&env.non_preferred_regs_by_class);
        sets.copied().fold(Self::empty(), BitOr::bitor)
    }
}

impl fmt::Display for PRegSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("{")?;
        self.into_iter().try_for_each(|register| write!(formatter, "{register}, "))?;
        formatter.write_str("}")
    }
}

/// A virtual register, that is, an SSA value: a number and a class. Prints as `v7`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct VReg {
    bits: u32,
}

impl VReg {
    /// The width of a number.
    pub const MAX_BITS: usize = 30;
    /// The highest number, which stands for no value.
    pub const MAX: usize = Value::RESERVED_NUMBER as usize;

    /// The register of `class` with the number `virt_reg`, at most [`VReg::MAX`].
    #[inline]
    pub const fn new(virt_reg: usize, class: RegClass) -> Self {
        debug_assert!(virt_reg <= Self::MAX, "virtual register numbers have 30 bits");
        Self::from_bits((virt_reg << 2 | class as usize) as u32)
    }

    /// The register's number.
    #[inline]
    pub const fn vreg(self) -> usize {
        self.bits() >> 2
    }

    /// The register's class.
    #[inline]
    pub const fn class(self) -> RegClass {
        RegClass::from_bits(self.bits())
    }

    /// A placeholder.
    #[inline]
    pub const fn invalid() -> Self {
        Self::new(Self::MAX, RegClass::Int)
    }

    /// The encoding: `number << 2 | class`.
    #[inline]
    pub const fn bits(self) -> usize {
        self.bits as usize
    }

    /// The register with this encoding. Any bits are accepted, as Cranelift keeps other things
    /// in them.
    #[inline]
    pub const fn from_bits(bits: u32) -> Self {
        Self { bits }
    }

    #[inline]
    pub(crate) const fn native(self) -> Value {
        Value::new(self.bits >> 2, self.class().native())
    }

    #[inline]
    pub(crate) const fn from_native(value: Value) -> Self {
        Self::from_bits(value.number() << 2 | value.class() as u32)
    }
}

impl From<u32> for VReg {
    #[inline]
    fn from(bits: u32) -> Self {
        Self::from_bits(bits)
    }
}

impl fmt::Debug for VReg {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "VReg(vreg = {}, class = {:?})", self.vreg(), self.class())
    }
}

impl fmt::Display for VReg {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "v{}", self.vreg())
    }
}
