//! Reads one register class of the function into dense tables, in the order of the walk.
//!
//! - Input: the function and its graph.
//! - Output: a [`Stream`]. Classes share nothing, so each later phase sees one class only.
//! - Invariant: each variable has one definition, which dominates its uses, and is live only
//!   between [`Variable::defined`] and [`Variable::end`]. Variables are numbered by definition.
//! - Cost: one pass over the operands.

mod imports;
mod numbering;
mod scan;

use alloc::vec::Vec;

use index_vec::IndexVec;

use crate::graph::{Graph, LinkId, LoopId, NodeId, Time};
use crate::ids::{Span, id};
use crate::{Inst, Value};
use numbering::Numbering;

id!(
    /// A value of the class that is being allocated.
    pub(crate) Var, "var{}"
);

pub(crate) struct Variable {
    pub value: Value,
    /// The node of the definition.
    pub node: NodeId,
    /// The last node in which the variable can be live.
    pub last_node: NodeId,
    pub defined: Time,
    /// The last use or, if later, the end of the outermost loop that has a use but not the def.
    pub end: Time,
    /// The first mention of the instruction at which the interval ends. Beyond all, if it ends with
    /// a node instead.
    pub finale: u32,
    pub use_count: u32,
    /// The summed frequency of the instructions that read the variable.
    pub weight: f32,
}

/// An operand of this class.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub var: Var,
    /// Its index among all operands of the function.
    pub operand: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Early uses and at most one late def, in any register and few enough to fit. No terminator
    /// has such a def.
    Plain,
    /// The same, with a def that reuses the register of the use with this index.
    Tied(u8),
    /// Clobbers alone, as a call has for the classes in which it passes nothing.
    Clobbers,
    /// Early uses and late defs, each in a fixed register, as in a direct call. No def is repeated.
    Fixed,
    /// Anything else.
    Constrained,
}

/// An instruction that has operands or clobbers of this class.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub inst: Inst,
    pub time: Time,
    first_use: u32,
    first_def: u32,
    end: u32,
    pub shape: Shape,
}

impl Step {
    #[inline]
    pub fn uses(&self) -> Span {
        Span { start: self.first_use, end: self.first_def }
    }

    #[inline]
    pub fn defs(&self) -> Span {
        Span { start: self.first_def, end: self.end }
    }

    /// The uses, then the defs.
    #[inline]
    pub fn mentions(&self) -> Span {
        Span { start: self.first_use, end: self.end }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Section {
    pub parameters: Span,
    pub steps: Span,
    /// Whether some link out of the node has arguments.
    pub passes: bool,
}

#[derive(Default)]
pub(crate) struct Stream {
    pub variables: IndexVec<Var, Variable>,
    pub sections: IndexVec<NodeId, Section>,
    pub steps: Vec<Step>,
    pub mentions: Vec<Mention>,
    /// Each pair of a variable and a node that uses it without defining it, in order of nodes.
    pub imports: Vec<(Var, NodeId)>,
    arguments: Vec<Var>,
    passed: IndexVec<LinkId, Span>,
    numbering: Numbering,
    /// The numbers that earlier classes of this function have defined.
    other_classes: Vec<u32>,
    /// In an instruction that repeats a def: the values whose defs reuse an input.
    reusing: Vec<Value>,
    /// The loops around the current node, outermost first.
    open_loops: Vec<LoopId>,
}

impl Stream {
    /// Forgets the previous function.
    pub fn prepare(&mut self) {
        self.forget_variables();
        self.other_classes.clear();
    }

    #[inline]
    pub fn steps(&self, node: NodeId) -> &[Step] {
        &self.steps[self.sections[node].steps.range()]
    }

    #[inline]
    pub fn arguments(&self, link: LinkId) -> &[Var] {
        &self.arguments[self.passed[link].range()]
    }

    /// Where the arguments of `link` lie among those of all links.
    #[inline]
    pub fn argument_span(&self, link: LinkId) -> Span {
        self.passed[link]
    }

    #[inline]
    pub fn all_arguments(&self) -> &[Var] {
        &self.arguments
    }

    /// Each parameter of the target of `link`, with the argument that the link passes to it.
    #[inline]
    pub fn bindings(&self, graph: &Graph, link: LinkId) -> impl Iterator<Item = (Var, Var)> {
        let parameters = self.sections[graph.links[link].target].parameters;
        parameters.ids().zip(self.arguments(link).iter().copied())
    }

    /// The variable of `value`, if it has been defined.
    #[inline]
    pub fn find(&self, value: Value) -> Option<Var> {
        self.numbering.get(value).filter(|&var| self.variables[var].value == value)
    }

    fn forget_variables(&mut self) {
        self.numbering.clear(self.variables.iter().map(|variable| variable.value));
        self.variables.clear();
    }
}
