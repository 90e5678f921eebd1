//! A finished builder, and its allocation in the client's own terms.

use alloc::string::String;
use alloc::vec::Vec;

use crate::{
    Access, Action, Allocation, Allocator, Block, Edit, Effort, Error, Function, Inst, Location,
    Machine, Position, RegisterSet, Value,
};

/// Why a [`Builder`](crate::Builder)'s function was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named in each variant's message")]
pub enum ProgramError {
    /// A variable is read before it is assigned.
    #[error("{inst} reads `{name}`, which some path to it does not assign")]
    Unassigned { name: String, inst: Inst },
    /// The copies of an unsplittable edge must precede its branch, which assigns a variable that
    /// the target needs.
    #[error(
        "{inst} assigns `{name}` too late for {target}: the edge between them cannot be split, \
         so its copies must precede {inst}"
    )]
    AssignedTooLate { name: String, inst: Inst, target: Block },
    /// A fault that concerns no variable.
    #[error(transparent)]
    Other(#[from] Error),
}

/// What a [`Builder`](crate::Builder) has collected, in SSA form.
#[derive(Clone, Debug)]
pub struct Program {
    function: Function,
    /// By value number, its variable.
    origins: Vec<Value>,
    /// By variable number.
    names: Vec<String>,
}

impl Program {
    pub(super) fn new(function: Function, origins: Vec<Value>, names: Vec<String>) -> Self {
        Self { function, origins, names }
    }

    /// The SSA form, for the checker and the text format. It has the builder's instructions,
    /// operands and blocks under the same numbers.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The variable that a value of [`Program::function`] is a version of.
    ///
    /// # Panics
    /// If the function has no such value.
    pub fn variable(&self, value: Value) -> Value {
        self.origins[value.number() as usize]
    }

    /// Allocates the program for `machine`.
    ///
    /// # Errors
    /// As [`Allocator::allocate`].
    pub fn allocate(
        &self,
        allocator: &mut Allocator,
        machine: &Machine,
        effort: Effort,
    ) -> Result<Placement<'_>, ProgramError> {
        let result = allocator.allocate(&self.function, machine, effort);
        let mut allocation = result.map_err(|error| self.explain(error))?.clone();
        for edit in &mut allocation.edits {
            edit.value = edit.value.map(|value| self.variable(value));
            if let Action::Recompute { value, .. } = &mut edit.action {
                *value = self.variable(*value);
            }
        }
        Ok(Placement { function: &self.function, allocation })
    }

    fn explain(&self, error: Error) -> ProgramError {
        let Error::DefinedTooLate { value, inst, target } = error else { return error.into() };
        let name = self.names[self.variable(value).number() as usize].clone();
        ProgramError::AssignedTooLate { name, inst, target }
    }
}

/// The allocation of a [`Program`]. The values in its edits are the builder's variables.
#[derive(Clone, Debug)]
pub struct Placement<'a> {
    function: &'a Function,
    allocation: Allocation,
}

impl Placement<'_> {
    /// Where the operands of `inst` are, in their order.
    pub fn locations(&self, inst: Inst) -> &[Location] {
        &self.allocation.locations[self.function.operand_range(inst)]
    }

    /// The edits to emit just before `inst`, and after its block's label.
    pub fn before(&self, inst: Inst) -> &[Edit] {
        self.allocation.edits_at(Position::Before(inst))
    }

    /// The edits to emit just after `inst`. One that ends a block has none.
    pub fn after(&self, inst: Inst) -> &[Edit] {
        self.allocation.edits_at(Position::After(inst))
    }

    /// Each successor of `block` in order, with the edits on the way there. An edge needs a block
    /// of its own exactly if it has any.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = (Block, &[Edit])> {
        let edges = self.function.edges(block);
        edges.map(|edge| {
            (self.function.target(edge), self.allocation.edits_at(Position::Edge(edge)))
        })
    }

    /// All edits, sorted by position.
    pub fn edits(&self) -> &[Edit] {
        &self.allocation.edits
    }

    /// The size of the spill area, in frame units.
    pub fn frame_size(&self) -> u32 {
        self.allocation.frame_size
    }

    /// The registers that defs and edits write. The prologue must save the callee-saved ones.
    pub fn written_registers(&self) -> RegisterSet {
        let operands = self.function.all_operands().iter().zip(&self.allocation.locations);
        let defs = operands.filter(|(operand, _)| operand.access == Access::Def).map(|def| *def.1);
        let written = defs.chain(self.edits().iter().flat_map(|edit| edit.action.destinations()));
        written.filter_map(Location::register).collect()
    }
}
