//! Finds refuge for the variables whose registers an instruction takes or overwrites.

use super::Walker;
use super::constrained::Plan;
use crate::stream::Var;
use crate::{Reason, tuning};

impl Walker<'_> {
    /// Adds a move or a store for each variable that would otherwise be lost.
    pub(super) fn shelter_survivors(&mut self, plan: &mut Plan) {
        let written = plan.written | plan.clobbers;
        let lost = plan.kept & (plan.filled | written);
        if lost.is_empty() {
            return;
        }
        let is_call = self.job.bank.is_call(plan.clobbers);
        let busy = plan.early | written | plan.kept;
        for register in lost {
            let var = self.own.registers.holder(register);
            let holders = self.own.registers.of(var);
            let arrives = |register| self.scratch.incoming[register] == var;
            if holders.first() != Some(register)
                || !(holders - lost).is_empty()
                || !plan.arrivals.matching(arrives).is_empty()
            {
                continue;
            }
            let free = self.usable - busy - plan.filled;
            if free.is_empty() || !self.deserves_refuge(var, is_call) {
                self.store(var, Reason::Displaced);
                continue;
            }
            let refuge = self.choose_for_reload(var, free);
            self.fetch(var, refuge, Reason::Displaced);
            self.scratch.incoming[refuge] = var;
            plan.filled |= refuge.mask();
            plan.arrivals |= refuge.mask();
        }
    }

    /// Whether staying in some register across the current instruction saves `var` more than a
    /// move.
    fn deserves_refuge(&mut self, var: Var, is_call: bool) -> bool {
        let stake = self.ahead.stake(var);
        // Surviving registers are for those chosen beforehand. Taking them from one another here
        // costs more than it saves, as the next merge undoes it.
        if !stake.keeps && is_call {
            return false;
        }
        if !self.job.is_thorough() {
            return true;
        }
        let (soon, later) = self.demand(var);
        // A variable that some call will push out of the registers is stored anyway.
        let is_doomed = !stake.keeps && stake.crossed > self.frequency * tuning::RIVAL;
        let store = if is_doomed { 0.0 } else { self.store_cost(var) };
        soon + store + if stake.keeps { later } else { 0.0 } > self.frequency * tuning::MOVE
    }
}
