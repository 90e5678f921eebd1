//! Operands. Each is stored as the allocator's own, so that mapping one in is a plain copy.
//! Upstream's encoding is computed on request, for ordering and serialisation.

use core::cmp::Ordering;
use core::fmt;

use hoistway::{Access, Constraint, Timing};

use crate::{PReg, RegClass, VReg};

/// The locations that an operand accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum OperandConstraint {
    /// An allocatable register or a spill slot.
    Any,
    /// Any allocatable register of the class.
    Reg,
    /// A spill slot.
    Stack,
    /// Exactly this register, allocatable or not.
    FixedReg(PReg),
    /// For a def: the register of the instruction's operand at this index, which is below 32.
    Reuse(usize),
    /// An allocatable register whose hardware number is below this power of two, at most 64.
    Limit(usize),
}

impl fmt::Display for OperandConstraint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Any => formatter.write_str("any"),
            Self::Reg => formatter.write_str("reg"),
            Self::Stack => formatter.write_str("stack"),
            Self::FixedReg(register) => write!(formatter, "fixed({register})"),
            Self::Reuse(input) => write!(formatter, "reuse({input})"),
            Self::Limit(limit) => write!(formatter, "limit(0..={})", limit.saturating_sub(1)),
        }
    }
}

/// Whether an operand is written or read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum OperandKind {
    /// Written, even if nothing uses the value.
    Def = 0,
    /// Read.
    Use = 1,
}

/// The half of an instruction in which an operand is read or written. Only an early use and a late
/// def may share a location, and only an early use may be in a clobbered register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum OperandPos {
    /// The first half.
    Early = 0,
    /// The second half.
    Late = 1,
}

/// One read or write of a virtual register by an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand(pub(crate) hoistway::Operand);

/// Declares constructors, each with a fixed kind and position.
macro_rules! shorthands {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty)?) = $kind:ident $pos:ident $constraint:ident;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(vreg: VReg $(, $argument: $type)?) -> Self {
            let constraint = OperandConstraint::$constraint $(($argument))?;
            Self::new(vreg, constraint, OperandKind::$kind, OperandPos::$pos)
        }
    )*};
}

impl Operand {
    /// The operand with these parts.
    ///
    /// # Panics
    /// If the number in a `Reuse` or a `Limit` is not one that [`OperandConstraint`] allows.
    #[inline]
    pub fn new(
        vreg: VReg,
        constraint: OperandConstraint,
        kind: OperandKind,
        pos: OperandPos,
    ) -> Self {
        let constraint = match constraint {
            OperandConstraint::Any => Constraint::Any,
            OperandConstraint::Reg => Constraint::Register,
            OperandConstraint::Stack => Constraint::Stack,
            OperandConstraint::FixedReg(register) => Constraint::Fixed(register.native()),
            OperandConstraint::Reuse(input) => {
                assert!(input < 32, "only the first 32 operands can be reused");
                Constraint::Reuse(input as u8)
            }
            OperandConstraint::Limit(limit) => {
                assert!(limit.is_power_of_two() && limit <= 64, "a limit is 1, 2, 4, … or 64");
                Constraint::Limit(limit as u8)
            }
        };
        let access = if kind == OperandKind::Def { Access::Def } else { Access::Use };
        let timing = if pos == OperandPos::Early { Timing::Early } else { Timing::Late };
        Self(hoistway::Operand { value: vreg.native(), constraint, access, timing })
    }

    shorthands! {
        /// An early use in any register.
        reg_use() = Use Early Reg;
        /// A late use in any register, which no def may share.
        reg_use_at_end() = Use Late Reg;
        /// A late def in any register.
        reg_def() = Def Late Reg;
        /// An early def in any register, which no use may share.
        reg_def_at_start() = Def Early Reg;
        /// A register for the instruction's own use: an early def that nothing reads.
        reg_temp() = Def Early Reg;
        /// A late def in the register of the operand at `idx`.
        reg_reuse_def(idx: usize) = Def Late Reuse;
        /// An early use in `preg`.
        reg_fixed_use(preg: PReg) = Use Early FixedReg;
        /// A late def in `preg`.
        reg_fixed_def(preg: PReg) = Def Late FixedReg;
        /// A late use in `preg`.
        reg_fixed_use_at_end(preg: PReg) = Use Late FixedReg;
        /// An early def in `preg`.
        reg_fixed_def_at_start(preg: PReg) = Def Early FixedReg;
        /// An early use in a register or a slot.
        any_use() = Use Early Any;
        /// A late def in a register or a slot.
        any_def() = Def Late Any;
    }

    /// An operand without a value, whose location is always `preg`, a non-allocatable register.
    #[inline]
    pub fn fixed_nonallocatable(preg: PReg) -> Self {
        Self(hoistway::Operand::reserved(preg.native()))
    }

