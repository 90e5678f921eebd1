//! The allocator's input: a function in flat SSA form.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::ops::Range;

use index_vec::IndexVec;

use crate::ids::Span;
use crate::register::Classes;
use crate::{Block, Class, Edge, Inst, Operand, RegisterSet, Subset, Value};

/// Where control goes after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flow {
    /// To the next instruction of the block.
    Next,
    /// Along one of the block's edges. Ends the block.
    Branch,
    /// Out of the function, by a return, a tail call or a trap. Ends a block without edges.
    Return,
}

/// A request for the locations of a source-level variable, for debug information.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// The client's name for the variable.
    pub label: u32,
    /// The value that the variable has. One that is never defined is ignored.
    pub value: Value,
    /// The first instruction at which the variable has that value.
    pub start: Inst,
    /// The first later instruction, by number, at which it no longer does.
    pub end: Inst,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct BlockRecord {
    instructions: Span,
    parameters: Span,
    edges: Span,
    frequency: Option<f32>,
    cold: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct InstRecord {
    pub operands: Span,
    /// The number of earlier instructions with clobbers, and so the index of this one's set.
    earlier_clobbers: u32,
    pub flow: Flow,
    /// The classes of the operands and the clobbers.
    pub touched: Classes,
    pub clobbered: Classes,
}

/// What is known of all the values that have been pushed.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Census {
    classes: Classes,
    /// The highest [`Value::successor`].
    highest: Value,
}

impl Default for Census {
    fn default() -> Self {
        Self { classes: Classes::default(), highest: Value::new(0, Class::Int) }
    }
}

