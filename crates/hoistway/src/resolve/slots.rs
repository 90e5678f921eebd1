//! Numbers the slots of one class, in order of definition.
//!
//! A web holds its slot from its first member's definition to its last member's end, and the slot
//! is vacant after that. Before the frame grows, a few held slots are tried as well: their tenants
//! may be live only on other paths.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;

use index_vec::IndexVec;

use super::overlap::Overlap;
use super::pads::Pads;
use super::stores::Stores;
use super::webs::Webs;
use crate::draft::{Draft, Place};
use crate::graph::Time;
use crate::ids::{Maybe, grow, push_if};
use crate::job::Job;
use crate::stream::Var;
use crate::tuning;

#[derive(Clone, Copy, Default)]
struct Tenancy {
    slot: Option<u32>,
    /// The next member of the variable's web that touches memory.
    successor: Maybe<Var>,
    /// For the representative of a web, while the successors are linked: the earliest member so
    /// far.
    earliest: Maybe<Var>,
    /// The variable that moved into the slot before this one.
    previous: Maybe<Var>,
}

#[derive(Clone, Copy, Default)]
struct Lease {
    /// The latest tenant, and through it the others since the slot was vacant.
    tenants: Maybe<Var>,
    /// The member of a web for which the slot is reserved next.
    expected: Maybe<Var>,
    /// When the last of the tenants so far ends.
    end: Time,
}

#[derive(Default)]
pub(super) struct Slots {
    /// The number of slots in use.
    pub count: u32,
    /// The places that something touches. Only their variables have a tenancy.
    touched: Vec<bool>,
    tenancies: IndexVec<Var, Tenancy>,
    tenants: Vec<Var>,
    leases: Vec<Lease>,
    /// The leases that expect no one, by their ends. An entry is stale if its lease has changed.
    expiries: BinaryHeap<Reverse<(Time, u32)>>,
    vacant: Vec<u32>,
    /// The slot to try next.
    probe: usize,
    /// The parameters of pads, in order. Their inboxes are the first slots.
    inboxes: Vec<Var>,
}

impl Slots {
    #[inline]
    pub fn find(&self, var: Var) -> Option<u32> {
        self.touched[Place::slot(var).index()].then(|| self.of(var))
    }

    /// The variables that have slots.
    pub fn tenants(&self) -> &[Var] {
        &self.tenants
    }

    #[inline]
    pub fn of(&self, var: Var) -> u32 {
        self.tenancies[var].slot.expect("each variable that touches memory gets a slot")
    }

    pub fn inbox(&self, parameter: Var) -> u32 {
        self.inboxes.partition_point(|&other| other < parameter) as u32
    }

    pub fn assign(&mut self, overlap: &Overlap, webs: &mut Webs, stores: &Stores, pads: &Pads) {
        let job = overlap.job;
        self.find_tenants(job, stores, overlap.draft);
        // Each member of a web is a tenant, as an heir or through its store.
        for &var in self.tenants.iter().rev() {
            self.tenancies[var].successor =
                self.tenancies[webs.representative(var)].earliest.replace(var);
        }
        self.inboxes.clear();
        for (&(parameter, can_stay), slot) in pads.inboxes.iter().zip(0..) {
            self.inboxes.push(parameter);
            self.tenancies[parameter].slot = can_stay.then_some(slot);
        }
        self.leases.clear();
        self.expiries.clear();
        self.vacant.clear();
        self.probe = 0;
        for index in 0..self.tenants.len() {
            let var = self.tenants[index];
            let slot = self.tenancies[var].slot.unwrap_or_else(|| self.find_slot(overlap, var));
            self.move_in(job, var, slot);
        }
        self.count = (self.inboxes.len() + self.leases.len()) as u32;
    }

