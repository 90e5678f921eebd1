//! Empties the blocks that exist only to hold a link's copies, each of which costs a jump.
//!
//! Where a branch mostly takes such a link, as on a loop's back edge, the copies run before the
//! branch instead, provided that they overwrite nothing that the branch or its other links need.

use super::prune::Pruner;
use crate::draft::{Draft, Transfer};
use crate::graph::{LinkId, NodeId};
use crate::job::Job;
use crate::mask::{Mask, Reg};
use crate::{Access, Location, Position, tuning};

pub(super) fn avoid(job: &Job, pruner: &Pruner, locations: &[Location], draft: &mut Draft) {
    for index in 0..draft.detours.len() {
        let link = draft.detours[index];
        let source = job.graph.links[link].source;
        let links = job.graph.nodes[source].outgoing;
        if links.len() != 2 {
            continue;
        }
        let other = LinkId::from_raw(links.start + u32::from(link.raw() == links.start));
        if pays(job, link, other, draft)
            && let Some(read) = read_by_branch(job, locations, source)
        {
            advance(job, link, read | pruner.live_before(job, draft, other), draft);
        }
    }
}

/// Whether the jump of `link` costs more than its copies would on the way to `other`, whose own
/// copies must not precede the branch.
fn pays(job: &Job, link: LinkId, other: LinkId, draft: &Draft) -> bool {
    let [Some(group), rival] = [link, other].map(|it| Some(&draft.groups[draft.links[it].get()?]))
    else {
        return false;
    };
    let count = draft.transfers_of(group).iter().filter(|it| group.performs(it)).count() as f32;
    let (link, other) = (&job.graph.links[link], &job.graph.links[other]);
    let jump = if link.goes_back() { tuning::BACK_JUMP } else { tuning::JUMP };
    count > 0.0
        && count * other.frequency <= link.frequency * jump
        && rival.is_none_or(|rival| rival.position != Position::Before(job.branch(link.source)))
}

/// The registers that the branch of `node` reads, unless it writes any.
fn read_by_branch(job: &Job, locations: &[Location], node: NodeId) -> Option<Mask> {
    let branch = job.branch(node);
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

/// Moves the copies of `link` before the branch, if that spares `needed`.
fn advance(job: &Job, link: LinkId, needed: Mask, draft: &mut Draft) {
    let Some(id) = draft.links[link].get() else { return };
    let group = &draft.groups[id];
    // A variable's own slot is its alone while it lives. A parameter's may be in other use.
    let is_harmless = |transfer: &Transfer| match transfer.to.registers().first() {
        Some(register) => !needed.contains(register),
        None => transfer.is_own_store(),
    };
    if !draft.transfers_of(group).iter().filter(|it| group.performs(it)).all(is_harmless) {
        return;
    }
    // A pruned copy must not come back to life because the other link needs its destination.
    let live_after = group.live_after;
    for transfer in &mut draft.transfers[group.transfers.range()] {
        transfer.is_cancelled |= !(transfer.to.registers() - live_after).is_empty();
    }
    let group = &mut draft.groups[id];
    group.position = Position::Before(job.branch(job.graph.links[link].source));
    group.live_after |= needed;
}
