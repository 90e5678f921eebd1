//! Values, and the operands through which instructions read and write them.

use core::fmt;

use crate::register::Classes;
use crate::{Class, Register};

/// An SSA value: a number and a class. Numbers may be sparse. Prints as `v7i`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    /// The number that no real value has. It marks an [`Operand::reserved`].
    pub const RESERVED_NUMBER: u32 = (1 << 30) - 1;

    /// The value `number` of `class`. Every mention of a number must give the same class.
    ///
    /// # Panics
    /// If `number` is above [`Value::RESERVED_NUMBER`].
    #[inline]
    pub const fn new(number: u32, class: Class) -> Self {
        assert!(number <= Self::RESERVED_NUMBER, "value numbers have 30 bits");
        Self(number << 2 | class as u32)
    }

    /// The value's number.
    #[inline]
    pub const fn number(self) -> u32 {
        self.0 >> 2
    }

    /// The class of the registers that can hold the value.
    #[inline]
    pub const fn class(self) -> Class {
        Class::from_bits(self.0 & 3)
    }

    /// The value with the next number. The reserved number wraps round to zero.
    #[inline]
    pub(crate) const fn successor(self) -> Self {
        Self(self.0.wrapping_add(4))
    }

    /// The set that holds the value's class alone.
    #[inline]
    pub(crate) const fn classes(self) -> Classes {
        Classes(1 << (self.0 & 3))
    }

    #[inline]
    pub(crate) const fn is_in(self, class: Class) -> bool {
        self.0 & 3 == class as u32
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "v{}{}", self.number(), self.class().letter())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Whether an operand is read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// The instruction reads the value.
    Use,
    /// The instruction defines the value. Its location is written even if nothing uses it.
    Def,
}

/// The half of an instruction in which an operand is read or written.
///
/// An early use needs its location in the first half only, and a late def in the second only, so
/// the two may share one. A late use and an early def need theirs in both halves. Clobbers act in
/// the second half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Timing {
    /// The first half.
    Early,
    /// The second half.
    Late,
}

/// A set of registers that [`Function::add_subset`](crate::Function::add_subset) has recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Subset(pub u8);

/// The locations that an operand accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// Any allocatable register of the value's class.
    Register,
    /// An allocatable register or a spill slot.
    Any,
    /// A spill slot.
    Stack,
    /// Exactly this register, allocatable or not.
    Fixed(Register),
    /// An allocatable register whose hardware number is below this one.
    Limit(u8),
    /// An allocatable register of this subset.
    Subset(Subset),
    /// For a def: the register of the instruction's operand at this index, an early use.
    Reuse(u8),
}

/// One read or write of a value by an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The value that is read or written.
    pub value: Value,
    /// Where it may be.
    pub constraint: Constraint,
    /// Whether it is read or written.
    pub access: Access,
    /// When it is read or written.
    pub timing: Timing,
}

impl Operand {
    /// An early use of `value` in any register.
    #[inline]
    pub const fn read(value: Value) -> Self {
        Self { value, constraint: Constraint::Register, access: Access::Use, timing: Timing::Early }
    }

    /// A late def of `value` in any register.
    #[inline]
    pub const fn write(value: Value) -> Self {
        Self { value, constraint: Constraint::Register, access: Access::Def, timing: Timing::Late }
    }

    /// An operand without a value, whose location is always `register`. The register must not be
    /// allocatable: this is for the stack pointer and the like.
    pub const fn reserved(register: Register) -> Self {
        Self::read(Value::new(Value::RESERVED_NUMBER, register.class())).fixed(register)
    }

    /// Whether this operand carries no value, like one made by [`Operand::reserved`].
    #[inline]
    pub const fn is_reserved(self) -> bool {
        self.value.number() == Value::RESERVED_NUMBER
            && matches!(self.constraint, Constraint::Fixed(_))
    }

    /// This operand under another constraint.
    #[inline]
    #[must_use]
    pub const fn with(self, constraint: Constraint) -> Self {
        Self { constraint, ..self }
    }

    /// This operand, fixed to `register`.
    #[inline]
    #[must_use]
    pub const fn fixed(self, register: Register) -> Self {
        self.with(Constraint::Fixed(register))
    }

    /// This operand at another timing.
    #[inline]
    #[must_use]
    pub const fn at(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }
}
