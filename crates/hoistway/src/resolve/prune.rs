//! Finds the registers that are live after each group of copies.
//!
//! A copy to any other register is dropped, which undoes the walk's optimism at merges and loop
//! headers. The same registers serve as temporaries.

use index_vec::IndexVec;

use super::stores::Stores;
use crate::draft::{Draft, GroupId};
use crate::graph::{Graph, LinkId, NodeId};
use crate::ids::reset;
use crate::job::Job;
use crate::mask::Mask;

#[derive(Default)]
pub(super) struct Pruner {
    pub live_in: IndexVec<NodeId, Mask>,
    /// Whether the budget ran out.
    pub gave_up: bool,
}

impl Pruner {
    /// Counts all that the walk holds in registers as live, and so drops nothing.
    pub fn skip(&mut self, draft: &Draft) {
        self.live_in.clear();
        self.live_in.extend(draft.nodes.iter().map(|node| node.held));
    }

    pub fn run(&mut self, job: &Job, stores: &Stores, draft: &mut Draft) {
        let graph = job.graph;
        reset(&mut self.live_in, graph.nodes.len(), Mask::EMPTY);
        for &(var, register) in &stores.at_definition {
            let variable = &job.stream.variables[var];
            if variable.defined == graph.nodes[variable.node].start {
                self.live_in[variable.node] |= register.mask();
            }
        }
        self.gave_up = !self.solve(job, draft);
        if self.gave_up {
            // With every register live at every header, one more sweep is final, and safe.
            graph.loops.iter().skip(1).for_each(|it| self.live_in[it.header] = Mask::ALL);
            self.solve(job, draft);
        }
    }

    /// Sweeps backwards, and repeats the part of each outermost loop in which a header changed.
    /// Returns false if that takes more than the budget.
    fn solve(&mut self, job: &Job, draft: &mut Draft) -> bool {
        let graph = job.graph;
        let (mut end, mut stale_end) = (graph.nodes.len(), 0);
        for _ in 0..=graph.nodes.len().saturating_add(job.budget.revisits) {
            let Some(node) = end.checked_sub(1).map(NodeId::new) else { return true };
            let live = self.live_in[node] | self.sweep_node(job, node, draft);
            end = node.index();
            if let Some(own) = graph.headed_by(node).map(|id| &graph.loops[id]) {
                if live != self.live_in[node] {
                    stale_end = stale_end.max(own.last.index() + 1);
                }
                if own.parent == Graph::BODY {
                    end = end.max(core::mem::take(&mut stale_end));
                }
            }
            self.live_in[node] = live;
        }
        false
    }

    #[inline]
    fn sweep_node(&self, job: &Job, node: NodeId, draft: &mut Draft) -> Mask {
        let mut live = Mask::EMPTY;
        for link in job.graph.nodes[node].outgoing.ids::<LinkId>() {
            if let Some(group) = draft.links[link].get() {
                draft.groups[group].live_after = self.live_in[job.graph.links[link].target];
            }
            live |= self.live_before(job, draft, link);
        }
        let own = draft.nodes[node];
        own.groups.ids::<GroupId>().rev().fold(own.tail.live_before(live), |live, group| {
            draft.groups[group].live_after = live;
            live_before_group(draft, group)
        })
    }

    /// The registers that are live where `link` starts.
    #[inline]
    pub fn live_before(&self, job: &Job, draft: &Draft, link: LinkId) -> Mask {
        let at_target = self.live_in[job.graph.links[link].target];
        draft.links[link].get().map_or(at_target, |group| live_before_group(draft, group))
    }
}

/// The registers that are live before the instructions that precede the group.
#[inline]
fn live_before_group(draft: &Draft, id: GroupId) -> Mask {
    let group = &draft.groups[id];
    let (mut reads, mut writes) = (Mask::EMPTY, Mask::EMPTY);
    for transfer in draft.transfers_of(group).iter().filter(|it| group.performs(it)) {
        reads |= transfer.from.registers();
        writes |= transfer.to.registers();
    }
    group.before.live_before((group.live_after - writes) | reads)
}
