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
use crate::graph::{Link, LinkId, NodeId};
use crate::job::Job;
use crate::mask::{Mask, Reg};
use crate::stream::{Step, Var};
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
        let defs = step.map_or(&[][..], |step| &job.stream.mentions[step.defs().range()]);
        let is_def = |var: Var| step.is_some_and(|step| defines(job, link.source, step, var));
        let live = defs.iter().map(|def| def.var).filter(|&var| job.is_live_in(var, link.target));
        let last = live.clone().map(|var| job.stream.variables[var].last_node).max();
        let passed = job.stream.arguments(id).iter().copied().find(|&var| is_def(var));
        if let Some(var) = passed.or_else(|| first_read(job, link, last?, is_def)) {
            let (value, target) =
                (job.stream.variables[var].value, job.graph.nodes[link.target].block);
            return Err(Error::DefinedTooLate { value, inst, target });
        }
        self.missing.extend(live);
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
            let is_unborn = start.is_some_and(|step| defines(job, link.source, step, transfer.var));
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

/// Whether `step`, the last of `node`, defines `var`.
fn defines(job: &Job, node: NodeId, step: &Step, var: Var) -> bool {
    let variable = &job.stream.variables[var];
    variable.node == node && variable.defined >= step.time
}

/// A def of the branch that some path through `link` really reads, no later than in node `last`.
/// Liveness alone may say so in a huge function when none is, and that must not make an error.
fn first_read(job: &Job, link: &Link, last: NodeId, is_def: impl Fn(Var) -> bool) -> Option<Var> {
    let (mut pending, mut seen) = (alloc::vec![link.target], BTreeSet::new());
    while let Some(node) = pending.pop() {
        let may_be_live =
            link.source < node && node <= last && job.graph.dominates(link.source, node);
        if may_be_live && seen.insert(node) {
            if let Some(var) = job.stream.imports_of(node).find(|&var| is_def(var)) {
                return Some(var);
            }
            pending.extend(job.graph.outgoing(node).iter().map(|link| link.target));
        }
    }
    None
}
