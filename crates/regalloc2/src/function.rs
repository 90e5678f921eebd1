//! What the client describes: its function and its machine.

use alloc::vec::Vec;

use crate::{Block, Inst, InstRange, Operand, PReg, PRegSet, RegClass, VReg};

/// A function in SSA form, with block parameters in place of phis.
///
/// Blocks may be numbered in any order. A block that has several predecessors, or is the entry, may
/// be entered only by jumps that have one successor and no operands.
pub trait Function {
    /// The number of instructions. Each belongs to exactly one block.
    fn num_insts(&self) -> usize;

    /// The number of blocks.
    fn num_blocks(&self) -> usize;

    /// The block at which execution starts. It has no parameters.
    fn entry_block(&self) -> Block;

    /// The instructions of `block`. The last, and no other, is a branch or a return.
    fn block_insns(&self, block: Block) -> InstRange;

    /// The blocks that `block` may branch to.
    fn block_succs(&self, block: Block) -> &[Block];

    /// The blocks that may branch to `block`.
    fn block_preds(&self, block: Block) -> &[Block];

    /// The values that are defined on entry to `block`.
    fn block_params(&self, block: Block) -> &[VReg];

    /// Whether `insn` leaves the function: a return, a tail call or a trap.
    fn is_ret(&self, insn: Inst) -> bool;

    /// Whether `insn` goes on to a successor of its block.
    fn is_branch(&self, insn: Inst) -> bool;

    /// What `insn`, the branch that ends `block`, passes to the parameters of the successor at
    /// `succ_idx`. The branch may define these values itself.
    fn branch_blockparams(&self, block: Block, insn: Inst, succ_idx: usize) -> &[VReg];

    /// The values that `insn` reads and writes.
    fn inst_operands(&self, insn: Inst) -> &[Operand];

    /// The registers that `insn` overwrites besides its defs. No def or late use may be fixed to
    /// one of them.
    fn inst_clobbers(&self, insn: Inst) -> PRegSet;

    /// A bound above the numbers of all virtual registers. Not every number has to be used.
    fn num_vregs(&self) -> usize;

    /// Requests for [`Output::debug_locations`](crate::Output::debug_locations). Each is a value, a
    /// half-open range of instructions, and the label of the variable that has the value there.
    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &[]
    }

    /// The number of frame units that a value of `regclass` fills. Asked only about classes that
    /// occur in the function.
    fn spillslot_size(&self, regclass: RegClass) -> usize;

    /// Whether a slot of several units goes by the number of its highest, and not of its lowest.
    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        false
    }

    /// Whether one instruction may define a value in several operands, which then share a location.
    fn allow_multiple_vreg_defs(&self) -> bool {
        false
    }

    /// Whether a block rarely executes, which makes it a good place for copies.
    fn is_block_cold(&self, _block: Block) -> bool {
        false
    }
}

/// The registers of a target. The arrays are indexed by [`RegClass`].
#[derive(Clone, Debug)]
#[cfg_attr(feature = "enable-serde", derive(serde::Serialize, serde::Deserialize))]
pub struct MachineEnv {
    /// The allocatable registers to try first.
    pub preferred_regs_by_class: [PRegSet; 3],
    /// The other allocatable registers. They are taken to be callee-saved, except where Cranelift's
    /// targets are known to differ.
    pub non_preferred_regs_by_class: [PRegSet; 3],
    /// A non-allocatable register that both edits and instructions may overwrite. Without one, the
    /// allocator borrows a register when it has to.
    pub scratch_by_class: [Option<PReg>; 3],
    /// Non-allocatable registers that stand for fixed places in memory, such as stack arguments.
    pub fixed_stack_slots: Vec<PReg>,
}
