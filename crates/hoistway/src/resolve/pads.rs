//! Finds a place for the copies of rigid links: those that would need a block of their own, on an
//! edge that cannot be split.
//!
//! The target of such a link is a pad, and starts with everything in memory. So the link only
//! stores, and it does so before the branch, where the other successors must not notice:
//!
//! - What is in a register after the branch was there before it, unless the branch defines it.
//! - A variable's own slot is its alone while it lives.
//! - An argument goes to its parameter's inbox, a slot that nothing shares. In a loop the old value
//!   of the parameter may still be needed, so there it lives elsewhere, and the pad's top copies
//!   it.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::prune::Pruner;
use crate::draft::{Draft, Effects, Place, Transfer};
use crate::extras::is_rigid;
use crate::graph::{LinkId, NodeId};
use crate::job::Job;
use crate::mask::{Mask, Reg};
use crate::stream::Var;
use crate::{Constraint, Error, Location, Position, Reason};

#[derive(Default)]
pub(super) struct Pads {
    /// The parameters that have an inbox, each with whether it can stay there.
    pub inboxes: Vec<(Var, bool)>,
    /// The variables that some pad lacks, though inexact liveness says that it has them.
    pub missing: BTreeSet<Var>,
    rigid: Vec<LinkId>,
}

impl Pads {
    #[inline]
    pub fn clear(&mut self) {
        self.inboxes.clear();
        self.missing.clear();
        self.rigid.clear();
    }

    /// Moves the copies of rigid links before their branches, and sends arguments to inboxes.
    #[cold]
    pub fn prepare(&mut self, job: &Job, draft: &mut Draft) -> Result<(), Error> {
        for pad in job.graph.nodes.indices().filter(|&node| job.extras.is_pad(node)) {
            let mut previous = None;
            for link in job.graph.incoming(pad) {
                redirect_arguments(draft, link);
                if is_rigid(job.function, job.graph, link) {
                    self.check(job, link)?;
                    self.advance(job, draft, link, previous.replace(link))?;
                }
            }
            self.open_inboxes(job, draft, pad);
        }
        self.rigid.sort_unstable();
        Ok(())
    }

    /// Fails if the pad needs a value that does not exist until the branch has run.
    fn check(&mut self, job: &Job, id: LinkId) -> Result<(), Error> {
        let link = &job.graph.links[id];
        let inst = job.branch(link.source);
        let step = job.stream.steps(link.source).last().filter(|step| step.inst == inst);
        for def in step.iter().flat_map(|step| &job.stream.mentions[step.defs().range()]) {
            if job.stream.arguments(id).contains(&def.var)
                || is_read_after(job, def.var, link.target)
            {
                let value = job.stream.variables[def.var].value;
                let target = job.graph.nodes[link.target].block;
                return Err(Error::DefinedTooLate { value, inst, target });
            } else if job.is_live_in(def.var, link.target) {
                self.missing.insert(def.var);
            }
        }
        Ok(())
    }

    /// Puts the copies of `id` before its branch, unless the `previous` link has done the same.
    fn advance(
        &mut self,
        job: &Job,
        draft: &mut Draft,
        id: LinkId,
        previous: Option<LinkId>,
    ) -> Result<(), Error> {
        let link = &job.graph.links[id];
        let inst = job.branch(link.source);
        let twin = previous.filter(|&other| job.graph.links[other].source == link.source);
        if twin.is_some_and(|twin| job.stream.arguments(twin) != job.stream.arguments(id)) {
            return Err(Error::AmbiguousEdges { inst, target: job.graph.nodes[link.target].block });
        }
        let Some(group) = draft.links[id].get() else { return Ok(()) };
        draft.groups[group].position = Position::Before(inst);
        let start = job.stream.steps(link.source).last().filter(|step| step.inst == inst);
        for transfer in &mut draft.transfers[draft.groups[group].transfers.range()] {
            let variable = &job.stream.variables[transfer.var];
            let is_unborn = variable.node == link.source
                && start.is_some_and(|step| variable.defined >= step.time);
            if twin.is_some() || is_unborn {
                (transfer.to, transfer.is_cancelled) = (Place::NOWHERE, true);
            }
        }
        self.rigid.push(id);
        Ok(())
    }

    fn open_inboxes(&mut self, job: &Job, draft: &mut Draft, pad: NodeId) {
        let (node, can_stay) = (&job.graph.nodes[pad], job.graph.headed_by(pad).is_none());
        for var in job.stream.sections[pad].parameters.ids().filter(|&var| job.is_used(var)) {
            self.inboxes.push((var, can_stay));
            let (from, to) = (Place::inbox(var), Place::slot(var));
            draft.push(Transfer::new(var, from, to, Reason::Parameter), node.frequency);
        }
        let first = job.function.instruction_range(node.block).start;
        let top = draft.close_group(Position::Before(first), node.frequency, Effects::default());
        if let Some(top) = top.get() {
            // Fixed defs here may name what an unwinder left behind.
            let fixed = job.function.operands(first).iter().filter_map(|it| match it.constraint {
                Constraint::Fixed(register) => Some(Location::Register(register)),
                _ => None,
            });
            draft.groups[top].live_after = registers(job, fixed);
            draft.put_on_top(top);
        }
    }

    /// Keeps the temporaries of the moved copies out of what the branch and its successors need.
    #[inline]
    pub fn protect(&self, job: &Job, pruner: &Pruner, locations: &[Location], draft: &mut Draft) {
        let source = |&link: &LinkId| job.graph.links[link].source;
        for links in self.rigid.chunk_by(|a, b| source(a) == source(b)) {
            let node = source(&links[0]);
            let operands = &locations[job.function.operand_range(job.branch(node))];
            let operands = job.function.operands(job.branch(node)).iter().zip(operands);
            // The locations of other classes may still be placeholders.
            let own = operands.filter(|(operand, _)| operand.value.class() == job.bank.class);
            let mut needed = registers(job, own.map(|(_, &location)| location));
            for link in job.graph.nodes[node].outgoing.ids::<LinkId>() {
                needed |= pruner.live_before(job, draft, link);
                needed |= pruner.live_in[job.graph.links[link].target];
            }
            for group in links.iter().filter_map(|&link| draft.links[link].get()) {
                draft.groups[group].live_after = needed;
            }
        }
    }
}

fn registers(job: &Job, locations: impl Iterator<Item = Location>) -> Mask {
    locations.fold(Mask::EMPTY, |all, location| match location {
        Location::Register(it) if it.class() == job.bank.class => all | Reg::of(it).mask(),
        _ => all,
    })
}

fn redirect_arguments(draft: &mut Draft, link: LinkId) {
    let Some(group) = draft.links[link].get() else { return };
    for transfer in &mut draft.transfers[draft.groups[group].transfers.range()] {
        if let (Some(parameter), Reason::Parameter) = (transfer.to.owner(), transfer.reason) {
            transfer.to = Place::inbox(parameter);
        }
    }
}

/// Whether `var` is really live into `start`. Liveness alone may say so in a huge function when it
/// is not, and that must not make an error.
fn is_read_after(job: &Job, var: Var, start: NodeId) -> bool {
    let (mut pending, mut seen) = (alloc::vec![start], BTreeSet::new());
    while let Some(id) = pending.pop() {
        if job.is_live_in(var, id) && seen.insert(id) {
            if job.stream.is_imported(var, id) {
                return true;
            }
            pending.extend(job.graph.outgoing(id).iter().map(|link| link.target));
        }
    }
    false
}
