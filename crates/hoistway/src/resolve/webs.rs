//! Lets parameters that live in memory share a slot with their arguments, so that the copy between
//! them vanishes. The most frequent copies go first, and two variables never share while both live.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::overlap::Overlap;
use crate::draft::{Draft, Place};
use crate::ids::{Maybe, id, reset};
use crate::job::Job;
use crate::sets::Sets;
use crate::stream::Var;

id!(ConflictId, "conflict{}");

struct Affinity {
    frequency: f32,
    argument: Var,
    parameter: Var,
}

#[derive(Clone, Copy, Default)]
struct Member {
    /// Whether the variable has an affinity, and all its conflicts are known.
    may_share: bool,
    /// For the representative of a family: the members whose intervals may still be open.
    active: Maybe<Var>,
    next_active: Maybe<Var>,
    /// For the representative of a web: the variables that one of its members is live together
    /// with.
    conflicts: Maybe<ConflictId>,
    last_conflict: Maybe<ConflictId>,
    conflict_count: u32,
}

#[derive(Default)]
pub(super) struct Webs {
    affinities: Vec<Affinity>,
    /// First the families that affinities connect, then the webs that share a slot.
    sets: Sets<Var>,
    members: IndexVec<Var, Member>,
    conflicts: IndexVec<ConflictId, (Var, Maybe<ConflictId>)>,
    work_left: usize,
}

impl Webs {
    /// The variable that stands for the slot of `var`.
    #[inline]
    pub fn representative(&mut self, var: Var) -> Var {
        if self.affinities.is_empty() { var } else { self.sets.find(var) }
    }

    pub fn join(&mut self, overlap: &Overlap) {
        let Overlap { job, draft, .. } = *overlap;
        self.collect_affinities(job, draft);
        if self.affinities.is_empty() {
            return;
        }
        let count = job.stream.variables.len();
        self.work_left = job.budget.slot_pairs;
        self.conflicts.clear();
        reset(&mut self.members, count, Member::default());
        self.sets.reset(count);
        for affinity in &self.affinities {
            self.members[affinity.argument].may_share = true;
            self.members[affinity.parameter].may_share = true;
            let families = (self.sets.find(affinity.argument), self.sets.find(affinity.parameter));
            self.sets.attach(families.0, families.1);
        }
        for var in job.stream.variables.indices() {
            if self.members[var].may_share {
                self.members[var].may_share = self.find_conflicts(overlap, var);
            }
        }
        self.sets.reset(count);
        self.work_left = job.budget.slot_pairs;
        self.affinities.sort_unstable_by(|a, b| {
            let ends = |it: &Affinity| (it.parameter, it.argument);
            b.frequency.total_cmp(&a.frequency).then(ends(a).cmp(&ends(b)))
        });
        for index in 0..self.affinities.len() {
            self.merge(self.affinities[index].argument, self.affinities[index].parameter);
        }
    }

    fn collect_affinities(&mut self, job: &Job, draft: &Draft) {
        self.affinities.clear();
        for group in draft.links.iter().filter_map(|group| group.get()) {
            let group = &draft.groups[group];
            for transfer in draft.transfers_of(group) {
                if let Place::Slot(parameter) = transfer.to
                    && parameter != transfer.var
                    && job.extras.may_share_slot(transfer.var)
                {
                    let (frequency, argument) = (group.frequency, transfer.var);
                    self.affinities.push(Affinity { frequency, argument, parameter });
                }
            }
        }
    }

    /// Records the earlier members of the family of `var` that are live at its definition. Returns
    /// false if the budget ran out first.
    fn find_conflicts(&mut self, overlap: &Overlap, var: Var) -> bool {
        let job = overlap.job;
        let family = self.sets.find(var);
        let mut rest = self.members[family].active;
        let mut previous: Option<Var> = None;
        while let Some(other) = rest.get() {
            let Some(work_left) = self.work_left.checked_sub(1) else { return false };
            self.work_left = work_left;
            rest = self.members[other].next_active;
            if job.stream.variables[other].end + 1 >= job.stream.variables[var].defined {
                if overlap.is_live_at(other, var) {
                    self.add_conflict(var, other);
                    self.add_conflict(other, var);
                }
                previous = Some(other);
            } else if let Some(previous) = previous {
                self.members[previous].next_active = rest;
            } else {
                self.members[family].active = rest;
            }
        }
        self.members[var].next_active = self.members[family].active.replace(var);
        true
    }

    fn add_conflict(&mut self, var: Var, other: Var) {
        let (member, id) = (&mut self.members[var], self.conflicts.next_idx());
        self.conflicts.push((other, member.conflicts.replace(id)));
        member.last_conflict = Maybe::some(member.last_conflict.get().unwrap_or(id));
        member.conflict_count += 1;
    }

    fn merge(&mut self, argument: Var, parameter: Var) {
        let (mut small, mut large) = (self.sets.find(argument), self.sets.find(parameter));
        if small == large || !self.members[argument].may_share || !self.members[parameter].may_share
        {
            return;
        }
        if self.members[small].conflict_count > self.members[large].conflict_count {
            core::mem::swap(&mut small, &mut large);
        }
        let Member { conflicts, last_conflict, conflict_count, .. } = self.members[small];
        for conflict in conflicts.chain(|conflict| self.conflicts[conflict].1) {
            if self.work_left == 0 || self.sets.find(self.conflicts[conflict].0) == large {
                return;
            }
            self.work_left -= 1;
        }
        self.sets.attach(small, large);
        // The larger list is not empty if the smaller is not, so its last entry stays the last.
        if let Some(last) = last_conflict.get() {
            self.conflicts[last].1 =
                core::mem::replace(&mut self.members[large].conflicts, conflicts);
            self.members[large].conflict_count += conflict_count;
        }
    }
}
