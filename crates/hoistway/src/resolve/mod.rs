//! Turns the walk's draft into edits.
//!
//! - Input: a [`Draft`] of one class.
//! - Output: that class's edits and slots, added to an [`Output`].
//! - Invariant: each step keeps the draft correct, and most only improve it. At the quick effort it
//!   lacks the stores at definitions until the slots are known.
//! - Cost: linear in the draft, with budgets where that would not hold.

mod detours;
mod hoist;
mod overlap;
mod pads;
mod prune;
mod recompute;
mod redirect;
mod sequence;
mod slots;
mod stores;
mod verbatim;
mod webs;

use crate::draft::Draft;
use crate::graph::{LinkId, NodeId};
use crate::job::Job;
use crate::lookahead::Lookahead;
use crate::mask::Mask;
use crate::output::Output;
use crate::stream::{Var, Variable};
use crate::{Action, Edit, Error, Location, Position, Reason};
use hoist::Hoister;
use overlap::Overlap;
use pads::Pads;
use prune::Pruner;
use recompute::Recomputer;
use sequence::Sequencer;
use slots::Slots;
use stores::Stores;
use verbatim::Verbatim;
use webs::Webs;

#[derive(Default)]
pub(crate) struct Resolver {
    /// Whether some step went past its budget.
    pub ran_out: bool,
    recomputer: Recomputer,
    pads: Pads,
    webs: Webs,
    stores: Stores,
    pruner: Pruner,
    hoister: Hoister,
    slots: Slots,
    verbatim: Verbatim,
    sequencer: Sequencer,
}

impl Resolver {
    pub fn run(
        &mut self,
        job: &Job,
        ahead: &Lookahead,
        draft: &mut Draft,
        output: &mut Output,
    ) -> Result<(), Error> {
        self.pads.clear();
        self.ran_out = false;
        if !job.extras.is_empty() {
            self.pads.prepare(job, draft)?;
            self.recomputer.run(job, draft);
        }
        if draft.groups.is_empty()
            && draft.slot_operands.is_empty()
            && job.function.labels().is_empty()
        {
            return Ok(());
        }
        self.webs.join(&Overlap { job, ahead, draft });
        self.stores.collect(job, &mut self.webs, draft);
        if job.is_thorough() {
            self.improve(job, &mut output.allocation.locations, draft);
        } else {
            self.pruner.skip(draft);
            self.pads.protect(job, &self.pruner, &output.allocation.locations, draft);
        }
        self.slots.assign(&Overlap { job, ahead, draft }, &mut self.webs, &self.stores, &self.pads);
        if !job.is_thorough() {
            self.stores.advance_all(self.slots.tenants(), draft);
        }
        self.ran_out |= self.webs.ran_out();
        output.open_area(job.machine, job.bank.class);
        self.emit(job, draft, output)?;
        output.close_area(self.slots.count + self.sequencer.temporaries)
    }

    /// Moves and drops copies, so that fewer of them execute.
    fn improve(&mut self, job: &Job, locations: &mut [Location], draft: &mut Draft) {
        self.stores.advance(job, draft);
        self.pruner.run(job, &self.stores, draft);
        if self.hoister.run(job, &self.pruner, locations, draft) {
            self.pruner.run(job, &self.stores, draft);
        }
        self.pads.protect(job, &self.pruner, locations, draft);
        detours::avoid(job, &self.pruner, locations, draft);
        self.ran_out = self.pruner.gave_up || self.hoister.work.ran_out;
    }

    /// The number of the slot of `var`, if it has one.
    pub fn slot(&self, var: Var) -> Option<u32> {
        self.slots.find(var)
    }

    /// Whether inexact liveness carries `var` to places where it has no value.
    pub fn is_missing_somewhere(&self, var: Var) -> bool {
        self.pads.missing.contains(&var)
    }

    pub fn is_stored_at_definition(&self, var: Var) -> bool {
        self.stores.is_early(var)
    }

    /// The registers that something may read after `node` starts.
    pub fn live_in(&self, node: NodeId) -> Mask {
        self.pruner.live_in[node]
    }

    /// The registers that something may read after `link` starts.
    pub fn live_before(&self, job: &Job, draft: &Draft, link: LinkId) -> Mask {
        self.pruner.live_before(job, draft, link)
    }

    /// Emits the edits in the order in which those at one position must execute.
    fn emit(&mut self, job: &Job, draft: &Draft, output: &mut Output) -> Result<(), Error> {
        for &(operand, var) in &draft.slot_operands {
            output.allocation.locations[operand as usize] = output.slot(self.slots.of(var));
        }
        output.reserve(draft.transfers.len());
        self.sequencer.prepare(self.slots.count);
        self.verbatim.prepare(job, &self.slots, output);
        for &group in &draft.tops {
            self.sequencer.run(job, &self.slots, draft, &draft.groups[group], output)?;
        }
        for &(var, register) in &self.stores.at_definition {
            let (from, to) = (job.bank.location(register), output.slot(self.slots.of(var)));
            output.push(Edit {
                position: after_definition(job, var),
                action: Action::Copy { from, to },
                value: Some(job.stream.variables[var].value),
                reason: Reason::Definition,
            });
        }
        for group in draft.groups.iter().filter(|group| !group.is_top) {
            if !self.verbatim.emit(job, draft, group, output) {
                self.sequencer.run(job, &self.slots, draft, group, output)?;
            }
        }
        Ok(())
    }
}

#[inline]
fn after_definition(job: &Job, var: Var) -> Position {
    let Variable { node, defined, .. } = job.stream.variables[var];
    let inst = job.graph.instruction_at(job.function, node, defined);
    let is_parameter = defined == job.graph.nodes[node].start;
    if is_parameter { Position::Before(inst) } else { Position::After(inst) }
}
