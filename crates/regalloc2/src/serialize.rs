//! A self-contained copy of a function and its machine. It serialises as upstream's does, so either
//! crate reads the other's files.

use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

use crate::checker::slot_sizes;
use crate::listing::Listing;
use crate::{Block, Function, Inst, InstRange, MachineEnv, Operand, PRegSet, RegClass, VReg};

// The names and the order of all fields and variants here are the file format.

#[derive(PartialEq, Serialize, Deserialize)]
enum InstOpcode {
    Op,
    Ret,
    Branch,
}

#[derive(Serialize, Deserialize)]
struct InstData {
    op: InstOpcode,
    operands: Vec<Operand>,
    clobbers: PRegSet,
}

/// A [`Function`] that owns everything that allocating it needs.
#[derive(Serialize, Deserialize)]
pub struct SerializableFunction {
    machine_env: MachineEnv,
    entry_block: Block,
    insts: Vec<InstData>,
    blocks: Vec<InstRange>,
    block_preds: Vec<Vec<Block>>,
    block_succs: Vec<Vec<Block>>,
    block_params_in: Vec<Vec<VReg>>,
    block_params_out: Vec<Vec<Vec<VReg>>>,
    num_vregs: usize,
    debug_value_labels: Vec<(VReg, Inst, Inst, u32)>,
    spillslot_size: Vec<usize>,
    multi_spillslot_named_by_last_slot: bool,
    allow_multiple_vreg_defs: bool,
    #[serde(default)]
    cold_blocks: Vec<bool>,
}

impl SerializableFunction {
    /// Copies `func`, and keeps `machine_env` with it.
    pub fn new(func: &impl Function, machine_env: MachineEnv) -> Self {
        let blocks = || (0..func.num_blocks()).map(Block::new);
        let instruction = |inst| InstData {
            op: match (func.is_ret(inst), func.is_branch(inst)) {
                (true, _) => InstOpcode::Ret,
                (_, true) => InstOpcode::Branch,
                _ => InstOpcode::Op,
            },
            operands: func.inst_operands(inst).into(),
            clobbers: func.inst_clobbers(inst),
        };
        let arguments = |block| {
            let branch = func.block_insns(block).iter().next_back();
            let of_edge = |index| Some(func.branch_blockparams(block, branch?, index).into());
            (0..func.block_succs(block).len()).filter_map(of_edge).collect()
        };
        Self {
            machine_env,
            entry_block: func.entry_block(),
            insts: (0..func.num_insts()).map(Inst::new).map(instruction).collect(),
            blocks: blocks().map(|block| func.block_insns(block)).collect(),
            block_preds: blocks().map(|block| func.block_preds(block).into()).collect(),
            block_succs: blocks().map(|block| func.block_succs(block).into()).collect(),
            block_params_in: blocks().map(|block| func.block_params(block).into()).collect(),
            block_params_out: blocks().map(arguments).collect(),
            num_vregs: func.num_vregs(),
            debug_value_labels: func.debug_value_labels().into(),
            spillslot_size: slot_sizes(func).into(),
            multi_spillslot_named_by_last_slot: func.multi_spillslot_named_by_last_slot(),
            allow_multiple_vreg_defs: func.allow_multiple_vreg_defs(),
            cold_blocks: blocks().map(|block| func.is_block_cold(block)).collect(),
        }
    }

    /// The machine that the function is meant for.
    pub fn machine_env(&self) -> &MachineEnv {
        &self.machine_env
    }
}

/// A row that a damaged file lacks counts as empty, which leaves the complaint to validation.
fn row<T>(table: &[Vec<T>], index: usize) -> &[T] {
    table.get(index).map_or(&[], Vec::as_slice)
}

impl Function for SerializableFunction {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        self.entry_block
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()]
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        row(&self.block_succs, block.index())
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        row(&self.block_preds, block.index())
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        row(&self.block_params_in, block.index())
    }

    fn is_ret(&self, insn: Inst) -> bool {
        self.insts.get(insn.index()).is_some_and(|inst| inst.op == InstOpcode::Ret)
    }

    fn is_branch(&self, insn: Inst) -> bool {
        self.insts.get(insn.index()).is_some_and(|inst| inst.op == InstOpcode::Branch)
    }

    fn branch_blockparams(&self, block: Block, _: Inst, succ_idx: usize) -> &[VReg] {
        row(row(&self.block_params_out, block.index()), succ_idx)
    }

    fn inst_operands(&self, insn: Inst) -> &[Operand] {
        self.insts.get(insn.index()).map_or(&[], |inst| &inst.operands)
    }

    fn inst_clobbers(&self, insn: Inst) -> PRegSet {
        self.insts.get(insn.index()).map_or(PRegSet::empty(), |inst| inst.clobbers)
    }

    fn num_vregs(&self) -> usize {
        self.num_vregs
    }

    fn debug_value_labels(&self) -> &[(VReg, Inst, Inst, u32)] {
        &self.debug_value_labels
    }

    fn spillslot_size(&self, regclass: RegClass) -> usize {
        self.spillslot_size.get(regclass as usize).copied().unwrap_or(1)
    }

    fn multi_spillslot_named_by_last_slot(&self) -> bool {
        self.multi_spillslot_named_by_last_slot
    }

    fn allow_multiple_vreg_defs(&self) -> bool {
        self.allow_multiple_vreg_defs
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.cold_blocks.get(block.index()) == Some(&true)
    }
}

impl fmt::Debug for SerializableFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{:?}\nslot sizes {:?}", self.machine_env, self.spillslot_size)?;
        write!(formatter, "{}", Listing { function: self, output: None })
    }
}
