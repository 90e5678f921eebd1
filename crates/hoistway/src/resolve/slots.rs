//! Numbers the slots of one class by a linear scan, so that webs whose intervals do not overlap
//! use the same one.

use alloc::collections::BinaryHeap;
use alloc::vec::Vec;
use core::cmp::Reverse;

use index_vec::IndexVec;

use super::pads::Pads;
use super::stores::Stores;
use super::webs::Webs;
use crate::draft::{Draft, Place};
use crate::graph::Time;
use crate::ids::reset;
use crate::job::Job;
use crate::stream::Var;

#[derive(Clone, Copy, Default)]
struct Tenancy {
    is_wanted: bool,
    /// For the representative of a web: when its last member dies.
    end: Time,
    slot: Option<u32>,
}

#[derive(Default)]
pub(super) struct Slots {
    /// The number of slots in use.
    pub count: u32,
    tenancies: IndexVec<Var, Tenancy>,
    tenants: Vec<Var>,
    /// The slots in use, by the time at which they fall vacant.
    leases: BinaryHeap<Reverse<(Time, u32)>>,
    vacant: Vec<u32>,
    /// The parameters of pads, in order. Their inboxes are the first slots.
    inboxes: Vec<Var>,
}

impl Slots {
    #[inline]
    pub fn find(&self, var: Var) -> Option<u32> {
        self.tenancies[var].slot.filter(|_| self.tenancies[var].is_wanted)
    }

    #[inline]
    pub fn of(&self, var: Var) -> u32 {
        self.find(var).expect("each variable that touches memory gets a slot")
    }

    pub fn inbox(&self, parameter: Var) -> u32 {
        self.inboxes.partition_point(|&other| other < parameter) as u32
    }

    pub fn assign(
        &mut self,
        job: &Job,
        webs: &mut Webs,
        stores: &Stores,
        pads: &Pads,
        draft: &Draft,
    ) {
        self.find_tenants(job, stores, draft);
        self.inboxes.clear();
        for (&(parameter, can_stay), slot) in pads.inboxes.iter().zip(0..) {
            self.inboxes.push(parameter);
            self.tenancies[parameter].slot = can_stay.then_some(slot);
        }
        for &var in &self.tenants {
            let web = &mut self.tenancies[webs.representative(var)];
            web.end = web.end.max(job.stream.variables[var].end);
        }
        self.count = self.inboxes.len() as u32;
        self.leases.clear();
        self.vacant.clear();
        for index in 0..self.tenants.len() {
            let (var, web) = (self.tenants[index], webs.representative(self.tenants[index]));
            let Tenancy { end, slot, .. } = self.tenancies[web];
            // One tick early, so that an instruction's defs never share with its inputs.
            let start = job.stream.variables[var].defined.saturating_sub(1);
            let slot = Some(slot.unwrap_or_else(|| self.lease(start, end)));
            self.tenancies[web].slot = slot;
            self.tenancies[var].slot = slot;
        }
    }

    /// Lists the variables that touch memory, in order of definition.
    fn find_tenants(&mut self, job: &Job, stores: &Stores, draft: &Draft) {
        reset(&mut self.tenancies, job.stream.variables.len(), Tenancy::default());
        self.tenants.clear();
        let mut want = |var: Var| {
            if !core::mem::replace(&mut self.tenancies[var].is_wanted, true) {
                self.tenants.push(var);
            }
        };
        stores.at_definition.iter().for_each(|&(var, _)| want(var));
        draft.slot_operands.iter().for_each(|&(_, var)| want(var));
        for transfer in &draft.transfers {
            for place in [transfer.from, transfer.to] {
                if let Place::Slot(var) = place {
                    want(var);
                }
            }
        }
        self.tenants.sort_unstable();
    }

    fn lease(&mut self, start: Time, end: Time) -> u32 {
        while let Some(&Reverse((_, slot))) = self.leases.peek().filter(|lease| lease.0.0 < start) {
            self.leases.pop();
            self.vacant.push(slot);
        }
        let slot = self.vacant.pop().unwrap_or(self.count);
        self.count = self.count.max(slot + 1);
        self.leases.push(Reverse((end, slot)));
        slot
    }
}
