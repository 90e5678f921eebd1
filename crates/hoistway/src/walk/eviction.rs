//! Next-use distances, and the choice of the variable that gives up its register.
//!
//! Distances are measured along the order of the walk, in which loops are contiguous. They wrap
//! around the innermost loop, count its exit as far, and grow as a use gets less likely. The quick
//! effort knows none.

use super::Walker;
use crate::graph::Time;
use crate::lookahead::{Claim, Use};
use crate::mask::{Mask, Reg};
use crate::stream::Var;
use crate::tuning;

/// A variable's uses before some time, and the others.
type Split<'a> = (&'a [Use], &'a [Use]);

impl<'a> Walker<'a> {
    /// The uses of `var` at the current time and later.
    #[inline]
    pub(super) fn upcoming(&mut self, var: Var) -> &'a [Use] {
        self.split_uses(var, self.now).1
    }

    /// The first use of `var` after the current instruction.
    pub(super) fn next_use(&mut self, var: Var) -> Option<&'a Use> {
        self.split_uses(var, self.now + 1).1.first()
    }

    /// Splits the uses of `var` at `time`, which is near the current one.
    #[inline(always)]
    fn split_uses(&mut self, var: Var, time: Time) -> Split<'a> {
        let ahead = self.ahead;
        let (span, uses) = (ahead.use_span(var), ahead.uses_of(var));
        let cursor = &mut self.own.memories[var].cursor;
        let mut index = (*cursor - span.start) as usize;
        while uses.get(index).is_some_and(|next| next.time < time) {
            index += 1;
        }
        while index > 0 && uses[index - 1].time >= time {
            index -= 1;
        }
        *cursor = span.start + index as u32;
        uses.split_at(index)
    }

    /// Calls `visit` with the next few uses of `var` in the innermost loop, nearest first, each
    /// with its distance, while it returns true. Those of the next iteration follow those of this
    /// one.
    #[inline(always)]
    fn visit_uses(
        &self,
        var: Var,
        (past, future): Split,
        mut visit: impl FnMut(Time, &Use) -> bool,
    ) {
        let (now, (start, end)) = (self.now, self.extent);
        let mut left = tuning::USES_AHEAD;
        for next in future.iter().take_while(|next| next.time <= end) {
            left -= 1;
            if !visit(next.time - now, next) || left == 0 {
                return;
            }
        }
        let comes_round = past.last().is_some_and(|last| last.time >= start);
        if comes_round && self.job.stream.variables[var].defined < start {
            let next_round = &past[past.partition_point(|earlier| earlier.time < start)..];
            next_round.iter().take(left).all(|next| visit(end - now + (next.time - start), next));
        }
    }

    /// How long `var` would sit in a register for each reload that this saves.
    #[inline(always)]
    fn distance(&mut self, var: Var) -> f32 {
        let uses = self.split_uses(var, self.now + 1);
        // Most variables are next read by an instruction that is sure to run.
        if let Some(next) = uses.1.first()
            && (next.weight >= self.frequency) & (next.time <= self.extent.1) & !next.is_argument
        {
            return (next.time - self.now) as f32;
        }
        let (mut nearest, mut weight) = (tuning::BEYOND_LOOP, 0.0);
        self.visit_uses(var, uses, |ticks, next| {
            weight += next.weight;
            let wait = if next.is_argument { self.wait_of_sink(var) } else { 0.0 };
            let rarity = if weight < self.frequency { self.frequency / weight } else { 1.0 };
            nearest = nearest.min((ticks as f32 + wait) * rarity);
            weight < self.frequency
        });
        if weight > 0.0 {
            return nearest;
        }
        let ticks = uses.1.first().map_or(self.job.stream.variables[var].end, |next| next.time);
        tuning::BEYOND_LOOP * (2.0 + ticks.saturating_sub(self.now) as f32)
    }

    /// How long the parameter that `var` is passed to waits for its first use.
    fn wait_of_sink(&self, var: Var) -> f32 {
        let Some(sink) = self.ahead.hint(var).sink.get() else { return 0.0 };
        let defined = self.job.stream.variables[sink].defined;
        self.ahead.uses_of(sink).first().map_or(0.0, |first| (first.time - defined) as f32)
    }

    /// The frequency of the store that `var` needs if it loses its registers now.
    #[inline]
    pub(super) fn store_cost(&self, var: Var) -> f32 {
        if self.own.registers.is_stored(var) || self.own.memories[var].stored_at_def {
            return 0.0;
        }
        self.job.def_frequency(var).min(self.frequency)
    }

    /// The one of the occupied `candidates` whose loss costs least.
    pub(super) fn victim(&mut self, candidates: Mask) -> Reg {
        if !self.job.is_thorough() {
            return self.least_used(candidates);
        }
        let mut best = (f32::MIN, candidates.first().expect("the caller leaves a candidate"));
        for register in candidates {
            let var = self.own.registers.holder(register);
            if self.own.registers.of(var).has_several() && !self.better_half(var).contains(register)
            {
                return register;
            }
            let distance = self.distance(var);
            if distance <= best.0 {
                continue;
            }
            let score = distance / (1.0 + tuning::STORE * self.store_cost(var) / self.frequency);
            if score > best.0 {
                best = (score, register);
            }
        }
        best.1
    }

    /// The frequency with which `var` would be reloaded before the next call if it had no register,
    /// and the benefit of a surviving register beyond that.
    pub(super) fn demand(&mut self, var: Var) -> (f32, f32) {
        let horizon = self.next_call() - self.now;
        let uses = self.split_uses(var, self.now + 1);
        let (mut reloads, mut later) = (0.0, None);
        self.visit_uses(var, uses, |ticks, next| {
            later.get_or_insert(next.benefit);
            reloads += if ticks <= horizon { next.weight } else { 0.0 };
            ticks <= horizon && reloads < self.frequency
        });
        (self.frequency.min(reloads), later.unwrap_or(0.0))
    }

    /// The time of the next call, if one is in sight. One that is much rarer than the current node
    /// is passed over, but not two: reloading after each of them adds up.
    fn next_call(&mut self) -> Time {
        if self.horizon.0 == self.now {
            return self.horizon.1;
        }
        let claims = self.claims_ahead();
        let mut calls = claims.iter().take(tuning::CLAIMS * 4).filter(|claim| claim.is_call);
        let is_likely = |call: &&Claim| call.frequency >= self.frequency * tuning::LIKELY;
        let call = calls.next().filter(is_likely).or_else(|| calls.next());
        self.horizon = (self.now, call.map_or(Time::MAX, |claim| claim.time));
        self.horizon.1
    }
}
