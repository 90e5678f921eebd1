//! Takes a function as compilers have it: with variables that are assigned many times.

mod frontiers;
mod program;
mod ssa;

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use index_vec::{IndexVec, index_vec};

use crate::graph::Graph;
use crate::survey::Survey;
use crate::{
    Access, Block, Class, Constraint, Effort, Flow, Function, Inst, Machine, Operand, RegisterSet,
    Value,
};
pub use program::{Placement, Program, ProgramError};

/// Collects blocks and instructions over variables, and builds SSA form from them.
///
/// A variable is a [`Value`] that any number of instructions may write. An instruction reads its
/// variables before it writes any. Instructions are numbered from zero as they are added, so the
/// client can keep its own in a vector. Each block is filled in one go, and blocks in any order.
///
/// ```
/// use hoistway::{Allocator, Builder, Class, Convention, Effort, Location, Operand};
///
/// let convention = Convention::system_v();
/// let result = convention.results(Class::Int)[0];
///
/// let mut builder = Builder::new();
/// let x = builder.variable("x", Class::Int);
/// let first = builder.instruction([Operand::write(x)]);
/// builder.exit([Operand::read(x).fixed(result)]);
///
/// let program = builder.finish()?;
/// let placement = program.allocate(&mut Allocator::default(), &convention.machine, Effort::Full)?;
/// assert_eq!(placement.locations(first), [Location::Register(result)]);
/// # Ok::<(), hoistway::ProgramError>(())
/// ```
///
/// # Panics
/// A method that takes a block panics if it is not one of this builder's. All other mistakes are
/// errors of [`Builder::finish`] or [`Program::allocate`].
#[derive(Clone, Debug)]
pub struct Builder {
    /// The instructions and subsets. Blocks join them at the end, as they are filled in any order.
    code: Function,
    variables: Vec<Value>,
    names: Vec<String>,
    blocks: IndexVec<Block, Outline>,
    current: Block,
}

#[derive(Clone, Debug, Default)]
struct Outline {
    instructions: Range<Inst>,
    /// Each with whether its edge can be split.
    successors: Vec<(Block, bool)>,
    is_cold: bool,
    frequency: Option<f32>,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// The block at which execution starts.
    pub const ENTRY: Block = Block::from_raw(0);

    /// A builder whose current block is the entry.
    pub fn new() -> Self {
        Self {
            code: Function::default(),
            variables: Vec::new(),
            names: Vec::new(),
            blocks: index_vec![Outline::default()],
            current: Self::ENTRY,
        }
    }

    /// A new variable. Variables are numbered from zero, and `name` serves only in errors.
    pub fn variable(&mut self, name: impl Into<String>, class: Class) -> Value {
        let variable = Value::new(self.variables.len() as u32, class);
        self.variables.push(variable);
        self.names.push(name.into());
        variable
    }

    /// A new variable that every assignment gives the same contents, which the client can also
    /// produce for an [`Action::Recompute`](crate::Action::Recompute).
    pub fn constant(&mut self, name: impl Into<String>, class: Class) -> Value {
        let variable = self.variable(name, class);
        self.code.recomputable.insert(variable);
        variable
    }

    /// The constraint that allows just `registers`. `None` if there are already 256 other sets.
    pub fn subset(&mut self, registers: RegisterSet) -> Option<Constraint> {
        self.code.add_subset(registers).map(Constraint::Subset)
    }

    /// A new block, to be filled after [`Builder::start`].
    pub fn block(&mut self) -> Block {
        self.blocks.push(Outline::default())
    }

    /// Makes the empty `block` the one to which instructions are added.
    pub fn start(&mut self, block: Block) {
        let next = Inst::new(self.code.instructions().len());
        self.blocks[block].instructions = next..next;
        self.current = block;
    }

    /// Marks `block` as rarely executed.
    pub fn set_cold(&mut self, block: Block) {
        self.blocks[block].is_cold = true;
    }

    /// Says how often `block` executes, as [`Function::set_frequency`] does.
    pub fn set_frequency(&mut self, block: Block, frequency: f32) {
        self.blocks[block].frequency = Some(frequency);
    }

    /// Adds an instruction that touches nothing but its operands.
    pub fn instruction(&mut self, operands: impl IntoIterator<Item = Operand>) -> Inst {
        self.call(operands, RegisterSet::EMPTY)
    }

    /// Adds an assignment for which the client emits nothing: edits do whatever it takes.
    pub fn copy(&mut self, to: Value, from: Value) -> Inst {
        self.instruction([Operand::write(to).with(Constraint::Reuse(1)), Operand::read(from)])
    }

    /// Adds an instruction that overwrites `clobbers`. These may include its fixed results.
    pub fn call(
        &mut self,
        operands: impl IntoIterator<Item = Operand>,
        clobbers: RegisterSet,
    ) -> Inst {
        self.push(Flow::Next, operands, clobbers)
    }

    /// Ends the current block with a jump.
    pub fn jump(&mut self, target: Block) -> Inst {
        self.branch([], [target])
    }

