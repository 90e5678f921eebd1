//! The numbers of blocks and instructions, and the points between instructions.

use core::fmt;

macro_rules! index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
        pub struct $name(pub u32);

        impl $name {
            /// The one with this number.
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// Its number.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// Its number, as it is stored.
            #[inline]
            pub fn raw_u32(self) -> u32 {
                self.0
            }

            /// A placeholder.
            #[inline]
            pub fn invalid() -> Self {
                Self(u32::MAX)
            }

            /// Whether this is the placeholder.
            #[inline]
            pub fn is_invalid(self) -> bool {
                self.0 == u32::MAX
            }

            /// Whether this is other than the placeholder.
            #[inline]
            pub fn is_valid(self) -> bool {
                !self.is_invalid()
            }

            /// The one with the next higher number.
            #[inline]
            pub fn next(self) -> Self {
                Self(self.0 + 1)
            }

            /// The one with the next lower number.
            #[inline]
            pub fn prev(self) -> Self {
                Self(self.0 - 1)
            }

            #[inline]
            pub(crate) fn native(self) -> hoistway::$name {
                hoistway::$name::from_raw(self.0)
            }
        }
    };
}

index!(
    /// A basic block of a [`Function`](crate::Function).
    Block
);
index!(
    /// An instruction of a [`Function`](crate::Function).
    Inst
);

/// A half-open run of instructions.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct InstRange(pub(crate) Inst, pub(crate) Inst);

#[expect(clippy::len_without_is_empty, reason = "upstream has no `is_empty`")]
impl InstRange {
    /// The instructions from `from` up to, and without, `to`.
    #[inline]
    pub fn new(from: Inst, to: Inst) -> Self {
        Self(from, to)
    }

    /// The first instruction of a range that has one.
    #[inline]
    pub fn first(self) -> Inst {
        self.0
    }

    /// The last instruction of a range that has one.
    #[inline]
    pub fn last(self) -> Inst {
        self.1.prev()
    }

    /// The range without its first instruction.
    #[inline]
    pub fn rest(self) -> InstRange {
        Self(self.0.next(), self.1)
    }

    /// The number of instructions.
    #[inline]
    pub fn len(self) -> usize {
        self.1.index().saturating_sub(self.0.index())
    }

    /// The instructions, in order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Inst> {
        (self.0.0..self.1.0).map(Inst)
    }
}

/// A side of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(u8)]
pub enum InstPosition {
    /// Before it executes.
    Before = 0,
    /// After it has executed.
    After = 1,
}

/// An instruction and a side of it. Points are ordered as the instructions are numbered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ProgPoint {
    bits: u32,
}

impl ProgPoint {
    /// The point on the side `pos` of `inst`.
    #[inline]
    pub fn new(inst: Inst, pos: InstPosition) -> Self {
        Self::from_index(inst.0 << 1 | pos as u32)
    }

    /// The point before `inst`.
    #[inline]
    pub fn before(inst: Inst) -> Self {
        Self::new(inst, InstPosition::Before)
    }

    /// The point after `inst`.
    #[inline]
    pub fn after(inst: Inst) -> Self {
        Self::new(inst, InstPosition::After)
    }

    /// The instruction.
    #[inline]
    pub fn inst(self) -> Inst {
        // A signed shift gives back the invalid instruction.
        Inst((self.bits.cast_signed() >> 1).cast_unsigned())
    }

    /// The side of the instruction.
    #[inline]
    pub fn pos(self) -> InstPosition {
        if self.bits & 1 == 0 { InstPosition::Before } else { InstPosition::After }
    }

    /// The following point.
    #[inline]
    pub fn next(self) -> Self {
        Self::from_index(self.bits + 1)
    }

    /// The preceding point.
    #[inline]
    pub fn prev(self) -> Self {
        Self::from_index(self.bits - 1)
    }

    /// A dense index: twice the instruction's number, plus one after it.
    #[inline]
    pub fn to_index(self) -> u32 {
        self.bits
    }

    /// The point with this [`ProgPoint::to_index`].
    #[inline]
    pub fn from_index(index: u32) -> Self {
        Self { bits: index }
    }

    /// A placeholder.
    #[inline]
    pub fn invalid() -> Self {
        Self::before(Inst::invalid())
    }
}

impl fmt::Debug for ProgPoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "progpoint{}-{}", self.inst().0, ["pre", "post"][self.pos() as usize])
    }
}
