//! What the phases after liveness read and never change.

use crate::bank::Bank;
use crate::budget::Budget;
use crate::extras::Extras;
use crate::graph::{Graph, LinkId, NodeId, Site};
use crate::liveness::{Liveness, Row};
use crate::mask::{Mask, Reg};
use crate::stream::{Stream, Var};
use crate::survey::Survey;
use crate::{Effort, Function, Inst, Machine, tuning};

/// One register class of one function.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub function: &'a Function,
    pub machine: &'a Machine,
    pub survey: &'a Survey,
    pub graph: &'a Graph,
    pub stream: &'a Stream,
    pub extras: &'a Extras,
    pub liveness: &'a Liveness,
    pub bank: Bank,
    pub budget: Budget,
    pub effort: Effort,
}

impl<'a> Job<'a> {
    #[inline(always)]
    pub fn row(&self, node: NodeId) -> Row<'a> {
        self.liveness.row(self.graph, self.stream, node)
    }

    #[inline]
    pub fn is_live_in(&self, var: Var, node: NodeId) -> bool {
        self.row(node).is_live_in(var)
    }

    /// Whether `var`, which is live or defined somewhere in `node`, is still live after it.
    #[inline]
    pub fn outlives(&self, var: Var, node: NodeId) -> bool {
        self.row(node).outlives(var)
    }

    /// The last instruction of `node`.
    #[inline]
    pub fn branch(&self, node: NodeId) -> Inst {
        self.function.terminator(self.graph.nodes[node].block)
    }

    /// The registers that `inst` overwrites besides its defs.
    #[inline(always)]
    pub fn clobbers(&self, inst: Inst) -> Mask {
        Mask(self.function.clobber_set(inst).map_or(0, |set| set.mask(self.bank.class)))
    }

    /// The registers that are overwritten between the copies of `link` and its target, as those may
    /// have to precede a jump with clobbers.
    pub fn clobbers_after_copies(&self, link: LinkId) -> Mask {
        let clobbers = self.clobbers(self.branch(self.graph.links[link].source));
        clobbers
            .only_if(!clobbers.is_empty() && self.graph.site(self.function, link).0 == Site::Source)
    }

    /// What the first use of `register` counts for.
    #[inline]
    pub fn first_use_cost(&self, register: Reg) -> f32 {
        let cost = self.machine.first_use_cost[register.in_class(self.bank.class).index()];
        f32::from(cost) * tuning::FIRST_USE
    }

    /// Whether to spend time on the analyses that only improve the code.
    #[inline]
    pub fn is_thorough(&self) -> bool {
        self.effort == Effort::Full
    }

    #[inline]
    pub fn is_used(&self, var: Var) -> bool {
        self.stream.variables[var].use_count > 0
    }

    /// How often a store at the definition of `var` executes: never, if it is recomputed instead.
    #[inline]
    pub fn def_frequency(&self, var: Var) -> f32 {
        if self.extras.is_recomputable(var) {
            return 0.0;
        }
        self.graph.nodes[self.stream.variables[var].node].frequency
    }
}
