//! The work that each analysis may do on one function. Past its budget an analysis gives a cheaper
//! answer that is still safe, which keeps time and memory linear whatever the function's shape.

use crate::graph::Graph;
use crate::{Function, tuning};

/// What is left of one budget.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance {
    left: usize,
    /// Whether some work was refused.
    pub ran_out: bool,
}

impl Allowance {
    pub fn new(work: usize) -> Self {
        Self { left: work, ran_out: false }
    }

    /// Takes `work` out of what is left, if it is there.
    #[inline]
    pub fn spend(&mut self, work: usize) -> bool {
        let left = self.left.checked_sub(work);
        self.left = left.unwrap_or(0);
        self.ran_out |= left.is_none();
        left.is_some()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// The variables that can have exact liveness at once.
    pub columns: usize,
    /// The uses that loop headers may look at.
    pub loop_uses: usize,
    /// The pairs of variables that may be tested for sharing a slot.
    pub slot_pairs: usize,
    /// The conflicts that may be looked at to join the variables that share one.
    pub conflicts: usize,
    /// The repeated visits to nodes in which register liveness must settle.
    pub revisits: usize,
    /// The nodes, links, steps and copies that may be searched for invariants to hoist.
    pub hoisting: usize,
    /// The labelled variables in slots that may be followed into nodes.
    pub label_visits: usize,
}

impl Budget {
    pub fn new(function: &Function, graph: &Graph) -> Self {
        let instructions = function.instructions().len();
        let size = instructions + function.mention_count() - function.all_operands().len();
        let words = instructions.saturating_mul(tuning::LIVENESS_WORDS) / graph.nodes.len();
        Self {
            columns: words.saturating_mul(64),
            loop_uses: size.saturating_mul(tuning::LOOP_WORK),
            slot_pairs: size.saturating_mul(tuning::WEB_WORK),
            conflicts: size.saturating_mul(tuning::MERGING_WORK),
            revisits: graph.nodes.len().saturating_mul(tuning::PRUNING_SWEEPS),
            hoisting: size.saturating_mul(tuning::LOOP_WORK),
            label_visits: instructions.saturating_mul(tuning::LABEL_WORK),
        }
    }

    /// Cuts about half of the budgets to almost nothing, so that small tests reach the fallbacks.
    #[cfg(feature = "chaos")]
    pub fn starved(mut self, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(!seed);
        let Self { columns, loop_uses, slot_pairs, conflicts, revisits, hoisting, label_visits } =
            &mut self;
        for budget in [columns, loop_uses, slot_pairs, conflicts, revisits, hoisting, label_visits]
        {
            if random.bool() {
                *budget = random.usize(..8);
            }
        }
        self
    }
}
