//! Picks one of several free registers for a variable.

use super::Walker;
use crate::lookahead::Claim;
use crate::mask::{Mask, Reg};
use crate::stream::Var;
use crate::tuning;

impl<'a> Walker<'a> {
    #[inline(always)]
    pub(super) fn choose_for_def(&mut self, var: Var, free: Mask) -> Reg {
        if !self.job.is_thorough() {
            return self.first_choice(free);
        }
        let home = self.destination_among(var, free);
        self.choose(var, free, home, self.ahead.hint(var).at_definition())
    }

    /// Picks a new register for a variable that has been defined, and remembers it as its home.
    pub(super) fn choose_for_reload(&mut self, var: Var, free: Mask) -> Reg {
        let memory = self.own.memories[var];
        if !self.job.is_thorough() {
            return self.first_choice(free.prefer(memory.home.map_or(Mask::EMPTY, Reg::mask)));
        }
        let fixed = self.upcoming(var).first().and_then(|next| next.fixed);
        if memory.settled_until >= self.now {
            return self.choose(var, free, memory.home, fixed);
        }
        let is_free = |register: &Reg| free.contains(*register);
        let home = self.destination_among(var, free).or(fixed.filter(is_free)).or(memory.home);
        let register = self.choose(var, free, home, fixed);
        self.own.memories[var].home = Some(register);
        register
    }

    #[inline(always)]
    fn choose(&mut self, var: Var, mut free: Mask, home: Option<Reg>, fixed: Option<Reg>) -> Reg {
        let (stake, survivors) = (self.ahead.stake(var), self.ahead.calls.survivors);
        if stake.keeps {
            free = free.prefer(survivors);
        }
        let wanted = |hint: Option<Reg>| hint.filter(|&register| free.contains(register));
        if let Some(register) = wanted(home).or(wanted(fixed)) {
            return register;
        }
        free = if stake.leads_to_keeper { free.prefer(survivors) } else { free.avoid(survivors) };
        free = self.unclaimed(var, free);
        if self.ahead.hint(var).until > self.exit {
            // The claims in sight are few, so a long life keeps away from all of them.
            free =
                (free - self.reserved).avoid(self.ahead.claims.contested) | (free & self.reserved);
        }
        let borrowed = free.intersects(self.reserved).then(|| self.borrow_reserved(var, free));
        let plain = || (free - self.reserved).prefer(self.job.bank.preferred).first();
        borrowed.flatten().or_else(plain).expect("the caller makes room")
    }

    /// The reserved register among `free` that is due soonest after `var` dies, which leaves the
    /// others to longer lives. Failing that, and only if all are reserved, the one due first.
    fn borrow_reserved(&self, var: Var, free: Mask) -> Option<Reg> {
        let (until, due) = (self.ahead.hint(var).until, &self.scratch.due);
        let best =
            (free & self.reserved).min_by_key(|&register| due[register].wrapping_sub(until))?;
        (due[best] >= until || (free - self.reserved).is_empty()).then_some(best)
    }

    /// The register that is planned for the parameter that `var` ends up in.
    #[inline]
    pub(super) fn destination(&self, var: Var) -> Option<Reg> {
        self.destination_among(var, Mask::ALL)
    }

    /// The first of `free` that is planned for a parameter that `var` passes through.
    #[inline]
    fn destination_among(&self, var: Var, free: Mask) -> Option<Reg> {
        let next = |var| self.ahead.hint(var).sink;
        let mut sinks = next(var).chain(next).take(tuning::SINK_DEPTH);
        sinks.find_map(|sink| self.own.memories[sink].home.filter(|&it| free.contains(it)))
    }

    /// Those of `free` that nothing else wants while `var` and its heirs live, as far as possible.
    #[inline(always)]
    fn unclaimed(&mut self, var: Var, mut free: Mask) -> Mask {
        let until = self.ahead.hint(var).until;
        let during = self.claims_ahead().iter().take_while(|claim| claim.time <= until);
        for claim in during.take(tuning::CLAIMS) {
            if claim.frequency >= self.frequency * tuning::FREQUENT {
                free = free.avoid(claim.registers);
                if claim.is_call {
                    break;
                }
            }
        }
        free
    }

    /// The claims after the current time.
    #[inline(always)]
    pub(super) fn claims_ahead(&mut self) -> &'a [Claim] {
        while let [passed, later @ ..] = self.claims
            && passed.time <= self.now
        {
            self.claims = later;
        }
        self.claims
    }

    /// Of the registers that hold `var`, those that it should rather keep.
    pub(super) fn better_half(&self, var: Var) -> Mask {
        let mut holders = self.own.registers.of(var);
        if self.ahead.stake(var).keeps {
            holders = holders.prefer(self.ahead.calls.survivors);
        }
        holders = holders.prefer(self.own.memories[var].home.map_or(Mask::EMPTY, Reg::mask));
        holders.first().map_or(Mask::EMPTY, Reg::mask)
    }

    /// Whether `def` should get `register` and the still needed `input` move to one of `free`, not
    /// the reverse. It should if neither cares, as pruning drops the move if nothing reads it.
    #[inline]
    pub(super) fn should_take_over(
        &mut self,
        def: Var,
        input: Var,
        register: Reg,
        free: Mask,
    ) -> bool {
        let (calls, variables) = (&self.ahead.calls, &self.job.stream.variables);
        let survives = calls.survivors.contains(register);
        if self.is_expected(input) || self.ahead.stake(input).keeps && survives {
            return false;
        }
        let wishes = [self.destination(def), self.ahead.hint(def).at_definition()];
        if wishes[0].or(wishes[1]) == Some(register) {
            return true;
        }
        let node = variables[def].node;
        !wishes.into_iter().flatten().any(|wish| free.contains(wish))
            && !self.ahead.stake(if survives { input } else { def }).leads_to_keeper
            // Other paths still have an older variable where it was.
            && (variables[input].node == node || !self.job.outlives(input, node))
            && self.destination(input) != Some(register)
            && self.next_use(input).and_then(|next| next.fixed) != Some(register)
    }

    /// Whether the innermost loop's header has `var` in a register for the next iteration too.
    #[inline]
    pub(super) fn is_expected(&self, var: Var) -> bool {
        self.own.memories[var].settled_until == self.extent.1
            && self.job.stream.variables[var].defined < self.extent.0
    }
}
