//! Places each variable's stores: wherever it loses its last register, or once at its definition,
//! whichever executes less often. The quick effort takes the definition wherever it can.

use alloc::vec::Vec;
use core::hint::select_unpredictable;

use index_vec::IndexVec;

use super::webs::Webs;
use crate::draft::{Draft, Place};
use crate::ids::reset;
use crate::job::Job;
use crate::mask::Reg;
use crate::stream::Var;
use crate::tuning;

#[derive(Default)]
pub(super) struct Stores {
    /// The variables that are stored as soon as they are defined, and the registers they are in.
    pub at_definition: Vec<(Var, Reg)>,
    /// The parameters whose arguments fill their slots by being stored themselves.
    pub heirs: Vec<Var>,
    /// The summed frequency of each variable's late stores; infinite once they are replaced.
    late: IndexVec<Var, f32>,
}

impl Stores {
    pub fn is_early(&self, var: Var) -> bool {
        self.late[var].is_infinite()
    }

    /// Turns each copy to a slot that its variable shares into a store, and sums up the stores.
    pub fn collect(&mut self, job: &Job, webs: &mut Webs, draft: &mut Draft) {
        self.at_definition.clear();
        self.heirs.clear();
        reset(&mut self.late, job.stream.variables.len(), 0.0);
        for &(index, frequency) in &draft.stores {
            let transfer = &mut draft.transfers[index as usize];
            let var = transfer.var;
            let Some(owner) = transfer.to.owner() else { continue };
            if owner == var || webs.representative(owner) == webs.representative(var) {
                self.heirs.extend((owner != var).then_some(owner));
                transfer.to = Place::slot(var);
                transfer.is_cancelled = transfer.is_stored;
                self.late[var] += select_unpredictable(transfer.is_stored, 0.0, frequency);
            }
        }
    }

    /// Stores at their definitions the variables whose late stores would execute more often.
    pub fn advance(&mut self, job: &Job, draft: &mut Draft) {
        for &(index, _) in &draft.stores {
            let transfer = &mut draft.transfers[index as usize];
            let var = transfer.var;
            if let Some(register) = draft.births[var]
                && transfer.is_own_store()
                && self.late[var] >= job.def_frequency(var) * tuning::EARLY_STORE
            {
                transfer.is_cancelled = true;
                self.store_early(var, register);
            }
        }
    }

    /// Stores all `tenants` of slots at their definitions, where that is possible.
    pub fn advance_all(&mut self, tenants: &[Var], draft: &Draft) {
        for &var in tenants {
            draft.births[var].inspect(|&register| self.store_early(var, register));
        }
    }

    #[inline]
    fn store_early(&mut self, var: Var, register: Reg) {
        if core::mem::replace(&mut self.late[var], f32::INFINITY).is_finite() {
            self.at_definition.push((var, register));
        }
    }
}
