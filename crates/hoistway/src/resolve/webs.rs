//! Lets parameters that live in memory share a slot with their arguments, so that the copy between
//! them vanishes. The most frequent copies go first, and two variables never share while both live.

use alloc::vec::Vec;

use index_vec::IndexVec;

use super::overlap::Overlap;
use crate::budget::Allowance;
use crate::draft::{Draft, Transfer};
use crate::ids::{Maybe, Ranked, grow, id};
use crate::job::Job;
use crate::sets::{Bits, Sets};
use crate::stream::Var;

id!(ConflictId, "conflict{}");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Affinity {
    /// With the frequency of the copy.
    parameter: Ranked<Var>,
    argument: Var,
}

#[derive(Clone, Copy, Default)]
struct Member {
    /// Whether all the variable's conflicts are known.
    may_share: bool,
    /// The parameter of its latest affinity.
    partner: Maybe<Var>,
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
    /// The variables that have an affinity. No other is in the tables.
    involved: Bits,
    /// The same, in order of definition.
    order: Vec<Var>,
    /// First the families that affinities connect, then the webs that share a slot.
    sets: Sets<Var>,
    members: IndexVec<Var, Member>,
    conflicts: IndexVec<ConflictId, (Var, Maybe<ConflictId>)>,
    searching: Allowance,
    merging: Allowance,
}

impl Webs {
    /// The variable that stands for the slot of `var`.
    #[inline]
    pub fn representative(&mut self, var: Var) -> Var {
        if self.involved.contains(var.index()) { self.sets.find(var) } else { var }
    }

    pub fn ran_out(&self) -> bool {
        self.searching.ran_out || self.merging.ran_out
    }

    pub fn join(&mut self, overlap: &Overlap) {
        let Overlap { job, draft, .. } = *overlap;
        let count = job.stream.variables.len();
        [self.searching, self.merging] = [Allowance::new(job.budget.slot_pairs); 2];
        self.involved.reset(count);
        self.collect_affinities(job, draft);
        if self.affinities.is_empty() {
            return;
        }
        self.conflicts.clear();
        self.order.clear();
        self.involved.iter().for_each(|index| self.order.push(Var::new(index)));
        grow(&mut self.members, count, Member::default());
        self.order.iter().for_each(|&var| self.members[var] = Member::default());
        self.affinities.sort_unstable();
        self.drop_rivals(job);
        self.sets.reset(count, self.order.iter().copied());
        for affinity in &self.affinities {
            let families =
                (self.sets.find(affinity.argument), self.sets.find(affinity.parameter.id()));
            self.sets.attach(families.0, families.1);
        }
        for index in 0..self.order.len() {
            let var = self.order[index];
            self.members[var].may_share = self.find_conflicts(overlap, var);
        }
        self.sets.reset(count, self.order.iter().copied());
        for index in 0..self.affinities.len() {
            self.merge(self.affinities[index].argument, self.affinities[index].parameter.id());
        }
    }

    fn collect_affinities(&mut self, job: &Job, draft: &Draft) {
        self.affinities.clear();
        for &(index, frequency) in &draft.stores {
            let Transfer { var: argument, to, .. } = draft.transfers[index as usize];
            if let Some(parameter) = to.owner()
                // Parameters of one node are all live at once.
                && job.stream.variables[parameter].defined != job.stream.variables[argument].defined
                && job.extras.may_share_slot(argument)
            {
                self.affinities
                    .push(Affinity { parameter: Ranked::new(frequency, parameter), argument });
                self.involved.insert(argument.index());
                self.involved.insert(parameter.index());
            }
        }
    }

    /// An argument can share with one parameter of a node at most. Its affinities to the others
    /// would only join their families, whose conflicts grow with the square of their size.
    fn drop_rivals(&mut self, job: &Job) {
        let node = |var: Var| job.stream.variables[var].node;
        self.affinities.retain(|affinity| {
            let (parameter, partner) =
                (affinity.parameter.id(), &mut self.members[affinity.argument].partner);
            partner
                .get()
                .is_none_or(|it| node(it) != node(parameter))
                .then(|| partner.replace(parameter))
                .is_some()
        });
    }

    /// Records the earlier members of the family of `var` that are live at its definition. Returns
    /// false if the budget ran out first.
    fn find_conflicts(&mut self, overlap: &Overlap, var: Var) -> bool {
        let job = overlap.job;
        let family = self.sets.find(var);
        let mut rest = self.members[family].active;
        let mut previous: Option<Var> = None;
        while let Some(other) = rest.get() {
            if !self.searching.spend(1) {
                return false;
            }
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
            if !self.merging.spend(1) || self.sets.find(self.conflicts[conflict].0) == large {
                return;
            }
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