impl Census {
    /// Appends `items` to `table`, and returns their place and their classes.
    #[inline(always)]
    fn append<T: Copy>(
        &mut self,
        table: &mut Vec<T>,
        items: impl IntoIterator<Item = T>,
        value: impl Fn(T) -> Value,
    ) -> (Span, Classes) {
        let (start, mut classes, mut highest) = (table.len(), Classes::default(), self.highest);
        items.into_iter().for_each(|item| {
            classes = classes.union(value(item).classes());
            highest = highest.max(value(item).successor());
            table.push(item);
        });
        *self = Self { classes: self.classes.union(classes), highest };
        (Span::new(start, table.len()), classes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct EdgeRecord {
    target: Block,
    arguments: Span,
}

/// A function in SSA form, with block parameters in place of phis.
///
/// Instructions, blocks and edges are numbered in the order in which they are pushed. The `push`
/// methods check nothing, so a malformed function can be held and printed; allocation reports what
/// is wrong with it. In a well-formed function:
///
/// - each instruction belongs to exactly one block, and each block has at least one;
/// - a block's last instruction, and no other, is a [`Flow::Branch`] or a [`Flow::Return`];
/// - an edge has one argument of the right class for each parameter of its target, and the entry
///   block has no parameters;
/// - each value has one definition, which dominates its uses. A branch may define its own
///   arguments.
///
/// Blocks may come in any order. Unreachable ones get locations that fit their operands'
/// constraints, and no edits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// The block at which execution starts.
    pub entry: Block,
    /// Whether one instruction may define a value in several operands, which then share a location.
    /// If one of them reuses an input, no other may be an early def that does not.
    pub allow_repeated_defs: bool,
    /// The values that the client can recompute in any register, from nothing and without
    /// overwriting anything else, as it can a constant. They are recomputed instead of reloaded,
    /// and stored only if an operand takes them from memory. Block parameters here are ignored.
    pub recomputable: BTreeSet<Value>,
    /// The edges into which the client cannot insert a block, such as those of an indirect branch.
    /// They get no [`Position::Edge`](crate::Position::Edge). Where one would need it, its target
    /// starts with every value in memory, and its copies precede the branch.
    pub unsplittable: BTreeSet<Edge>,
    blocks: IndexVec<Block, BlockRecord>,
    instructions: IndexVec<Inst, InstRecord>,
    edges: IndexVec<Edge, EdgeRecord>,
    operands: Vec<Operand>,
    /// The parameters of blocks and the arguments of edges.
    values: Vec<Value>,
    clobbers: Vec<RegisterSet>,
    subsets: Vec<RegisterSet>,
    labels: Vec<Label>,
    census: Census,
    /// The number of branches and returns.
    exits: usize,
}

impl Function {
    /// Empties the function and keeps its memory.
    pub fn clear(&mut self) {
        self.entry = Block::default();
        self.allow_repeated_defs = false;
        self.recomputable.clear();
        self.unsplittable.clear();
        self.blocks.clear();
        self.instructions.clear();
        self.edges.clear();
        self.operands.clear();
        self.values.clear();
        self.clobbers.clear();
        self.subsets.clear();
        self.labels.clear();
        self.census = Census::default();
        self.exits = 0;
    }

    /// Makes room for this many more instructions and blocks, so that their tables grow only once.
    pub fn reserve(&mut self, instructions: usize, blocks: usize) {
        self.instructions.reserve(instructions);
        self.blocks.reserve(blocks);
    }

    /// Appends an instruction that overwrites `clobbers` besides its defs.
    #[inline]
    pub fn push_instruction(
        &mut self,
        flow: Flow,
        operands: impl IntoIterator<Item = Operand>,
        clobbers: RegisterSet,
    ) -> Inst {
        let (operands, classes) = self.census.append(&mut self.operands, operands, |it| it.value);
        let (earlier_clobbers, mut clobbered) = (self.clobbers.len() as u32, Classes::default());
        if !clobbers.is_empty() {
            clobbered = clobbers.classes();
            self.clobbers.push(clobbers);
        }
        self.exits += usize::from(flow != Flow::Next);
        let touched = classes.union(clobbered);
        self.instructions.push(InstRecord { operands, earlier_clobbers, flow, touched, clobbered })
    }

    /// Appends a block of `instructions`, which may be pushed before or after it.
    #[inline]
    pub fn push_block(
        &mut self,
        instructions: Range<Inst>,
        parameters: impl IntoIterator<Item = Value>,
    ) -> Block {
        self.blocks.push(BlockRecord {
            instructions: Span { start: instructions.start.raw(), end: instructions.end.raw() },
            parameters: self.census.append(&mut self.values, parameters, |it| it).0,
            edges: Span::new(self.edges.len(), self.edges.len()),
            frequency: None,
            cold: false,
        })
    }

    /// Appends an edge from the block that was pushed last.
    ///
    /// # Panics
    /// If no block has been pushed.
    #[inline]
    pub fn push_edge(&mut self, target: Block, arguments: impl IntoIterator<Item = Value>) -> Edge {
        self.blocks.last_mut().expect("an edge needs a source block").edges.end += 1;
        let (arguments, _) = self.census.append(&mut self.values, arguments, |it| it);
        self.edges.push(EdgeRecord { target, arguments })
    }

    /// Asks for the locations of a variable.
    pub fn push_label(&mut self, label: Label) {
        self.labels.push(label);
    }

    /// Records a set of registers for [`Constraint::Subset`](crate::Constraint::Subset). Returns
    /// `None` if the function already has 256 other sets.
    pub fn add_subset(&mut self, registers: RegisterSet) -> Option<Subset> {
        let known = self.subsets.iter().position(|&subset| subset == registers);
        let subset = Subset(u8::try_from(known.unwrap_or(self.subsets.len())).ok()?);
        if known.is_none() {
            self.subsets.push(registers);
        }
        Some(subset)
    }

    /// Marks `block` as rarely executed.
    #[inline]
    pub fn set_cold(&mut self, block: Block) {
        self.blocks[block].cold = true;
    }

    /// Says how often `block` executes, in any unit. Frequencies replace the allocator's estimate
    /// when every block has one. They steer choices and never affect correctness.
    pub fn set_frequency(&mut self, block: Block, frequency: f32) {
        self.blocks[block].frequency = Some(frequency);
    }

    /// The blocks, in order of their numbers.
    #[inline]
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = Block> + DoubleEndedIterator + use<> {
        (0..self.blocks.len()).map(Block::new)
    }

    /// The instructions, in order of their numbers.
    #[inline]
    pub fn instructions(
        &self,
    ) -> impl ExactSizeIterator<Item = Inst> + DoubleEndedIterator + use<> {
        (0..self.instructions.len()).map(Inst::new)
    }

    /// The classes of the operands, parameters and arguments.
    #[inline]
    pub fn classes(&self) -> impl Iterator<Item = Class> + use<> {
        let classes = self.census.classes;
        Class::ALL.into_iter().filter(move |&class| classes.contains(class))
    }

    /// One more than the highest value number among the operands, parameters and arguments.
    /// [`Value::RESERVED_NUMBER`] does not count.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.census.highest.number() as usize
    }

    /// The number of edges.
    #[inline]
    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// The range of instructions that `block` was given.
    #[inline]
    pub fn instruction_range(&self, block: Block) -> Range<Inst> {
        let span = self.blocks[block].instructions;
        Inst::from_raw(span.start)..Inst::from_raw(span.end)
    }

    /// The instructions of `block`, in order.
    #[inline]
    pub fn block_instructions(
        &self,
        block: Block,
    ) -> impl ExactSizeIterator<Item = Inst> + DoubleEndedIterator + use<> {
        self.blocks[block].instructions.range().map(Inst::new)
    }

    /// The last instruction of `block`, which must have one.
    #[inline]
    pub(crate) fn terminator(&self, block: Block) -> Inst {
        Inst::from_raw(self.blocks[block].instructions.end - 1)
    }

    #[inline]
    pub(crate) fn has_clobbers(&self, inst: Inst) -> bool {
        self.instructions[inst].clobbered != Classes::default()
    }

    /// Whether an instruction of `block`, which must have one, has clobbers.
    #[inline]
    pub(crate) fn block_has_clobbers(&self, block: Block) -> bool {
        let (first, last) = (self.instruction_range(block).start, self.terminator(block));
        let earlier = |inst: Inst| self.instructions[inst].earlier_clobbers;
        (earlier(first) != earlier(last)) | self.has_clobbers(last)
    }

    #[inline]
    pub(crate) fn records(&self, block: Block) -> &[InstRecord] {
        &self.instructions.raw[self.blocks[block].instructions.range()]
    }

    #[inline]
    pub(crate) fn parameter_count(&self, block: Block) -> usize {
        self.blocks[block].parameters.len()
    }

    #[inline]
    pub(crate) fn argument_count(&self, edge: Edge) -> usize {
        self.edges[edge].arguments.len()
    }

    /// The number of branches and returns.
    #[inline]
    pub(crate) fn exit_count(&self) -> usize {
        self.exits
    }

    /// The number of operands, parameters and arguments.
    #[inline]
    pub(crate) fn mention_count(&self) -> usize {
        self.operands.len() + self.values.len()
    }

    /// The parameters of `block`.
    #[inline]
    pub fn parameters(&self, block: Block) -> &[Value] {
        &self.values[self.blocks[block].parameters.range()]
    }

    /// The edges that leave `block`, in the order of its successors.
    #[inline]
    pub fn edges(
        &self,
        block: Block,
    ) -> impl ExactSizeIterator<Item = Edge> + DoubleEndedIterator + use<> {
        self.blocks[block].edges.range().map(Edge::new)
    }

    /// Whether `block` is marked as rarely executed.
    #[inline]
    pub fn is_cold(&self, block: Block) -> bool {
        self.blocks[block].cold
    }

    /// The frequency that `block` was given.
    #[inline]
    pub fn frequency(&self, block: Block) -> Option<f32> {
        self.blocks[block].frequency
    }

    /// The block that `edge` enters.
    #[inline]
    pub fn target(&self, edge: Edge) -> Block {
        self.edges[edge].target
    }

    /// The values that `edge` passes to its target's parameters.
    #[inline]
    pub fn arguments(&self, edge: Edge) -> &[Value] {
        &self.values[self.edges[edge].arguments.range()]
    }

    /// Where control goes after `inst`.
    #[inline]
    pub fn flow(&self, inst: Inst) -> Flow {
        self.instructions[inst].flow
    }

    /// The operands of `inst`.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.operand_range(inst)]
    }

    /// Where the operands of `inst` lie in [`Function::all_operands`], and their locations in
    /// [`Allocation::locations`](crate::Allocation::locations).
    #[inline]
    pub fn operand_range(&self, inst: Inst) -> Range<usize> {
        self.instructions[inst].operands.range()
    }

    /// The operands of all instructions, in instruction order.
    #[inline]
    pub fn all_operands(&self) -> &[Operand] {
        &self.operands
    }

    /// The registers that `inst` overwrites besides its defs.
    #[inline]
    pub fn clobbers(&self, inst: Inst) -> RegisterSet {
        self.clobber_set(inst).copied().unwrap_or(RegisterSet::EMPTY)
    }

    #[inline]
    pub(crate) fn clobber_set(&self, inst: Inst) -> Option<&RegisterSet> {
        let index = self.instructions[inst].earlier_clobbers as usize;
        self.has_clobbers(inst).then(|| &self.clobbers[index])
    }

    /// The recorded register sets, indexed by the number in a [`Subset`].
    #[inline]
    pub fn subsets(&self) -> &[RegisterSet] {
        &self.subsets
    }

    /// The variables whose locations are wanted.
    #[inline]
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }
}
