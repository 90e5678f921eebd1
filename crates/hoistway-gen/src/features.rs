//! What a generated case may contain.

bitflags::bitflags! {
    /// A set of things that a generated case may contain, or does contain.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u64 {
        /// Cranelift's x86-64 machine.
        const X86_64 = 1 << 0;
        /// Cranelift's AArch64 machine.
        const AARCH64 = 1 << 1;
        /// A class of two or three registers.
        const TINY_MACHINE = 1 << 2;
        /// A class of one register.
        const SINGLE_REGISTER = 1 << 3;
        /// Values of more than one class.
        const SEVERAL_CLASSES = 1 << 4;
        /// Scratch registers.
        const SCRATCH = 1 << 5;
        /// Slots of several units.
        const WIDE_SLOTS = 1 << 6;
        /// Slot sizes that are zero or not a power of two.
        const ODD_SLOTS = 1 << 7;
        /// A client that names a slot by its last unit.
        const SLOTS_NAMED_BY_LAST = 1 << 8;
        /// Random costs for the first use of a register.
        const FIRST_USE_COSTS = 1 << 9;

        /// Operands in a register or a slot.
        const ANY = 1 << 10;
        /// Operands in a slot.
        const STACK = 1 << 11;
        /// Operands fixed to an allocatable register.
        const FIXED = 1 << 12;
        /// Values fixed to a register that is not allocatable.
        const FIXED_UNALLOCATABLE = 1 << 13;
        /// Values fixed to a register that stands for memory.
        const MEMORY_REGISTERS = 1 << 14;
        /// Operands limited to the registers below a power of two.
        const LIMIT = 1 << 15;
        /// Operands limited to any set of registers, or to those below any number.
        const SUBSET = 1 << 16;
        /// Defs that reuse the register of an input.
        const REUSE = 1 << 17;
        /// A reused input with a constraint of its own.
        const CONSTRAINED_REUSE = 1 << 18;
        /// More than one reuse in an instruction.
        const SEVERAL_REUSES = 1 << 19;
        /// Operands without a value.
        const RESERVED = 1 << 20;
        /// Early defs.
        const EARLY_DEFS = 1 << 21;
        /// Late uses.
        const LATE_USES = 1 << 22;
        /// One value defined by several operands of an instruction.
        const REPEATED_DEFS = 1 << 23;
        /// Instructions that clobber a few registers.
        const CLOBBERS = 1 << 24;
        /// Instructions that clobber most or all registers.
        const CALLS = 1 << 25;
        /// Instructions with up to hundreds of operands.
        const MANY_OPERANDS = 1 << 26;

        /// Loops.
        const LOOPS = 1 << 27;
        /// Loops with several entries.
        const IRREDUCIBLE_LOOPS = 1 << 28;
        /// Edges into the entry block.
        const ENTRY_LOOPS = 1 << 29;
        /// Branches with more than two targets.
        const WIDE_BRANCHES = 1 << 30;
        /// Edges that would have to be split to hold a copy.
        const CRITICAL_EDGES = 1 << 31;
        /// Blocks that cannot be reached.
        const UNREACHABLE_BLOCKS = 1 << 32;
        /// Branches and returns with defs and clobbers.
        const TERMINATOR_DEFS = 1 << 33;
        /// Block parameters.
        const PARAMETERS = 1 << 34;
        /// Blocks with up to dozens of parameters.
        const MANY_PARAMETERS = 1 << 35;
        /// Back edges that permute a loop's parameters.
        const PERMUTATIONS = 1 << 36;

        /// Blocks in any order, the entry included.
        const SHUFFLED_BLOCKS = 1 << 37;
        /// Instructions numbered in another order than their blocks.
        const SHUFFLED_LAYOUT = 1 << 38;
        /// Gaps between value numbers.
        const SPARSE_VALUES = 1 << 39;
        /// Debug labels.
        const LABELS = 1 << 40;
        /// Labels that overlap, are empty or name an undefined value.
        const ODD_LABELS = 1 << 41;
        /// Cold blocks.
        const COLD_BLOCKS = 1 << 42;
        /// Random block frequencies.
        const FREQUENCIES = 1 << 43;
        /// Frequencies that are zero, negative, huge or not a number.
        const EXTREME_FREQUENCIES = 1 << 44;

        /// Classes with swaps.
        const SWAPS = 1 << 45;
        /// Values that can be recomputed.
        const RECOMPUTABLE = 1 << 46;
        /// Edges that cannot be split.
        const UNSPLITTABLE_EDGES = 1 << 47;
    }
}

impl Features {
    /// What regalloc2's API can express.
    pub const REGALLOC2: Self = Self::all()
        .difference(Self::FIRST_USE_COSTS)
        .difference(Self::SUBSET)
        .difference(Self::CRITICAL_EDGES)
        .difference(Self::SWAPS)
        .difference(Self::RECOMPUTABLE)
        .difference(Self::UNSPLITTABLE_EDGES)
        .difference(Self::FREQUENCIES)
        .difference(Self::EXTREME_FREQUENCIES);

    /// The kinds of operand and control flow that Cranelift emits, on any machine.
    pub const CRANELIFT: Self = Self::REGALLOC2
        .difference(Self::SINGLE_REGISTER)
        .difference(Self::SCRATCH)
        .difference(Self::ODD_SLOTS)
        .difference(Self::SLOTS_NAMED_BY_LAST)
        .difference(Self::STACK)
        .difference(Self::FIXED_UNALLOCATABLE)
        .difference(Self::MEMORY_REGISTERS)
        .difference(Self::LIMIT)
        .difference(Self::CONSTRAINED_REUSE)
        .difference(Self::SEVERAL_REUSES)
        .difference(Self::RESERVED)
        .difference(Self::REPEATED_DEFS)
        .difference(Self::ENTRY_LOOPS)
        .difference(Self::UNREACHABLE_BLOCKS)
        .difference(Self::SHUFFLED_BLOCKS)
        .difference(Self::SHUFFLED_LAYOUT)
        .difference(Self::ODD_LABELS);
}