    /// Lists the variables that touch memory, in order of definition.
    fn find_tenants(&mut self, job: &Job, stores: &Stores, draft: &Draft) {
        let count = job.stream.variables.len();
        self.touched.clear();
        self.touched.resize(Place::SLOTS + count, false);
        // Even if nothing reads an heir, its slot is written on the way in.
        for &var in stores.heirs.iter().chain(draft.slot_operands.iter().map(|(_, var)| var)) {
            self.touched[Place::slot(var).index()] = true;
        }
        for place in draft.transfers.iter().flat_map(|transfer| [transfer.from, transfer.to]) {
            // An inbox lies beyond the table.
            if let Some(touched) = self.touched.get_mut(place.index()) {
                *touched = true;
            }
        }
        self.tenants.clear();
        for (index, &is_touched) in self.touched[Place::SLOTS..].iter().enumerate() {
            push_if(&mut self.tenants, Var::new(index), is_touched);
        }
        grow(&mut self.tenancies, count, Tenancy::default());
        self.tenants.iter().for_each(|&var| self.tenancies[var] = Tenancy::default());
    }

    /// A slot for the web that starts with `var`.
    fn find_slot(&mut self, overlap: &Overlap, var: Var) -> u32 {
        // One tick early, so that an instruction's defs never share with its inputs.
        let start = overlap.job.stream.variables[var].defined.saturating_sub(1);
        while let Some(&Reverse((end, index))) = self.expiries.peek().filter(|it| it.0.0 < start) {
            self.expiries.pop();
            let lease = &mut self.leases[index as usize];
            if lease.end == end && lease.expected.get().is_none() && lease.tenants.get().is_some() {
                *lease = Lease::default();
                self.vacant.push(index);
            }
        }
        let index =
            self.vacant.pop().or_else(|| self.find_gap(overlap, var)).unwrap_or_else(|| {
                self.leases.push(Lease::default());
                self.leases.len() as u32 - 1
            });
        self.inboxes.len() as u32 + index
    }

    /// A held slot in which the web that starts with `var` meets no one.
    fn find_gap(&mut self, overlap: &Overlap, var: Var) -> Option<u32> {
        let variables = &overlap.job.stream.variables;
        let ends_before = |end: Time, later: Var| end + 1 < variables[later].defined;
        let successor = self.tenancies[var].successor.get();
        let probes = if overlap.job.is_thorough() { tuning::SLOT_PROBES } else { 0 };
        for _ in 0..self.leases.len().min(probes) {
            self.probe = if self.probe + 1 < self.leases.len() { self.probe + 1 } else { 0 };
            let lease = self.leases[self.probe];
            // Only a definition that has been reached can be tested against the others.
            let has_time = match (lease.expected.get(), successor) {
                (None, None) => true,
                (Some(expected), None) => ends_before(variables[var].end, expected),
                (None, Some(successor)) => ends_before(lease.end, successor),
                (Some(_), Some(_)) => false,
            };
            let mut tenants = lease.tenants.chain(|tenant| self.tenancies[tenant].previous);
            if has_time
                && tenants.by_ref().take(tuning::SLOT_PROBES).all(|it| !overlap.is_live_at(it, var))
                && tenants.next().is_none()
            {
                return Some(self.probe as u32);
            }
        }
        None
    }

    fn move_in(&mut self, job: &Job, var: Var, slot: u32) {
        let (variable, successor) = (&job.stream.variables[var], self.tenancies[var].successor);
        let is_first = self.tenancies[var].slot.replace(slot).is_none();
        let Some(index) = slot.checked_sub(self.inboxes.len() as u32) else { return };
        let lease = &mut self.leases[index as usize];
        if lease.end + 1 < variable.defined {
            lease.tenants = Maybe::NONE;
        }
        self.tenancies[var].previous = lease.tenants.replace(var);
        lease.end = lease.end.max(variable.end);
        if let Some(successor) = successor.get() {
            self.tenancies[successor].slot = Some(slot);
        }
        if !is_first || successor.get().is_some() {
            lease.expected = successor;
        }
        if lease.expected.get().is_none() {
            self.expiries.push(Reverse((lease.end, index)));
        }
    }
}
