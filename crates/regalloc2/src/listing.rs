//! A function as text for logs, with its allocation if there is one.

use core::fmt;

use crate::{Block, Edit, Function, Inst, InstOrEdit, Output, PRegSet, VReg};

pub(crate) struct Listing<'a> {
    pub function: &'a dyn Function,
    pub output: Option<&'a Output>,
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = self.function;
        let no_edits = Output::default();
        for block in (0..function.num_blocks()).map(Block::new) {
            write_block(formatter, block, function.block_params(block))?;
            writeln!(formatter, "{}:", if function.is_block_cold(block) { " cold" } else { "" })?;
            for step in self.output.unwrap_or(&no_edits).block_insts_and_edits(function, block) {
                match step {
                    InstOrEdit::Inst(inst) => self.write_instruction(formatter, block, inst)?,
                    InstOrEdit::Edit(Edit::Move { from, to }) => {
                        writeln!(formatter, "      move {from} -> {to}")?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Listing<'_> {
    fn write_instruction(
        &self,
        formatter: &mut fmt::Formatter<'_>,
        block: Block,
        inst: Inst,
    ) -> fmt::Result {
        let function = self.function;
        write!(formatter, "  inst{}: {:?}", inst.0, function.inst_operands(inst))?;
        if let Some(output) = self.output {
            write!(formatter, " in {:?}", output.inst_allocs(inst))?;
        }
        if function.inst_clobbers(inst) != PRegSet::empty() {
            write!(formatter, " clobbers {:?}", function.inst_clobbers(inst).native())?;
        }
        if function.is_branch(inst) {
            for (index, &target) in function.block_succs(block).iter().enumerate() {
                formatter.write_str(" -> ")?;
                write_block(formatter, target, function.branch_blockparams(block, inst, index))?;
            }
        }
        writeln!(formatter, "{}", if function.is_ret(inst) { " return" } else { "" })
    }
}

fn write_block(formatter: &mut fmt::Formatter<'_>, block: Block, values: &[VReg]) -> fmt::Result {
    write!(formatter, "block{}", block.0)?;
    formatter.debug_list().entries(values.iter().map(|value| value.native())).finish()
}
