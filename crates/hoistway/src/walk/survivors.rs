//! Finds refuge for the variables whose registers an instruction takes or overwrites.

use super::Walker;
use super::constrained::Plan;
use crate::lookahead::is_call;
use crate::mask::{Mask, Reg};
use crate::stream::Var;
use crate::{Reason, tuning};

impl Walker<'_> {
    /// Adds a move or a store for each variable that would otherwise be lost.
    pub(super) fn shelter_survivors(&mut self, plan: &mut Plan) {
        let written = self.own.requests.written | plan.clobbers;
        let lost = plan.kept & (plan.filled | written);
        if lost.is_empty() {
            return;
        }
        let at_call = is_call(&self.job.bank, plan.clobbers);
        let busy = self.own.requests.early.taken | written;
        let mut homeless = core::mem::take(&mut self.own.homeless);
        for register in lost {
            let var = self.own.registers.holder(register);
            let holders = self.own.registers.of(var);
            let is_lost = holders.first() == Some(register) && (holders - lost).is_empty();
            let arrives = |register| self.own.incoming[register] == var;
            if is_lost && plan.arrivals.matching(arrives).is_empty() {
                let has_hope = !(self.usable - busy).is_empty();
                homeless
                    .push((var, if has_hope { self.worth_of_refuge(var, at_call) } else { 0.0 }));
            }
        }
        homeless.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        for (var, worth) in homeless.drain(..) {
            let candidates = self.usable - busy - plan.filled;
            match self.find_refuge(var, worth, candidates, plan, at_call) {
                Some(refuge) => {
                    self.fetch(var, refuge, Reason::Displaced);
                    self.own.incoming[refuge] = var;
                    plan.filled |= refuge.mask();
                    plan.arrivals |= refuge.mask();
                }
                None => self.store(var, Reason::Displaced),
            }
        }
        self.own.homeless = homeless;
    }

    /// What `var` saves by staying in some register across the current instruction.
    fn worth_of_refuge(&mut self, var: Var, at_call: bool) -> f32 {
        let (soon, later) = self.demand(var);
        let stake = &self.ahead.calls.stakes[var];
        // A variable that some call will push out of the registers is stored anyway.
        let is_doomed =
            !stake.keeps && stake.crossed > self.frequency * if at_call { 1.5 } else { 0.5 };
        let store = if is_doomed { 0.0 } else { self.store_cost(var) };
        soon + store + if stake.keeps { later } else { 0.0 }
    }

    fn find_refuge(
        &mut self,
        var: Var,
        worth: f32,
        candidates: Mask,
        plan: &Plan,
        at_call: bool,
    ) -> Option<Reg> {
        let gain = worth - self.frequency * tuning::MOVE;
        if gain <= 0.0 {
            return None;
        }
        let free = candidates - plan.kept;
        if !free.is_empty() {
            return Some(self.choose_for_reload(var, free));
        }
        if !at_call || !self.ahead.calls.stakes[var].keeps {
            return None;
        }
        // A variable that deserves a surviving register may take one from a lodger that does not.
        let (mut cheapest, mut least) = (None, gain * tuning::CLEAR_GAIN);
        for register in candidates {
            let lodger = self.own.registers.holder(register);
            let loss = self.worth_of_refuge(lodger, at_call);
            if loss < least && !self.ahead.calls.stakes[lodger].keeps {
                (cheapest, least) = (Some(register), loss);
            }
        }
        self.store(self.own.registers.holder(cheapest?), Reason::Pressure);
        cheapest
    }
}