    /// The register of an operand made by [`Operand::fixed_nonallocatable`].
    #[inline]
    pub fn as_fixed_nonallocatable(self) -> Option<PReg> {
        let OperandConstraint::FixedReg(register) = self.constraint() else { return None };
        self.0.is_reserved().then_some(register)
    }

    /// The virtual register that is read or written.
    #[inline]
    pub fn vreg(self) -> VReg {
        VReg::from_native(self.0.value)
    }

    /// The class of the virtual register.
    #[inline]
    pub fn class(self) -> RegClass {
        self.vreg().class()
    }

    /// Whether the operand is read or written.
    #[inline]
    pub fn kind(self) -> OperandKind {
        if self.0.access == Access::Def { OperandKind::Def } else { OperandKind::Use }
    }

    /// When it is read or written.
    #[inline]
    pub fn pos(self) -> OperandPos {
        if self.0.timing == Timing::Early { OperandPos::Early } else { OperandPos::Late }
    }

    /// Where it may be.
    #[inline]
    pub fn constraint(self) -> OperandConstraint {
        match self.0.constraint {
            Constraint::Any => OperandConstraint::Any,
            // No constructor makes a subset.
            Constraint::Register | Constraint::Subset(_) => OperandConstraint::Reg,
            Constraint::Stack => OperandConstraint::Stack,
            Constraint::Fixed(it) => OperandConstraint::FixedReg(PReg::from_index(it.index())),
            Constraint::Reuse(input) => OperandConstraint::Reuse(input.into()),
            Constraint::Limit(limit) => OperandConstraint::Limit(limit.into()),
        }
    }

    /// Upstream's encoding. From the lowest bit: 32 for the number, 2 for the class, 1 for the
    /// position, 1 for the kind and 7 for the constraint.
    pub fn bits(self) -> u64 {
        let constraint = match self.constraint() {
            OperandConstraint::Any => 0,
            OperandConstraint::Reg => 1,
            OperandConstraint::Stack => 2,
            OperandConstraint::Limit(limit) => 16 + limit.ilog2() as usize,
            OperandConstraint::Reuse(input) => 32 + input,
            OperandConstraint::FixedReg(register) => 64 + register.hw_enc(),
        };
        let (class, pos, kind) = (self.class() as u64, self.pos() as u64, self.kind() as u64);
        self.vreg().vreg() as u64 | class << 32 | pos << 34 | kind << 35 | (constraint as u64) << 36
    }

    /// The operand with these [`Operand::bits`].
    ///
    /// # Panics
    /// If no operand has them.
    pub fn from_bits(bits: u64) -> Self {
        Self::decode(bits).expect("the bits encode an operand")
    }

    fn decode(bits: u64) -> Option<Self> {
        let class = RegClass::from_bits((bits >> 32) as usize);
        let constraint = match (bits >> 36) as usize {
            0 => OperandConstraint::Any,
            1 => OperandConstraint::Reg,
            2 => OperandConstraint::Stack,
            code @ 16..=22 => OperandConstraint::Limit(1 << (code - 16)),
            code @ 32..64 => OperandConstraint::Reuse(code - 32),
            code @ 64..128 => OperandConstraint::FixedReg(PReg::new(code - 64, class)),
            _ => return None,
        };
        let pos = if bits >> 34 & 1 == 0 { OperandPos::Early } else { OperandPos::Late };
        let kind = if bits >> 35 & 1 == 0 { OperandKind::Def } else { OperandKind::Use };
        let vreg = VReg::new(bits as usize & VReg::MAX, class);
        Some(Self::new(vreg, constraint, kind, pos)).filter(|operand| operand.bits() == bits)
    }
}

impl Ord for Operand {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bits().cmp(&other.bits())
    }
}

impl PartialOrd for Operand {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = match (self.as_fixed_nonallocatable(), self.kind(), self.pos()) {
            (Some(register), ..) => return write!(formatter, "Fixed: {register}"),
            (_, OperandKind::Use, OperandPos::Early) => "Use",
            (_, OperandKind::Use, OperandPos::Late) => "Use@Late",
            (_, OperandKind::Def, OperandPos::Early) => "Def@Early",
            (_, OperandKind::Def, OperandPos::Late) => "Def",
        };
        write!(formatter, "{role}: {} {}", self.0.value, self.constraint())
    }
}

impl fmt::Debug for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(feature = "enable-serde")]
mod stored {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    /// An operand as upstream serialises it.
    #[derive(Serialize, Deserialize)]
    struct Operand {
        bits: u64,
    }

    impl Serialize for super::Operand {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            Operand { bits: self.bits() }.serialize(serializer)
        }
    }

    impl<'de> Deserialize<'de> for super::Operand {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let Operand { bits } = Operand::deserialize(deserializer)?;
            Self::decode(bits).ok_or_else(|| Error::custom(format_args!("{bits} is no operand")))
        }
    }
}
