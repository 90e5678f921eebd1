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

id!(
    /// A variable that has an affinity, numbered in order of definition.
    MemberId, "member{}"
);
id!(ConflictId, "conflict{}");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Affinity {
    /// With the frequency of the copy.
    parameter: Ranked<Var>,
    argument: Var,
}

#[derive(Clone, Copy, Default)]
struct Member {
    var: Var,
    /// Whether all the variable's conflicts are known.
    may_share: bool,
    /// The parameter of its latest affinity.
    partner: Maybe<Var>,
    /// For the representative of a family: the members whose intervals may still be open.
    active: Maybe<MemberId>,
    next_active: Maybe<MemberId>,
    /// For the representative of a web: the members that one of its own is live together with.
    conflicts: Maybe<ConflictId>,
    last_conflict: Maybe<ConflictId>,
    conflict_count: u32,
}

#[derive(Default)]
pub(super) struct Webs {
    affinities: Vec<Affinity>,
    /// The variables that are members. No other has an entry in `ids`.
    involved: Bits,
    ids: IndexVec<Var, MemberId>,
    members: IndexVec<MemberId, Member>,
    /// First the families that affinities connect, then the webs that share a slot.
    sets: Sets<MemberId>,
    conflicts: IndexVec<ConflictId, (MemberId, Maybe<ConflictId>)>,
    searching: Allowance,
    merging: Allowance,
}

impl Webs {
    /// The variable that stands for the slot of `var`.
    #[inline]
    pub fn representative(&mut self, var: Var) -> Var {
        if !self.involved.contains(var.index()) {
            return var;
        }
        self.members[self.sets.find(self.ids[var])].var
    }

    pub fn ran_out(&self) -> bool {
        self.searching.ran_out || self.merging.ran_out
    }

    pub fn join(&mut self, overlap: &Overlap) {
        let Overlap { job, draft, .. } = *overlap;
        self.searching = Allowance::new(job.budget.slot_pairs);
        self.merging = Allowance::new(job.budget.conflicts);
        self.collect_affinities(job, draft);
        if self.affinities.is_empty() {
            return;
        }
        self.enrol(job);
        self.affinities.sort_unstable();
        self.drop_rivals(job);
        self.sets.reset(self.members.len());
        for index in 0..self.affinities.len() {
            let [first, second] = self.ends(index).map(|member| self.sets.find(member));
            self.sets.attach(first, second);
        }
        self.conflicts.clear();
        for member in self.members.indices() {
            self.members[member].may_share = self.find_conflicts(overlap, member);
        }
        self.sets.reset(self.members.len());
        (0..self.affinities.len()).for_each(|index| self.merge(self.ends(index)));
    }

    fn collect_affinities(&mut self, job: &Job, draft: &Draft) {
        self.affinities.clear();
        self.involved.reset(job.stream.variables.len());
        for &(index, frequency) in &draft.stores {
            let Transfer { var: argument, to, .. } = draft.transfers[index as usize];
            if let Some(parameter) = to.owner()
                // The parameters of one node are all live at once.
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

    fn enrol(&mut self, job: &Job) {
        grow(&mut self.ids, job.stream.variables.len(), MemberId::default());
        self.members.clear();
        self.involved.iter().map(Var::new).for_each(|var| {
            self.ids[var] = self.members.push(Member { var, ..Member::default() });
        });
    }

    /// The argument and the parameter of the affinity with this index.
    #[inline]
    fn ends(&self, index: usize) -> [MemberId; 2] {
        let Affinity { argument, parameter } = self.affinities[index];
        [self.ids[argument], self.ids[parameter.id()]]
    }

    /// An argument can share with one parameter of a node at most. Its affinities to the others
    /// would only join their families, whose conflicts grow with the square of their size.
    fn drop_rivals(&mut self, job: &Job) {
        let node = |var: Var| job.stream.variables[var].node;
        self.affinities.retain(|affinity| {
            let parameter = affinity.parameter.id();
            let earlier = self.members[self.ids[affinity.argument]].partner.replace(parameter);
            earlier.get().is_none_or(|earlier| node(earlier) != node(parameter))
        });
    }

    /// Records the earlier members of the family of `id` that are live at its definition. Returns
    /// false if the budget ran out first.
    fn find_conflicts(&mut self, overlap: &Overlap, id: MemberId) -> bool {
        let (variables, var) = (&overlap.job.stream.variables, self.members[id].var);
        let family = self.sets.find(id);
        let mut rest = self.members[family].active;
        let mut previous: Option<MemberId> = None;
        while let Some(other) = rest.get() {
            if !self.searching.spend(1) {
                return false;
            }
            let Member { var: earlier, next_active, .. } = self.members[other];
            rest = next_active;
            if variables[earlier].end + 1 >= variables[var].defined {
                if overlap.is_live_at(earlier, var) {
                    self.add_conflict(id, other);
                    self.add_conflict(other, id);
                }
                previous = Some(other);
            } else if let Some(previous) = previous {
                self.members[previous].next_active = rest;
            } else {
                self.members[family].active = rest;
            }
        }
        self.members[id].next_active = self.members[family].active.replace(id);
        true
    }

    fn add_conflict(&mut self, member: MemberId, other: MemberId) {
        let (member, id) = (&mut self.members[member], self.conflicts.next_idx());
        self.conflicts.push((other, member.conflicts.replace(id)));
        member.last_conflict = Maybe::some(member.last_conflict.get().unwrap_or(id));
        member.conflict_count += 1;
    }

    fn merge(&mut self, ends: [MemberId; 2]) {
        let [mut small, mut large] = ends.map(|member| self.sets.find(member));
        if small == large || ends.iter().any(|&member| !self.members[member].may_share) {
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
