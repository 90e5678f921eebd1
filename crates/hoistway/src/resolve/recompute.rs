//! Replaces the reloads of recomputable variables, and drops the stores that then serve nothing.
//!
//! The walk treats such a variable like any other, except that its stores count as free. It keeps
//! its slot only if an operand is there.

use index_vec::IndexVec;

use crate::draft::{Draft, Place};
use crate::ids::reset;
use crate::job::Job;
use crate::stream::Var;

#[derive(Default)]
pub(super) struct Recomputer {
    needs_slot: IndexVec<Var, bool>,
}

impl Recomputer {
    #[cold]
    pub fn run(&mut self, job: &Job, draft: &mut Draft) {
        reset(&mut self.needs_slot, job.stream.variables.len(), false);
        draft.slot_operands.iter().for_each(|&(_, var)| self.needs_slot[var] = true);
        for transfer in draft.transfers.iter_mut().filter(|it| job.extras.is_recomputable(it.var)) {
            let slot = Place::slot(transfer.var);
            if transfer.from == slot {
                transfer.from = Place::NOWHERE;
            }
            if transfer.to == slot && !self.needs_slot[transfer.var] {
                (transfer.to, transfer.is_cancelled) = (Place::NOWHERE, true);
            }
        }
    }
}
