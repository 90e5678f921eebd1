//! Loads an invariant before its loop, where the header's plan left a register idle throughout.
//!
//! The reloads in the loop become moves from that register, and the instructions that they served
//! read it directly. Pruning then drops the moves that nothing else needs.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::prune::Pruner;
use super::redirect::redirect;
use crate::budget::Allowance;
use crate::draft::{Draft, Effects, GroupId, Place, Transfer};
use crate::graph::{LinkId, Loop, NodeId, Site};
use crate::ids::{Ranked, Span, id};
use crate::job::Job;
use crate::mask::Mask;
use crate::stream::Var;
use crate::{Location, Reason, tuning};

id!(AccessId, "access{}");

/// A copy in the loop to or from the slot of a variable that is defined outside it.
struct Access {
    var: Var,
    transfer: usize,
    /// How often it reloads. A store bars the variable, so it counts as minus infinity.
    frequency: f32,
}

#[derive(Default)]
pub(super) struct Hoister {
    accesses: IndexVec<AccessId, Access>,
    /// The start of each variable's run of accesses, with their summed frequency.
    ranking: Vec<Ranked<AccessId>>,
    loads: Vec<Transfer>,
    pub work: Allowance,
}

impl Hoister {
    /// Returns whether anything changed, so that pruning must run again.
    pub fn run(
        &mut self,
        job: &Job,
        pruner: &Pruner,
        locations: &mut [Location],
        draft: &mut Draft,
    ) -> bool {
        self.work = Allowance::new(job.budget.hoisting);
        let mut has_changed = false;
        // Only a natural loop is sure to be entered through its preheader. Inner ones go first.
        for own in job.graph.loops.iter().skip(1).rev().filter(|_| job.graph.has_natural_loops) {
            let Some((entry, offered)) = preheader(job, own) else { continue };
            let held = pruner.live_in[own.header] | draft.nodes[own.header].held;
            let idle = self.survey(job, draft, own, offered - held);
            if !idle.is_empty() {
                let hoisted = self.hoist(job, draft, own, entry, idle);
                for node in nodes(own).filter(|_| !hoisted.is_empty()) {
                    redirect(job, node, hoisted, locations, draft);
                    has_changed = true;
                }
            }
        }
        has_changed
    }

    /// Lists the accesses of the loop, and returns those of `idle` that it never writes.
    fn survey(&mut self, job: &Job, draft: &Draft, own: &Loop, mut idle: Mask) -> Mask {
        self.accesses.clear();
        for node in nodes(own) {
            idle -= draft.nodes[node].tail.writes;
            let links = job.graph.nodes[node].outgoing.ids::<LinkId>();
            let inside = links
                .filter(|&link| (own.header..=own.last).contains(&job.graph.links[link].target));
            let mut work = 1 + job.stream.steps(node).len() + job.graph.outgoing(node).len();
            for group in draft.nodes[node]
                .groups
                .ids()
                .chain(inside.filter_map(|link| draft.links[link].get()))
            {
                idle -= self.survey_group(job, draft, own, group);
                work += draft.groups[group].transfers.len();
            }
            // A pad starts with everything in memory.
            if !self.work.spend(work) || idle.is_empty() || job.extras.is_pad(node) {
                return Mask::EMPTY;
            }
        }
        idle
    }

    /// Returns the registers that the group and the instructions before it write. A pruned copy
    /// counts, as it would come back to life with its destination.
    fn survey_group(&mut self, job: &Job, draft: &Draft, own: &Loop, id: GroupId) -> Mask {
        let group = &draft.groups[id];
        let mut written = group.before.writes;
        for index in group.transfers.range() {
            let transfer @ &Transfer { var, from, to, .. } = &draft.transfers[index];
            written |= to.registers();
            let is_reload = from == Place::slot(var) && !to.registers().is_empty();
            if (is_reload || transfer.is_own_store())
                && group.performs(transfer)
                && job.stream.variables[var].node < own.header
            {
                let frequency = if is_reload { group.frequency } else { f32::NEG_INFINITY };
                self.accesses.push(Access { var, transfer: index, frequency });
            }
        }
        written
    }

    /// Gives `idle` registers to the variables that are reloaded most. Returns those that it gave.
    fn hoist(
        &mut self,
        job: &Job,
        draft: &mut Draft,
        own: &Loop,
        entry: LinkId,
        idle: Mask,
    ) -> Mask {
        self.rank(own);
        self.loads.clear();
        let mut given = Mask::EMPTY;
        for ranked in &self.ranking {
            let Some(register) = (idle - given).prefer(draft.usable).first() else { break };
            let saved = (ranked.weight() - own.entries) * tuning::HOISTED;
            if !draft.usable.contains(register) && saved <= job.first_use_cost(register) {
                break;
            }
            let var = self.accesses[ranked.id()].var;
            for access in self.accesses[ranked.id()..].iter().take_while(|it| it.var == var) {
                draft.transfers[access.transfer].from = Place::register(register);
            }
            let (from, to) = (Place::slot(var), Place::register(register));
            self.loads.push(Transfer::new(var, from, to, Reason::LoopEntry));
            given |= register.mask();
            draft.usable |= given;
        }
        if !given.is_empty() {
            add_to_link(job, draft, entry, &mut self.loads);
        }
        given
    }

    fn rank(&mut self, own: &Loop) {
        self.accesses.sort_unstable_by_key(|access| (access.var, access.transfer));
        self.ranking.clear();
        let mut start = AccessId::new(0);
        for run in self.accesses.raw.chunk_by(|a, b| a.var == b.var) {
            let reloads: f32 = run.iter().map(|access| access.frequency).sum();
            if reloads * tuning::HOISTED > own.entries {
                self.ranking.push(Ranked::new(reloads, start));
            }
            start += run.len();
        }
        self.ranking.sort_unstable();
    }
}

fn nodes(own: &Loop) -> impl Iterator<Item = NodeId> {
    Span { start: own.header.raw(), end: own.last.raw() + 1 }.ids()
}

/// The only link into the loop, and the registers that its copies can fill.
fn preheader(job: &Job, own: &Loop) -> Option<(LinkId, Mask)> {
    let mut arrivals = job.graph.arrivals(own.header);
    let entry = arrivals.next().filter(|_| arrivals.next().is_none())?;
    Some((entry, job.bank.allocatable - job.clobbers_after_copies(entry)))
}

/// Adds `loads` to the copies of `link`. Their group moves to the end of the list, to grow there.
fn add_to_link(job: &Job, draft: &mut Draft, link: LinkId, loads: &mut [Transfer]) {
    let (site, position) = job.graph.site(job.function, link);
    let old = draft.links[link].get().map(|it| core::mem::take(&mut draft.groups[it].transfers));
    draft.detours.extend((old.is_none() && site == Site::Detour).then_some(link));
    let old = old.unwrap_or_default().range();
    loads.sort_unstable_by_key(|load| load.var);
    // A group must not load a slot that it stores.
    for store in draft.transfers[old.clone()].iter().filter(|it| it.is_own_store()) {
        if let (Ok(index), false) =
            (loads.binary_search_by_key(&store.var, |it| it.var), store.is_cancelled)
        {
            loads[index].from = store.from;
        }
    }
    draft.transfers.extend_from_within(old);
    draft.transfers.extend(loads.iter().filter(|load| load.from != load.to));
    let frequency = job.graph.links[link].frequency;
    draft.links[link] = draft.close_group(position, frequency, Effects::default());
}
