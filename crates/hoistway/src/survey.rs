//! Checks the shape of the input, and notes the few facts that later phases need about all of it.
//!
//! - Input: any function and machine.
//! - Output: an error, or a [`Survey`].
//! - Invariant: afterwards every block, edge and instruction number in the function is in range.
//!   Values are checked by the scan and constraints by the matcher, which read them anyway.
//! - Cost: one pass over blocks and edges.

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::ids::reset;
use crate::{Block, Class, Error, Flow, Function, Inst, Machine, limits};

/// What is known of one block.
#[derive(Clone, Copy, Default)]
pub(crate) struct BlockFacts {
    /// The edges that enter the block. The function's own entry counts as one.
    pub entries: u32,
    /// Whether an instruction of the block has clobbers, which is how calls show.
    pub calls: bool,
    /// Whether the block does nothing but jump along its one edge.
    pub only_jumps: bool,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub blocks: IndexVec<Block, BlockFacts>,
    /// Whether some return has operands, so that those without are likely to be traps.
    pub returns_values: bool,
    pub has_clobbering_branch: bool,
    /// Whether every block has a frequency.
    pub has_frequencies: bool,
    by_start: Vec<Block>,
}

impl Survey {
    pub fn run(&mut self, function: &Function, machine: &Machine) -> Result<(), Error> {
        check_limits(function)?;
        check_machine(machine)?;
        reset(&mut self.blocks, function.blocks().len(), BlockFacts::default());
        let Some(entry) = self.blocks.get_mut(function.entry) else {
            return Err(Error::Block { block: function.entry, problem: "does not exist" });
        };
        entry.entries = 1;
        if !function.parameters(function.entry).is_empty() {
            return Err(Error::EntryParameters);
        }
        if check_tiling(function, function.blocks()).is_err() {
            self.by_start.clear();
            self.by_start.extend(function.blocks());
            self.by_start
                .sort_unstable_by_key(|&block| (function.instruction_range(block).start, block));
            check_tiling(function, self.by_start.iter().copied())?;
        }
        (self.returns_values, self.has_clobbering_branch) = (false, false);
        self.has_frequencies = function.blocks().all(|block| function.frequency(block).is_some());
        let has_classes = function.classes().count() > 1;
        function.blocks().try_for_each(|block| self.visit(function, block, has_classes))?;
        // Each block ends in one exit, so any more lie before an end.
        if function.exit_count() > function.blocks().len() {
            let exits = |block| function.records(block).iter().filter(|it| it.flow != Flow::Next);
            if let Some(block) = function.blocks().find(|&block| exits(block).count() > 1) {
                let problem = "has a branch or a return before its end";
                return Err(Error::Block { block, problem });
            }
        }
        Ok(())
    }

    #[inline]
    fn visit(&mut self, function: &Function, block: Block, has_classes: bool) -> Result<(), Error> {
        let fault = |problem| Err(Error::Block { block, problem });
        let (last, edges) = (function.terminator(block), function.edges(block));
        let (flow, has_operands) = (function.flow(last), !function.operand_range(last).is_empty());
        if flow == Flow::Next {
            return fault("does not end in a branch or a return");
        } else if (flow == Flow::Return) & (edges.len() > 0) {
            return fault("returns, yet has successors");
        }
        self.returns_values |= (flow == Flow::Return) & has_operands;
        self.has_clobbering_branch |= (flow == Flow::Branch) & function.has_clobbers(last);
        let facts = &mut self.blocks[block];
        facts.calls = function.block_has_clobbers(block);
        facts.only_jumps = (function.instruction_range(block).start == last)
            & (edges.len() == 1)
            & (function.parameter_count(block) == 0)
            & !(facts.calls | has_operands);
        for edge in edges {
            let target = function.target(edge);
            let Some(facts) = self.blocks.get_mut(target) else {
                return fault("branches to a block that does not exist");
            };
            facts.entries += 1;
            let pairs = || function.arguments(edge).iter().zip(function.parameters(target));
            if function.argument_count(edge) != function.parameter_count(target)
                || has_classes && pairs().any(|(a, b)| a.classes() != b.classes())
            {
                return Err(Error::Arguments { inst: last, target });
            }
        }
        Ok(())
    }
}

fn check_limits(function: &Function) -> Result<(), Error> {
    let sizes = [
        ("instructions", function.instructions().len(), limits::INSTRUCTIONS),
        ("blocks", function.blocks().len(), limits::INSTRUCTIONS),
        ("edges", function.edge_count(), limits::INSTRUCTIONS),
        ("operands, parameters and arguments", function.mention_count(), limits::MENTIONS),
    ];
    match sizes.into_iter().find(|(_, count, limit)| count > limit) {
        Some((what, count, limit)) => Err(Error::TooLarge { what, count, limit }),
        None => Ok(()),
    }
}

fn check_machine(machine: &Machine) -> Result<(), Error> {
    let fault = |register, problem| Err(Error::Machine { register, problem });
    if let Some(register) = (machine.allocatable & machine.memory_registers).first() {
        return fault(register, "is allocatable, yet stands for memory");
    }
    for class in Class::ALL {
        match machine.scratch[class.index()] {
            Some(scratch) if scratch.class() != class => {
                return fault(scratch, "is the scratch register of another class");
            }
            Some(scratch) if (machine.allocatable | machine.memory_registers).contains(scratch) => {
                return fault(scratch, "is a scratch register, yet has another role");
            }
            _ => {}
        }
    }
    Ok(())
}

/// Checks that `blocks`, in the order given, cover each instruction exactly once.
fn check_tiling(function: &Function, blocks: impl Iterator<Item = Block>) -> Result<(), Error> {
    let mut next = Inst::new(0);
    for block in blocks {
        let fault = |problem| Err(Error::Block { block, problem });
        let range = function.instruction_range(block);
        if range.is_empty() {
            return fault("has no instructions");
        } else if range.end > function.instructions().len() {
            return fault("has instructions that do not exist");
        } else if range.start < next {
            return fault("shares instructions with another block");
        } else if range.start > next {
            break;
        }
        next = range.end;
    }
    if next < function.instructions().len() {
        return Err(Error::StrayInstruction { inst: next });
    }
    Ok(())
}
