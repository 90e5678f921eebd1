//! Checks the shape of the input, and notes the few facts that later phases need about all of it.
//!
//! - Input: any function and machine.
//! - Output: an error, or a [`Survey`].
//! - Invariant: afterwards every block, edge and instruction number in the function is in range.
//!   Values are checked by the scan and constraints by the matcher, which read them anyway.
//! - Cost: one pass over blocks, edges, instructions and operands.

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::ids::reset;
use crate::{Block, Class, Error, Flow, Function, Inst, Machine, Value, limits};

/// What is known of one block.
#[derive(Clone, Copy, Default)]
pub(crate) struct BlockFacts {
    /// The edges that enter the block. The function's own entry counts as one.
    pub entries: u32,
    /// Whether an instruction of the block has clobbers, which is how calls show.
    pub calls: bool,
    /// One bit for each class that its instructions mention.
    classes: u8,
}

impl BlockFacts {
    /// Whether some instruction of the block may touch registers of `class`.
    #[inline]
    pub fn concerns(self, class: Class) -> bool {
        self.calls || self.classes >> class.index() & 1 != 0
    }
}

#[derive(Default)]
pub(crate) struct Survey {
    pub blocks: IndexVec<Block, BlockFacts>,
    /// Whether some return has operands, so that those without are likely to be traps.
    pub returns_values: bool,
    pub has_clobbering_branch: bool,
    /// Whether every block has a frequency.
    pub has_frequencies: bool,
    /// One bit for each class that is mentioned.
    classes: u8,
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
        self.has_frequencies = true;
        self.classes = classes(function.parameters_and_arguments().iter().copied());
        function.blocks().try_for_each(|block| self.visit(function, block))
    }

    /// The classes that the function mentions.
    pub fn classes(&self) -> impl Iterator<Item = Class> + use<> {
        let classes = self.classes;
        Class::ALL.into_iter().filter(move |class| classes >> class.index() & 1 != 0)
    }

    fn visit(&mut self, function: &Function, block: Block) -> Result<(), Error> {
        let fault = |problem| Err(Error::Block { block, problem });
        let last = function.terminator(block);
        let (mut exits, mut calls) = (0, false);
        for inst in function.block_instructions(block) {
            exits += u32::from(function.flow(inst) != Flow::Next);
            calls |= function.has_clobbers(inst);
        }
        let first = function.instruction_range(block).start;
        let operands = function.operand_range(first).start..function.operand_range(last).end;
        let classes =
            classes(function.all_operands()[operands].iter().map(|operand| operand.value));
        self.classes |= classes;
        self.blocks[block] = BlockFacts { calls, classes, ..self.blocks[block] };
        self.has_frequencies &= function.frequency(block).is_some();
        match function.flow(last) {
            Flow::Next => return fault("does not end in a branch or a return"),
            _ if exits > 1 => return fault("has a branch or a return before its end"),
            Flow::Return if function.edges(block).len() > 0 => {
                return fault("returns, yet has successors");
            }
            Flow::Return => self.returns_values |= !function.operands(last).is_empty(),
            Flow::Branch => self.has_clobbering_branch |= function.has_clobbers(last),
        }
        for edge in function.edges(block) {
            let target = function.target(edge);
            let Some(facts) = self.blocks.get_mut(target) else {
                return fault("branches to a block that does not exist");
            };
            facts.entries += 1;
            let (arguments, parameters) = (function.arguments(edge), function.parameters(target));
            let mut pairs = arguments.iter().zip(parameters);
            if arguments.len() != parameters.len() || pairs.any(|(a, b)| a.class() != b.class()) {
                return Err(Error::Arguments { inst: last, target });
            }
        }
        Ok(())
    }
}

/// One bit for each class among `values`.
#[inline]
fn classes(values: impl Iterator<Item = Value>) -> u8 {
    values.fold(0, |classes, value| classes | 1 << value.class().index())
}

fn check_limits(function: &Function) -> Result<(), Error> {
    let mentions = function.all_operands().len() + function.parameters_and_arguments().len();
    let sizes = [
        ("instructions", function.instructions().len(), limits::INSTRUCTIONS),
        ("blocks", function.blocks().len(), limits::INSTRUCTIONS),
        ("edges", function.edge_count(), limits::INSTRUCTIONS),
        ("operands, parameters and arguments", mentions, limits::MENTIONS),
    ];
    match sizes.into_iter().find(|(_, count, limit)| count > limit) {
        Some((what, count, limit)) => Err(Error::TooLarge { what, count, limit }),
        None => Ok(()),
    }
}

fn check_machine(machine: &Machine) -> Result<(), Error> {
    let fault = |register, problem| Err(Error::Machine { register, problem });
    if let Some(register) = (machine.allocatable & machine.memory_registers).iter().next() {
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
