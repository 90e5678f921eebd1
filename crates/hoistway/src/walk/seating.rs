//! Chooses the registers of a constrained instruction's operands, through their [`Request`]s.

use super::Walker;
use super::constrained::Plan;
use crate::mask::{Mask, Reg};
use crate::matching::Request;
use crate::stream::Step;
use crate::{Error, Location, Reason, Slot};

impl Walker<'_> {
    /// Gives each operand its location, and adds the copies that bring the inputs there.
    #[inline(never)]
    pub(super) fn seat_requests(&mut self, step: &Step, plan: &mut Plan) -> Result<(), Error> {
        let (function, bank) = (self.job.function, self.job.bank);
        let mentions = &self.mentions[step.mentions().range()];
        self.scratch.requests.collect(function, &bank, step.inst, mentions, self.locations)?;
        self.assign_requests(step, plan)?;
        if !self.job.extras.is_empty() {
            self.seat_constants(plan);
        }
        plan.written = self.scratch.requests.written;
        for (index, position) in step.uses().range().zip(0..) {
            let (mention, request) = self.scratch.requests.operands[position];
            let Request { register, output, .. } = self.scratch.requests.list[request];
            let is_copy = output.is_some() && !self.own.registers.of(mention.var).is_empty();
            let reason = if is_copy { Reason::Reuse } else { Reason::Operand };
            register.inspect(|&register| self.fetch_input(index, register, reason, plan));
        }
        if self.scratch.requests.has_optional {
            self.assign_optional(plan);
        }
        self.record_seats(step, plan);
        Ok(())
    }

    fn record_seats(&mut self, step: &Step, plan: &mut Plan) {
        let requests = &self.scratch.requests;
        (plan.early, plan.written) = (requests.early.taken, requests.written);
        for (position, &(mention, request)) in requests.operands.iter().enumerate() {
            let location = &mut self.locations[mention.operand as usize];
            if let Some(register) = requests.list[request].register {
                *location = self.job.bank.location(register);
                plan.read |= register.mask().only_if(position < step.uses().len());
            } else {
                // Which slot is known only at the end.
                *location = Location::Slot(Slot::new(0));
                self.draft.slot_operands.push((mention.operand, mention.var));
            }
        }
    }

    /// Gives a register to each request that needs one, those with the least choice first.
    fn assign_requests(&mut self, step: &Step, plan: &Plan) -> Result<(), Error> {
        let mut last_rank = 0;
        let mut round = 0;
        while round <= last_rank {
            for index in 0..self.scratch.requests.list.len() {
                let request = &self.scratch.requests.list[index];
                if request.takes_slot || request.register.is_some() {
                    continue;
                }
                let rank = self.rank(request, plan);
                last_rank = last_rank.max(rank);
                if rank > round {
                    continue;
                }
                let open = self.scratch.requests.open(request);
                match open.first() {
                    None => self.scratch.requests.force(step.inst, index)?,
                    Some(only) if !open.has_several() => self.scratch.requests.assign(index, only),
                    Some(_) => {
                        let register = self.pick(&{ *request }, open, plan);
                        self.scratch.requests.assign(index, register);
                    }
                }
            }
            round += 1;
        }
        let requests = &self.scratch.requests;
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
            request.input.map_or(Mask::EMPTY, |var| self.scratch.requests.early.serving(var));
        let shareable = if request.output.is_some() { Mask::EMPTY } else { promised };
        if let Some(register) =
            (open & self.in_place(request, plan)).first().or((open & shareable).first())
        {
            return register;
        }
        let open = open.prefer(self.usable);
        // What a clobber overwrites must go anyway, so its register is as good as free.
        let mut free = open - (plan.kept - plan.clobbers);
        free = free.avoid(self.scratch.requests.early.taken - self.dying_inputs(plan));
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
        let optional = self.scratch.requests.list.iter().filter(|request| request.takes_slot);
        let inputs = optional.filter_map(|request| request.input);
        inputs.fold(Mask::EMPTY, |all, var| all | self.own.registers.of(var))
    }

    /// The registers of the variables that die here.
    fn dying_inputs(&self, plan: &Plan) -> Mask {
        self.own.registers.occupied - plan.kept
    }

    /// Gives the requests that can do with a slot a register, where one costs nothing.
    fn assign_optional(&mut self, plan: &Plan) {
        for index in 0..self.scratch.requests.list.len() {
            let request = self.scratch.requests.list[index];
            if !request.takes_slot || request.register.is_some() {
                continue;
            }
            let open = self.scratch.requests.open(&request) & self.usable;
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
                (Some(register), _) => self.scratch.requests.assign(index, register),
                (None, Some(input)) => self.store(input, Reason::Operand),
                (None, None) => {}
            }
        }
    }
}
