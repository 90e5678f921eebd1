//! The general path: instructions with fixed registers, clobbers, unusual timing or memory
//! operands.
//!
//! All operands get their registers first, and the variables in the way find refuge. One parallel
//! copy before the instruction then makes it so.

use super::Walker;
use crate::graph::TICKS;
use crate::mask::{Mask, Reg};
use crate::stream::{Mention, Shape, Step, Var};
use crate::{Constraint, Error, Location, Position, Reason, tuning};

/// What is known of the current instruction while its registers are chosen.
#[derive(Default)]
pub(super) struct Plan {
    pub clobbers: Mask,
    /// The registers of the uses.
    pub read: Mask,
    /// The registers that operands need in the first half.
    pub early: Mask,
    /// The registers of the defs.
    pub written: Mask,
    /// The registers whose variables are live after the instruction.
    pub kept: Mask,
    /// The registers that the parallel copy fills.
    pub filled: Mask,
    /// The registers that hold a live variable after the instruction because of that copy.
    pub arrivals: Mask,
}

impl Walker<'_> {
    #[inline(never)]
    pub(super) fn constrained_step(&mut self, step: &Step) -> Result<(), Error> {
        let clobbers = self.job.clobbers(step.inst);
        if step.shape == Shape::Clobbers && !self.own.registers.occupied.intersects(clobbers) {
            self.effects.then(Mask::EMPTY, clobbers);
            return Ok(());
        }
        let kept = self.own.registers.occupied - self.dying(step.uses());
        let mut plan = Plan { clobbers, kept, ..Plan::default() };
        if !self.seat_fixed(step, &mut plan) {
            self.seat_requests(step, &mut plan)?;
        }
        self.shelter_survivors(&mut plan);
        self.close_group(Position::Before(step.inst));
        self.apply_arrivals(&plan);
        self.effects.then(plan.read, plan.written | clobbers);
        self.finish_defs(step);
        Ok(())
    }

    /// Seats the operands if each is fixed to a register that no other wants in its half, as those
    /// of a direct call are. That needs no matching.
    #[inline(always)]
    fn seat_fixed(&mut self, step: &Step, plan: &mut Plan) -> bool {
        let (operands, bank) = (self.job.function.all_operands(), &self.job.bank);
        let mentions = &self.mentions[step.mentions().range()];
        if step.shape == Shape::Constrained {
            return false;
        }
        let mut seat = |mentions: &[Mention], mut open: Mask| {
            let before = open;
            for mention in mentions {
                let Constraint::Fixed(register) = operands[mention.operand as usize].constraint
                else {
                    return None;
                };
                if register.class() != bank.class || !open.contains(Reg::of(register)) {
                    return None;
                }
                open -= Reg::of(register).mask();
                self.locations[mention.operand as usize] = Location::Register(register);
            }
            Some(before - open)
        };
        let (uses, defs) = mentions.split_at(step.uses().len());
        let Some(read) = seat(uses, bank.allocatable) else { return false };
        let Some(written) = seat(defs, bank.allocatable - plan.clobbers) else { return false };
        (plan.read, plan.early, plan.written) = (read, read, written);
        self.usable |= read | written;
        for index in step.uses().range() {
            if let Location::Register(register) =
                self.locations[self.mentions[index].operand as usize]
            {
                self.fetch_input(index, Reg::of(register), Reason::Operand, plan);
            }
        }
        true
    }

    /// Adds the copy that brings the use with this index to `register`, unless it is there.
    #[inline(always)]
    pub(super) fn fetch_input(
        &mut self,
        index: usize,
        register: Reg,
        reason: Reason,
        plan: &mut Plan,
    ) {
        let var = self.mentions[index].var;
        if (plan.filled | self.own.registers.of(var)).contains(register) {
            return;
        }
        self.fetch(var, register, reason);
        self.scratch.incoming[register] = var;
        plan.filled |= register.mask();
        let lasting = self.job.bank.allocatable - plan.written - plan.clobbers;
        plan.arrivals |= (register.mask() & lasting).only_if(!self.ends[index]);
    }

    /// Enters the defs where they were seated.
    #[inline(always)]
    fn finish_defs(&mut self, step: &Step) {
        let defs = &self.mentions[step.defs().range()];
        let (mut unused, mut may_move) = (Mask::EMPTY, false);
        for (&Mention { var, operand }, &ends) in defs.iter().zip(&self.ends[step.defs().range()]) {
            match self.locations[operand as usize] {
                Location::Register(register) if self.own.registers.of(var).is_empty() => {
                    self.define(var, Reg::of(register));
                    unused |= Reg::of(register).mask().only_if(ends);
                }
                Location::Register(_) => {}
                Location::Slot(_) => self.draft.births[var] = None,
            }
            may_move |= self.ahead.stake(var).keeps;
        }
        self.own.registers.vacate(unused);
        if step.time + TICKS == self.exit {
            defs.iter().for_each(|def| self.forgo_early_store(def.var));
        } else if may_move | !(self.own.registers.occupied - self.job.bank.allocatable).is_empty() {
            self.settle_defs(step);
        }
    }

    /// Notes that no store can follow the definition of `var`.
    #[inline]
    fn forgo_early_store(&mut self, var: Var) {
        self.draft.births[var] = None;
        self.own.registers.clean -= self.own.registers.of(var);
    }

    /// Empties what the copy or the instruction overwrites, and enters what the copy brought.
    #[inline(always)]
    fn apply_arrivals(&mut self, plan: &Plan) {
        let written = plan.written | plan.clobbers;
        let (registers, contents) = (&mut self.own.registers, &self.scratch.incoming);
        let stored = plan.arrivals.matching(|register| registers.is_stored(contents[register]));
        registers.vacate(plan.filled | written | (registers.occupied - plan.kept));
        for register in plan.arrivals {
            registers.put(register, contents[register], stored.contains(register));
        }
    }

    /// Moves results out of registers in which they cannot or should not stay.
    fn settle_defs(&mut self, step: &Step) {
        for mention in &self.mentions[step.defs().range()] {
            if self.ahead.stake(mention.var).keeps
                || !(self.own.registers.occupied - self.job.bank.allocatable).is_empty()
            {
                self.settle(mention.var);
                self.close_group(Position::After(step.inst));
            }
        }
    }

    fn settle(&mut self, var: Var) {
        let (holders, calls) = (self.own.registers.of(var), &self.ahead.calls);
        let must_leave = holders - self.job.bank.allocatable;
        let stake = self.ahead.stake(var);
        let mut free = self.usable - self.own.registers.occupied;
        if must_leave.is_empty() {
            let is_early = stake.keeps && stake.crossed >= self.frequency * tuning::EARLY_MOVE;
            if !is_early || holders.is_empty() || holders.intersects(calls.survivors) {
                return;
            }
            free &= calls.survivors;
        } else {
            self.forgo_early_store(var);
        }
        if !free.is_empty() {
            let register = self.choose_for_def(var, free);
            self.fetch(var, register, Reason::Displaced);
            self.own.registers.put(register, var, false);
            self.own.memories[var].home = Some(register);
        } else if !must_leave.is_empty() {
            self.store(var, Reason::Displaced);
        }
        self.own.registers.vacate(must_leave);
    }
}
