//! The general path: instructions with fixed registers, clobbers, unusual timing or memory
//! operands.
//!
//! All requests get their registers first, and the variables in the way find refuge. One parallel
//! copy before the instruction then makes it so.

use super::Walker;
use crate::graph::TICKS;
use crate::mask::{Mask, Reg};
use crate::matching::Request;
use crate::stream::{Shape, Step, Var};
use crate::{Error, Position, Reason, tuning};

/// What is known of the current instruction while its registers are chosen.
pub(super) struct Plan {
    pub clobbers: Mask,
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
        let (function, bank) = (self.job.function, self.job.bank);
        let clobbers = Mask(function.clobbers(step.inst).mask(bank.class));
        if step.shape == Shape::Clobbers && !self.own.registers.occupied.intersects(clobbers) {
            self.effects.then(Mask::EMPTY, clobbers);
            return Ok(());
        }
        let mentions = &self.mentions[step.mentions().range()];
        self.own.requests.collect(function, &bank, step.inst, mentions, self.locations)?;
        let mut plan = Plan {
            clobbers,
            kept: self.own.registers.occupied - self.dying(step.uses()),
            filled: Mask::EMPTY,
            arrivals: Mask::EMPTY,
        };
        self.assign_requests(step, &plan)?;
        if !self.job.extras.is_empty() {
            self.seat_constants(&plan);
        }
        self.fetch_inputs(step, &mut plan);
        if self.own.requests.has_optional {
            self.assign_optional(&plan);
        }
        self.shelter_survivors(&mut plan);
        self.close_group(Position::Before(step.inst));
        self.execute(step, &plan);
        if step.time + TICKS == self.exit {
            // No store can follow a terminator.
            let defs = &self.mentions[step.defs().range()];
            defs.iter().for_each(|def| self.draft.births[def.var] = None);
        } else {
            self.settle_defs(step);
        }
        Ok(())
    }

    /// Gives a register to each request that needs one, those with the least choice first.
    fn assign_requests(&mut self, step: &Step, plan: &Plan) -> Result<(), Error> {
        let mut last_rank = 0;
        let mut round = 0;
        while round <= last_rank {
            for index in 0..self.own.requests.list.len() {
                let request = &self.own.requests.list[index];
                if request.takes_slot || request.register.is_some() {
                    continue;
                }
                let rank = self.rank(request, plan);
                last_rank = last_rank.max(rank);
                if rank > round {
                    continue;
                }
                let open = self.own.requests.open(request);
                match open.first() {
                    None => self.own.requests.force(step.inst, index)?,
                    Some(only) if !open.has_several() => self.own.requests.assign(index, only),
                    Some(_) => {
                        let register = self.pick(&{ *request }, open, plan);
                        self.own.requests.assign(index, register);
                    }
                }
            }
            round += 1;
        }
        let requests = &self.own.requests;
        self.usable |= (requests.early.taken | requests.late.taken) & self.job.bank.allocatable;
        Ok(())
    }

    /// The round in which `request` gets its register.
    #[inline]
    fn rank(&self, request: &Request, plan: &Plan) -> u8 {
        if !request.allowed.has_several() {
            0
        } else if self.in_place(request, plan).intersects(request.allowed) {
            1
        } else if request.is_early() {
            2
        } else {
            3
        }
    }

    /// The registers that already hold the input of `request`, and that it may use up.
    #[inline]
    fn in_place(&self, request: &Request, plan: &Plan) -> Mask {
        let holders = request.input.map_or(Mask::EMPTY, |var| self.own.registers.of(var));
        if request.output.is_some() { holders - plan.kept } else { holders }
    }

    fn pick(&mut self, request: &Request, open: Mask, plan: &Plan) -> Reg {
        let promised =
            request.input.map_or(Mask::EMPTY, |var| self.own.requests.early.serving(var));
        let shareable = if request.output.is_some() { Mask::EMPTY } else { promised };
        if let Some(register) =
            (open & self.in_place(request, plan)).first().or((open & shareable).first())
        {
            return register;
        }
        let open = open.prefer(self.usable);
        // What a clobber overwrites must go anyway, so its register is as good as free.
        let mut free = open - (plan.kept - plan.clobbers);
        free = free.avoid(self.own.requests.early.taken - self.dying_inputs(plan));
        if free.is_empty() {
            return self.victim(open);
        }
        if request.is_early() && free.intersects(self.dying_inputs(plan)) {
            free = free.avoid(self.optional_inputs());
        }
        match (request.output, request.input) {
            (Some(def), _) => self.choose_for_def(def, free),
            (None, Some(input)) => self.choose_for_reload(input, free.prefer(plan.clobbers)),
            (None, None) => unreachable!("a request for a register has an operand"),
        }
    }

    /// The registers of the inputs that will be read from memory if they lose them.
    fn optional_inputs(&self) -> Mask {
        let optional = self.own.requests.list.iter().filter(|request| request.takes_slot);
        let inputs = optional.filter_map(|request| request.input);
        inputs.fold(Mask::EMPTY, |all, var| all | self.own.registers.of(var))
    }

    /// The registers of the variables that die here.
    fn dying_inputs(&self, plan: &Plan) -> Mask {
        self.own.registers.occupied - plan.kept
    }

    /// Adds the copies that bring inputs to their registers.
    fn fetch_inputs(&mut self, step: &Step, plan: &mut Plan) {
        let overwritten = self.own.requests.written | plan.clobbers;
        for index in 0..step.uses().len() {
            let (mention, request) = self.own.requests.operands[index];
            let request = &self.own.requests.list[request];
            let Some(register) = request.register else { continue };
            if (plan.filled | self.own.registers.of(mention.var)).contains(register) {
                continue;
            }
            let is_copy =
                request.output.is_some() && !self.own.registers.of(mention.var).is_empty();
            self.fetch(
                mention.var,
                register,
                if is_copy { Reason::Reuse } else { Reason::Operand },
            );
            self.own.incoming[register] = mention.var;
            plan.filled |= register.mask();
            if !self.ends[step.uses().start as usize + index] {
                plan.arrivals |= (register.mask() & self.job.bank.allocatable) - overwritten;
            }
        }
    }

    /// Gives the requests that can do with a slot a register, where one costs nothing.
    fn assign_optional(&mut self, plan: &Plan) {
        for index in 0..self.own.requests.list.len() {
            let request = self.own.requests.list[index];
            if !request.takes_slot || request.register.is_some() {
                continue;
            }
            let open = self.own.requests.open(&request) & self.usable;
            let register = match (request.input, request.output) {
                // An unwinder can only read a late operand of a call from memory.
                (Some(_), _) if request.is_late() && !plan.clobbers.is_empty() => None,
                (Some(input), _) => (open & self.own.registers.of(input)).first(),
                (None, Some(def)) => {
                    let free = open - plan.kept - plan.arrivals;
                    (!free.is_empty()).then(|| self.choose_for_def(def, free))
                }
                (None, None) => None,
            };
            match (register, request.input) {
                (Some(register), _) => self.own.requests.assign(index, register),
                (None, Some(input)) => self.store(input, Reason::Operand),
                (None, None) => {}
            }
        }
    }

    /// Applies the parallel copy and the instruction to the state, and records the locations.
    fn execute(&mut self, step: &Step, plan: &Plan) {
        let written = self.own.requests.written | plan.clobbers;
        self.apply_arrivals(plan, written);
        let mut read = Mask::EMPTY;
        for index in 0..self.own.requests.operands.len() {
            let (mention, request) = self.own.requests.operands[index];
            let is_def = index >= step.uses().len();
            let Some(register) = self.own.requests.list[request].register else {
                self.draft.slot_operands.push((mention.operand, mention.var));
                if is_def {
                    self.draft.births[mention.var] = None;
                }
                continue;
            };
            self.locations[mention.operand as usize] = self.job.bank.location(register);
            if !is_def {
                read |= register.mask();
            } else if self.own.registers.of(mention.var).is_empty() {
                self.define(mention.var, register);
            }
        }
        self.own.registers.vacate(self.dying(step.defs()));
        self.effects.then(read, written);
    }

    /// Empties what the copy or the instruction overwrites, and enters what the copy brought.
    fn apply_arrivals(&mut self, plan: &Plan, written: Mask) {
        let (registers, contents) = (&mut self.own.registers, &self.own.incoming);
        let stored = plan.arrivals.matching(|register| registers.is_stored(contents[register]));
        registers.vacate(plan.filled | written | (registers.occupied - plan.kept));
        for register in plan.arrivals {
            registers.put(register, contents[register], stored.contains(register));
        }
    }

    /// Moves results out of registers in which they cannot or should not stay.
    fn settle_defs(&mut self, step: &Step) {
        for mention in &self.mentions[step.defs().range()] {
            if self.ahead.calls.stakes[mention.var].keeps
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
        let stake = &calls.stakes[var];
        let mut free = self.usable - self.own.registers.occupied;
        if must_leave.is_empty() {
            let is_early = stake.keeps && stake.crossed >= self.frequency * tuning::EARLY_MOVE;
            if !is_early || holders.is_empty() || holders.intersects(calls.survivors) {
                return;
            }
            free &= calls.survivors;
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
