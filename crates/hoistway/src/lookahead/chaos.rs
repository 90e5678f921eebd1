//! Replaces the advice with noise, so that tests can show that correctness never rests on it.

use super::Lookahead;
use crate::ids::Maybe;
use crate::job::Job;
use crate::mask::Mask;
use crate::stream::Var;

impl Lookahead {
    pub fn scramble(&mut self, job: &Job, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut mask = |within: Mask| Mask(random.u64(..)) & within;
        self.calls.usable = job.bank.gratis | mask(job.bank.allocatable);
        self.calls.survivors = mask(job.bank.allocatable);
        self.hints.contested = mask(Mask::ALL);
        for claim in &mut self.hints.claims {
            claim.registers = mask(Mask::ALL);
        }
        for profile in &mut self.loops.profiles {
            profile.fixed = mask(Mask::ALL);
        }
        for next in &mut self.uses {
            next.fixed = mask(Mask::ALL).first();
        }
        let mut weight = || random.f32() * 10f32 * random.f32();
        for next in &mut self.uses {
            (next.weight, next.benefit) = (weight() + 0.001, weight());
        }
        for profile in &mut self.loops.profiles {
            profile.calls = weight();
        }
        for candidate in &mut self.loops.candidates {
            candidate.weight = weight();
        }
        let count = job.stream.variables.len();
        for (hint, stake) in self.hints.of.iter_mut().zip(&mut self.calls.stakes) {
            hint.sink = Maybe::some(Var::new(random.usize(..count)));
            (stake.keeps, stake.leads_to_keeper) = (random.bool(), random.bool());
            (stake.benefit, stake.crossed) = (random.f32() * 10.0, random.f32() * 10.0);
        }
    }
}
