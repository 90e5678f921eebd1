//! Next-use distances, and the choice of the variable that gives up its register.
//!
//! Distances are measured along the order of the walk, in which loops are contiguous. They wrap
//! around the innermost loop, count its exit as far, and grow as a use gets less likely.

use super::Walker;
use crate::graph::Time;
use crate::lookahead::Use;
use crate::mask::{Mask, Reg};
use crate::stream::Var;
use crate::tuning;

impl<'a> Walker<'a> {
    /// The uses of `var` at the current time and later.
    #[inline]
    pub(super) fn upcoming(&mut self, var: Var) -> &'a [Use] {
        self.split_uses(var, self.now).1
    }

    /// The uses of `var` before `time`, which is near the current one, and the others.
    #[inline]
    pub(super) fn split_uses(&mut self, var: Var, time: Time) -> (&'a [Use], &'a [Use]) {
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

    /// The uses of `var` after the current instruction that lie in the innermost loop, nearest
    /// first, each with its distance. Those of the next iteration follow those of this one.
    #[inline]
    pub(super) fn uses_in_loop(
        &mut self,
        var: Var,
    ) -> impl Iterator<Item = (Time, &'a Use)> + use<'a> {
        let (now, (start, end)) = (self.now, self.extent);
        let (past, future) = self.split_uses(var, now + 1);
        let is_invariant = self.job.stream.variables[var].defined < start;
        let this_round = future.iter().take_while(move |next| next.time <= end);
        let next_round = is_invariant
            .then_some(past)
            .into_iter()
            .flat_map(move |past| &past[past.partition_point(|earlier| earlier.time < start)..]);
        let this_round = this_round.map(move |next| (next.time - now, next));
        this_round.chain(next_round.map(move |next| (end - now + (next.time - start), next)))
    }

    /// How long `var` would sit in a register for each reload that this saves.
    pub(super) fn distance(&mut self, var: Var) -> f32 {
        let next = self.split_uses(var, self.now + 1).1.first();
        // No later use can be nearer than one that is certain.
        let is_certain = |next: &&Use| next.weight >= self.frequency && !next.is_argument;
        if let Some(next) = next.filter(is_certain).filter(|next| next.time <= self.extent.1) {
            return ((next.time - self.now) as f32).min(tuning::BEYOND_LOOP);
        }
        let (mut nearest, mut weight) = (f32::MAX, 0.0);
        for (ticks, next) in self.uses_in_loop(var).take(tuning::USES_AHEAD) {
            weight += next.weight;
            let wait = if next.is_argument { self.wait_of_sink(var) } else { 0.0 };
            nearest = nearest.min((ticks as f32 + wait) * (self.frequency / weight).max(1.0));
            if weight >= self.frequency {
                break;
            }
        }
        if weight > 0.0 {
            return nearest.min(tuning::BEYOND_LOOP);
        }
        let ticks = next.map_or(self.job.stream.variables[var].end, |next| next.time);
        tuning::BEYOND_LOOP * (2.0 + ticks.saturating_sub(self.now) as f32)
    }

    /// How long the parameter that `var` is passed to waits for its first use.
    fn wait_of_sink(&self, var: Var) -> f32 {
        let Some(sink) = self.ahead.hints.of[var].sink.get() else { return 0.0 };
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
        let mut best = (f32::MIN, Reg::default());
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
        debug_assert!(candidates.contains(best.1));
        best.1
    }

    /// The frequency with which `var` would be reloaded before the next call if it had no register,
    /// and the benefit of a surviving register beyond that.
    pub(super) fn demand(&mut self, var: Var) -> (f32, f32) {
        let horizon = self.next_call() - self.now;
        let mut uses = self.uses_in_loop(var).take(tuning::USES_AHEAD).peekable();
        let later = uses.peek().map_or(0.0, |(_, next)| next.benefit);
        let soon = uses.take_while(|&(ticks, _)| ticks <= horizon);
        let reloads: f32 = soon.map(|(_, next)| next.weight).sum();
        (reloads.min(self.frequency), later)
    }

    /// The time of the next call that is about as frequent as the current node, if one is in sight.
    fn next_call(&mut self) -> Time {
        let claims = self.claims_ahead();
        let is_likely = |frequency| frequency >= self.frequency * tuning::LIKELY;
        let mut in_sight = claims.iter().take(tuning::CLAIMS * 4);
        let call = in_sight.find(|claim| claim.is_call && is_likely(claim.frequency));
        call.map_or(Time::MAX, |claim| claim.time)
    }
}