    /// Ends the current block with a branch that the client can redirect to blocks of edits.
    pub fn branch(
        &mut self,
        operands: impl IntoIterator<Item = Operand>,
        targets: impl IntoIterator<Item = Block>,
    ) -> Inst {
        self.connect(targets, true);
        self.push(Flow::Branch, operands, RegisterSet::EMPTY)
    }

    /// Ends the current block with a branch whose edges cannot be split.
    ///
    /// ```
    /// use hoistway::{Allocator, Builder, Class, Convention, Effort, Location, Operand};
    ///
    /// let convention = Convention::system_v();
    /// let mut builder = Builder::new();
    /// let x = builder.variable("x", Class::Int);
    /// let (update, join) = (builder.block(), builder.block());
    /// builder.instruction([Operand::write(x)]);
    /// builder.indirect_branch([], [update, join]);
    /// builder.start(update);
    /// builder.instruction([Operand::write(x)]);
    /// builder.jump(join);
    /// builder.start(join);
    /// let exit = builder.exit([Operand::read(x)]);
    ///
    /// let program = builder.finish()?;
    /// let placement = program.allocate(&mut Allocator::default(), &convention.machine, Effort::Full)?;
    /// assert!(placement.successors(Builder::ENTRY).all(|(_, edits)| edits.is_empty()));
    /// // `join` has another way in, so `x` reaches it in memory.
    /// assert!(matches!(placement.before(exit)[0].action.sources().next(), Some(Location::Slot(_))));
    /// # Ok::<(), hoistway::ProgramError>(())
    /// ```
    pub fn indirect_branch(
        &mut self,
        operands: impl IntoIterator<Item = Operand>,
        targets: impl IntoIterator<Item = Block>,
    ) -> Inst {
        self.connect(targets, false);
        self.push(Flow::Branch, operands, RegisterSet::EMPTY)
    }

    /// Ends the current block with a call that returns to `normal`, its first successor, or unwinds
    /// to one of `pads` over an edge that cannot be split. Its results are assigned on every edge.
    pub fn invoke(
        &mut self,
        operands: impl IntoIterator<Item = Operand>,
        clobbers: RegisterSet,
        normal: Block,
        pads: impl IntoIterator<Item = Block>,
    ) -> Inst {
        self.connect([normal], true);
        self.connect(pads, false);
        self.push(Flow::Branch, operands, clobbers)
    }

    /// Ends the current block with a return, a tail call or a trap.
    pub fn exit(&mut self, operands: impl IntoIterator<Item = Operand>) -> Inst {
        self.push(Flow::Return, operands, RegisterSet::EMPTY)
    }

    /// Builds SSA form.
    ///
    /// # Errors
    /// If some path reads a variable before it assigns it, or if a block is empty, unfinished or
    /// was filled twice.
    pub fn finish(self) -> Result<Program, ProgramError> {
        let Self { mut code, variables, names, blocks, .. } = self;
        for outline in blocks {
            let block = code.push_block(outline.instructions, []);
            for (target, can_split) in outline.successors {
                let edge = code.push_edge(target, []);
                code.unsplittable.extend((!can_split).then_some(edge));
            }
            if outline.is_cold {
                code.set_cold(block);
            }
            if let Some(frequency) = outline.frequency {
                code.set_frequency(block, frequency);
            }
        }
        let (mut survey, mut graph) = (Survey::default(), Graph::default());
        survey.run(&code, &Machine::new(RegisterSet::EMPTY))?;
        check_variables(&code, &variables)?;
        graph.build(&code, &survey, Effort::Full);
        ssa::construct(&code, &graph, variables, names)
    }

    fn connect(&mut self, targets: impl IntoIterator<Item = Block>, can_split: bool) {
        let successors = &mut self.blocks[self.current].successors;
        successors.extend(targets.into_iter().map(|target| (target, can_split)));
    }

    fn push(
        &mut self,
        flow: Flow,
        operands: impl IntoIterator<Item = Operand>,
        mut clobbers: RegisterSet,
    ) -> Inst {
        let operands = Vec::from_iter(operands);
        for operand in operands.iter().filter(|operand| operand.access == Access::Def) {
            if let Constraint::Fixed(register) = operand.constraint {
                clobbers.remove(register);
            }
        }
        let inst = self.code.push_instruction(flow, operands, clobbers);
        self.blocks[self.current].instructions.end = inst + 1;
        inst
    }
}

fn check_variables(code: &Function, variables: &[Value]) -> Result<(), crate::Error> {
    let is_foreign = |operand: &Operand| {
        !operand.is_reserved()
            && variables.get(operand.value.number() as usize) != Some(&operand.value)
    };
    for inst in code.instructions() {
        if let Some(index) = code.operands(inst).iter().position(is_foreign) {
            let problem = "is no variable of this builder";
            return Err(crate::Error::Operand { inst, index, problem });
        }
    }
    Ok(())
}
