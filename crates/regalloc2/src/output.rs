//! What the client gets back: a location for each operand, and the copies to insert.

use alloc::vec::Vec;
use core::fmt;

use crate::{Block, Function, Inst, InstRange, PReg, ProgPoint};

/// A place in the spill area, counted in frame units. Prints as `stack2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct SpillSlot {
    bits: u32,
}

impl SpillSlot {
    /// The highest number that upstream can encode. Higher ones stay intact here, so that a client
    /// can refuse an oversized frame with an error of its own.
    pub const MAX: usize = (1 << 24) - 1;

    /// The slot with this number.
    #[inline]
    pub fn new(slot: usize) -> Self {
        Self { bits: slot as u32 }
    }

    /// The slot's number.
    #[inline]
    pub fn index(self) -> usize {
        self.bits as usize
    }

    /// The slot `offset` units higher.
    #[inline]
    pub fn plus(self, offset: usize) -> Self {
        Self::new(self.index() + offset)
    }

    /// A placeholder.
    #[inline]
    pub fn invalid() -> Self {
        Self { bits: u32::MAX }
    }

    /// Whether this is the placeholder.
    #[inline]
    pub fn is_invalid(self) -> bool {
        self.bits == u32::MAX
    }

    /// Whether this is other than the placeholder.
    #[inline]
    pub fn is_valid(self) -> bool {
        !self.is_invalid()
    }
}

impl fmt::Display for SpillSlot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "stack{}", self.bits)
    }
}

/// What an [`Allocation`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(u8)]
pub enum AllocationKind {
    /// Nothing.
    None = 0,
    /// A register.
    Reg = 1,
    /// A spill slot.
    Stack = 2,
}

/// A register, a spill slot, or nothing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Allocation {
    bits: u32,
}

impl Allocation {
    /// The number of distinct values of [`Allocation::index`].
    pub(crate) const INDICES: usize = 1 << 28;
    const KIND_SHIFT: u32 = 29;

    #[inline]
    fn of(kind: AllocationKind, index: usize) -> Self {
        Self::from_bits((kind as u32) << Self::KIND_SHIFT | (index % Self::INDICES) as u32)
    }

    /// No location.
    #[inline]
    pub fn none() -> Self {
        Self::of(AllocationKind::None, 0)
    }

    /// The register `preg`.
    #[inline]
    pub fn reg(preg: PReg) -> Self {
        Self::of(AllocationKind::Reg, preg.index())
    }

    /// The spill slot `slot`.
    #[inline]
    pub fn stack(slot: SpillSlot) -> Self {
        Self::of(AllocationKind::Stack, slot.index())
    }

    /// What this names.
    #[inline]
    pub fn kind(self) -> AllocationKind {
        match self.bits >> Self::KIND_SHIFT {
            1 => AllocationKind::Reg,
            2 => AllocationKind::Stack,
            _ => AllocationKind::None,
        }
    }

    /// Whether this names nothing.
    #[inline]
    pub fn is_none(self) -> bool {
        self.kind() == AllocationKind::None
    }

    /// Whether this names a register or a slot.
    #[inline]
    pub fn is_some(self) -> bool {
        !self.is_none()
    }

    /// Whether this names a register.
    #[inline]
    pub fn is_reg(self) -> bool {
        self.kind() == AllocationKind::Reg
    }

    /// Whether this names a slot.
    #[inline]
    pub fn is_stack(self) -> bool {
        self.kind() == AllocationKind::Stack
    }

    /// The index of the register or the slot.
    #[inline]
    pub fn index(self) -> usize {
        self.bits as usize % Self::INDICES
    }

    /// The register, if this names one.
    #[inline]
    pub fn as_reg(self) -> Option<PReg> {
        self.is_reg().then(|| PReg::from_index(self.index()))
    }

    /// The slot, if this names one.
    #[inline]
    pub fn as_stack(self) -> Option<SpillSlot> {
        self.is_stack().then(|| SpillSlot::new(self.index()))
    }

    /// The encoding: `kind << 29 | index`.
    #[inline]
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The allocation with this encoding.
    #[inline]
    pub fn from_bits(bits: u32) -> Self {
        Self { bits }
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_reg(), self.as_stack()) {
            (Some(register), _) => write!(formatter, "{register}"),
            (_, Some(slot)) => write!(formatter, "{slot}"),
            _ => formatter.write_str("none"),
        }
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// An instruction that the client must insert.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Edit {
    /// A copy within one class, and never from memory to memory.
    Move {
        /// The location that it reads.
        from: Allocation,
        /// The location that it writes.
        to: Allocation,
    },
}

/// The counters that mean the same here as in upstream's allocator.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Stats {
    /// The number of edits.
    pub edits_count: usize,
}

/// The result of allocating a [`Function`].
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Output {
    /// The size of the spill area, in frame units.
    pub num_spillslots: usize,
    /// The copies to insert, sorted by point. Those at one point execute in this order.
    pub edits: Vec<(ProgPoint, Edit)>,
    /// The location of every operand, by instruction number and then in operand order.
    pub allocs: Vec<Allocation>,
    /// Where each instruction's locations start in `allocs`.
    pub inst_alloc_offsets: Vec<u32>,
    /// Each label, a half-open range of points, and the variable's location over that range.
    /// Sorted, and disjoint within each label.
    pub debug_locations: Vec<(u32, ProgPoint, ProgPoint, Allocation)>,
    /// Counters.
    pub stats: Stats,
}

impl Output {
    /// The locations of the operands of `inst`.
    #[inline]
    pub fn inst_allocs(&self, inst: Inst) -> &[Allocation] {
        let offsets = &self.inst_alloc_offsets[inst.index()..];
        let end = offsets.get(1).map_or(self.allocs.len(), |&next| next as usize);
        &self.allocs[offsets[0] as usize..end]
    }

    /// The instructions of `block` and the edits among them, in the order in which they execute.
    pub fn block_insts_and_edits(
        &self,
        func: &(impl Function + ?Sized),
        block: Block,
    ) -> OutputIter<'_> {
        let insts = func.block_insns(block);
        let start = ProgPoint::before(insts.first());
        let earlier = self.edits.partition_point(|&(point, _)| point < start);
        OutputIter { insts, edits: &self.edits[earlier..] }
    }
}

/// One step of an allocated block.
#[derive(Clone, Debug)]
pub enum InstOrEdit<'a> {
    /// One of the client's instructions.
    Inst(Inst),
    /// An inserted copy.
    Edit(&'a Edit),
}

/// The steps of a block, from [`Output::block_insts_and_edits`].
#[derive(Clone, Debug)]
pub struct OutputIter<'a> {
    insts: InstRange,
    /// Runs on to the end of the function.
    edits: &'a [(ProgPoint, Edit)],
}

impl<'a> Iterator for OutputIter<'a> {
    type Item = InstOrEdit<'a>;

    #[inline]
    fn next(&mut self) -> Option<InstOrEdit<'a>> {
        let inst = self.insts.iter().next()?;
        Some(match self.edits {
            [(point, edit), later @ ..] if *point <= ProgPoint::before(inst) => {
                self.edits = later;
                InstOrEdit::Edit(edit)
            }
            _ => {
                self.insts = self.insts.rest();
                InstOrEdit::Inst(inst)
            }
        })
    }
}
