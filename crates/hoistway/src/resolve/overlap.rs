//! Whether two variables may share a slot. In SSA form two lifetimes meet only if the earlier
//! variable is live where the later one is defined.

use crate::draft::Draft;
use crate::job::Job;
use crate::lookahead::Lookahead;
use crate::stream::Var;

pub(super) struct Overlap<'a> {
    pub job: &'a Job<'a>,
    pub ahead: &'a Lookahead,
    pub draft: &'a Draft,
}

impl Overlap<'_> {
    /// Whether `earlier` still needs its slot when that of `var` may first be written.
    #[inline]
    pub fn is_live_at(&self, earlier: Var, var: Var) -> bool {
        let job = self.job;
        let (first, second) = (&job.stream.variables[earlier], &job.stream.variables[var]);
        let node = second.node;
        if first.node != node && !job.is_live_in(earlier, node) {
            return false;
        }
        // Even a def that nothing uses is written together with its siblings.
        if first.defined + 1 >= second.defined || job.outlives(earlier, node) {
            return true;
        }
        // An instruction that writes the slot itself may do so before it has read all its inputs.
        let from = match self.draft.births[var] {
            Some(_) => second.defined + 1,
            None => second.defined.saturating_sub(1),
        };
        if !job.is_thorough() {
            // It may linger, and be stored, anywhere in this node.
            return first.end >= from;
        }
        let uses = self.ahead.uses_of(earlier);
        let next = uses.get(uses.partition_point(|it| it.time < from));
        next.is_some_and(|next| next.time <= job.graph.nodes[node].exit)
    }
}
