//! Empties the blocks that exist only to hold a link's copies, each of which costs a jump.
//!
//! Where a branch mostly takes such a link, as on a loop's back edge, the copies run before the
//! branch instead, provided that they overwrite nothing that the branch or its other links need.

use super::prune::Pruner;
use crate::draft::{Draft, Place};
use crate::graph::{LinkId, NodeId};
use crate::job::Job;
use crate::mask::{Mask, Reg};
use crate::{Access, Location, Position, tuning};

pub(super) fn avoid(job: &Job, pruner: &Pruner, locations: &[Location], draft: &mut Draft) {
    for (source, node) in job.graph.nodes.iter_enumerated().filter(|(_, it)| it.outgoing.len() == 2)
    {
        let (first, second) =
            (LinkId::from_raw(node.outgoing.start), LinkId::from_raw(node.outgoing.start + 1));
        for (link, other) in [(first, second), (second, first)] {
            if draft.links[link].get().is_some()
                && job.graph.nodes[job.graph.links[link].target].merges
                && let Some(read) = read_by_branch(job, locations, source)
                && advance(job, link, other, read | pruner.live_before(job, draft, other), draft)
            {
                break;
            }
        }
    }
}

/// The registers that the branch of `node` reads, unless it writes any.
fn read_by_branch(job: &Job, locations: &[Location], node: NodeId) -> Option<Mask> {
    let branch = job.function.terminator(job.graph.nodes[node].block);
    let operands =
        job.function.operands(branch).iter().zip(&locations[job.function.operand_range(branch)]);
    let mut read = Mask::EMPTY;
    for (operand, location) in
        operands.filter(|(operand, _)| operand.value.class() == job.bank.class)
    {
        match (operand.access, location) {
            (Access::Use, Location::Register(register)) => read |= Reg::of(*register).mask(),
            _ => return None,
        }
    }
    (!job.function.has_clobbers(branch)).then_some(read)
}

/// Moves the copies of `link` before the branch, if that spares `needed` and pays.
fn advance(job: &Job, link: LinkId, other: LinkId, needed: Mask, draft: &mut Draft) -> bool {
    let Some(id) = draft.links[link].get() else { return false };
    let group = &draft.groups[id];
    let mut count = 0.0;
    for transfer in draft.transfers_of(group).iter().filter(|it| group.performs(it)) {
        // A variable's own slot is its alone while it lives. A parameter's may be in other use.
        let is_harmless = match transfer.to.registers().first() {
            Some(register) => !needed.contains(register),
            None => transfer.to == Place::slot(transfer.var),
        };
        if !is_harmless {
            return false;
        }
        count += 1.0;
    }
    let (link, other) = (&job.graph.links[link], &job.graph.links[other]);
    let jump = if link.goes_back() { tuning::BACK_JUMP } else { tuning::JUMP };
    if count == 0.0 || count * other.frequency > link.frequency * jump {
        return false;
    }
    // A pruned copy must not come back to life because the other link needs its destination.
    let live_after = group.live_after;
    for transfer in &mut draft.transfers[group.transfers.range()] {
        transfer.is_cancelled |= !(transfer.to.registers() - live_after).is_empty();
    }
    let group = &mut draft.groups[id];
    group.position = Position::Before(job.function.terminator(job.graph.nodes[link.source].block));
    group.live_after |= needed;
    true
}
