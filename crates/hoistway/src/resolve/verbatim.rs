//! Emits a parallel copy in the order of the draft, where that is right as it stands: no copy
//! overwrites what a later one reads, and none goes from memory to memory. That is most of them.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use super::slots::Slots;
use crate::draft::{Draft, Group, Place};
use crate::job::Job;
use crate::mask::Mask;
use crate::output::Output;
use crate::{Action, Class, Edit, Location, Slot};

#[derive(Default)]
pub(super) struct Verbatim {
    /// By the index of each place in use.
    locations: Vec<Location>,
    /// The class of the registers among them.
    class: Option<Class>,
    /// Whether registers and the slots of variables are all that there is to copy between.
    is_possible: bool,
}

impl Verbatim {
    pub fn prepare(&mut self, job: &Job, slots: &Slots, output: &Output) {
        let (bank, length) = (&job.bank, Place::SLOTS + job.stream.variables.len());
        self.is_possible = bank.memory.is_empty() && job.extras.is_empty();
        if self.locations.len() < length {
            self.locations.resize(length, Location::Slot(Slot::new(0)));
        }
        if self.class.replace(bank.class) != Some(bank.class) {
            Mask::ALL.for_each(|it| self.locations[it.index()] = bank.location(it));
        }
        for &var in slots.tenants() {
            self.locations[Place::slot(var).index()] = output.slot(slots.of(var));
        }
    }

    /// Returns false, and emits nothing, if `group` has to be put in order.
    #[inline(always)]
    pub fn emit(&self, job: &Job, draft: &Draft, group: &Group, output: &mut Output) -> bool {
        if !self.is_possible {
            return false;
        }
        let (mut written, mut has_written_memory, mut is_safe) = (Mask::EMPTY, false, true);
        let mut previous = (Place::NOWHERE, Place::NOWHERE);
        let first = output.edit_count();
        for transfer in draft.transfers_of(group).iter().filter(|it| group.performs(it)) {
            let (is_load, is_store) =
                (transfer.from.registers().is_empty(), transfer.to.registers().is_empty());
            is_safe &= !(transfer.from.registers().intersects(written)
                | is_load & (is_store | has_written_memory));
            written |= transfer.to.registers();
            has_written_memory |= is_store & !transfer.is_own_store();
            // A value that is passed twice, as Wasmtime's context is, need be loaded only once.
            let from = select_unpredictable(
                is_load & (transfer.from == previous.0),
                previous.1,
                transfer.from,
            );
            previous = (transfer.from, transfer.to);
            let (from, to) = (self.locations[from.index()], self.locations[transfer.to.index()]);
            output.push(Edit {
                position: group.position,
                action: Action::Copy { from, to },
                value: Some(job.stream.variables[transfer.var].value),
                reason: transfer.reason,
            });
        }
        if !is_safe {
            output.retract(first);
        }
        is_safe
    }
}
